//! Finds the pool that a loop runs on.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use granule_platform_std::with_local;
use granule_scheduler::raw::{self, PoolLocator, ThreadContext};

use crate::global;
use crate::pool::Pool;

/// How a front end starts the global pool, when a loop is the first to want it.
pub trait StartGlobal: Copy + Send + Sync {
    /// The result of [`global::get_or_start`], with the front end's default settings.
    fn global_pool() -> &'static Arc<Pool>;
}

/// Locates the pool that this thread has installed or works for, or else the global one. It does not see the pools of
/// `granule::embedded`, which lack what code written for rayon counts on.
#[derive(Clone, Copy)]
pub struct Current<G>(pub G);

/// This thread's index in the current pool, if it is inside one of that pool's calls. Asking does not start the global pool.
#[inline]
pub fn current_thread_index() -> Option<usize> {
    with_entered(|context| context.thread_index())
}

/// Calls `op` with this thread's current pool, if it has one. That does not start the global pool.
#[inline(always)]
pub fn with_entered<R>(op: impl FnOnce(ThreadContext<'_>) -> Option<R>) -> Option<R> {
    with_local(|local| raw::with_context(local, |context| op(context?)))
}

impl<G: StartGlobal> Current<G> {
    /// The pool that this locates, for a task that must keep it alive. The global pool stands in for one that is ending.
    #[inline]
    pub fn owned(self) -> Arc<Pool> {
        self.with_pool(|pool| Pool::of(pool?)).unwrap_or_else(|| Arc::clone(G::global_pool()))
    }
}

// SAFETY: `with_context` passes `op` to `raw::with_context`, which calls it, or drops it while unwinding.
// `join_sequentially` calls both closures, whatever the first does.
unsafe impl<G: StartGlobal> PoolLocator for Current<G> {
    #[inline(always)]
    fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
        with_local(|local| {
            if !raw::has_pool(local) {
                global::use_on_thread(local, G::global_pool);
            }
            raw::with_context(local, op)
        })
    }

    #[inline(always)]
    fn skips_join(self) -> bool {
        with_local(raw::skips_join)
    }

    #[inline(always)]
    fn join_sequentially<RA, RB>(self, a: impl FnOnce() -> RA, b: impl FnOnce() -> RB) -> (RA, RB) {
        join_sequentially(a, b)
    }
}

/// Calls `a`, and then `b` even if that has panicked.
#[inline(always)]
pub fn join_sequentially<RA, RB>(a: impl FnOnce() -> RA, b: impl FnOnce() -> RB) -> (RA, RB) {
    match catch_unwind(AssertUnwindSafe(a)) {
        Ok(a) => (a, b()),
        Err(panic) => run_then_resume(b, panic),
    }
}

/// Runs the second half of a `join` whose first half has panicked. The first half's panic is the one that goes on.
#[cold]
#[inline(never)]
fn run_then_resume<R>(b: impl FnOnce() -> R, panic: Box<dyn Any + Send>) -> ! {
    drop(catch_unwind(AssertUnwindSafe(b)));
    resume_unwind(panic)
}
