//! `scope`: any number of tasks, which all end before it returns.
//!
//! Each task is a job on the heap. It goes on its spawner's job queue if it can, and otherwise on the scope's overflow
//! queue. After a thread has run the scope's closure or a stolen task, it runs all the scope's tasks that it finds in
//! those two places. So whoever spawns a task runs it unless a thief does, and no task depends on a wake-up.
//!
//! `pending` counts the tasks, as a count latch does. Each thread subtracts those that it ran, when it finds no more.
//! The thread that reaches 0 wakes the scope's caller, which helps with the scope's work until then.
//!
//! The closure of an in-place scope may run outside the pool. It then takes no index until it has returned, so all the
//! pool's threads are free for tasks that it waits for.

use alloc::boxed::Box;
use core::marker::PhantomData;
use core::ptr::{self, NonNull};
use core::{fmt, mem};

use super::broadcast::{BroadcastContext, broadcast_tasks, send_to_workers};
use crate::cost::Origin;
use crate::hand_over::in_pool_with_context;
use crate::idle::{
    Waking, enable_stealing, run_on_worker, take_index, take_queue, wait_outside, wait_until, wake,
    wake_helpers,
};
use crate::meter::WorkTimer;
use crate::platform::{FloatMode, Nanos, SignalMask, back_off};
use crate::queue::{FirstPanic, Parker};
use crate::state::{
    CallSite, Counts, End, Job, JobHeader, JobList, LinkedJob, Overflow, PoolLocator, RawPool, Role,
    TaskNode, ThreadContext, with_context,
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

/// A [`Scope`] whose tasks start in the order in which they were spawned.
#[repr(transparent)]
pub struct ScopeFifo<'scope>(Scope<'scope>);

// SAFETY: a scope is only a shared reference to its `State`, which is `Sync`.
unsafe impl Sync for Scope<'_> {}
// SAFETY: as above.
unsafe impl Send for Scope<'_> {}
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
    /// Tasks that must start in order. Each has an ordinary task, which runs whichever of these is oldest.
    in_order: JobList,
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
    job: LinkedJob,
    /// The scope's `State`.
    state: *const (),
    /// The spawner's.
    float_mode: FloatMode,
    /// Calls the body, and frees the task.
    call: unsafe fn(Job),
}

/// Calls `op` on a thread of the pool, and returns once it and every task that was spawned in the scope have ended.
#[inline]
pub fn scope<'scope, P, R, Op>(call: CallSite<P>, op: Op) -> R
where
    P: PoolLocator,
    R: Send,
    Op: FnOnce(&Scope<'scope>) -> R + Send,
{
    let (mut op, mut result, origin) = (Some(op), None, call.origin::<Op>());
    let op: &mut (dyn FnMut(*const ()) + Send) =
        &mut |state| result = op.take().map(|op| op(&Scope::new(state)));
    in_pool_with_context(call.pool, |context| match context {
        Some(context) => run_scope(context.pool, Some(context), origin, op),
        None => run_without_pool(origin, op),
    });
    result.expect("the scope's closure has run")
}

/// Like [`scope`], but `op` runs on this thread, whose current pool does not change.
#[inline]
pub fn in_place_scope<'scope, R, Op: FnOnce(&Scope<'scope>) -> R>(
    call: CallSite<impl PoolLocator>,
    op: Op,
) -> R {
    let (mut op, mut result, origin) = (Some(op), None, call.origin::<Op>());
    let op: &mut dyn FnMut(*const ()) = &mut |state| result = op.take().map(|op| op(&Scope::new(state)));
    call.pool.with_pool(|pool| match pool.and_then(|pool| Some((pool, pool.local()?))) {
        Some((pool, local)) => with_context(local, |current| {
            run_scope(
                pool,
                current.filter(|current| current.pool.is(pool) && current.may_work()),
                origin,
                op,
            );
        }),
        None => run_without_pool(origin, op),
    });
    result.expect("the scope's closure has run")
}

#[cold]
#[inline]
fn run_without_pool(_origin: Origin, _op: &mut dyn FnMut(*const ())) {
    #[cfg(not(loom))]
    {
        let storage = crate::state::StaticPool::<_, 1, 1, 1>::new(crate::platform::Unported);
        let (pool, local) = (storage.raw(), crate::platform::Local::new());
        ThreadContext::enter(&pool, &local, None, |context| run_scope(&pool, Some(context), _origin, _op));
    }
}

/// Runs a scope, for a thread that is `inside` the pool and may work there, or else is not.
#[inline]
fn run_scope(
    pool: &RawPool<'_>,
    inside: Option<ThreadContext<'_>>,
    origin: Origin,
    op: &mut dyn FnMut(*const ()),
) {
    let parker = &Arc::new(Parker::new());
    parker.mark_running();
    pool.reconsider_limit();
    let state = State {
        pool,
        node: TaskNode::at(inside.and_then(ThreadContext::node), Arc::as_ptr(parker).addr(), parker),
        parker,
        origin,
        // Nothing predicts how long a scope is.
        signal_mask: SignalMask::for_call(pool.platform, || true),
        pending: AtomicUsize::new(0),
        helpers_work: RelaxedUsize::new(0),
        overflow: Overflow::new(inside.is_none()),
        in_order: JobList::new(),
        panic: FirstPanic::none(),
    };
    // From the first spawn, this stack frame must stay until every task has ended.
    let guard = AbortOnUnwind;
    enable_stealing(pool);
    if let Some(context) = inside {
        state.work(context, &mut || op(state.address()), true);
    } else {
        pool.assign_first_worker();
        state.run(&mut || op(state.address()));
        // A caller that kept an index only to wait would have to let unrelated work run under it, and wait for that too.
        let work = |context: ThreadContext<'_>| state.work(context, &mut || (), !pool.is_exclusive());
        state.wait_from_outside(&|| state.has_ended(), work);
    }
    pool.shared.overflows.remove(pool.platform, &state.overflow);
    mem::forget(guard);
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
        let task = self.new_task(body);
        self.state().expect(1);
        // SAFETY: the task is new, and belongs to this scope.
        unsafe { self.state().push(task) };
    }

    /// Starts a task on each of the pool's threads, as a `broadcast` does.
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&Scope<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        let (state, body) = (self.state(), Arc::new(body));
        let tasks = broadcast_tasks(state.pool, |index, threads| {
            let body = Arc::clone(&body);
            self.new_task(move |scope| body(scope, BroadcastContext::new(index, threads)))
        });
        state.expect(tasks.len());
        // SAFETY: the tasks are new, and belong to this scope, which waits for them.
        unsafe { send_to_workers(state.pool, &tasks, &|task| state.push(task)) };
    }

    fn new_task<Body: FnOnce(&Self) + Send + 'scope>(&self, body: Body) -> NonNull<LinkedJob> {
        /// # Safety
        ///
        /// `job` points to a `Task<Body>` made below, which nobody else has and which is not used again.
        unsafe fn call<'scope, Body: FnOnce(&Scope<'scope>)>(job: Job) {
            // SAFETY: the task was leaked from a box, and is ours alone.
            let Task { head, body } = *unsafe { Box::from_raw(job.0.cast::<Task<Body>>().as_ptr()) };
            let scope = Scope::new(head.state);
            scope.state().pool.in_mode_of_job(head.float_mode, || body(&scope));
        }
        let job = LinkedJob::new(JobHeader::new(Some(&self.state().node), run_stolen));
        let head = TaskHead { job, state: self.state, float_mode: FloatMode::current(), call: call::<Body> };
        NonNull::from(Box::leak(Box::new(Task { head, body }))).cast()
    }
}

/// The same scope, for tasks that start in order.
#[inline]
pub fn in_order<'a, 'scope>(scope: &'a Scope<'scope>) -> &'a ScopeFifo<'scope> {
    // SAFETY: the two types have one layout, and the same lifetime.
    unsafe { &*ptr::from_ref(scope).cast() }
}

impl<'scope> ScopeFifo<'scope> {
    /// Like [`Scope::spawn`], but the task starts no sooner than those that were spawned before it.
    pub fn spawn_fifo<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&ScopeFifo<'scope>) + Send + 'scope,
    {
        let (state, task) = (self.0.state(), self.0.new_task(|scope| body(in_order(scope))));
        // SAFETY: the task is new, and the one that is spawned below keeps the scope open until it has run.
        unsafe { state.in_order.push(state.pool.platform, task) };
        self.0.spawn(|scope| {
            let State { in_order, pool, .. } = scope.state();
            // SAFETY: the list holds only tasks, and the oldest is now ours.
            in_order.take(pool.platform, End::Oldest, None).inspect(|&task| unsafe { run_task(task) });
        });
    }

    /// As [`Scope::spawn_broadcast`].
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&ScopeFifo<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        self.0.spawn_broadcast(move |scope, context| body(in_order(scope), context));
    }
}

impl fmt::Debug for ScopeFifo<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopeFifo").finish_non_exhaustive()
    }
}

impl fmt::Debug for Scope<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

/// For the scope's own closure: waits until `done`, and helps with work started within the scope if it can get an index.
/// Whoever makes `done` true must then call [`wake_scope`].
#[inline]
pub fn help_until(scope: &Scope<'_>, done: &dyn Fn() -> bool) {
    let state = scope.state();
    state.wait_from_outside(done, |context| wait_until(context, &state.node, done));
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

    #[inline]
    fn has_ended(&self) -> bool {
        // Acquire: pairs with each subtraction in `run_stolen`, which form one release sequence.
        self.pending.load(Ordering::Acquire) == 0
    }

    /// Calls the scope's closure or a task, and keeps its panic.
    #[inline]
    fn run(&self, body: &mut dyn FnMut()) {
        let platform = self.pool.platform;
        platform.catch_panic(body).unwrap_or_else(|panic| self.panic.store(platform, panic));
    }

    /// For the scope's caller: calls `first`, and runs the tasks that it finds. Then it `waits` until all have ended.
    #[inline]
    fn work(&self, context: ThreadContext<'_>, first: &mut dyn FnMut(), waits: bool) {
        context.traced(self.origin, || {
            // The queue is kept while this thread waits, so that the watch goes on.
            let _queue = take_queue(context);
            let tasks = self.run_tasks(context, first);
            // Relaxed: only this thread waits for the count.
            self.pending.fetch_sub(tasks, Ordering::Relaxed);
            let mut timer = WorkTimer::start(context, self.pool.platform.timing());
            wait_until(context, &self.node, || !waits || self.has_ended());
            timer.parallel_lap(self.helpers_work.get() as Nanos);
            ((), Counts::of_caller(tasks, self.helpers_work.get() > 0))
        });
    }

    /// For the scope's caller: calls `help` if it can get an index, and then waits without one until `done`.
    #[inline]
    fn wait_from_outside(&self, done: &dyn Fn() -> bool, help: impl FnOnce(ThreadContext<'_>)) {
        let platform = self.pool.platform;
        self.pool.with_context(|context| {
            let Some(context) = context else {
                return retry(|| done().then_some(()), |failures| back_off(platform, failures));
            };
            let has_helped = take_index(context).map(|_index| help(context)).is_some();
            while context.is_reserved() && run_on_worker(context, self.overflow.take(platform, None)) {}
            let wait = || context.traced_wait(|| wait_outside(context, self.parker, done));
            if !has_helped {
                context.traced(self.origin, || (wait(), Counts::of_caller(0, true)));
            } else if !done() {
                wait();
            }
        });
    }

    /// Has the scope wait for so many more tasks.
    #[inline]
    fn expect(&self, tasks: usize) {
        // Relaxed: this comes before the end of the closure or task that spawns, which the scope waits for.
        self.pending.fetch_add(tasks, Ordering::Relaxed);
    }

    /// Queues a task for any thread.
    ///
    /// # Safety
    ///
    /// `task` points to a new `Task` of this scope, which expects it.
    #[inline]
    unsafe fn push(&self, task: NonNull<LinkedJob>) {
        let pool = self.pool;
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
        let tasks = context.inside(&self.node, None, || {
            self.run(first);
            // SAFETY: every job since `start` or in the overflow queue is a task of this scope, and is now ours.
            core::iter::from_fn(next).map(|task| self.run(&mut || unsafe { run_task(task) })).count()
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
