//! Which pool a loop runs on.

use granule_core::raw::{self, CallSite, PoolLocator, ThreadContext};

/// The pool that this thread has installed or works for, else the default one.
#[derive(Clone, Copy)]
pub(crate) struct Current;

/// A loop on the current pool, at the user's line.
#[inline]
#[track_caller]
pub(crate) fn here() -> CallSite<Current> {
    CallSite::here(Current)
}

/// Pauses a thread that waits for another of the current pool.
pub(crate) fn back_off(failures: u32) {
    Current.back_off(failures);
}

/// How many threads can take part in a loop started here, its caller included.
pub fn current_num_threads() -> usize {
    Current.with_context(|context| context.map_or(1, |context| context.pool().threads()))
}

/// This thread's index in the current pool: below [`current_num_threads`], and different for each thread that
/// takes part in one loop. A caller from outside the pool works too, and is 0; so this is never `None`, and two
/// loops that different callers run at once each have a thread 0.
pub fn current_thread_index() -> Option<usize> {
    let index = |context: Option<ThreadContext<'_>>| Some(context.map_or(0, ThreadContext::index));
    // Asking must not start the global pool.
    #[cfg(feature = "std")]
    return granule_platform_std::with_local(|local| raw::with_context(local, index));
    #[cfg(not(feature = "std"))]
    Current.with_context(index)
}

/// The most threads that a pool can have.
pub fn max_num_threads() -> usize {
    raw::MAX_THREADS
}

// SAFETY: `with_context` leaks no closure, and `in_turn` runs both, whatever the first does.
#[cfg(feature = "std")]
unsafe impl PoolLocator for Current {
    #[inline(always)]
    fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
        granule_platform_std::with_local(|local| {
            if !raw::has_pool(local) {
                crate::global::adopt(local);
            }
            raw::with_context(local, op)
        })
    }

    #[inline(always)]
    fn now(self, _: ThreadContext<'_>) -> u64 {
        granule_platform_std::now()
    }

    #[inline(always)]
    fn skips_join(self) -> bool {
        granule_platform_std::with_local(raw::skips_join)
    }

    #[inline(always)]
    fn join_sequentially<RA, RB>(self, a: impl FnOnce() -> RA, b: impl FnOnce() -> RB) -> (RA, RB) {
        use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

        #[cold]
        #[inline(never)]
        fn despite<R>(panic: std::boxed::Box<dyn std::any::Any + Send>, b: impl FnOnce() -> R) -> ! {
            drop(catch_unwind(AssertUnwindSafe(b)));
            resume_unwind(panic)
        }
        match catch_unwind(AssertUnwindSafe(a)) {
            Ok(a) => (a, b()),
            Err(panic) => despite(panic, b),
        }
    }
}

#[cfg(not(feature = "std"))]
pub use self::registered::set_pool;

#[cfg(not(feature = "std"))]
mod registered {
    use granule_core::pool::Pool;
    use portable_atomic::{AtomicPtr, Ordering};

    use super::{Current, PoolLocator, ThreadContext};

    static POOL: AtomicPtr<Pool<'static>> = AtomicPtr::new(core::ptr::null_mut());

    /// Makes `pool` the one that loops run on. Until this is called, they run inline.
    pub fn set_pool(pool: &'static Pool<'static>) {
        // Release: pairs with the load below, publishing the pool.
        POOL.store(core::ptr::from_ref(pool).cast_mut(), Ordering::Release);
    }

    // SAFETY: `with_context` leaks no closure, and `in_turn` is the default.
    unsafe impl PoolLocator for Current {
        #[inline]
        fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
            // SAFETY: the pointer is null or came from the `&'static Pool` given to `set_pool`.
            match unsafe { POOL.load(Ordering::Acquire).as_ref() } {
                Some(pool) => super::raw::RawPool::of(pool).with_context(op),
                None => op(None),
            }
        }
    }
}
