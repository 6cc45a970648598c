//! The scheduler's interface to the other `granule` crates, which pin this crate's exact version.
//!
//! Nothing here is kept from release to release. Programs use `granule`.

pub use crate::cost::{Digest, Identity, KappaPrior, LoopPrior, Origin};
#[cfg(feature = "alloc")]
pub use crate::hand_over::{in_pool, in_pool_with_context};
#[cfg(feature = "alloc")]
pub use crate::join::{
    Order, Reach, broadcast, has_pending_jobs, help_until, in_order, in_place_scope, scope, spawn,
    spawn_broadcast, wake_scope, yield_from_outside, yield_now,
};
pub use crate::join::{divide, join, join_as, wants_more_parts};
pub use crate::loops::{Flow, LoopBody, NextChunk, Remaining, run, run_metered};
pub use crate::meter::{FastPath, Meter};
pub use crate::policy::{Kind, UNKNOWN_WORK};
pub use crate::queue::{Lock, ScratchBuffer};
#[cfg(feature = "alloc")]
pub use crate::state::HeapPool;
pub use crate::state::{
    CallSite, Counts, MAX_THREADS, Options, PoolLocator, RawPool, Role, Span, ThreadContext, ThreadSource,
    Tracer, has_pool, set_default_pool, skips_join, with_context,
};
pub use crate::sync::{AtomicU32, AtomicUsize, Ordering, RelaxedU32, RelaxedUsize, retry};
pub use crate::unwind::after_dropping;

/// Without a heap no pool has exclusive indices, so every caller may work.
#[cfg(not(feature = "alloc"))]
#[inline(always)]
pub fn in_pool_with_context<R>(pool: impl PoolLocator, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
    pool.with_context(op)
}

/// As `in_pool_with_context`.
#[cfg(not(feature = "alloc"))]
#[inline(always)]
pub fn in_pool<R>(_: impl PoolLocator, op: impl FnOnce() -> R) -> R {
    op()
}
