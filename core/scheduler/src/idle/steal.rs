//! Takes jobs from other threads' job queues.

use core::ptr::NonNull;

use super::wake::{Waking, wake_helpers};
use crate::platform::Platform;
use crate::policy::{CALLER_ROUND, JOBS_TO_STEAL_AT_ONCE, WAKING_JOBS};
use crate::queue::Peek;
use crate::state::{
    Job, JobList, JobQueue, LinkedJob, RawPool, SlotHeader, StealCursor, Stealing, TaskNode, ThreadContext,
};
use crate::sync::Ordering;

/// Tells idle threads to look at the job queues from now on. It comes before a job becomes public.
pub(crate) fn enable_stealing(pool: &RawPool<'_>) {
    // A parking thread's fence pairs with that of whoever publishes a job and then wakes threads.
    if pool.shared.stealing.get().is_none() {
        pool.shared.stealing.set(&Stealing { steal, thieves_wanted });
    }
}

/// Wakes threads for the jobs that are queued already.
pub(crate) fn wake_thieves(pool: &RawPool<'_>) {
    if let Some(stealing) = pool.shared.stealing.get() {
        wake_helpers(pool, &|| (stealing.thieves_wanted)(pool), None, Waking::Skip);
    }
}

/// Takes a job, which must be `within` a node if one is given.
///
/// The last look before parking tries every queue. A thread that `is_spinning` may leave queues for its next round, and
/// takes a lone job only when it sees it a second time.
fn steal(
    context: ThreadContext<'_>,
    cursor: &mut StealCursor,
    within: Option<&TaskNode<'_>>,
    is_spinning: bool,
) -> Option<Job> {
    let pool = context.pool;
    #[cfg(feature = "alloc")]
    if let (None, Some(inbox)) = (within, pool.inbox) {
        let own = inbox.take_own(pool, context.index());
        return own
            .or_else(|| steal_from_threads(pool, cursor, None, is_spinning))
            .or_else(|| inbox.take_any(pool));
    }
    steal_from_threads(pool, cursor, within, is_spinning)
}

fn steal_from_threads(
    pool: &RawPool<'_>,
    cursor: &mut StealCursor,
    within: Option<&TaskNode<'_>>,
    is_spinning: bool,
) -> Option<Job> {
    let (first, seen) = (cursor.next, cursor.seen.take());
    let count = if is_spinning && within.is_some() { CALLER_ROUND } else { usize::MAX };
    let mut to_revisit = None;
    for queue in (first..pool.job_queues.len()).chain(0..first).take(count) {
        cursor.next = queue + 1;
        let Some(Peek { oldest, len }) = peek(pool, queue) else { continue };
        let deque = &pool.job_queues[queue].deque;
        // Even a failed attempt on the lock takes its cache line from the holder.
        let is_unrelated = within.is_some_and(|node| !pool.job_queues[queue].may_have_job_within(node));
        if is_unrelated || is_spinning && deque.is_locked() {
            continue;
        }
        if is_spinning && len < JOBS_TO_STEAL_AT_ONCE && (queue != first || seen != Some(oldest)) {
            // Any other queue is preferred to the one just seen, so that one full of tiny jobs cannot hide the rest.
            to_revisit = to_revisit.filter(|&(chosen, _)| chosen != first).or(Some((queue, oldest)));
            continue;
        }
        if let Some(job) = take(&pool.job_queues[queue], (!is_spinning).then_some(pool.platform), within) {
            cursor.next = queue;
            return Some(job);
        }
    }
    if let Some((queue, oldest)) = to_revisit {
        *cursor = StealCursor { next: queue, seen: Some(oldest) };
    }
    pool.shared.overflows.take(pool.platform, within)
}

/// Takes any job that is not a broadcast.
#[cfg(feature = "alloc")]
#[inline]
pub(crate) fn steal_any(context: ThreadContext<'_>) -> Option<Job> {
    let (pool, cursor) = (context.pool, &mut StealCursor { next: context.index(), seen: None });
    steal_from_threads(pool, cursor, None, false).or_else(|| pool.inbox?.take_any(pool))
}

/// Takes the oldest job from this thread's own queue, as a thief would.
#[inline]
pub(crate) fn steal_own(context: ThreadContext<'_>) -> Option<Job> {
    let queue = context.job_queue().filter(|queue| !queue.is_orphaned())?;
    queue.publish(context.node());
    take(queue, Some(context.pool.platform), None)
}

/// Adds `job` to a `list` that the inbox counts, and wakes a thread for it.
///
/// # Safety
///
/// As `JobList::push`.
#[cfg(feature = "alloc")]
pub(crate) unsafe fn enqueue(
    pool: &RawPool<'_>,
    inbox: &crate::state::Inbox,
    list: &JobList,
    job: NonNull<LinkedJob>,
) {
    enable_stealing(pool);
    pool.assign_first_worker();
    let queued = inbox.queued.fetch_add(1, Ordering::Relaxed) + 1;
    // SAFETY: the contract is the same.
    unsafe { list.push(pool.platform, job) };
    wake_helpers(pool, &|| queued, None, Waking::Count);
}

/// Takes a job that the caller of the loop behind `header` pushed before the loop, if it is `within` the node that is given.
pub(super) fn steal_older(
    pool: &RawPool<'_>,
    header: &SlotHeader,
    within: Option<&TaskNode<'_>>,
) -> Option<Job> {
    let queue = NonNull::new(header.older_jobs.load(Ordering::Relaxed))?;
    // SAFETY: the pointer is to a queue of this pool.
    let queue = unsafe { queue.cast::<JobQueue>().as_ref() };
    queue.deque.peek().filter(|_| !queue.is_orphaned())?;
    take(queue, Some(pool.platform), within)
}

/// As `Deque::steal`, for a job that is `within` the node that is given.
fn take(queue: &JobQueue, wait: Option<&dyn Platform>, within: Option<&TaskNode<'_>>) -> Option<Job> {
    // SAFETY: a deque holds only jobs, and we hold this one as its deque is locked.
    let is_wanted = |job| NonNull::new(job).is_some_and(|job| unsafe { Job(job).is_within(within) });
    NonNull::new(queue.deque.steal(wait, is_wanted)?).map(Job)
}

fn peek(pool: &RawPool<'_>, queue: usize) -> Option<Peek> {
    pool.job_queues[queue].deque.peek().filter(|_| !pool.job_queues[queue].is_orphaned())
}

/// One if a job seems to be queued anywhere; two if it is among many, so that waking spreads as a tree.
pub(super) fn thieves_wanted(pool: &RawPool<'_>) -> usize {
    #[cfg(feature = "alloc")]
    if let Some(queued @ 1..) = pool.inbox.map(|inbox| inbox.queued()) {
        return queued.min(2);
    }
    if pool.shared.overflows.has_jobs(pool.platform) {
        return 1;
    }
    let first = (0..pool.job_queues.len()).find_map(|queue| peek(pool, queue));
    first.map_or(0, |peek| 1 + usize::from(peek.len > WAKING_JOBS))
}
