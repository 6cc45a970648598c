//! `scope`: any number of tasks, which all end before it returns.
//!
//! Each task is a job in memory from the scope's allocator. It goes on its spawner's job queue if it can, and otherwise on the scope's overflow
//! queue. After a thread has run the scope's closure or a stolen task, it runs all the scope's tasks that it finds in
//! those two places. So whoever spawns a task runs it unless a thief does, and no task depends on a wake-up.
//!
//! `pending` counts the tasks, as a count latch does. Each thread subtracts those that it ran, when it finds no more.
//! The thread that reaches 0 wakes the scope's caller, which helps with the scope's work until then.

#[cfg(feature = "alloc")]
mod fifo;
#[cfg(feature = "alloc")]
mod in_place;
mod task;

use core::marker::PhantomData;
use core::ptr::{self, NonNull};
use core::{fmt, mem};

pub use self::task::TaskAllocator;
use self::task::{run_task, state_of};
#[cfg(feature = "alloc")]
pub use self::{fifo::*, in_place::*};
#[cfg(feature = "alloc")]
use super::broadcast::{BroadcastContext, broadcast_tasks, send_to_workers};
use crate::cost::Origin;
use crate::hand_over::in_pool_with_context;
use crate::idle::{Waking, enable_stealing, take_queue, wait_until, wake, wake_helpers};
use crate::meter::WorkTimer;
use crate::platform::{Nanos, SignalMask, back_off};
use crate::queue::{FirstPanic, Parker};
use crate::state::{
    CallSite, Counts, Job, JobList, LinkedJob, Overflow, PoolLocator, RawPool, Role, TaskNode, ThreadContext,
};
#[cfg(feature = "alloc")]
use crate::sync::Arc;
use crate::sync::{AtomicBool, AtomicUsize, Ordering, RelaxedUsize, assert_sync, retry};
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
// SAFETY: as above.
unsafe impl Send for Scope<'_> {}
const _: () = assert_sync::<State<'_>>();

/// A scope's state, on the stack of its caller.
struct State<'a> {
    pool: &'a RawPool<'a>,
    node: TaskNode<'a>,
    /// The node's parker, if that belongs to the pool. The last thread to end a task wakes it when the scope may be gone, so
    /// a caller for which the pool has none must not park.
    parker: Option<&'a Parker>,
    allocator: TaskAllocator<'a>,
    /// Whether `spawn` has dropped a task for lack of memory. `Relaxed`: `pending` orders it before the scope's end.
    has_run_out: AtomicBool,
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

/// Calls `op` on a thread of the pool, and returns once it and every task that was spawned in the scope have ended.
#[cfg(feature = "alloc")]
#[inline]
pub fn scope<'scope, R: Send, Op: FnOnce(&Scope<'scope>) -> R + Send>(
    call: CallSite<impl PoolLocator>,
    op: Op,
) -> R {
    scope_in(call, None, op).expect("the global allocator does not return when it fails")
}

/// Like `scope`, with its tasks in memory from `allocator`. It returns `None` if `Scope::spawn` has found none.
#[inline]
pub fn scope_in<'scope, R: Send, Op: FnOnce(&Scope<'scope>) -> R + Send>(
    call: CallSite<impl PoolLocator>,
    allocator: TaskAllocator<'_>,
    op: Op,
) -> Option<R> {
    let (mut op, mut result, origin) = (Some(op), None, call.origin::<Op>());
    let op: &mut (dyn FnMut(*const ()) + Send) =
        &mut |state| result = op.take().map(|op| op(&Scope::new(state)));
    let has_run_out = in_pool_with_context(call.pool, |context| match context {
        Some(context) => run_inside(context, origin, allocator, op),
        None => run_without_pool(origin, allocator, op),
    });
    if has_run_out { None } else { result }
}

#[cold]
#[inline]
fn run_without_pool(_origin: Origin, _allocator: TaskAllocator<'_>, _op: &mut dyn FnMut(*const ())) -> bool {
    cfg_select! {
        loom => unreachable!("every thread of a model has a `Local`"),
        _ => {{
            let storage = crate::state::StaticPool::<_, 1, 1, 1>::new(crate::platform::Unported);
            let (pool, local) = (storage.raw(), crate::platform::Local::new());
            ThreadContext::enter(&pool, &local, None, |context| run_inside(context, _origin, _allocator, _op))
        }}
    }
}

/// Runs a scope, for a thread that may work in the pool. Returns whether it ran out of memory.
#[inline]
fn run_inside(
    context: ThreadContext<'_>,
    origin: Origin,
    allocator: TaskAllocator<'_>,
    op: &mut dyn FnMut(*const ()),
) -> bool {
    let owner = take_queue(context);
    #[cfg(feature = "alloc")]
    let spare = context.pool.inbox.filter(|_| owner.is_none()).map(|inbox| inbox.take_parker());
    let parker = owner.as_ref().map(|owner| &*owner.queue.parker);
    #[cfg(feature = "alloc")]
    let parker = parker.or(spare.as_deref());
    run(context.pool, Some(context), parker, (origin, allocator), &mut |state| {
        state.work(context, &mut || op(state.address()), true);
    })
}

/// Makes the state of a scope, whose caller is `inside` the pool or not, and has `drive` run the scope to its end. Returns
/// whether it ran out of memory.
#[inline]
fn run(
    pool: &RawPool<'_>,
    inside: Option<ThreadContext<'_>>,
    parker: Option<&Parker>,
    (origin, allocator): (Origin, TaskAllocator<'_>),
    drive: &mut dyn FnMut(&State<'_>),
) -> bool {
    let unused_parker = Parker::new();
    let (parent, node_parker) = (inside.and_then(ThreadContext::node), parker.unwrap_or(&unused_parker));
    node_parker.mark_running();
    pool.reconsider_limit();
    let state = State {
        pool,
        node: TaskNode::at(parent, ptr::from_ref(&unused_parker).addr(), node_parker),
        parker,
        allocator,
        has_run_out: AtomicBool::new(false),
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
    drive(&state);
    pool.shared.overflows.remove(pool.platform, &state.overflow);
    mem::forget(guard);
    if let Some(panic) = state.panic.take(pool.platform) {
        pool.platform.resume_panic(panic);
    }
    state.has_run_out.load(Ordering::Relaxed)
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
    ///
    /// If the allocator of a `scope_in` has no memory for it, `body` is dropped, and that call fails when it ends.
    pub fn spawn<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        if !self.try_spawn(body) {
            self.state().has_run_out.store(true, Ordering::Relaxed);
        }
    }

    /// Like [`spawn`](Self::spawn), but it says at once whether there was memory for the task, and the scope does not fail.
    #[must_use = "if this is false, the task will not run"]
    pub fn try_spawn<BODY>(&self, body: BODY) -> bool
    where
        BODY: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        let Some(task) = self.new_task(body) else { return false };
        self.state().expect(1);
        // SAFETY: the task is new, and belongs to this scope.
        unsafe { self.state().push(task) };
        true
    }

    /// Starts a task on each of the pool's threads, as a `broadcast` does. It always needs the global allocator too.
    #[cfg(feature = "alloc")]
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&Scope<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        let (state, body) = (self.state(), Arc::new(body));
        let tasks = broadcast_tasks(state.pool, |index, threads| {
            let body = Arc::clone(&body);
            let task = self.new_task(move |scope| body(scope, BroadcastContext::new(index, threads)));
            if task.is_none() {
                state.has_run_out.store(true, Ordering::Relaxed);
            }
            task
        });
        state.expect(tasks.iter().flatten().count());
        // SAFETY: the tasks are new, and belong to this scope, which waits for them.
        unsafe { send_to_workers(state.pool, &tasks, &|task| state.push(task)) };
    }
}

impl fmt::Debug for Scope<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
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
            self.wait(context, &|| !waits || self.has_ended());
            timer.parallel_lap(self.helpers_work.get() as Nanos);
            ((), Counts::of_caller(tasks, self.helpers_work.get() > 0))
        });
    }

    /// For the scope's caller: waits until `done`.
    #[inline]
    fn wait(&self, context: ThreadContext<'_>, done: &dyn Fn() -> bool) {
        match self.parker {
            Some(_) => wait_until(context, &self.node, done),
            None => self.spin_until(done),
        }
    }

    #[inline]
    fn spin_until(&self, done: &dyn Fn() -> bool) {
        retry(|| done().then_some(()), |failures| back_off(self.pool.platform, failures));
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
        // SAFETY: no queue has taken the task, and `run` removes the overflow queue from the list before it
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
/// `task` points to a `Task` that this thread has taken, in the context's pool.
#[inline]
unsafe fn run_stolen(task: Job, context: ThreadContext<'_>) {
    let guard = AbortOnUnwind;
    // SAFETY: the task is alive and ours, and its scope waits until we have subtracted it from `pending`.
    let state = unsafe { state_of(task) };
    let (platform, parker) = (context.pool.platform, state.parker);
    let tasks = context.traced(state.origin, || {
        let _queue = take_queue(context);
        let mut timer = WorkTimer::start(context, platform.timing());
        // SAFETY: the task is ours, and this closure is called once.
        let first = &mut || unsafe { run_task(task) };
        let items = 1 + context.with_signal_mask(state.signal_mask, || state.run_tasks(context, first));
        state.helpers_work.add(usize::try_from(timer.lap()).unwrap_or(usize::MAX));
        (items, Counts { role: Role::Helper, items, steals: 1 })
    });
    // Release: pairs with `has_ended`. This is the last permitted access to the scope.
    if state.pending.fetch_sub(tasks, Ordering::Release) == tasks
        && let Some(parker) = parker
    {
        wake(context.pool, parker);
    }
    mem::forget(guard);
}
