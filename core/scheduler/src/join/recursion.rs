//! One thread's state in a recursion of joins, which starts at the outermost join or at a stolen job.

use core::cell::{Cell, OnceCell, RefCell};
use core::ptr;

use crate::chunk::Limits;
use crate::cost::Origin;
use crate::idle::{JobSource, wake_thieves};
use crate::meter::{FastPath, Meter, WorkTimer};
use crate::platform::{Nanos, SignalMask};
use crate::policy::{Kind, PushBudget, Reading, SIGNAL_MASK_WORK};
use crate::state::{CallSite, Counts, PoolLocator, QueueGuard, Role, ThreadContext};

pub(super) struct Recursion<'a> {
    pub(super) context: ThreadContext<'a>,
    /// It is never borrowed across user code.
    pub(super) state: RefCell<Inherited>,
    /// How many of its jobs other threads have run.
    pub(super) stolen_jobs: Cell<usize>,
    /// Taken at the first push. Only the outermost join needs a `JobSource`, as it outlasts all the stolen jobs.
    queue: OnceCell<(QueueGuard<'a>, Option<JobSource<'a>>)>,
    is_outermost: bool,
}

/// What the thief of a job inherits from the recursion that pushed it.
#[derive(Clone, Copy)]
pub(super) struct Inherited {
    origin: Origin,
    pub(super) budget: PushBudget,
    signal_mask: SignalMask,
}

/// Calls `op`, whose joins divide work on `len` items, and tells it how many threads are likely to take part.
#[inline]
pub fn divide<P: PoolLocator, R, F: FnOnce(usize) -> R>(call: CallSite<P>, len: usize, op: F) -> R {
    let (mut op, mut result) = (Some(op), None);
    let mut op = |threads| result = op.take().map(|op| op(threads));
    call.pool.with_context(|context| match context {
        Some(context) => run_outermost(context, call.origin::<F>(), Some(len), &mut |_, threads| op(threads)),
        None => op(1),
    });
    result.expect("the closure has run")
}

/// Runs `op` as a new recursion, tells it how many threads are likely to take part, and learns what it costs. A sort has a
/// `len`. A `join` has none, so its site has one cost whatever its input: that of two items.
fn run_outermost(
    context: ThreadContext<'_>,
    origin: Origin,
    len: Option<usize>,
    op: &mut dyn FnMut(&Recursion<'_>, usize),
) {
    let (kind, len) = len.map_or((Kind::Join, 2), |len| (Kind::Sort, len));
    // It is timed from its start, so that even a call that overruns its budget is learned.
    if let Some(fast_path) = FastPath::begin(context.pool, Some(context), origin, len, true) {
        let start = fast_path.start().unwrap_or_else(|| context.now());
        let state = Inherited { origin, budget: PushBudget::new(start, None), signal_mask: SignalMask::NONE };
        Recursion::new(context, state, true).run(&mut |recursion| op(recursion, 1));
        fast_path.finish_whole(context.pool, len);
        return;
    }
    context.traced(origin, || {
        let mut meter = Meter::begin(context, origin, kind, len, 0);
        meter.plan(Limits::NONE, 1, meter.predicted_work());
        let plan = meter.plan.as_ref();
        let threads = plan.map_or(1, |plan| plan.width.threads.min(plan.available.cpus));
        let signal_mask = plan.map_or(SignalMask::NONE, |plan| meter.signal_mask(plan));
        let state = Inherited { origin, budget: PushBudget::new(meter.call.start, plan), signal_mask };
        let stolen_jobs = Recursion::new(context, state, true).run(&mut |recursion| op(recursion, threads));
        meter.lap();
        meter.call.threads = (1 + stolen_jobs).min(context.pool.threads());
        meter.count(len.saturating_sub(stolen_jobs.min(1)), 0);
        ((), meter.finish(false))
    });
}

impl<'a> Recursion<'a> {
    /// Calls `op` in this thread's recursion, or else in a new one, and tells it whether that is new.
    pub(super) fn current_or_new(
        context: ThreadContext<'_>,
        origin: Origin,
        mut op: impl FnMut(&Recursion<'_>, bool),
    ) {
        // SAFETY: the recursion is borrowed by a call of `run` further up this stack. `op` cannot keep it, and as it
        // must accept any lifetime, cannot put a shorter-lived reference into it.
        match unsafe { context.local.recursion.get().cast::<Recursion<'_>>().as_ref() } {
            Some(recursion) => op(recursion, false),
            None => run_outermost(context, origin, None, &mut |recursion, _| op(recursion, true)),
        }
    }

    /// Runs `op` as the recursion of a stolen job, and returns its work.
    pub(super) fn stolen(context: ThreadContext<'a>, inherited: Inherited, op: &mut dyn FnMut()) -> Nanos {
        let (platform, timing) = (context.pool.platform, context.pool.platform.timing());
        let mut timer = WorkTimer::start(context, timing);
        let state = Inherited { budget: inherited.budget.for_thief(timer.last), ..inherited };
        context.traced(state.origin, || {
            state.signal_mask.run(platform, || Self::new(context, state, false).run(&mut |_| op()));
            ((), Counts { role: Role::Helper, items: 1, steals: 1 })
        });
        timer.lap()
    }

    fn new(context: ThreadContext<'a>, state: Inherited, is_outermost: bool) -> Self {
        let (state, stolen_jobs) = (RefCell::new(state), Cell::new(0));
        Self { context, state, stolen_jobs, queue: OnceCell::new(), is_outermost }
    }

    /// Calls `op` with this as the thread's recursion, and returns how many of its jobs were stolen.
    fn run(&self, op: &mut impl FnMut(&Self)) -> usize {
        let _current = self.context.switch_recursion(ptr::from_ref(self).cast());
        op(self);
        self.stolen_jobs.get()
    }

    /// At a `join` whose countdown has ended: the queue on which to push its second half, if that is to be pushed. The
    /// first join of a recursion needs no reading of the clock.
    pub(super) fn decide(&self, is_first: bool) -> Option<usize> {
        let ThreadContext { pool, local } = self.context;
        let has_queued_job = || local.job_queue.get().is_some_and(|queue| pool.deque(queue).peek().is_some());
        self.update_budget(|budget| {
            let may_push = !(is_first && budget.is_sequential()) && pool.threads() > 1;
            let queue =
                (may_push && budget.spend(has_queued_job, || self.read())).then(|| self.queue()).flatten();
            local.join_countdown.set(budget.next_countdown(queue.is_some()));
            queue
        })
    }

    /// The first half of a join that pushed has ended. The second may be as large, so its first join decides at once.
    pub(super) fn after_first_half(&self) {
        self.update_budget(|budget| budget.refill(|| self.read()));
        self.context.local.join_countdown.set(0);
    }

    fn read(&self) -> Reading {
        let timing = self.context.pool.platform.timing();
        (timing, self.context.pool.thresholds(timing), self.context.now())
    }

    fn queue(&self) -> Option<usize> {
        if self.queue.get().is_none() {
            let guard = QueueGuard::take(self.context)?;
            self.queue.get_or_init(|| (guard, self.is_outermost.then(|| JobSource::new(self.context.pool))));
        }
        self.queue.get().map(|(guard, _)| guard.number)
    }

    /// Lets `change` edit the budget, and acts on it if the recursion has turned out longer than predicted.
    fn update_budget<R>(&self, change: impl FnOnce(&mut PushBudget) -> R) -> R {
        let mut state = self.state.borrow_mut();
        let woke_before = state.budget.wakes();
        let result = change(&mut state.budget);
        if state.budget.wakes() && state.signal_mask == SignalMask::NONE {
            let platform = self.context.pool.platform;
            let is_long = || state.budget.elapsed(platform.timing()) >= SIGNAL_MASK_WORK;
            state.signal_mask = SignalMask::for_call(platform, is_long);
        }
        let starts_waking = state.budget.wakes() && !woke_before;
        drop(state);
        // Many jobs may be queued already, and further pushes would then wake nobody.
        if starts_waking {
            wake_thieves(self.context.pool);
        }
        result
    }
}
