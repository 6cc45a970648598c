//! Makes a given pool current at little cost, for front ends that name their pool in every call.

use core::ptr;

use super::call_site::PoolLocator;
use super::context::{ThreadContext, skips_join, with_context};
use super::current::with_local;
use super::pool::RawPool;
use crate::platform::Local;

/// Locates one pool, as a `&RawPool` does.
#[derive(Clone, Copy)]
pub struct OnPool<'a>(&'a RawPool<'a>);

impl<'a> OnPool<'a> {
    /// # Safety
    ///
    /// The pool's platform keeps each thread's `Local` in its home, as the systems' own platforms do.
    #[inline(always)]
    pub unsafe fn new(pool: &'a RawPool<'a>) -> Self {
        Self(pool)
    }
}

// SAFETY: every path of `with_context` calls `op`, and `join_sequentially` is the default.
unsafe impl PoolLocator for OnPool<'_> {
    #[inline(always)]
    fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
        with_local(|local| {
            // SAFETY: the result is used only in this call.
            let (context, _entered) =
                match (unsafe { ThreadContext::of(Some(local)) }, local.installed.get().is_null()) {
                    (None, true) => {
                        (ThreadContext { pool: self.0, local }, Some(Entered::new(self.0, local)))
                    }
                    (Some(current), true) if current.pool.is(self.0) => (current, None),
                    _ => return from_other_pool(self.0, op),
                };
            op(Some(context))
        })
    }

    #[inline(always)]
    fn skips_join(self) -> bool {
        with_local(|local| {
            with_context(local, |current| current.is_some_and(|it| it.pool.is(self.0) && skips_join(local)))
        })
    }
}

#[cold]
#[inline(never)]
fn from_other_pool<R>(pool: &RawPool<'_>, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
    pool.with_context(op)
}

/// Like `ThreadContext::enter`, for a thread that has no pool, and so has nothing to restore.
struct Entered<'a>(&'a Local);

impl<'a> Entered<'a> {
    #[inline(always)]
    fn new(pool: &RawPool<'_>, local: &'a Local) -> Self {
        local.pool.set(ptr::from_ref(pool).cast());
        local.costs.set(ptr::from_ref(pool.costs().0) as *const [()]);
        local.is_entered.set(true);
        local.index.set(0);
        // A lone caller has index 0 and its queue each time. Any other index must come from `take_index`'s search.
        if local.last_queue_number.get() == 0 {
            local.last_job_queue.set(ptr::from_ref(&*pool.job_queues[0]).cast());
        }
        Self(local)
    }
}

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.pool.set(ptr::null());
        self.0.last_job_queue.set(ptr::null());
        self.0.is_entered.set(false);
        self.0.join_countdown.set(0);
    }
}
