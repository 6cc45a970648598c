//! `scope`: any number of tasks, which all end before it returns.

use alloc::boxed::Box;
use core::marker::PhantomData;
use core::ptr::{self, NonNull};
use core::{fmt, mem};

use super::desk::{DeskLease, Offering};
use super::spill::Spill;
use super::{Header, Stolen};
use crate::platform::{FloatMode, Nanos, Panic, SignalMask};
use crate::pool::frame::Frame;
use crate::pool::local::Restore;
use crate::pool::observe::{Observation, Role, Tally};
use crate::pool::policy::UNKNOWN_WORK;
use crate::pool::publish::AbortOnUnwind;
use crate::pool::site::Origin;
use crate::pool::sleep::{self, Bell};
use crate::pool::stopwatch::Stopwatch;
use crate::pool::{CallSite, PoolLocator, RawPool, ThreadContext, helper};
use crate::sync::{Arc, AtomicUsize, Lock, Ordering, RelaxedUsize, back_off, retry};

/// Starts tasks that may borrow anything that outlives `'scope`.
#[repr(transparent)]
pub struct Scope<'scope> {
    state: State,
    /// Invariant, so that a task cannot borrow something shorter-lived.
    _borrows: PhantomData<fn(&'scope ()) -> &'scope ()>,
}

/// On the stack of the scope's caller.
struct State {
    /// Borrowed by that caller.
    pool: *const RawPool<'static>,
    frame: Frame,
    origin: Origin,
    signal_mask: SignalMask,
    /// The tasks that have been spawned, less those whose threads have reported them.
    pending: AtomicUsize,
    /// The nanoseconds of work that other threads report with them.
    work: RelaxedUsize,
    /// Shared, as the last thread to report rings it when the scope may be gone.
    bell: Arc<Bell>,
    spill: Arc<Spill>,
    /// The first panic.
    panic: Lock<Option<Panic>>,
}

// SAFETY: a pool is `Sync`, and so is every other field.
unsafe impl Sync for State {}

/// A spawned task, on the heap.
#[repr(C)]
struct Spawned<Body> {
    head: Head,
    body: Body,
}

#[repr(C)]
struct Head {
    header: Header,
    scope: *const State,
    /// The spawner's.
    float_mode: FloatMode,
    /// Calls the body, and frees the task.
    call: unsafe fn(NonNull<Head>),
}

impl Head {
    /// # Safety
    ///
    /// `task` heads a `Spawned` that nobody else has, and is not used again.
    unsafe fn run(task: NonNull<Self>) {
        // SAFETY: the caller's duty. The fields are copied out before the task is freed.
        let Self { float_mode, call, .. } = *unsafe { task.as_ref() };
        // SAFETY: the caller's duty.
        float_mode.run(|| unsafe { call(task) });
    }
}

/// Calls `op` on this thread, and returns once it and every task that was spawned in the scope have ended.
#[inline]
pub fn scope<'scope, H: PoolLocator, R, Op: FnOnce(&Scope<'scope>) -> R>(call: CallSite<H>, op: Op) -> R {
    let (mut op, mut result) = (Some(op), None);
    let op: &mut dyn FnMut(&State) = &mut |state| result = op.take().map(|op| op(Scope::of(state)));
    call.pool.with_context(|context| match context {
        Some(context) => open(context, call.origin::<Op>(), op),
        None => open_without_pool(call.origin::<Op>(), op),
    });
    result.expect("the scope's closure has run")
}

#[cold]
fn open_without_pool(_origin: Origin, _op: &mut dyn FnMut(&State)) {
    #[cfg(not(loom))]
    {
        let storage = crate::pool::StaticPool::<_, 1, 1, 1>::new(crate::platform::Unported);
        crate::platform::Local::new()
            .enter(RawPool::of(&storage.pool()), 0, |context| open(context, _origin, _op));
    }
}

fn open(context: ThreadContext<'_>, origin: Origin, op: &mut dyn FnMut(&State)) {
    let (pool, bell, observation) = (context.pool, Arc::new(Bell::new()), Observation::begin(context));
    pool.reconsider_limit();
    let state = State {
        pool: ptr::from_ref(pool).cast(),
        // SAFETY: the frame ends with this function, and with the bell beside it.
        frame: unsafe { Frame::new(context, Arc::as_ptr(&bell).addr() / 16, &bell) },
        origin,
        signal_mask: SignalMask::for_call(pool.platform, UNKNOWN_WORK),
        pending: AtomicUsize::new(0),
        work: RelaxedUsize::new(0),
        bell,
        spill: Arc::new(Spill::new()),
        panic: Lock::new(None),
    };
    // From the first spawn, this stack frame must stay until every task has been reported.
    let guard = AbortOnUnwind;
    let offering = Offering::new(pool, pool.workers.len());
    let items = state.work_off(context, &mut || op(&state));
    // Relaxed: only this thread waits for the count.
    state.pending.fetch_sub(items, Ordering::Relaxed);
    let mut watch = Stopwatch::start(context, pool.platform.timing());
    // Acquire: pairs with each report in `run_stolen`, which form one release sequence.
    helper::wait(context, &state.frame, &state.bell, || state.pending.load(Ordering::Acquire) == 0);
    watch.settle(state.work.get() as Nanos);
    Spill::close(&state.spill, pool);
    drop(offering);
    mem::forget(guard);

    if let Some(observation) = observation {
        let role = if state.work.get() > 0 { Role::Leader } else { Role::Alone };
        observation.end(origin, role, Tally { items, steals: 0 });
    }
    let panic = state.panic.lock(pool.platform).take();
    if let Some(panic) = panic {
        pool.platform.resume_panic(panic);
    }
}

impl<'scope> Scope<'scope> {
    fn of(state: &State) -> &Self {
        // SAFETY: the type is transparent. Each state is only ever seen with its scope's own lifetime.
        unsafe { &*ptr::from_ref(state).cast() }
    }

    /// Starts a task, which may spawn more. It runs on any of the pool's threads, at the latest when the
    /// scope's closure has returned. Tasks run in no particular order.
    pub fn spawn<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&Scope<'scope>) + Send + 'scope,
    {
        /// # Safety
        ///
        /// `head` is that of a `Spawned<Body>` made below, which nobody else has.
        unsafe fn call<'scope, Body: FnOnce(&Scope<'scope>)>(head: NonNull<Head>) {
            // SAFETY: the caller's duty; and the scope waits for this task.
            let (scope, task) =
                unsafe { (&*head.as_ref().scope, Box::from_raw(head.cast::<Spawned<Body>>().as_ptr())) };
            (task.body)(Scope::of(scope));
        }
        let header = Header { frame: &self.state.frame, run_stolen };
        let head = Head { header, scope: &self.state, float_mode: FloatMode::current(), call: call::<BODY> };
        self.state.offer(Stolen(NonNull::from(Box::leak(Box::new(Spawned { head, body }))).cast()));
    }
}

/// For the scope's own closure: helps with work started within the scope, or sleeps, until `done`. Whoever
/// makes that true must then call [`wake_scope`].
pub fn help_until(scope: &Scope<'_>, done: &dyn Fn() -> bool) {
    // SAFETY: the pool outlives the scope.
    let pool = unsafe { &*scope.state.pool };
    pool.with_context(|context| match context {
        Some(context) => helper::wait(context, &scope.state.frame, &scope.state.bell, done),
        None => retry(|| done().then_some(()), |failures| back_off(pool.platform, failures)),
    });
}

/// Has [`help_until`] look again.
pub fn wake_scope(scope: &Scope<'_>) {
    sleep::before_ringing();
    // SAFETY: the pool outlives the scope.
    scope.state.bell.ring(unsafe { &*scope.state.pool });
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}

impl State {
    fn offer(&self, task: Stolen) {
        // SAFETY: the pool outlives the scope.
        let pool = unsafe { &*self.pool };
        // Relaxed: this comes before the end of the closure or task that spawns, which the scope waits for.
        self.pending.fetch_add(1, Ordering::Relaxed);
        let forking = pool.local().map(|local| &local.forking);
        let desk = forking
            .filter(|forking| forking.scope.get() == self.address())
            .and_then(|forking| forking.desk.get());
        let pushed = desk.and_then(|desk| pool.push_job(desk, task.0.as_ptr().cast(), &self.frame));
        let waiting = pushed.unwrap_or_else(|| Spill::push(&self.spill, pool, task));
        // However small the task, as its spawner may go on to wait for it.
        sleep::recruit(pool, || waiting, Some(&self.frame));
    }

    fn address(&self) -> *const () {
        ptr::from_ref(self).cast()
    }

    /// Calls `first`, then runs the scope's tasks that it finds on this thread's desk or spilt. Returns how
    /// many those were. So whoever spawns a task answers for it, and none depends on a thief.
    fn work_off(&self, context: ThreadContext<'_>, first: &mut dyn FnMut()) -> usize {
        let (pool, lease) = (context.pool, DeskLease::take(context));
        let deque = lease.as_ref().map(|lease| pool.deque(lease.number)).map(|deque| (deque, deque.mark()));
        // Without a desk now, one that an inner `join` takes later must not get our tasks.
        let scope = if lease.is_some() { self.address() } else { ptr::null() };
        let _scope = Restore::set(&context.local.forking.scope, scope);
        let next = || {
            let popped = deque.and_then(|(deque, mark)| NonNull::new(deque.pop(pool.platform, mark)?));
            popped.map(NonNull::cast).or_else(|| Some(self.spill.take(pool, |_| true)?.0.cast::<Head>()))
        };
        context.inside(&self.frame, None, || {
            self.keep_panic(pool, first);
            // SAFETY: everything above the mark or spilt is a task of this scope, and now ours.
            let run = |task| self.keep_panic(pool, &mut || unsafe { Head::run(task) });
            core::iter::from_fn(next).map(run).count()
        })
    }

    fn keep_panic(&self, pool: &RawPool<'_>, body: &mut dyn FnMut()) {
        let mut outcome = pool.platform.catch_panic(body);
        while let Err(panic) = outcome {
            let mut first = self.panic.lock(pool.platform);
            let mut surplus = if first.is_some() { Some(panic) } else { first.replace(panic) };
            drop(first);
            // Dropping a payload may panic again.
            outcome = pool.platform.catch_panic(&mut || surplus = None);
        }
    }
}

/// # Safety
///
/// `task` heads a `Spawned` that this thread has taken, in the context's pool.
unsafe fn run_stolen(task: NonNull<Header>, context: ThreadContext<'_>) {
    let (guard, task) = (AbortOnUnwind, task.cast::<Head>());
    // SAFETY: the scope waits until we report this task.
    let scope = unsafe { &*task.as_ref().scope };
    let (bell, observation) = (Arc::clone(&scope.bell), Observation::begin(context));
    let mut watch = Stopwatch::start(context, context.pool.platform.timing());
    // SAFETY: the task is ours, and this closure is called once.
    let first = &mut || unsafe { Head::run(task) };
    let items = 1 + scope.signal_mask.run(context.pool.platform, || scope.work_off(context, first));
    scope.work.add(usize::try_from(watch.lap()).unwrap_or(usize::MAX));
    if let Some(observation) = observation {
        observation.end(scope.origin, Role::Helper, Tally { items, steals: 1 });
    }
    // Release: pairs with the wait in `open`. This is the last permitted access to the scope.
    if scope.pending.fetch_sub(items, Ordering::Release) == items {
        sleep::before_ringing();
        bell.ring(context.pool);
    }
    mem::forget(guard);
}
