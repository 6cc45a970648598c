//! The scheduler's interface to the other `granule` crates, which pin this crate's exact version.
//!
//! Nothing here is kept from release to release. Programs use `granule`.

pub use crate::cost::{Digest, Identity, KappaPrior, LoopPrior, Origin, Priors};
pub use crate::hand_over::{in_pool, in_pool_with_context};
#[cfg(feature = "alloc")]
pub use crate::join::{
    Order, Reach, broadcast, has_pending_jobs, help_until, in_place_scope, scope, spawn, spawn_broadcast,
    spawn_in_order, wake_scope, yield_from_outside, yield_now,
};
pub use crate::join::{TaskAllocator, divide, join, join_as, scope_in, wants_more_parts};
pub use crate::loops::{Flow, LoopBody, NextChunk, Remaining, run, run_as, run_metered};
pub use crate::meter::{FastPath, Meter};
pub use crate::policy::{Kind, UNKNOWN_WORK};
pub use crate::queue::{Lock, ScratchBuffer};
#[cfg(feature = "alloc")]
pub use crate::state::HeapPool;
pub use crate::state::{
    Bump, CallSite, Counts, MAX_THREADS, Options, PoolLocator, PoolSize, RawPool, Role, Span, ThreadContext,
    ThreadSource, Tracer, has_pool, set_global_pool, set_pool, skips_join, with_context, with_current_pool,
};
#[cfg(feature = "std")]
pub use crate::state::{OnPool, with_local};
pub use crate::sync::{AtomicU32, AtomicUsize, CachePadded, Ordering, RelaxedU32, RelaxedUsize, retry};
pub use crate::unwind::after_dropping;

/// The concurrent data structures, which trust their users to keep to their protocols.
pub mod queue {
    pub use crate::queue::*;
}
