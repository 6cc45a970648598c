//! Predicts, times and learns one call: `begin`, then any number of `plan`s and `lap`s, then `finish`.

use super::fast_path::check_untimed;
use super::timer::WorkTimer;
use crate::chunk::{Limits, Schedule};
use crate::cost::{CostEntry, Origin};
use crate::platform::{Local, Nanos, SignalMask, Timing};
use crate::policy::{
    Availability, Call, History, Kind, Measurement, Outcome, Plan, Policy, Selected, Step, UNKNOWN_WORK,
    class,
};
use crate::state::ThreadContext;

/// One timed call.
pub struct Meter<'a> {
    pub(crate) context: ThreadContext<'a>,
    pub(crate) origin: Origin,
    pub(crate) call: Call,
    entry: &'a CostEntry,
    policy: Selected,
    timer: WorkTimer<'a>,
    measured: Measurement,
    /// Whether this meter has counted its thread among the pool's active callers. A helper that has to share a CPU with
    /// one of those gains nothing, and holds up its loop when it is preempted.
    is_active_caller: bool,
}

impl<'a> Meter<'a> {
    /// Whether a call is too small to need a meter, because an enclosing loop keeps every thread busy.
    #[inline]
    pub fn is_needless(context: ThreadContext<'_>, origin: Origin, len: usize) -> bool {
        let pool = context.pool;
        let thresholds = || Selected::thresholds(&pool.shared.calibration.get(), pool.platform.timing());
        let is_negligible = |entry: &CostEntry| {
            entry.cost().work_for(len).is_some_and(|work| thresholds().is_negligible(work))
        };
        Selected::HAS_FAST_PATH
            && context.is_saturated()
            && context.costs().find(origin, len).is_some_and(is_negligible)
    }

    /// Starts timing a call of `len` items, at least 2, of which `untimed_items` have run on the fast path.
    pub fn begin(
        context: ThreadContext<'a>,
        origin: Origin,
        kind: Kind,
        len: usize,
        untimed_items: usize,
    ) -> Self {
        let (pool, local) = (context.pool, context.local);
        let entry = context.costs().find(origin, len).unwrap_or_else(|| insert_entry(context, origin, len));
        let timing = pool.platform.timing();
        let thresholds =
            Call::thresholds_for(kind, Selected::thresholds(&pool.shared.calibration.get(), timing));
        let timer = WorkTimer::start(context, timing);
        let (start, gap) = (timer.last, timing.between(local.last_reading.get(), timer.last));
        if Selected::HAS_FAST_PATH && local.untimed_entry.get() != 0 {
            check_untimed(context, local.untimed_entry.replace(0), gap);
        }
        let call = Call { kind, timing, thresholds, len, untimed_items, start, gap };
        let measured =
            Measurement { work: 0, known_items: 1, threads: 0, grew: false, is_stopped: false, end: start };
        let policy = Selected::begin(&call, &entry.cost());
        Self { context, origin, call, entry, policy, timer, measured, is_active_caller: false }
    }

    /// The pool's clock and hand-off.
    pub fn timing(&self) -> Timing {
        self.call.timing
    }

    /// The least work for which `plan` can give a plan.
    pub fn min_work(&self) -> Nanos {
        self.call.min_work()
    }

    /// The work that the site's earlier calls predict for this one, or [`UNKNOWN_WORK`].
    #[inline]
    pub fn predicted_work(&self) -> Nanos {
        self.entry.cost().work_for(self.call.len).unwrap_or(UNKNOWN_WORK)
    }

    /// The first step of a loop over `len` indices.
    #[inline]
    pub(crate) fn first_step(&self, len: usize) -> Step {
        self.policy.first_step(&self.call, len, self.context.pool.threads())
    }

    /// The step after the caller has run `items` of those in the time `lap`, with `left` still to run.
    #[inline]
    pub(crate) fn next_step(&mut self, len: usize, items: usize, lap: Nanos, left: usize) -> Step {
        self.measured.known_items += items;
        self.policy.next_step(&self.call, len, items, lap, left)
    }

    /// How to share `work` in so many `items`, if that pays or the `limits` demand it.
    #[inline]
    pub fn plan(&mut self, limits: Limits, items: usize, work: Nanos) -> Option<Plan> {
        (limits.schedule() != Schedule::Auto || work >= self.min_work())
            .then(|| self.plan_width(limits, items, work))?
    }

    #[inline(never)]
    fn plan_width(&mut self, limits: Limits, items: usize, work: Nanos) -> Option<Plan> {
        let ThreadContext { pool, local } = self.context;
        let is_explicit = limits.schedule() != Schedule::Auto;
        let is_nested = self.context.node().is_some();
        let counts_callers = !is_explicit && Selected::COUNTS_CALLERS;
        if counts_callers
            && !is_nested
            && !local.is_active_caller.get()
            && self.call.occupies_cpu(work, items)
        {
            local.is_active_caller.set(true);
            self.is_active_caller = true;
            pool.shared.active_callers.add(1);
        }
        pool.reconsider_limit();
        let threads = pool.threads();
        // The caller of the enclosing work stands for this thread, if there is any.
        let own_count = usize::from(local.is_active_caller.get() || is_nested);
        let other_callers =
            if counts_callers { pool.shared.active_callers.get().saturating_sub(own_count) } else { 0 };
        let available = Availability {
            max_threads: threads.min(self.call.max_threads(limits, items)),
            cpus: pool.cpus().saturating_sub(other_callers).min(threads).max(1),
            awake: (threads - 1)
                .saturating_sub(pool.parked_workers() + if is_nested { pool.parked_callers() } else { 0 }),
            is_saturated: self.context.is_saturated(),
        };
        if is_explicit {
            return self.call.plan_all(available, self.timer.last);
        }
        let history = history(local);
        let plan = self.policy.plan(&self.call, available, &history, work, items, self.timer.last)?;
        // Only an outermost call shows how long the workers had been idle.
        if plan.width.wakes && !is_nested {
            pool.shared
                .calibration
                .update(|calibration| Selected::learn_waking(calibration, &self.call, &history));
        }
        Some(plan)
    }

    /// The signal mask that the helpers of `plan` should take.
    #[inline]
    pub(crate) fn signal_mask(&self, plan: &Plan) -> SignalMask {
        // An explicit schedule is planned without a prediction, but the site may have one.
        let work = if plan.work == UNKNOWN_WORK { self.predicted_work() } else { plan.work };
        SignalMask::for_call(self.context.pool.platform, work)
    }

    /// Ends a lap on this thread, adds it to the call's work, and returns it.
    #[inline]
    pub fn lap(&mut self) -> Nanos {
        let lap = self.timer.lap();
        self.measured.work = self.measured.work.saturating_add(lap);
        lap
    }

    /// Ends a lap in which so many `items` were shared under `limits`.
    #[inline]
    pub(crate) fn parallel_lap(&mut self, limits: Limits, items: usize, outcome: &Outcome) {
        let elapsed = self.timer.parallel_lap(outcome.work);
        // An explicit schedule has overheads of its own, which say nothing of other loops'.
        if limits.schedule() == Schedule::Auto && self.call.timing.has_clock() {
            let learn = |calibration: &mut _| {
                Selected::learn_sharing(calibration, &self.call, outcome, items, elapsed)
            };
            self.context.pool.shared.calibration.update(learn);
        }
        self.measured.work = self.measured.work.saturating_add(outcome.work);
        self.set_threads(outcome.threads);
        self.measured.grew = outcome.grew;
    }

    /// Says how many threads took part.
    pub(crate) fn set_threads(&mut self, threads: usize) {
        self.measured.threads = threads;
    }

    /// For a call of several loops: returns the work since the start or the last call of this, and starts again from 0.
    pub fn take_work(&mut self) -> Nanos {
        core::mem::take(&mut self.measured.work)
    }

    /// For a call of several loops: says that the next is expected to be `work`.
    pub fn expect(&mut self, work: Nanos) {
        self.policy.expect(work);
    }

    /// Learns from the call, whose work is `extra_work` more than the laps since `take_work`. Nothing is timed after the
    /// last lap. A call that `is_stopped` ended before all its items had run.
    pub fn finish(&mut self, extra_work: Nanos, is_stopped: bool) {
        let ThreadContext { pool, local } = self.context;
        let (work, end) = (self.measured.work.saturating_add(extra_work), self.timer.last);
        let measured = Measurement { work, is_stopped, end, ..self.measured };
        local.last_reading.set(end);
        if !self.call.timing.has_clock() {
            return;
        }
        let mut history = history(local);
        let (before, len_limit, _is_full_width) = self.entry.update(|cost| {
            let before = *cost;
            let learn = |calibration: &mut _| {
                self.policy.learn(&self.call, &measured, cost, &mut history, calibration)
            };
            let is_full_width = pool.shared.calibration.update(learn);
            (before, cost.budget.len_limit, is_full_width)
        });
        local.burst_start.set(history.burst_start);
        local.wake_debt.set(history.wake_debt);
        local.last_shareable_end.set(history.last_shareable_end);
        if len_limit != before.budget.len_limit && len_limit != 0 {
            pool.confirm_fast_path(self.entry);
        }
        #[cfg(feature = "alloc")]
        local.last_parallel_call.set(_is_full_width.then(|| crate::platform::ParallelCall {
            entry: core::ptr::from_ref(self.entry).addr(),
            len: self.call.len,
            time_before: before.parallel_time,
            elapsed: self.call.timing.between(self.call.start, end),
        }));
    }
}

impl Drop for Meter<'_> {
    #[inline]
    fn drop(&mut self) {
        if Selected::COUNTS_CALLERS && self.is_active_caller {
            self.context.local.is_active_caller.set(false);
            // The count restarts from 0 after a `fork`.
            self.context.pool.shared.active_callers.decrement_unless_zero();
        }
    }
}

#[cold]
fn insert_entry<'a>(context: ThreadContext<'a>, origin: Origin, len: usize) -> &'a CostEntry {
    let prior = context.pool.priors.find(origin, class(len) as u8, context.pool.threads());
    // The clock's low bits are random enough to pick an entry to replace.
    let ticks = context.local.last_reading.get().0 as usize;
    context.costs().insert(origin, len, ticks ^ ticks >> 7, prior.as_ref())
}

#[inline]
fn history(local: &Local) -> History {
    History {
        burst_start: local.burst_start.get(),
        wake_debt: local.wake_debt.get(),
        last_shareable_end: local.last_shareable_end.get(),
    }
}
