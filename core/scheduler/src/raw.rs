//! The scheduler's interface to the other `granule` crates, which pin this crate's exact version.
//!
//! Nothing here is kept from release to release. Programs use `granule`.

pub use crate::pool::{
    BodyKey, CallSite, Flow, KappaPrior, LoopBody, LoopKey, LoopPrior, MAX_THREADS, NextChunk, Options,
    PoolLocator, RawPool, Remaining, Role, Span, ThreadContext, Tracer, divide, foreign, has_pool, join, run,
    set_default_pool, skips_join, with_context,
};
#[cfg(feature = "alloc")]
pub use crate::pool::{HeapPool, ThreadSource, charge_epilogue, help_until, scope, wake_scope};
pub use crate::sync::{AtomicUsize, Lock, Ordering, RelaxedU32, retry};
pub use crate::unwind::after_dropping;
