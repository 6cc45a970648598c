//! `scope`: any number of tasks, which all end before it returns.
//!
//! Each task is a job on the heap. It goes on its spawner's job queue if it can, and otherwise on the scope's overflow
//! queue. After a thread has run the scope's closure or a stolen task, it runs all the scope's tasks that it finds in
//! those two places. So whoever spawns a task runs it unless a thief does, and no task depends on a wake-up.
//!
//! `pending` counts the tasks, as a count latch does. Each thread subtracts those that it ran, when it finds no more.
//! The thread that reaches 0 wakes the scope's caller, which helps with the scope's work until then.

use alloc::boxed::Box;
use core::marker::PhantomData;
use core::ptr::{self, NonNull};
use core::{fmt, mem};

use crate::cost::Origin;
use crate::idle::{Waking, enable_stealing, take_queue, wait_until, wake, wake_helpers};
use crate::meter::WorkTimer;
use crate::platform::{FloatMode, Nanos, SignalMask, back_off};
use crate::queue::{FirstPanic, Parker};
use crate::state::{
    CallSite, Counts, HeapJob, Job, JobHeader, Overflow, PoolLocator, RawPool, Role, TaskNode, ThreadContext,
};
use crate::sync::{Arc, AtomicUsize, Ordering, RelaxedUsize, assert_sync, retry};
use crate::unwind::AbortOnUnwind;

/// Starts tasks that may borrow anything that outlives `'scope`.
pub struct Scope<'scope> {
    /// The `State`, which outlives every `Scope` that points to it.
    state: *const (),
    /// Invariant, so that a task cannot borrow something shorter-lived.
    _borrows: PhantomData<fn(&'scope ()) -> &'scope ()>,
}

// SAFETY: a scope is only a shared reference to its `State`, which is `Sync`.
unsafe impl Sync for Scope<'_> {}
const _: () = assert_sync::<State<'_>>();

/// A scope's state, on the stack of its caller.
struct State<'a> {
    pool: &'a RawPool<'a>,
    node: TaskNode<'a>,
    /// The node's parker. It is shared, as the last thread to end a task wakes it when the scope may be gone.
    parker: &'a Arc<Parker>,
    origin: Origin,
    signal_mask: SignalMask,
    pending: AtomicUsize,
    /// The nanoseconds of work that other threads have done.
    helpers_work: RelaxedUsize,
    overflow: Overflow,
    panic: FirstPanic,
}

/// A spawned task. Its first fields do not depend on the body's type.
#[repr(C)]
struct Task<Body> {
    head: TaskHead,
    body: Body,
}

#[repr(C)]
struct TaskHead {
    job: HeapJob,
    /// The scope's `State`.
    state: *const (),
    /// The spawner's.
    float_mode: FloatMode,
    /// Calls the body, and frees the task.
    call: unsafe fn(Job),
}

/// Calls `op` on this thread, and returns once it and every task that was spawned in the scope have ended.
#[inline]
pub fn scope<'scope, P: PoolLocator, R, Op: FnOnce(&Scope<'scope>) -> R>(call: CallSite<P>, op: Op) -> R {
    let (mut op, mut result) = (Some(op), None);
    let op: &mut dyn FnMut(*const ()) = &mut |state| result = op.take().map(|op| op(&Scope::new(state)));
    call.pool.with_context(|context| match context {
        Some(context) => run_scope(context, call.origin::<Op>(), op),
        None => run_without_pool(call.origin::<Op>(), op),
    });
    result.expect("the scope's closure has run")
}

#[cold]
#[inline]
fn run_without_pool(_origin: Origin, _op: &mut dyn FnMut(*const ())) {
    #[cfg(not(loom))]
    {
        let storage = crate::state::StaticPool::<_, 1, 1, 1>::new(crate::platform::Unported);
        let local = crate::platform::Local::new();
        ThreadContext::enter(&storage.raw(), &local, 0, |context| run_scope(context, _origin, _op));
    }
}

#[inline]
fn run_scope(context: ThreadContext<'_>, origin: Origin, op: &mut dyn FnMut(*const ())) {
    let (pool, parker) = (context.pool, &Arc::new(Parker::new()));
    parker.mark_running();
    pool.reconsider_limit();
    let state = State {
        pool,
        node: TaskNode::at(context.node(), Arc::as_ptr(parker).addr(), parker),
        parker,
        origin,
        // Nothing predicts how long a scope is.
        signal_mask: SignalMask::for_call(pool.platform, || true),
        pending: AtomicUsize::new(0),
        helpers_work: RelaxedUsize::new(0),
        overflow: Overflow::new(),
        panic: FirstPanic::none(),
    };
    context.traced(origin, || {
        // From the first spawn, this stack frame must stay until every task has ended.
        let guard = AbortOnUnwind;
        // The queue is kept while this thread waits, so that the watch goes on.
        let _queue = take_queue(context);
        enable_stealing(pool);
        let tasks = state.run_tasks(context, &mut || op(state.address()));
        // Relaxed: only this thread waits for the count.
        state.pending.fetch_sub(tasks, Ordering::Relaxed);
        let mut timer = WorkTimer::start(context, pool.platform.timing());
        // Acquire: pairs with each subtraction in `run_stolen`, which form one release sequence.
        wait_until(context, &state.node, || state.pending.load(Ordering::Acquire) == 0);
        timer.parallel_lap(state.helpers_work.get() as Nanos);
        pool.shared.overflows.remove(pool.platform, &state.overflow);
        mem::forget(guard);
        ((), Counts::of_caller(tasks, state.helpers_work.get() > 0))
    });
    if let Some(panic) = state.panic.take(pool.platform) {
        pool.platform.resume_panic(panic);
    }
}

impl<'scope> Scope<'scope> {
    /// Each state must only ever be given its own scope's lifetime.
    #[inline]
    fn new(state: *const ()) -> Self {
        Self { state, _borrows: PhantomData }
    }

    #[inline]
    fn state(&self) -> &State<'_> {
        // SAFETY: a `Scope` is only lent to the scope's closure and its tasks, which all end before the state does.
        unsafe { &*self.state.cast() }
    }

    /// Starts a task, which may spawn more. It runs on any of the pool's threads, at the latest when the
    /// scope's closure has returned. Tasks run in no particular order.
    pub fn spawn<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        /// # Safety
        ///
        /// `job` points to a `Task<Body>` made below, which nobody else has and which is not used again.
        unsafe fn call<'scope, Body: FnOnce(&Scope<'scope>)>(job: Job) {
            // SAFETY: the task was leaked from a box, and is ours alone.
            let Task { head, body } = *unsafe { Box::from_raw(job.0.cast::<Task<Body>>().as_ptr()) };
            head.float_mode.run(|| body(&Scope::new(head.state)));
        }
        let job = HeapJob { header: JobHeader::new(Some(&self.state().node), run_stolen), next: None };
        let head = TaskHead { job, state: self.state, float_mode: FloatMode::current(), call: call::<BODY> };
        // SAFETY: the task is new, and belongs to this scope.
        unsafe { self.state().push(NonNull::from(Box::leak(Box::new(Task { head, body }))).cast()) };
    }
}

impl fmt::Debug for Scope<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

/// For the scope's own closure: helps with work started within the scope, or parks, until `done`. Whoever makes that
/// true must then call [`wake_scope`].
#[inline]
pub fn help_until(scope: &Scope<'_>, done: &dyn Fn() -> bool) {
    let State { pool, node, .. } = scope.state();
    pool.with_context(|context| match context {
        Some(context) => wait_until(context, node, done),
        None => retry(|| done().then_some(()), |failures| back_off(pool.platform, failures)),
    });
}

/// Has [`help_until`] look again.
#[inline]
pub fn wake_scope(scope: &Scope<'_>) {
    wake(scope.state().pool, scope.state().parker);
}

impl State<'_> {
    #[inline]
    fn address(&self) -> *const () {
        ptr::from_ref(self).cast()
    }

    /// # Safety
    ///
    /// `task` points to a new `Task` of this scope.
    #[inline]
    unsafe fn push(&self, task: NonNull<HeapJob>) {
        let pool = self.pool;
        // Relaxed: this comes before the end of the closure or task that spawns, which the scope waits for.
        self.pending.fetch_add(1, Ordering::Relaxed);
        let queued = pool.local().and_then(|local| {
            let (context, (scope, end)) = (ThreadContext { pool, local }, local.scope.get());
            let queue = (scope == self.address()).then(|| context.job_queue())??;
            (queue.deque.end().0 == end).then(|| queue.deque.push(task.as_ptr().cast()))??;
            local.scope.set((scope, queue.deque.end().0));
            Some(queue.publish(context.node()))
        });
        // SAFETY: no queue has taken the task, and `run_scope` removes the overflow queue from the list before it
        // moves.
        let queued = queued.unwrap_or_else(|| unsafe { self.overflow.push(pool, task) });
        // Threads are woken however small the task is, as its spawner may go on to wait for it.
        wake_helpers(pool, &|| queued, Some(&self.node), Waking::Count);
    }

    /// Calls `first`, and then runs the scope's tasks that it finds on this thread's queue or the overflow queue.
    /// Returns how many those were.
    #[inline]
    fn run_tasks(&self, context: ThreadContext<'_>, first: &mut dyn FnMut()) -> usize {
        let (platform, owner, scope) = (context.pool.platform, take_queue(context), &context.local.scope);
        let queue = owner.as_ref().map(|owner| (owner.queue, owner.queue.deque.end()));
        // Without a queue now, one that an inner `join` takes later must not get our tasks.
        let outer = scope.replace(queue.map_or((ptr::null(), 0), |(_, start)| (self.address(), start.0)));
        let next = || {
            let popped = queue.and_then(|(queue, start)| {
                let popped = queue.deque.pop_since(queue.wait(context.pool), start);
                scope.update(|(scope, _)| (scope, queue.deque.end().0));
                NonNull::new(popped?)
            });
            popped.map(Job).or_else(|| self.overflow.take(platform, None))
        };
        let run = |body: &mut dyn FnMut()| {
            platform.catch_panic(body).unwrap_or_else(|panic| self.panic.store(platform, panic))
        };
        let tasks = context.inside(&self.node, None, || {
            run(first);
            // SAFETY: every job since `start` or in the overflow queue is a task of this scope, and is now ours.
            core::iter::from_fn(next).map(|task| run(&mut || unsafe { run_task(task) })).count()
        });
        // The end of the deque may have moved, though none of our tasks is left there.
        let moved = queue.filter(|(_, start)| start.0 == outer.1).map(|(queue, _)| queue.deque.end().0);
        scope.set((outer.0, moved.unwrap_or(outer.1)));
        tasks
    }
}

/// # Safety
///
/// `task` points to a `Task` that nobody else has, and is not used again.
#[inline]
unsafe fn run_task(task: Job) {
    // SAFETY: the task is alive and ours, and its `call` is the one made for its type.
    unsafe { (task.0.cast::<TaskHead>().as_ref().call)(task) }
}

/// # Safety
///
/// `task` points to a `Task` that this thread has taken, in the context's pool.
#[inline]
unsafe fn run_stolen(task: Job, context: ThreadContext<'_>) {
    let guard = AbortOnUnwind;
    // SAFETY: the task is alive and ours, and its scope waits until we have subtracted it from `pending`.
    let state = unsafe { &*task.0.cast::<TaskHead>().as_ref().state.cast::<State<'_>>() };
    let (platform, parker) = (context.pool.platform, Arc::clone(state.parker));
    let tasks = context.traced(state.origin, || {
        let _queue = take_queue(context);
        let mut timer = WorkTimer::start(context, platform.timing());
        // SAFETY: the task is ours, and this closure is called once.
        let first = &mut || unsafe { run_task(task) };
        let items = 1 + context.with_signal_mask(state.signal_mask, || state.run_tasks(context, first));
        state.helpers_work.add(usize::try_from(timer.lap()).unwrap_or(usize::MAX));
        (items, Counts { role: Role::Helper, items, steals: 1 })
    });
    // Release: pairs with the wait in `run_scope`. This is the last permitted access to the scope.
    if state.pending.fetch_sub(tasks, Ordering::Release) == tasks {
        wake(context.pool, &parker);
    }
    mem::forget(guard);
}
