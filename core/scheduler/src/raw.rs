//! The scheduler's interface to the other `granule` crates, which pin this crate's exact version.
//!
//! Nothing here is kept from release to release. Programs use `granule`.

pub use crate::cost::{Digest, Identity, KappaPrior, LoopPrior, Origin};
pub use crate::join::{divide, join};
pub use crate::loops::{Flow, LoopBody, NextChunk, Remaining, run, run_metered};
pub use crate::meter::{FastPath, Meter};
pub use crate::policy::{Kind, UNKNOWN_WORK};
pub use crate::queue::{Lock, ScratchBuffer};
pub use crate::state::{
    CallSite, Counts, MAX_THREADS, Options, PoolLocator, RawPool, Role, Span, ThreadContext, ThreadSource,
    Tracer, has_pool, set_default_pool, skips_join, with_context,
};
pub use crate::sync::{AtomicU32, AtomicUsize, Ordering, RelaxedU32, RelaxedUsize, retry};
pub use crate::unwind::after_dropping;
#[cfg(feature = "alloc")]
pub use crate::{
    join::{help_until, scope, wake_scope},
    state::HeapPool,
};
