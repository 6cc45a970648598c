//! The pool that a thread's calls go to, and the thread's place in it.

use granule_runtime::{AsRawPool, Current, global, with_entered};
use granule_scheduler::raw::{self, CallSite, PoolLocator, Reach};

use crate::global::WithDefaults;

pub(crate) const CURRENT: Current<WithDefaults> = Current(WithDefaults);

/// A call on the current pool, at the user's line.
#[inline]
#[track_caller]
pub(crate) fn here() -> CallSite<Current<WithDefaults>> {
    CallSite::here(CURRENT)
}

/// The size of the current pool: the one that this thread works in, or else the global one.
#[inline]
pub fn current_num_threads() -> usize {
    CURRENT.with_pool(|pool| pool.map_or(1, granule_runtime::num_threads))
}

/// This thread's index in the pool that it works in, or `None` outside any. No other thread has it meanwhile.
#[inline]
pub fn current_thread_index() -> Option<usize> {
    granule_runtime::current_thread_index()
}

/// Whether jobs that this thread has made are yet to begin, or `None` outside any pool.
#[inline]
pub fn current_thread_has_pending_tasks() -> Option<bool> {
    with_entered(raw::has_pending_jobs)
}

/// The largest size of a pool. A builder that is asked for more gives this many.
#[inline]
pub fn max_num_threads() -> usize {
    raw::MAX_THREADS
}

/// What [`yield_now`] or [`yield_local`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Yield {
    /// It ran a job.
    Executed,
    /// It found none.
    Idle,
}

impl Yield {
    #[inline]
    pub(crate) fn of(has_run: bool) -> Self {
        if has_run { Self::Executed } else { Self::Idle }
    }
}

/// Runs one pending job of the pool that this thread works in, or returns `None` outside any.
#[inline]
pub fn yield_now() -> Option<Yield> {
    yield_within(Reach::Pool)
}

/// Like [`yield_now`], but takes no job from another thread.
#[inline]
pub fn yield_local() -> Option<Yield> {
    yield_within(Reach::Local)
}

#[inline]
fn yield_within(reach: Reach) -> Option<Yield> {
    let from_outside = || raw::yield_from_outside(&global::get()?.pool());
    with_entered(|context| raw::yield_now(context, reach)).or_else(from_outside).map(Yield::of)
}
