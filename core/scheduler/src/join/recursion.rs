//! One thread's state in a recursion of joins, which starts at the outermost join or at a stolen job.

use core::cell::{Cell, OnceCell};
use core::ptr;

use crate::chunk::Limits;
use crate::cost::Origin;
use crate::idle::{JobSource, wake_thieves};
use crate::meter::{Meter, WorkTimer};
use crate::platform::{Nanos, SignalMask, Timing};
use crate::policy::{Kind, PushBudget, SIGNAL_MASK_WORK};
use crate::state::{CallSite, Counts, PoolLocator, QueueGuard, Role, ThreadContext};

pub(super) struct Recursion<'a> {
    pub(super) context: ThreadContext<'a>,
    pub(super) timing: Timing,
    pub(super) state: Cell<Inherited>,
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
    call.pool.with_context(|context| match context {
        Some(context) => {
            Recursion::outermost(context, call.origin::<F>(), Kind::Sort, len, |_, threads| op(threads))
        }
        None => op(1),
    })
}

impl<'a> Recursion<'a> {
    /// Calls `op` in this thread's recursion, or else in a new one, and tells it whether that is new.
    pub(super) fn current_or_new(
        context: ThreadContext<'_>,
        origin: Origin,
        op: impl FnOnce(&Recursion<'_>, bool),
    ) {
        // SAFETY: the recursion is borrowed by a call of `run` further up this stack. `op` cannot keep it, and as it
        // must accept any lifetime, cannot put a shorter-lived reference into it.
        match unsafe { context.local.recursion.get().cast::<Recursion<'_>>().as_ref() } {
            Some(recursion) => op(recursion, false),
            // A `join` has no length, so its site has one cost whatever its input: that of two items.
            None => Recursion::outermost(context, origin, Kind::Join, 2, |recursion, _| op(recursion, true)),
        }
    }

    /// Runs `op` as a new recursion, tells it how many threads are likely to take part, and learns what it costs.
    fn outermost<R>(
        context: ThreadContext<'a>,
        origin: Origin,
        kind: Kind,
        len: usize,
        op: impl FnOnce(&Self, usize) -> R,
    ) -> R {
        context.traced(origin, || {
            let mut meter = Meter::begin(context, origin, kind, len, 0);
            meter.plan(Limits::NONE, 1, meter.predicted_work());
            let plan = meter.plan.as_ref();
            let signal_mask = plan.map_or(SignalMask::NONE, |plan| meter.signal_mask(plan));
            let state = Inherited { origin, budget: PushBudget::new(&meter.call, plan), signal_mask };
            let recursion = Self::new(context, meter.timing(), state, true);
            let result = recursion
                .run(|| op(&recursion, plan.map_or(1, |plan| plan.width.threads.min(plan.available.cpus))));
            let stolen_jobs = recursion.stolen_jobs.get();
            drop(recursion);
            meter.lap();
            meter.call.threads = (1 + stolen_jobs).min(context.pool.threads());
            meter.count(len.saturating_sub(stolen_jobs.min(1)), 0);
            (result, meter.finish(false))
        })
    }

    /// Runs `op` as the recursion of a stolen job, and returns its work.
    pub(super) fn stolen(context: ThreadContext<'a>, inherited: Inherited, op: &mut dyn FnMut()) -> Nanos {
        let (platform, timing) = (context.pool.platform, context.pool.platform.timing());
        let mut timer = WorkTimer::start(context, timing);
        let state = Inherited { budget: inherited.budget.for_thief(timer.last), ..inherited };
        context.traced(state.origin, || {
            state.signal_mask.run(platform, || Self::new(context, timing, state, false).run(op));
            ((), Counts { role: Role::Helper, items: 1, steals: 1 })
        });
        timer.lap()
    }

    fn new(context: ThreadContext<'a>, timing: Timing, state: Inherited, is_outermost: bool) -> Self {
        let (state, stolen_jobs) = (Cell::new(state), Cell::new(0));
        Self { context, timing, state, stolen_jobs, queue: OnceCell::new(), is_outermost }
    }

    /// Calls `op` with this as the thread's recursion.
    fn run<R>(&self, op: impl FnOnce() -> R) -> R {
        let _current = self.context.switch_recursion(ptr::from_ref(self).cast());
        op()
    }

    /// At a `join` whose countdown has ended: the queue on which to push its second half, if that is to be pushed. The
    /// first join of a recursion needs no reading of the clock.
    pub(super) fn decide(&self, is_first: bool) -> Option<usize> {
        let ThreadContext { pool, local } = self.context;
        let has_queued_job = || local.job_queue.get().is_some_and(|queue| pool.deque(queue).peek().is_some());
        self.update_budget(|budget| {
            let may_push = !(is_first && budget.is_sequential()) && pool.threads() > 1;
            let queue = (may_push && budget.spend(self.timing, has_queued_job, || pool.now()))
                .then(|| self.queue())
                .flatten();
            local.join_countdown.set(budget.next_countdown(queue.is_some()));
            queue
        })
    }

    /// The first half of a join that pushed has ended. The second may be as large, so its first join decides at once.
    pub(super) fn after_first_half(&self) {
        self.update_budget(|budget| budget.refill(self.timing, || self.context.now()));
        self.context.local.join_countdown.set(0);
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
        let mut state = self.state.get();
        let woke_before = state.budget.wakes();
        let result = change(&mut state.budget);
        if state.budget.wakes() && state.signal_mask == SignalMask::NONE {
            let is_long = || state.budget.elapsed(self.timing) >= SIGNAL_MASK_WORK;
            state.signal_mask = SignalMask::for_call(self.context.pool.platform, is_long);
        }
        self.state.set(state);
        // Many jobs may be queued already, and further pushes would then wake nobody.
        if state.budget.wakes() && !woke_before {
            wake_thieves(self.context.pool);
        }
        result
    }
}
