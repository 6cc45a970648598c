//! Lets a thread that polls for something run a pending job meanwhile, whatever work that belongs to.

#![forbid(unsafe_code)]

use crate::idle::{enable_stealing, run_on_worker, run_unrelated, steal_any, steal_own};
use crate::state::{End, RawPool, ThreadContext};

/// Where a thread looks for a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Among those that it has made, and broadcasts to it.
    Local,
    /// There, and then in the whole pool.
    Pool,
}

/// Runs one job, and returns whether it found any; or returns `None` if the thread is outside the pool.
#[inline]
pub fn yield_now(context: ThreadContext<'_>, reach: Reach) -> Option<bool> {
    let (pool, index) = (context.pool, context.thread_index()?);
    enable_stealing(pool);
    let mailbox = pool.exclusive().map(|inbox| (inbox, &inbox.mailboxes[index]));
    let spawned = || mailbox.and_then(|(inbox, mailbox)| inbox.take(pool, &mailbox.spawned, End::Newest));
    let overflowed = || pool.shared.overflows.take(pool.platform, Some(context.node()?));
    if run_unrelated(context, spawned().or_else(overflowed).or_else(|| steal_own(context))) {
        return Some(true);
    }
    if run_on_worker(context, mailbox.and_then(|(inbox, _)| inbox.take_own(pool, index))) {
        return Some(true);
    }
    Some(reach == Reach::Pool && run_unrelated(context, steal_any(context)))
}

/// For a thread outside the pool, which is probably polling for a detached task. It lets a worker have its CPU, and returns
/// `None`; but where the system has no threads, it does as [`yield_now`] does.
#[inline]
pub fn yield_from_outside(pool: &RawPool<'_>) -> Option<bool> {
    if pool.inbox.is_some_and(|inbox| inbox.queued() > 0) {
        pool.platform.relax_when_crowded();
    }
    pool.lacks_threads().then(|| pool.run_for_absent_worker())
}

/// Whether jobs that this thread has made are yet to begin; or `None` if it is outside the pool.
#[inline]
pub fn has_pending_jobs(context: ThreadContext<'_>) -> Option<bool> {
    let index = context.thread_index()?;
    let has_spawned = context.pool.exclusive().is_some_and(|inbox| inbox.mailboxes[index].spawned.has_jobs());
    Some(has_spawned || context.job_queue().is_some_and(|queue| !queue.deque.is_empty()))
}
