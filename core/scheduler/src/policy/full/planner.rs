//! The decisions within one call, and what is learned from it.

use super::kappa::learn_declining;
use super::spin::{learn_waking, longest_spin};
use super::width::{add_debt, choose, debt_at, useful_threads};
use crate::chunk::{Rate, eighth};
use crate::platform::{History, Nanos};
use crate::policy::call::{Availability, Calibration, Call, Kind, Step, UNKNOWN_WORK, Width, next_probe};
use crate::policy::cost::{Cost, TimeBudget};
use crate::policy::surprise::fast_part;
use crate::policy::tuner::{Tuner, keeps_up, trial_allowance};

/// Whether this is the full policy, which alone uses all of a `Cost` and runs loops in order.
pub(crate) const IS_FULL: bool = true;
/// Whether each loop in a program gets the code for the fast path.
pub(crate) const HAS_FAST_PATH: bool = true;

/// Whether loops offer their rest, and a pool whose platform has a timed sleep has a watcher.
pub(crate) const WATCHES: bool = true;
/// How many jobs a thread can have queued. A lopsided recursion needs many.
pub(crate) const QUEUE_CAPACITY: usize = if cfg!(loom) { 2 } else { 512 };

/// What is known apart from the call, and what the call adds to.
pub(crate) type Knowledge<'a> = (&'a mut History, &'a mut Calibration);

/// The chunk of a loop of `len` that runs on its caller as predicted, at `rate`. It is about an eighth, but long enough
/// that reading the clock costs little, and short enough that the watcher does not take the rest [8 to 40 µs].
fn steady_chunk(call: &Call, len: usize, rate: Rate) -> usize {
    let hand_off = call.timing.hand_off();
    eighth(len).max(rate.items_in(4 * hand_off)).min(rate.items_in(20 * hand_off))
}

/// A search that ends within this would not have paid for a wake [36 µs].
fn patience(call: &Call) -> Nanos {
    call.thresholds.parked / 2
}

/// The policy's state for one call.
pub(crate) struct Planner {
    predicted: Option<Nanos>,
    /// Whether the call may cost anything, because it left the fast path midway or the last one stopped early.
    is_doubted: bool,
    /// For how much work it stays on its caller, in case it stops as soon as the last one did.
    patience: Nanos,
    parallel_time: Option<Nanos>,
    /// How many timed items are known to have run. Of a chunk that stops the loop, only the first is.
    known_items: usize,
    /// The site's tuner, for as long as it limits this call.
    tuner: Tuner,
    /// The site's next tuner, if a trial on fewer threads has been given up during this call.
    after_failed_trial: Option<Tuner>,
    /// The last width that was considered, if more than one thread was useful.
    considered: Option<Width>,
}

impl Planner {
    /// Begins `call`, at a site that has learned `cost`.
    pub(crate) fn new(call: &Call, cost: &Cost) -> Self {
        let is_doubted = call.untimed_items > 0 || cost.budget.follows_stop();
        Self {
            predicted: cost.work_for(call.len),
            is_doubted,
            patience: if cost.budget == TimeBudget::STOPPED_SOON { patience(call) } else { 0 },
            parallel_time: cost.parallel_time_for(call.len),
            known_items: 1,
            tuner: if is_doubted || cost.credit.is_eager() || cost.work == 0 || call.kind.is_recursion() {
                Tuner::INITIAL
            } else {
                cost.tuner
            },
            after_failed_trial: None,
            considered: None,
        }
    }

    /// Says that the call's next loop is expected to be `work`.
    pub(crate) fn expect(&mut self, work: Nanos) {
        self.predicted = Some(work);
    }

    /// The first step of a loop over `len` indices.
    pub(crate) fn first_step(&self, call: &Call, len: usize) -> Step {
        match self.predicted {
            Some(work) if !self.is_doubted => {
                Step { work: Some(work), chunk: steady_chunk(call, len, Rate::new(len, work)) }
            }
            None if call.shares_unseen(len) && self.patience == 0 => {
                Step { work: Some(UNKNOWN_WORK), chunk: 1 }
            }
            _ => Step { work: None, chunk: 1 },
        }
    }

    /// The step after the caller has run `items` of those in the time `lap`, with `left` still to run.
    pub(crate) fn next_step(
        &mut self,
        call: &Call,
        len: usize,
        items: usize,
        lap: Nanos,
        left: usize,
    ) -> Step {
        self.known_items += items;
        let rate = Rate::new(items, lap);
        let chunk = match self.predicted {
            Some(_) if !self.is_doubted => steady_chunk(call, len, rate),
            _ => next_probe(items, len),
        };
        // A maximum length may keep every chunk too short to be evidence by itself.
        let of_all = (call.work >= call.timing.hand_off()).then(|| Rate::new(self.known_items, call.work));
        let evidence =
            Some(rate).filter(|_| call.is_evidence(lap)).or(of_all).filter(|_| call.work >= self.patience);
        Step { work: evidence.map(|rate| rate.time_for(left)), chunk }
    }

    /// The width for `work` in so many `items`. The work is at least `Call::min_work`.
    pub(crate) fn width(
        &mut self,
        call: &Call,
        available: Availability,
        work: Nanos,
        items: usize,
        (history, calibration): Knowledge<'_>,
    ) -> Width {
        let useful = useful_threads(call.timing, call.thresholds, available, work, items);
        if call.credit.is_eager() && !available.is_saturated {
            // Threads are added only between chunks, which is too late if there are few.
            let has_few_items = !call.kind.is_recursion() && call.shares_unseen(items);
            return Width::exactly(if has_few_items { available.max_threads } else { useful });
        }
        let elapsed = call.timing.between(call.start, call.now);
        let allowance = trial_allowance(call.timing, self.parallel_time);
        let is_behind = elapsed > 0 && elapsed.saturating_add(work) > allowance;
        // An operation cannot add subtasks midway, so its first trial is not begun if it looks like falling behind.
        // Later trials are rare enough to risk, and must be risked: threads that slow each other inflate `work` too.
        let is_hopeless = call.kind == Kind::Operation
            && self.tuner.is_first_trial()
            && useful > 1
            && work / useful.div_ceil(1 << self.tuner.halvings()) as u64 > allowance;
        if self.tuner.halvings() > 0 && (is_behind || is_hopeless) {
            (self.after_failed_trial, self.tuner) = (Some(self.tuner.after_failure()), Tuner::INITIAL);
        }
        let (halvings, debt) = (self.tuner.halvings(), debt_at(history, call));
        let width = choose(call, available, useful, halvings, debt.unwrap_or(0), work);
        self.considered = Some(width).filter(|_| useful > 1).or(self.considered);
        if width.threads == 1 || available.is_saturated && call.thresholds.is_negligible(work) {
            return Width::exactly(1);
        }
        // Only an outermost call shows how long the workers had been idle.
        if width.wakes && !available.is_nested {
            learn_waking(calibration, debt.is_some());
        }
        Width { kept_for: if halvings > 0 { allowance.saturating_sub(elapsed) } else { 0 }, ..width }
    }

    /// Learns from the call, which has ended.
    pub(crate) fn learn(&self, call: &Call, cost: &mut Cost, (history, calibration): Knowledge<'_>) {
        cost.tuner = self.after_failed_trial.unwrap_or(cost.tuner);
        // The end of a call that a tick interrupted is too short to extrapolate from.
        if call.untimed_items > 0 && call.work < call.thresholds.spinning {
            cost.budget = TimeBudget::MEASURE_NEXT;
            return;
        }
        let timed_items = if call.is_stopped { self.known_items } else { call.len - call.untimed_items };
        let is_whole = !call.is_stopped && call.untimed_items == 0;
        let work = if is_whole { call.work } else { Rate::new(timed_items, call.work).time_for(call.len) };
        // A loop that stopped early gives only an upper bound on its work. Its own time would make the next call's
        // chunks far too long; and the bound, unless it is small, would share a search that ends at once.
        if call.is_stopped && work >= call.thresholds.spinning {
            cost.budget =
                if call.work < patience(call) { TimeBudget::STOPPED_SOON } else { TimeBudget::STOPPED };
            return;
        }
        let estimate = cost.learn_work(call.len, work);
        (cost.threads, cost.is_fine) = (call.threads as u16, call.is_fine);
        cost.part_len = fast_part(call.timing, call.len, call.pool_threads, cost.credit, estimate);
        self.considered.inspect(|&width| add_debt(history, call, width));
        // A tiny loop starts no burst, so that the loop after it is measured at once: that may need fewer readings.
        if estimate >= call.thresholds.spinning && call.gap >= longest_spin(call.timing) {
            history.burst_start = call.start;
        }
        let mut burst = Nanos::MAX;
        if call.threads == 0 {
            burst = call.timing.between(history.burst_start, call.start);
            learn_declining(calibration, call.timing, call.thresholds, work);
        }
        cost.budget =
            if cost.credit.is_eager() { TimeBudget::NONE } else { self.time_budget(call, estimate, burst) };
        if let Some(width) = self.considered.filter(|_| is_whole && !call.kind.is_recursion()) {
            self.learn_width(call, width, cost);
        }
    }

    /// The fast path's budget for later calls like this one, which was `work`. `burst` is how long the thread had been
    /// running loops alone since its last pause.
    fn time_budget(&self, call: &Call, work: Nanos, burst: Nanos) -> TimeBudget {
        let (timing, kappas) = (call.timing, call.thresholds);
        let longest_burst = kappas.parked / 8;
        // A loop that has proved no faster on more threads stays on the fast path above kappa too. Beyond four
        // hand-offs, measuring it costs only a hundredth [8 µs].
        let prefers_one_thread =
            self.considered.is_some_and(|width| width.wanted == 1) && self.tuner.has_settled();
        let tolerated =
            if prefers_one_thread { work.saturating_add(work / 4).min(4 * timing.hand_off()) } else { 0 };
        let tiny = kappas.spinning.max(tolerated);
        // After a pause the workers are parked, and a loop below this is far from worth waking them [up to 40 µs].
        let small = (kappas.parked / 2).min(20 * timing.hand_off());
        let (max_work, max_time, min_pause) = if work < tiny {
            // A call of up to twice that has lost little [4 µs].
            let is_timed = call.times_tiny_loops || call.kind != Kind::Loop;
            (tiny, if is_timed { 2 * tiny.max(timing.hand_off()) } else { 0 }, 0)
        } else if work < small && (call.gap >= longest_spin(timing) || burst < longest_burst) {
            (small, longest_burst, longest_spin(timing))
        } else {
            return TimeBudget::NONE;
        };
        let len_limit = Rate::new(call.len, work).items_in(max_work).max(call.len.saturating_add(1));
        let word = |value: u64| value.min(u32::MAX.into()) as u32;
        TimeBudget {
            len_limit: word(len_limit as u64),
            max_ticks: word(timing.ticks(max_time)),
            min_pause: word(timing.ticks(min_pause)),
        }
    }

    /// Tells the tuner of a whole call at `width`.
    fn learn_width(&self, call: &Call, width: Width, cost: &mut Cost) {
        let elapsed = call.timing.between(call.start, call.now);
        let is_trial = self.tuner.halvings() > 0;
        if !is_trial && width.threads == width.useful && call.threads > 1 {
            cost.learn_parallel_time(call.len, elapsed);
            cost.tuner = cost.tuner.after_wide_call();
        } else if is_trial {
            // An operation that fell far behind could not add threads, and gets no second call.
            let overran =
                call.kind == Kind::Operation && elapsed > trial_allowance(call.timing, self.parallel_time);
            cost.tuner = if call.grew || overran {
                self.tuner.after_failure()
            } else {
                self.tuner.after_narrow_call(keeps_up(elapsed, self.parallel_time), width.threads > 1)
            };
        }
    }
}
