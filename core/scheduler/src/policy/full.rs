//! The policy for machines with caches and an operating system.

use super::call::{
    Availability, Call, History, Kind, Measurement, Outcome, Plan, Thresholds, UNKNOWN_WORK, Width,
};
use super::chunks::{chunk_size, next_probe};
use super::cost::{Cost, TimeBudget};
use super::interface::{Policy, Step};
use super::thresholds::{Calibration, is_back_to_back, longest_spin};
use super::tuner::{Tuner, keeps_up, trial_allowance};
use super::width;
use crate::chunk::{ChunkSize, Rate, eighth};
use crate::platform::{Nanos, Stamp, Timing};

/// The full policy's state for one call.
pub(crate) struct Full {
    predicted: Option<Nanos>,
    /// Whether the call may cost anything, because it left the fast path midway or its budget was invalidated.
    is_doubted: bool,
    parallel_time: Option<Nanos>,
    /// The site's tuner, for as long as it limits this call.
    tuner: Tuner,
    /// The site's next tuner, if a trial on fewer threads has been given up during this call.
    after_failed_trial: Option<Tuner>,
    /// The last width that was considered, if more than one thread was useful.
    considered: Option<Width>,
}

impl Policy for Full {
    const HAS_FAST_PATH: bool = true;
    const REPLANS: bool = true;
    const COUNTS_CALLERS: bool = true;
    const POLLS_PER_ROUND: u32 = 24;
    const MAX_POLLS: u32 = 1 << 14;

    fn thresholds(calibration: &Calibration, timing: Timing) -> Thresholds {
        calibration.thresholds(timing)
    }

    #[inline]
    fn begin(call: &Call, cost: &Cost) -> Self {
        let is_doubted = call.untimed_items > 0 || cost.budget.max_ticks == TimeBudget::INVALID.max_ticks;
        let is_tuned = !is_doubted && cost.work != 0 && !call.kind.is_recursion();
        Self {
            predicted: cost.work_for(call.len),
            is_doubted,
            parallel_time: cost.parallel_time_for(call.len),
            tuner: if is_tuned { cost.tuner } else { Tuner::INITIAL },
            after_failed_trial: None,
            considered: None,
        }
    }

    fn expect(&mut self, work: Nanos) {
        self.predicted = Some(work);
    }

    #[inline]
    fn first_step(&self, call: &Call, len: usize, pool_threads: usize) -> Step {
        match self.predicted {
            Some(work) if !self.is_doubted => Step { work: Some(work), chunk: eighth(len) },
            None if call.shares_unseen(len, pool_threads) => Step { work: Some(UNKNOWN_WORK), chunk: 1 },
            _ => Step { work: None, chunk: 1 },
        }
    }

    #[inline]
    fn next_step(&mut self, call: &Call, len: usize, items: usize, lap: Nanos, left: usize) -> Step {
        let rate = Rate::new(items, lap);
        let chunk = match self.predicted {
            // A loop that runs as predicted reads the clock no more often than this [8 µs].
            Some(_) if !self.is_doubted => rate.items_in(4 * call.timing.hand_off()).max(eighth(len)),
            _ => next_probe(items, len),
        };
        Step { work: call.is_evidence(lap).then(|| rate.time_for(left)), chunk }
    }

    /// The pool may have a slot again long before an eighth of a large loop has run.
    fn items_before_retry(plan: &Plan, left: usize) -> usize {
        Rate::new(left, plan.work).items_in(plan.thresholds.parked)
    }

    #[inline]
    fn plan(
        &mut self,
        call: &Call,
        available: Availability,
        history: &History,
        work: Nanos,
        items: usize,
        now: Stamp,
    ) -> Option<Plan> {
        let wake_debt = history.debt_at(call).unwrap_or(0);
        let choose = |tuner: Tuner| width::choose(call, available, tuner.halvings(), wake_debt, work, items);
        let (mut width, mut keeps_width_for) = (choose(self.tuner), 0);
        if self.tuner.halvings() > 0 {
            let elapsed = call.timing.between(call.start, now);
            let allowance = trial_allowance(call.timing, self.parallel_time);
            let is_behind = elapsed > 0 && elapsed.saturating_add(work) > allowance;
            // An operation cannot add subtasks midway, so its first trial is not begun if it looks like falling behind.
            // Later trials are rare enough to risk, and must be risked: threads that slow each other inflate `work` too.
            let is_hopeless = call.kind == Kind::Operation
                && self.tuner.is_first_trial()
                && width.useful > 1
                && work / width.wanted as u64 > allowance;
            if is_behind || is_hopeless {
                self.after_failed_trial = Some(self.tuner.after_failure());
                self.tuner = Tuner::INITIAL;
                width = choose(self.tuner);
            } else {
                keeps_width_for = allowance.saturating_sub(elapsed);
            }
        }
        if width.useful > 1 {
            self.considered = Some(width);
        }
        let is_crowded_out = available.is_saturated && call.thresholds.is_negligible(work);
        (width.threads > 1 && !is_crowded_out)
            .then(|| Plan { keeps_width_for, ..call.plan(width, available, work, now) })
    }

    #[inline]
    fn first_chunk_size(plan: &Plan, len: usize) -> (ChunkSize, bool) {
        if plan.work == UNKNOWN_WORK {
            return (ChunkSize::ONE_ITEM, false);
        }
        let rate = Rate::new(len, plan.work);
        // With items this cheap, a scalar remainder after each chunk would show [8 ns].
        (chunk_size(plan, rate, 0), rate.time_for(256) < plan.timing.hand_off())
    }

    fn learn_sharing(
        calibration: &mut Calibration,
        call: &Call,
        outcome: &Outcome,
        items: usize,
        elapsed: Nanos,
    ) {
        calibration.learn_sharing(call.timing, call.thresholds, outcome, items, elapsed);
    }

    #[inline]
    fn learn(
        &self,
        call: &Call,
        measured: &Measurement,
        cost: &mut Cost,
        history: &mut History,
        calibration: &mut Calibration,
    ) -> bool {
        cost.tuner = self.after_failed_trial.unwrap_or(cost.tuner);
        let timed_items =
            if measured.is_stopped { measured.known_items } else { call.len - call.untimed_items };
        let is_whole = !measured.is_stopped && call.untimed_items == 0;
        let work =
            if is_whole { measured.work } else { Rate::new(timed_items, measured.work).time_for(call.len) };
        // A loop that stopped early gives only an upper bound on its work. Its own time would make the next call's chunks
        // far too long; and the bound, unless it is small, would share a search that ends at once.
        if measured.is_stopped && work >= call.thresholds.spinning {
            cost.budget = TimeBudget::INVALID;
            return false;
        }
        let estimate = cost.learn_work(call.len, work);
        cost.threads = measured.threads as u32;
        if let Some(width) = self.considered {
            history.add_debt(call, width, measured.work, measured.end);
        }
        if call.kind.is_recursion() {
            return false;
        }
        // A tiny loop starts no burst, so that the loop after it is measured at once: that may need fewer readings.
        if estimate >= call.thresholds.spinning && !is_back_to_back(call.timing, call.gap) {
            history.burst_start = call.start;
        }
        let mut burst = Nanos::MAX;
        if measured.threads == 0 {
            burst = call.timing.between(history.burst_start, call.start);
            calibration.learn_declining(call.timing, call.thresholds, work);
        }
        cost.budget = self.time_budget(call, estimate, burst);
        self.considered.is_some_and(|width| is_whole && self.learn_width(call, width, measured, cost))
    }

    fn learn_waking(calibration: &mut Calibration, call: &Call, history: &History) {
        calibration.learn_waking(history.debt_at(call).is_some());
    }

    fn learn_wake_cost(calibration: &mut Calibration, timing: Timing, cost: Nanos) {
        calibration.learn_wake_cost(timing, cost);
    }

    fn learn_wake_latency(calibration: &mut Calibration, timing: Timing, latency: Nanos) {
        calibration.learn_wake_latency(timing, latency);
    }

    fn worker_spin(calibration: &Calibration, timing: Timing, threads: usize) -> Option<Nanos> {
        Some(calibration.worker_spin(timing, threads))
    }

    /// A caller spins for longer than a worker, as its own wake-up would be on the critical path [60 µs].
    fn caller_spin(timing: Timing) -> Option<Nanos> {
        Some(30 * timing.hand_off())
    }

    fn join_delay(index: usize) -> usize {
        8 + index / 8
    }
}

impl Full {
    /// The fast path's budget for later calls like this one, which was `work`. `burst` is how long the thread had been
    /// running loops alone since its last pause.
    fn time_budget(&self, call: &Call, work: Nanos, burst: Nanos) -> TimeBudget {
        let (timing, kappas) = (call.timing, call.thresholds);
        let longest_burst = kappas.parked / 8;
        // A loop that has proved no faster on more threads stays on the fast path above kappa too. Beyond four hand-offs,
        // measuring it costs only a hundredth [8 µs].
        let prefers_one_thread =
            self.considered.is_some_and(|width| width.wanted == 1) && self.tuner.has_settled();
        let tolerated =
            if prefers_one_thread { work.saturating_add(work / 4).min(4 * timing.hand_off()) } else { 0 };
        let tiny = kappas.spinning.max(tolerated);
        // After a pause the workers are parked, and a loop below this is far from worth waking them [40 µs].
        let small = (kappas.parked / 2).min(20 * timing.hand_off());
        let (max_work, max_time, min_pause) = if work < tiny {
            // Twice this between two readings cannot hide much work [4 µs].
            let gap = tiny.max(timing.hand_off());
            if call.gap < gap { (tiny, 2 * gap, 0) } else { (tiny, longest_burst, gap) }
        } else if work < small && (!is_back_to_back(timing, call.gap) || burst < longest_burst) {
            (small, longest_burst, longest_spin(timing))
        } else {
            return TimeBudget::NONE;
        };
        let len_limit = Rate::new(call.len, work).items_in(max_work).max(call.len.saturating_add(1));
        let word = |value: u64| value.min(u64::from(TimeBudget::INVALID.max_ticks - 1)) as u32;
        TimeBudget {
            len_limit: word(len_limit as u64),
            max_ticks: word(timing.ticks(max_time)),
            min_pause: word(timing.ticks(min_pause)),
        }
    }

    /// Tells the tuner of a whole call at `width`. Returns whether it was one at full width.
    fn learn_width(&self, call: &Call, width: Width, measured: &Measurement, cost: &mut Cost) -> bool {
        let elapsed = call.timing.between(call.start, measured.end);
        let is_trial = self.tuner.halvings() > 0;
        let is_full_width = !is_trial && width.threads == width.useful && measured.threads > 1;
        if is_full_width {
            cost.learn_parallel_time(call.len, elapsed);
            cost.tuner = cost.tuner.after_wide_call();
        } else if is_trial {
            // An operation that fell far behind could not add threads, and gets no second call.
            let overran =
                call.kind == Kind::Operation && elapsed > trial_allowance(call.timing, self.parallel_time);
            cost.tuner = if measured.grew || overran {
                self.tuner.after_failure()
            } else {
                self.tuner.after_narrow_call(keeps_up(elapsed, self.parallel_time), width.threads > 1)
            };
        }
        is_full_width
    }
}
