//! Jobs that stay on their owner's stack: the second half of a `join`, the rest of a loop, or a request to widen one.
//!
//! The owner *offers* such a job by pushing it on its job queue, does other work, and then tries to pop it again. The
//! queue decides between it and a thief. If the owner wins, it does the job itself. Otherwise it waits until the thief
//! sets `is_done`, and helps with the stolen job's own work meanwhile. The thief wakes it after setting the flag,
//! through a parker that belongs to the pool, as the job may be gone by then.
//!
//! An offer starts out private, which costs a few plain stores. It becomes public when its owner or the pool's watcher
//! makes it so.

use core::cell::{Cell, UnsafeCell};
use core::mem::{self, MaybeUninit};
use core::ptr::{self, NonNull};

use crate::idle::{Waking, enable_stealing, take_queue, wait_until, wake, wake_helpers};
use crate::meter::WorkTimer;
use crate::platform::{FloatMode, Nanos, Panic, SignalMask};
use crate::policy::WAKING_JOBS;
use crate::queue::{Popped, Position};
use crate::state::{Job, JobHeader, JobQueue, QueueGuard, TaskNode, ThreadContext};
use crate::sync::{AtomicBool, Ordering};
use crate::unwind::AbortOnUnwind;

/// The first field of a job on its owner's stack.
#[repr(C)]
pub(crate) struct StackJob<'a> {
    header: JobHeader,
    pub(crate) queue: &'a JobQueue,
    /// The owner's context, and where the job is from its push to its pop. No other thread uses either.
    pub(crate) owner: ThreadContext<'a>,
    position: Cell<Option<Position>>,
    float_mode: FloatMode,
    is_done: AtomicBool,
    /// Written by the thief before `is_done`.
    done: UnsafeCell<MaybeUninit<Done>>,
}

/// What came of a stolen job.
pub(crate) struct Done {
    pub(crate) outcome: Result<(), Panic>,
    pub(crate) work: Nanos,
}

impl<'a> StackJob<'a> {
    /// A job for the queue of `owner`. A thief calls `run`, which must call [`Self::run_stolen`].
    #[inline(always)]
    pub(crate) fn new(owner: &QueueGuard<'a>, run: unsafe fn(Job, ThreadContext<'_>)) -> Self {
        Self {
            header: JobHeader::new(owner.context.node(), run),
            queue: owner.queue,
            owner: owner.context,
            position: Cell::new(None),
            float_mode: FloatMode::current(),
            is_done: AtomicBool::new(false),
            done: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// The node of what a thief does for this job. The thief and the owner each make their own, and only after a steal.
    fn node(&self) -> TaskNode<'a> {
        // SAFETY: the header's node encloses the owner's call, which outlasts the job and all that a thief does for it.
        let parent = unsafe { Job(NonNull::from(self).cast()).node() };
        TaskNode::at(parent, ptr::from_ref(self).addr(), &self.queue.parker)
    }

    /// Calls `op` as the work of `job`, and then tells its owner. It takes the owner's last known signal mask,
    /// unless it is given a `mask`.
    ///
    /// # Safety
    ///
    /// `job` points to a struct that starts with a `StackJob`, and this thread has taken it from a queue of the
    /// context's pool. The job may be gone as soon as `op` has returned.
    pub(crate) unsafe fn run_stolen(
        job: Job,
        context: ThreadContext<'_>,
        mask: Option<SignalMask>,
        op: &mut dyn FnMut(),
    ) {
        let (guard, platform) = (AbortOnUnwind, context.pool.platform);
        // SAFETY: the owner waits until `is_done`.
        let job = unsafe { job.0.cast::<StackJob<'_>>().as_ref() };
        let (node, mut timer) = (job.node(), WorkTimer::start(context, platform.timing()));
        let (queue, mask) = (take_queue(context), mask.unwrap_or_else(|| job.queue.signal_mask.get()));
        let outcome = context.inside(&node, None, || {
            context.with_signal_mask(mask, || job.float_mode.run(|| platform.catch_panic(op)))
        });
        drop(queue);
        // SAFETY: the owner reads this only after `is_done`.
        unsafe { (*job.done.get()).write(Done { outcome, work: timer.lap() }) };
        // Release: pairs with `wait`. This is the last permitted access to the job.
        job.is_done.store(true, Ordering::Release);
        wake(context.pool, node.parker);
        mem::forget(guard);
    }

    /// For the owner: waits for the thief. If it `helps` meanwhile, the thief's work counts for its timers too.
    ///
    /// # Safety
    ///
    /// The job has been stolen, and this is called once.
    #[inline(never)]
    pub(crate) unsafe fn wait(&self, helps: bool) -> Done {
        let context = self.owner;
        let (guard, mut timer) = (AbortOnUnwind, WorkTimer::start(context, context.pool.platform.timing()));
        // To help with nothing, it waits on a node that no job descends from. The timer's address serves as that node's id.
        let node = if helps {
            self.node()
        } else {
            TaskNode::at(None, ptr::from_ref(&timer).addr(), &self.queue.parker)
        };
        // Acquire: pairs with `run_stolen`, publishing what came of the job.
        wait_until(context, &node, || self.is_done.load(Ordering::Acquire));
        mem::forget(guard);
        // SAFETY: the thief has written it, and it is read once.
        let done = unsafe { (*self.done.get()).assume_init_read() };
        if helps {
            timer.parallel_lap(done.work);
        }
        done
    }

    /// Pushes `job` as a private one, and returns where, unless the queue is full.
    ///
    /// # Safety
    ///
    /// `job` is `#[repr(C)]` and starts with this, and is neither on the queue nor stolen. It and the queue's guard stay
    /// where they are until a pop, and after `Popped::Stolen` until `wait` has returned, even if the thread unwinds.
    #[inline(always)]
    pub(crate) unsafe fn push<J>(&self, job: &J) -> Option<Position> {
        self.position.set(self.queue.deque.push(ptr::from_ref(job).cast_mut().cast()));
        self.position.get()
    }

    /// Makes the job public, with all older ones. If it `wakes`, it wakes a thread for it.
    pub(crate) fn publish(&self, wakes: bool) {
        let (pool, node) = (self.owner.pool, self.owner.node());
        enable_stealing(pool);
        if self.position.get().is_some() && self.queue.publish(node) <= WAKING_JOBS && wakes {
            wake_helpers(pool, &|| 1, node, Waking::Skip);
        }
    }

    /// Pops the job, if it has been pushed. `None` means that no other thread has noticed it.
    #[inline]
    pub(crate) fn pop(&self) -> Option<Popped> {
        let position = self.position.take().filter(|&position| !self.queue.deque.pop_private(position))?;
        Some(self.pop_with_lock(position))
    }

    /// Says that the owner has taken the job back from the deque itself.
    #[inline(always)]
    pub(crate) fn set_popped(&self) {
        self.position.set(None);
    }

    #[inline(never)]
    fn pop_with_lock(&self, position: Position) -> Popped {
        let popped = self.queue.deque.pop(self.queue.wait(self.owner.pool), position);
        // A steal, or the pop of the last public job, leaves the deque's end one further on. The scope must follow, or its
        // tasks would go to the overflow queue.
        self.owner
            .local
            .scope
            .update(|(scope, end)| (scope, if end == position.0 { self.queue.deque.end().0 } else { end }));
        popped
    }
}
