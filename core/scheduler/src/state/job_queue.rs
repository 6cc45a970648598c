//! The queues on which threads push jobs.

use core::ptr::{self, NonNull};

use super::context::ThreadContext;
use super::job::Job;
use super::pool::RawPool;
use super::task_node::TaskNode;
use crate::platform::{Local, Platform, SharedSignalMask};
use crate::policy::QUEUE_CAPACITY;
use crate::queue::{Deque, Fenced, IndexLock, Lock, Parker};
use crate::sync::{AtomicBool, AtomicUsize, CachePadded, Ordering, RelaxedU32};

with_initial_values! {
    /// A deque of jobs, and where its owner parks. A thread owns one from the start of its outermost call to the end.
    #[repr(C)]
    pub(crate) struct JobQueue {
        /// In another cache line, as thieves seldom look at it.
        ownership: CachePadded<Ownership> = CachePadded(Ownership::new()),
        /// Has the bits of every public job's ancestors. It is written before jobs become public. `Relaxed`: a parking
        /// thread's fence pairs with that of whoever then wakes threads.
        ancestor_masks: AtomicUsize = AtomicUsize::new(0),
        /// The owner's mask at its last check-in, for the thieves of jobs that were predicted to be short.
        pub(crate) signal_mask: SharedSignalMask = SharedSignalMask::new(),
        /// Whether the queue's jobs or locks belong to a thread that `fork` left behind, so that no other thread may touch
        /// them. `Relaxed`: it is set while the process has one thread.
        is_orphaned: AtomicBool = AtomicBool::new(false),
        /// In another cache line than the busy ends, as every push within the owner's work looks at it.
        pub(crate) parker: CachePadded<Parker> = CachePadded(Parker::new()),
        /// Last, so that its cells do not put the rest on another page. After a pause, each page costs a tiny loop more than
        /// the loop itself.
        pub(crate) deque: Deque<QUEUE_CAPACITY> = Deque::new(),
    }
}

with_initial_values! {
    struct Ownership {
        /// `TAKEN`; or the address of the last owner's `Local`, which may take it again without checking in; or `UNUSED`.
        state: AtomicUsize = AtomicUsize::new(UNUSED),
        /// The state that the owner leaves. `Relaxed`: if the owner misses a change, it only checks in later.
        released: AtomicUsize = AtomicUsize::new(UNUSED),
        /// The lock of the thread index that has this queue's number. It is here because a tiny loop touches this cache
        /// line anyway.
        #[cfg(feature = "alloc")]
        index: IndexLock = IndexLock::new(),
        /// The owner's `Local::join_countdown`, while it may run joins as plain calls.
        countdown: Lock<Option<Countdown>> = Lock::new(None),
    }
}

const UNUSED: usize = 0;
const TAKEN: usize = 1;

struct Countdown(NonNull<RelaxedU32>);

// SAFETY: it stands for a shared reference to an atomic.
unsafe impl Send for Countdown {}

impl JobQueue {
    #[cfg(feature = "alloc")]
    #[inline(always)]
    pub(crate) fn index_lock(&self) -> &IndexLock {
        &self.ownership.index
    }

    pub(crate) fn is_orphaned(&self) -> bool {
        self.is_orphaned.load(Ordering::Relaxed)
    }

    /// Whether a thread of this process seems to own it.
    pub(crate) fn is_taken(&self) -> bool {
        self.ownership.state.load(Ordering::Relaxed) == TAKEN && !self.is_orphaned()
    }

    /// Returns the state before.
    #[inline]
    fn try_take(&self) -> usize {
        // Acquire: pairs with `QueueGuard::drop`, ordering the last owner's use of the deque before ours, and with `expire`.
        self.ownership.state.swap(TAKEN, Ordering::Acquire)
    }

    /// Makes the next thread that takes the queue check in. Returns whether it has been owned since the last such call.
    pub(crate) fn expire(&self) -> bool {
        self.ownership.released.store(if self.is_orphaned() { TAKEN } else { UNUSED }, Ordering::Relaxed);
        // Release: pairs with `try_take`, so that a thread which checks in sees what came before this. The value is
        // written even if it is the same, since a plain load might be stale.
        let expire = |state| Some(if state == TAKEN { TAKEN } else { UNUSED });
        let before = self.ownership.state.fetch_update(Ordering::Release, Ordering::Relaxed, expire);
        before != Ok(UNUSED) && !self.is_orphaned()
    }

    /// For the owner: the platform to wait on for the deque's lock, unless that may be held for good.
    pub(crate) fn wait<'p>(&self, pool: &RawPool<'p>) -> Option<&'p dyn Platform> {
        (!self.is_orphaned()).then_some(pool.platform)
    }

    /// False if it surely has no public job that is within `node`.
    pub(crate) fn may_have_job_within(&self, node: &TaskNode<'_>) -> bool {
        node.may_contain(self.ancestor_masks.load(Ordering::Relaxed))
    }

    /// For the owner: as `Deque::publish`. It is inside `node`, and so its new jobs belong to that or to its ancestors.
    pub(crate) fn publish(&self, node: Option<&TaskNode<'_>>) -> usize {
        let (mask, masks) =
            (node.map_or(0, |node| node.ancestor_mask), self.ancestor_masks.load(Ordering::Relaxed));
        let older = if self.deque.peek().is_some() { masks } else { 0 };
        // The cache line stays shared if nothing changes.
        if masks != older | mask {
            self.ancestor_masks.store(older | mask, Ordering::Relaxed);
        }
        self.deque.publish()
    }

    /// As `Deque::expose`.
    pub(crate) fn expose(&self, pool: &RawPool<'_>, fenced: Fenced) -> bool {
        self.deque.expose(pool.platform, fenced, || self.ancestor_masks.store(!0, Ordering::Relaxed))
    }

    /// Has the owner's next `join` make a decision, if it is running joins as plain calls.
    pub(crate) fn end_countdown(&self, pool: &RawPool<'_>) {
        if let Some(Countdown(countdown)) = &*self.ownership.countdown.lock(pool.platform) {
            // SAFETY: the `CountdownGuard` that borrows the countdown needs this lock to end.
            unsafe { countdown.as_ref() }.set(0);
        }
    }
}

impl RawPool<'_> {
    /// After `fork`: hides the queues that were in use from other threads, for good. If this thread is inside a call, the
    /// calls that it starts from now on take a new queue.
    pub(crate) fn orphan_job_queues(&self) {
        for queue in self.job_queues {
            if queue.is_taken() || queue.deque.is_locked() || queue.ownership.countdown.is_locked() {
                queue.is_orphaned.store(true, Ordering::Relaxed);
                queue.ownership.state.store(TAKEN, Ordering::Relaxed);
            }
            queue.expire();
        }
        if let Some(local) = self.local().filter(|_| self.is_current()) {
            local.job_queue.set(ptr::null());
            local.scope.set((ptr::null(), 0));
            local.recursion.set(ptr::null());
        }
    }
}

/// This thread's ownership of a job queue. Guards are dropped in the reverse of their order, and the jobs that were
/// pushed under one must have left the queue by then.
pub(crate) struct QueueGuard<'a> {
    pub(crate) context: ThreadContext<'a>,
    pub(crate) queue: &'a JobQueue,
    /// `None` if an enclosing guard keeps the queue.
    _release: Option<Release<'a>>,
}

struct Release<'a>(&'a Local);

impl Drop for Release<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the pointer is null or to a queue of the guard's pool.
        if let Some(queue) = unsafe { self.0.job_queue.replace(ptr::null()).cast::<JobQueue>().as_ref() } {
            // Release: pairs with `try_take`.
            queue.ownership.state.store(queue.ownership.released.load(Ordering::Relaxed), Ordering::Release);
        }
    }
}

impl<'a> QueueGuard<'a> {
    /// The queue that this thread owns, or else a free one, if there is one. It calls `check_in` with a queue that has
    /// expired or has had another owner since this thread's last call.
    #[inline(always)]
    pub(crate) fn take(
        context: ThreadContext<'a>,
        check_in: fn(ThreadContext<'_>, &JobQueue),
    ) -> Option<Self> {
        if let Some(queue) = context.job_queue() {
            return Some(Self { context, queue, _release: None });
        }
        let queue = match context.last_job_queue().map(|last| (last, last.try_take())) {
            Some((queue, state)) if state == ptr::from_ref(context.local).addr() => queue,
            attempt => take_other(context, attempt.map(|(_, state)| state), check_in)?,
        };
        context.local.job_queue.set(ptr::from_ref(queue).cast());
        Some(Self { context, queue, _release: Some(Release(context.local)) })
    }
}

/// Goes on from an attempt on the thread's last queue, if it has made one, which found that in this `state`. A thread keeps
/// to one queue where it can, so that callers do not contend.
#[inline(never)]
fn take_other(
    context: ThreadContext<'_>,
    state: Option<usize>,
    check_in: fn(ThreadContext<'_>, &JobQueue),
) -> Option<&JobQueue> {
    let (queues, workers, local) = (context.pool.job_queues, context.pool.workers.len(), context.local);
    let (queue, state) =
        context.last_job_queue().zip(state.filter(|&state| state != TAKEN)).or_else(|| {
            // Queue `i` is for thread `i`, and those beyond the workers' are for further callers.
            let preferred = Some(local.last_queue_number.get())
                .filter(|number| context.index() == 0 && (workers..queues.len()).contains(number));
            let mut candidates = preferred.into_iter().chain([context.index()]).chain(workers..queues.len());
            candidates.find_map(|number| {
                let queue = &*queues[number];
                let state = if queue.is_taken() { TAKEN } else { queue.try_take() };
                local.last_queue_number.set(number);
                (state != TAKEN).then_some((queue, state))
            })
        })?;
    local.last_job_queue.set(ptr::from_ref(queue).cast());
    if state != ptr::from_ref(local).addr() {
        queue.ownership.released.store(ptr::from_ref(local).addr(), Ordering::Relaxed);
        queue.parker.mark_running();
        check_in(context, queue);
    }
    Some(queue)
}

impl<'a> ThreadContext<'a> {
    /// The queue that this thread owns.
    #[inline]
    pub(crate) fn job_queue(self) -> Option<&'a JobQueue> {
        // SAFETY: the pointer is null or to a queue of the current pool, as `enter` clears it.
        unsafe { self.local.job_queue.get().cast::<JobQueue>().as_ref() }
    }

    /// The queue of the current pool that this thread owned last.
    #[inline(always)]
    pub(crate) fn last_job_queue(self) -> Option<&'a JobQueue> {
        // SAFETY: as in `job_queue`.
        unsafe { self.local.last_job_queue.get().cast::<JobQueue>().as_ref() }
    }
}

/// Lets `JobQueue::end_countdown` reach this thread's countdown, for as long as it lives. It must not be leaked.
pub(crate) struct CountdownGuard<'a> {
    context: ThreadContext<'a>,
    queue: &'a JobQueue,
    outer: Option<Countdown>,
}

impl<'a> CountdownGuard<'a> {
    #[inline]
    pub(crate) fn new(&QueueGuard { context, queue, .. }: &QueueGuard<'a>) -> Option<Self> {
        let own = Countdown(NonNull::from(&context.local.join_countdown));
        let lock = (!queue.is_orphaned()).then(|| queue.ownership.countdown.lock(context.pool.platform));
        Some(Self { context, queue, outer: lock?.replace(own) })
    }
}

impl Drop for CountdownGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        // Nobody follows the pointer of an orphaned queue.
        if !self.queue.is_orphaned() {
            *self.queue.ownership.countdown.lock(self.context.pool.platform) = self.outer.take();
        }
    }
}

/// The functions of `idle::steal`. Idle threads reach them through the pool, where the first public job puts them, so
/// that firmware which has only loops does not link them.
pub(crate) struct Stealing {
    pub(crate) steal: fn(ThreadContext<'_>, &mut StealCursor, Option<&TaskNode<'_>>, bool) -> Option<Job>,
    pub(crate) thieves_wanted: fn(&RawPool<'_>) -> usize,
}

/// What an idle thread remembers between two rounds of the job queues.
pub(crate) struct StealCursor {
    /// The queue at which the next round starts.
    pub(crate) next: usize,
    /// The `Peek::oldest` of the lone job that was seen there.
    pub(crate) seen: Option<usize>,
}

#[cfg(all(test, feature = "alloc", not(loom)))]
mod tests {
    use crate::platform::Unported;
    use crate::state::HeapPool;

    #[test]
    fn after_a_fork_only_queues_that_were_free_and_unlocked_can_be_taken() {
        let storage = HeapPool::new(Unported, 3);
        let (pool, queues) = (storage.pool(), storage.pool().job_queues);
        queues[0].try_take();
        queues[1].deque.push(core::ptr::null_mut()).unwrap();
        queues[1].publish(None);
        // A thief holds the lock of queue 1 at the moment of the fork.
        queues[1].deque.steal(None, |_| {
            pool.orphan_job_queues();
            true
        });
        assert_eq!([0, 1, 2].map(|number| queues[number].try_take() == super::TAKEN), [true, true, false]);
    }
}
