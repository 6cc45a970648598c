//! The queues on which threads push the jobs of joins and scopes.

#![forbid(unsafe_code)]

use super::context::ThreadContext;
use super::job::Job;
use super::pool::RawPool;
use super::task_node::TaskNode;
use crate::queue::{Deque, DequeEnds, Parker};
use crate::sync::{AtomicBool, AtomicUsize, CachePadded, Ordering};

with_initial_values! {
    /// A deque of jobs, and where its owner parks. Queue `i` is meant for thread `i`; those beyond serve further
    /// callers.
    pub(crate) struct JobQueue {
        ends: DequeEnds = DequeEnds::new(),
        /// In another cache line, as thieves never look at it.
        is_taken: CachePadded<AtomicBool> = CachePadded(AtomicBool::new(false)),
        /// Whether its jobs or its lock belong to a thread that `fork` left behind. `Relaxed`: it is set while the
        /// process has one thread.
        is_orphaned: AtomicBool = AtomicBool::new(false),
        /// The union of the ancestor masks of all jobs since the queue was taken. The owner writes it before a push.
        /// `Relaxed`: a parking thread's fence pairs with that of the owner, who wakes threads after the push.
        ancestor_masks: AtomicUsize = AtomicUsize::new(0),
        /// In another cache line than the busy ends, as every push within the owner's work looks at it.
        pub(crate) parker: CachePadded<Parker> = CachePadded(Parker::new()),
    }
}

impl JobQueue {
    pub(crate) fn is_orphaned(&self) -> bool {
        self.is_orphaned.load(Ordering::Relaxed)
    }

    /// False if it surely has no job that is within `node`.
    pub(crate) fn may_have_job_within(&self, node: &TaskNode<'_>) -> bool {
        node.may_contain(self.ancestor_masks.load(Ordering::Relaxed))
    }

    /// For the owner. The cache line stays shared if nothing changes.
    fn update_masks(&self, update: impl FnOnce(usize) -> usize) {
        let old = self.ancestor_masks.load(Ordering::Relaxed);
        let new = update(old);
        if new != old {
            self.ancestor_masks.store(new, Ordering::Relaxed);
        }
    }
}

impl<'a> RawPool<'a> {
    pub(crate) fn deque(&self, queue: usize) -> Deque<'a> {
        let cells = &self.job_cells[queue * self.cells_per_queue..][..self.cells_per_queue];
        Deque::new(&self.job_queues[queue].ends, cells)
    }

    /// For the queue's owner: as `Deque::push`, for a job that is part of `node`. An orphaned queue counts as full,
    /// since its lock may be held for good.
    pub(crate) fn push_job(&self, queue: usize, job: Job, node: &TaskNode<'_>) -> Option<usize> {
        if self.job_queues[queue].is_orphaned() {
            return None;
        }
        self.job_queues[queue].update_masks(|masks| masks | node.ancestor_mask);
        self.deque(queue).push(job.0.as_ptr())
    }

    /// After `fork`: hides the queues that were in use from thieves, for good.
    pub(crate) fn orphan_job_queues(&self) {
        for (number, queue) in self.job_queues.iter().enumerate() {
            // Relaxed: there is no other thread.
            if queue.is_taken.load(Ordering::Relaxed) || self.deque(number).is_locked() {
                queue.is_orphaned.store(true, Ordering::Relaxed);
            }
        }
    }
}

/// This thread's ownership of a job queue. Guards are dropped in the reverse of their order, and the jobs that were
/// pushed under one must have left the queue by then.
pub(crate) struct QueueGuard<'a> {
    context: ThreadContext<'a>,
    pub(crate) number: usize,
    /// False if an enclosing guard keeps the queue.
    is_outermost: bool,
}

impl<'a> QueueGuard<'a> {
    /// The queue that this thread owns, or else a free one, if there is one.
    pub(crate) fn take(context: ThreadContext<'a>) -> Option<Self> {
        let (owned, queues) = (&context.local.job_queue, context.pool.job_queues);
        if let Some(number) = owned.get() {
            return Some(Self { context, number, is_outermost: false });
        }
        let mut candidates =
            core::iter::once(context.index()).chain(context.pool.workers.len()..queues.len());
        let number = candidates.find(|&number| {
            let is_taken = &queues[number].is_taken;
            // Acquire: pairs with `drop`, ordering the last owner's use of the deque before ours.
            !queues[number].is_orphaned()
                && !is_taken.load(Ordering::Relaxed)
                && !is_taken.swap(true, Ordering::Acquire)
        })?;
        queues[number].update_masks(|_| 0);
        queues[number].parker.mark_running();
        owned.set(Some(number));
        Some(Self { context, number, is_outermost: true })
    }
}

impl Drop for QueueGuard<'_> {
    fn drop(&mut self) {
        if self.is_outermost {
            self.context.local.job_queue.set(None);
            // Release: pairs with `take`.
            self.context.pool.job_queues[self.number].is_taken.store(false, Ordering::Release);
        }
    }
}

/// The functions of `idle::steal`. Idle threads reach them through the pool, where the first `join` or scope puts them,
/// so that firmware which has only loops does not link them.
pub(crate) struct Stealing {
    pub(crate) steal: fn(ThreadContext<'_>, &mut StealCursor, Option<&TaskNode<'_>>, bool) -> Option<Job>,
    pub(crate) thieves_wanted: fn(&RawPool<'_>) -> usize,
}

/// What an idle thread remembers between two rounds of the job queues.
pub(crate) struct StealCursor {
    /// The queue at which the next round starts.
    pub(crate) next: usize,
    /// The `Peek::oldest` of the lone job that was seen there.
    pub(crate) watched: Option<usize>,
}

#[cfg(all(test, feature = "alloc", not(loom)))]
mod tests {
    use core::ptr::NonNull;

    use super::{Job, Ordering, TaskNode};
    use crate::platform::Unported;
    use crate::state::HeapPool;

    #[test]
    fn after_a_fork_only_queues_that_were_free_and_unlocked_take_jobs() {
        let storage = HeapPool::new(Unported, 3);
        let pool = storage.pool();
        let node = TaskNode::new(None, 0, &pool.job_queues[0].parker);
        let push = |queue| pool.push_job(queue, Job(NonNull::dangling()), &node);
        pool.job_queues[0].is_taken.store(true, Ordering::Relaxed);
        push(1).unwrap();
        // A thief holds the lock of queue 1 at the moment of the fork.
        pool.deque(1).steal(None, |_| {
            pool.orphan_job_queues();
            true
        });
        assert_eq!([0, 1, 2].map(push), [None, None, Some(1)]);
    }
}
