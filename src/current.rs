//! Which pool a loop runs on.

use granule_core::platform::Local;
use granule_core::pool::Pool;
use granule_core::raw::{self, CallSite, PoolLocator, RawPool, ThreadContext};

/// Locates the pool that this thread has installed or works for, or else the one from `set_pool`, or else the global one.
#[derive(Clone, Copy)]
pub(crate) struct Current;

// SAFETY: `with_current_pool` calls `op`, or drops it while unwinding. `join_sequentially` calls both closures, whatever the
// first does.
unsafe impl PoolLocator for Current {
    #[inline(always)]
    fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
        raw::with_current_pool(use_global_pool, op)
    }

    #[cfg(feature = "std")]
    #[inline(always)]
    fn skips_join(self) -> bool {
        raw::with_local(raw::skips_join)
    }

    #[cfg(feature = "std")]
    #[inline(always)]
    fn join_sequentially<RA, RB>(self, a: impl FnOnce() -> RA, b: impl FnOnce() -> RB) -> (RA, RB) {
        granule_runtime::join_sequentially(a, b)
    }
}

fn use_global_pool(_home: &Local) {
    #[cfg(feature = "std")]
    granule_runtime::global::use_on_thread(_home, || &crate::ThreadPool::global().inner);
}

/// Makes `pool` the one for loops outside any `install`. Until this is called they run on the global pool or, without
/// `std`, inline.
#[inline]
pub fn set_pool(pool: &'static Pool<'static>) {
    raw::set_pool(RawPool::of(pool));
}

/// A loop on the current pool, at the user's line.
#[inline]
#[track_caller]
pub(crate) fn here() -> CallSite<Current> {
    CallSite::here(Current)
}

/// Pauses a thread that waits for another of the current pool.
#[inline]
pub(crate) fn back_off(failures: u32) {
    Current.back_off(failures);
}

/// How many threads can take part in a loop started here, its caller included.
#[inline]
pub fn current_num_threads() -> usize {
    #[cfg(feature = "std")]
    use granule_runtime::num_threads;
    #[cfg(not(feature = "std"))]
    let num_threads = |pool: &RawPool<'_>| pool.threads();
    Current.with_context(|context| context.map_or(1, |context| num_threads(context.pool())))
}

/// This thread's index in the current pool, below [`current_num_threads`]; or `None` outside the pool's loops, joins,
/// scopes, tasks and `install`.
///
/// An index belongs to one thread at a time, which keeps it through nested calls. So it can select scratch memory.
/// The exceptions are pools with no threads of their own: on a host's threads, after `forbid_global_pool`, and those
/// of [`embedded`](crate::embedded). Every caller of those is thread 0.
#[inline]
pub fn current_thread_index() -> Option<usize> {
    core::cfg_select! {
        feature = "std" => raw::with_current_pool(|_| (), |context| context?.thread_index()),
        _ => Some(Current.with_context(|context| context.map_or(0, ThreadContext::index))),
    }
}

/// The most threads that a pool can have.
pub fn max_num_threads() -> usize {
    raw::MAX_THREADS
}
