//! Predicts, times and learns one call: `begin`, then any number of `plan`s and `lap`s, then `finish`.

use core::cell::Cell;

use super::surprise::learn_credit;
use super::timer::WorkTimer;
use crate::chunk::{Limits, Schedule};
use crate::cost::{CostEntry, Origin};
use crate::platform::{Nanos, SignalMask, Timing};
use crate::policy::{
    self, Availability, Call, Cost, Kind, Knowledge, Outcome, Plan, Planner, TimeBudget, UNKNOWN_WORK, Width,
};
use crate::state::{Counts, ThreadContext};

/// One timed call.
pub struct Meter<'a> {
    pub(crate) context: ThreadContext<'a>,
    pub(crate) origin: Origin,
    pub(crate) call: Call,
    pub(crate) planner: Planner,
    /// How to share the rest of the call, if the last `plan` found that it pays.
    pub(crate) plan: Option<Plan>,
    /// The items that the caller has run, and its steals. They are counted only for a tracer.
    counted: Cell<(usize, usize)>,
    entry: &'a CostEntry,
    timer: WorkTimer<'a>,
    /// Whether this meter has counted its thread among the pool's active callers. A helper that has to share a CPU with
    /// one of those gains nothing, and holds up its loop when it is preempted.
    is_active_caller: bool,
}

impl<'a> Meter<'a> {
    /// Whether a call is too small to need a meter, because an enclosing loop keeps every thread busy.
    pub fn is_needless(context: ThreadContext<'_>, origin: Origin, len: usize) -> bool {
        let is_trusted = |cost: &Cost| !cost.credit.is_eager() && cost.budget != TimeBudget::MEASURE_NEXT;
        let predicted = || Some(context.costs().find(origin, len)?.cost()).filter(is_trusted)?.work_for(len);
        let is_negligible =
            |work| context.pool.thresholds(context.pool.platform.timing()).is_negligible(work);
        policy::HAS_FAST_PATH && context.is_saturated() && predicted().is_some_and(is_negligible)
    }

    /// Starts timing a call of `len` items, at least 2, of which the first `untimed` have run on the fast path.
    pub fn begin(context: ThreadContext<'a>, origin: Origin, kind: Kind, len: usize, untimed: usize) -> Self {
        let (pool, local, timing) = (context.pool, context.local, context.pool.platform.timing());
        let entry = context.costs().find(origin, len).unwrap_or_else(|| context.new_cost_entry(origin, len));
        let (timer, cost) = (WorkTimer::start(context, timing), entry.cost());
        let call = Call {
            kind,
            timing,
            thresholds: kind.thresholds(pool.thresholds(timing)),
            len,
            untimed_items: untimed,
            start: timer.last,
            gap: if policy::IS_FULL {
                timing.between(local.last_reading.replace(timer.last), timer.last)
            } else {
                0
            },
            pool_threads: pool.threads(),
            times_tiny_loops: pool.times_tiny_loops(),
            now: timer.last,
            work: 0,
            threads: 0,
            grew: false,
            credit: cost.credit,
            is_fine: cost.is_fine,
            is_stopped: false,
        };
        let (planner, counted) = (Planner::new(&call, &cost), Cell::default());
        Self { context, origin, call, planner, plan: None, counted, entry, timer, is_active_caller: false }
    }

    /// The pool's clock and hand-off.
    pub fn timing(&self) -> Timing {
        self.call.timing
    }

    /// The least work for which `plan` can give a plan.
    pub fn min_work(&self) -> Nanos {
        self.call.min_work()
    }

    /// Whether the site has been surprised lately, so that the call should be offered to other threads however small it
    /// is predicted to be.
    pub fn is_eager(&self) -> bool {
        policy::WATCHES
            && self.call.credit.is_eager()
            && self.call.pool_threads > 1
            && !self.context.is_saturated()
            && !self.context.pool.is_full_of_callers()
    }

    pub(crate) fn cost(&self) -> Cost {
        self.entry.cost()
    }

    /// The work that the site's earlier calls predict for this one, or [`UNKNOWN_WORK`].
    pub fn predicted_work(&self) -> Nanos {
        self.cost().work_for(self.call.len).unwrap_or(UNKNOWN_WORK)
    }

    /// Plans to share `work` in so many `items`, if that pays or the `limits` demand it. Returns with how many threads.
    #[inline(never)]
    pub fn plan(&mut self, limits: Limits, items: usize, work: Nanos) -> usize {
        let is_explicit = limits.schedule() != Schedule::Auto;
        self.plan = None;
        if !is_explicit && work < self.call.min_work() {
            return 1;
        }
        let (available, call) = (self.availability(limits, items, work), &self.call);
        let choose = |known: Knowledge<'_>| self.planner.width(call, available, work, items, known);
        let (width, work) = match is_explicit {
            true => (Width::exactly(available.max_threads), UNKNOWN_WORK),
            false => (update_knowledge(self.context, choose), work),
        };
        if width.threads > 1 {
            let Call { timing, thresholds, now: start, .. } = *call;
            self.plan = Some(Plan {
                width,
                available,
                work,
                timing,
                thresholds,
                start,
                is_wary: self.call.credit.is_wary(),
            });
        }
        width.threads.max(1)
    }

    /// The threads that `work` could get. This also counts the caller as active, if the work is large enough for that.
    fn availability(&mut self, limits: Limits, items: usize, work: Nanos) -> Availability {
        let ThreadContext { pool, local } = self.context;
        let (is_nested, mut other_callers) = (self.context.node().is_some(), 0);
        if policy::counts_callers(&self.call) && limits.schedule() == Schedule::Auto {
            // A thread in nested work is counted already, as the caller of the enclosing work.
            let mut is_counted = is_nested || local.is_active_caller.get();
            if !is_counted && policy::occupies_cpu(&self.call, work, items) {
                (is_counted, self.is_active_caller) = (true, true);
                local.is_active_caller.set(true);
                pool.shared.active_callers.add(1);
            }
            other_callers = pool.shared.active_callers.get().saturating_sub(is_counted.into());
        }
        pool.reconsider_limit();
        // Callers that wait can help only with nested work.
        let parked = || {
            let parked = pool.parked_workers() + if is_nested { pool.parked_callers() } else { 0 };
            // The worker whose index this thread has taken would not come in any case.
            #[cfg(feature = "alloc")]
            let parked = parked.saturating_sub((pool.has_first_worker() && !self.context.is_worker()).into());
            parked
        };
        Availability {
            max_threads: pool.threads().min(self.call.max_threads(limits, items)),
            cpus: pool.cpus().saturating_sub(other_callers).min(pool.threads()).max(1),
            not_parked: if policy::IS_FULL { (pool.threads() - 1).saturating_sub(parked()) } else { 0 },
            is_saturated: self.context.is_saturated(),
            is_nested,
        }
    }

    /// The signal mask that the call's helpers should take, if it is shared by `plan` or is eager.
    pub(crate) fn signal_mask(&self, plan: Option<&Plan>) -> SignalMask {
        // An explicit schedule is planned without a prediction, but the site may have one.
        let work = || match plan.map_or(0, |plan| plan.work) {
            UNKNOWN_WORK if self.call.untimed_items == 0 => self.predicted_work(),
            work => work,
        };
        SignalMask::for_call(self.context.pool.platform, || {
            self.is_eager() || work() >= policy::SIGNAL_MASK_WORK
        })
    }

    /// Ends a lap on this thread, adds it to the call's work, and returns it.
    pub fn lap(&mut self) -> Nanos {
        let lap = self.timer.lap();
        (self.call.now, self.call.work) = (self.timer.last, self.call.work.saturating_add(lap));
        lap
    }

    /// Ends a lap in which a loop was shared under `limits`.
    pub(crate) fn parallel_lap(&mut self, limits: Limits, outcome: &Outcome) {
        let (elapsed, Call { timing, thresholds, .. }) = (self.timer.parallel_lap(outcome.work), self.call);
        // An explicit schedule has overheads of its own, which say nothing of other loops'.
        if limits.schedule() == Schedule::Auto && timing.has_clock() {
            let learn = |known: &mut _| policy::learn_sharing(known, timing, thresholds, outcome, elapsed);
            self.context.pool.shared.calibration.update(learn);
        }
        (self.call.now, self.call.work) = (self.timer.last, self.call.work.saturating_add(outcome.work));
        (self.call.threads, self.call.grew) = (outcome.threads, outcome.grew);
        self.plan = None;
    }

    /// Ends a lap in which a thief has finished the loop.
    pub(crate) fn stolen_lap(&mut self) {
        self.lap();
        (self.call.threads, self.call.grew) = (2, true);
    }

    /// Adds to the caller's counts.
    pub(crate) fn count(&self, items: usize, steals: usize) {
        // Only a heap pool can have a tracer, and testing the feature spares the others the code.
        if cfg!(feature = "alloc") {
            self.counted.update(|counted| (counted.0.saturating_add(items), counted.1 + steals));
        }
    }

    /// For a call of several loops: replaces the work measured so far with `work`, and returns it.
    pub fn replace_work(&mut self, work: Nanos) -> Nanos {
        core::mem::replace(&mut self.call.work, work)
    }

    /// For a call of several loops: says that the next is expected to be `work`.
    pub fn expect(&mut self, work: Nanos) {
        self.planner.expect(work);
    }

    /// Learns from the call, up to its last lap. A call that `is_stopped` ended before all its items had run. Returns
    /// the caller's counts, for a span.
    pub fn finish(&mut self, is_stopped: bool) -> Counts {
        self.call.is_stopped = is_stopped;
        self.context.local.last_reading.set(self.call.now);
        if self.call.timing.has_clock() {
            self.learn();
        }
        self.counts()
    }

    pub(crate) fn counts(&self) -> Counts {
        let (items, steals) = self.counted.get();
        // A caller that no thread came to help has taken the others' ranges, but from nobody.
        let had_help = self.call.threads > 1;
        Counts { steals: if had_help { steals } else { 0 }, ..Counts::of_caller(items, had_help) }
    }

    fn learn(&self) {
        let (context, call, entry) = (self.context, &self.call, self.entry);
        let has_new_limit = entry.update(|cost| {
            let old_limit = cost.budget.len_limit;
            if policy::WATCHES {
                learn_credit(context, cost, call.len, call.work, call.timing.between(call.start, call.now));
            }
            update_knowledge(context, |known| self.planner.learn(call, cost, known));
            if cost.budget.len_limit != 0 && context.pool.tracer().is_some() {
                cost.budget = TimeBudget::NONE;
            }
            cost.budget.len_limit != old_limit
        });
        if has_new_limit {
            context.pool.confirm_fast_path(entry);
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if policy::counts_callers(&self.call) && self.is_active_caller {
            self.context.local.is_active_caller.set(false);
            // The count restarts from 0 after a `fork`.
            self.context.pool.shared.active_callers.decrement_unless_zero();
        }
    }
}

/// Lets `change` edit copies of the thread's history and the pool's calibration, and stores them.
#[inline(always)]
fn update_knowledge<R>(context: ThreadContext<'_>, change: impl FnOnce(Knowledge<'_>) -> R) -> R {
    let mut history = context.local.history.get();
    let result = context.pool.shared.calibration.update(|calibration| change((&mut history, calibration)));
    context.local.history.set(history);
    result
}
