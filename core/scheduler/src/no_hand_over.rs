//! Stands in for `hand_over` without a heap. No pool then has exclusive indices, so every caller may work.

use crate::state::{PoolLocator, ThreadContext};

/// Calls `op` with the pool, or with `None` to run inline.
#[inline(always)]
pub fn in_pool_with_context<R>(pool: impl PoolLocator, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
    pool.with_context(op)
}

/// Calls `op`.
#[inline(always)]
pub fn in_pool<R>(_: impl PoolLocator, op: impl FnOnce() -> R) -> R {
    op()
}
