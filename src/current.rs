//! Which pool a loop runs on.

use granule_core::raw::{self, CallSite, PoolLocator};

/// Locates the pool that this thread has installed or works for, or else the default one.
#[cfg(feature = "std")]
pub(crate) type Current = granule_runtime::Current<crate::global::WithDefaults>;
#[cfg(feature = "std")]
pub(crate) const CURRENT: Current = granule_runtime::Current(crate::global::WithDefaults);

/// Locates the pool that was given to `set_pool`.
#[cfg(not(feature = "std"))]
#[derive(Clone, Copy)]
pub(crate) struct Current;
#[cfg(not(feature = "std"))]
const CURRENT: Current = Current;

/// A loop on the current pool, at the user's line.
#[inline]
#[track_caller]
pub(crate) fn here() -> CallSite<Current> {
    CallSite::here(CURRENT)
}

/// Pauses a thread that waits for another of the current pool.
#[inline]
pub(crate) fn back_off(failures: u32) {
    CURRENT.back_off(failures);
}

/// How many threads can take part in a loop started here, its caller included.
#[inline]
pub fn current_num_threads() -> usize {
    #[cfg(feature = "std")]
    use granule_runtime::num_threads;
    #[cfg(not(feature = "std"))]
    let num_threads = |pool: &raw::RawPool<'_>| pool.threads();
    CURRENT.with_context(|context| context.map_or(1, |context| num_threads(context.pool())))
}

/// This thread's index in the current pool, below [`current_num_threads`]; or `None` outside the pool's loops, joins,
/// scopes, tasks and `install`.
///
/// An index belongs to one thread at a time, which keeps it through nested calls. So it can select scratch memory.
/// The exceptions are pools with no threads of their own: on a host's threads, after `forbid_global_pool`, and without
/// `std`. Every caller of those is thread 0.
#[inline]
pub fn current_thread_index() -> Option<usize> {
    core::cfg_select! {
        feature = "std" => granule_runtime::current_thread_index(),
        _ => Some(CURRENT.with_context(|context| context.map_or(0, raw::ThreadContext::index))),
    }
}

/// The most threads that a pool can have.
pub fn max_num_threads() -> usize {
    raw::MAX_THREADS
}

#[cfg(not(feature = "std"))]
pub use self::registered::set_pool;

#[cfg(not(feature = "std"))]
mod registered {
    use granule_core::pool::Pool;
    use granule_core::raw::{PoolLocator, RawPool, ThreadContext};
    use portable_atomic::{AtomicPtr, Ordering};

    use super::Current;

    static POOL: AtomicPtr<Pool<'static>> = AtomicPtr::new(core::ptr::null_mut());

    /// Makes `pool` the one that loops run on. Until this is called, they run inline.
    pub fn set_pool(pool: &'static Pool<'static>) {
        // Release: pairs with the load below, publishing the pool.
        POOL.store(core::ptr::from_ref(pool).cast_mut(), Ordering::Release);
    }

    // SAFETY: both arms of `with_context` call `op`, and `join_sequentially` is the default.
    unsafe impl PoolLocator for Current {
        #[inline]
        fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
            // SAFETY: the pointer is null or came from the `&'static Pool` given to `set_pool`.
            match unsafe { POOL.load(Ordering::Acquire).as_ref() } {
                Some(pool) => RawPool::of(pool).with_context(op),
                None => op(None),
            }
        }
    }
}
