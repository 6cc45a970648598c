//! How many threads a call gets, and whether to wake them.
//!
//! A call between the two kappas is worth sharing but not worth waking a thread for. When such calls run back to back,
//! the time that help would have saved adds up as *wake debt*, and the workers are woken once that covers the cost of
//! waking. This is the rule of the ski-rental problem, and never costs more than twice the best choice.

use super::spin::longest_spin;
use crate::chunk::Rate;
use crate::platform::{History, Nanos, Stamp, Timing};
use crate::policy::call::{Availability, Call, Plan, Thresholds, Width};

/// Whether the threads of a parallel loop can add more threads as they run.
pub(crate) const GROWS: bool = true;

/// The width for `work` that could use so many threads, where the tuner halves those so many times.
pub(super) fn choose(
    call: &Call,
    available: Availability,
    useful: usize,
    halvings: u32,
    debt: Nanos,
    work: Nanos,
) -> Width {
    let (wanted, is_owed) = (useful.div_ceil(1 << halvings), debt >= call.thresholds.parked / 2);
    let threads = if is_owed { wanted } else { wanted.min(affordable(call.thresholds, available, work)) };
    Width { useful, wanted, threads, wakes: is_owed || work >= call.thresholds.parked, kept_for: 0 }
}

/// Whether a thread with so much work `ahead` in its own range should look for more threads. Help that comes after the
/// range has been emptied is no use.
pub(crate) fn needs_help(plan: &Plan, ahead: Nanos) -> bool {
    ahead >= plan.thresholds.parked / 2
}

/// The width that a running loop of `threads` deserves `now`, when one of them sees so much work `ahead` in its range.
pub(crate) fn grown_width(plan: &Plan, threads: usize, rate: Rate, ahead: Nanos, now: Stamp) -> usize {
    let expected_end = plan.timing.between(plan.start, now).saturating_add(ahead);
    if threads >= plan.available.max_threads || expected_end < plan.width.kept_for {
        return threads;
    }
    let work = work_left(plan.work, ahead, threads);
    let useful = useful_threads(plan.timing, plan.thresholds, plan.available, work, rate.items_in(work));
    useful.min(affordable(plan.thresholds, plan.available, work))
}

/// What is left of a loop of `predicted` work, where one of its `threads` sees `ahead` in its own range. A range that
/// is merely uneven says nothing of the others.
fn work_left(predicted: Nanos, ahead: Nanos, threads: usize) -> Nanos {
    let if_alike = ahead.saturating_mul(threads as u64);
    if ahead / 2 >= predicted { if_alike } else { if_alike.min(predicted.max(ahead)) }
}

/// The threads, parked or not, that `work` can keep busy. Each adds about a quarter of kappa to the loop's time, as
/// they pass its gate one by one; so the best number grows as the root of the work.
pub(super) fn useful_threads(
    timing: Timing,
    kappas: Thresholds,
    available: Availability,
    work: Nanos,
    items: usize,
) -> usize {
    let is_cpu_bound =
        available.max_threads > available.cpus && !may_block(timing, work, items, SHORTEST_WAIT);
    let most = if is_cpu_bound { available.cpus } else { available.max_threads };
    let square = usize::try_from(work / (kappas.spinning / 4)).unwrap_or(usize::MAX);
    if square >= most.saturating_mul(most) { most } else { square.isqrt() }.max(1)
}

/// The threads that are awake, or those that `work` is worth waking if they are more. Each needs half of the parked
/// kappa.
fn affordable(kappas: Thresholds, available: Availability, work: Nanos) -> usize {
    usize::try_from(work / (kappas.parked / 2)).unwrap_or(usize::MAX).max(available.not_parked + 1)
}

/// Whether more threads than CPUs could help. They only add context switches, unless items wait for something. Items of
/// so many `hand_offs` might; and in a loop of 20 ms the switches cost nothing that shows.
fn may_block(timing: Timing, work: Nanos, items: usize, hand_offs: u64) -> bool {
    work >= 10_000 * timing.hand_off() || work / items.max(1) as u64 >= hand_offs * timing.hand_off()
}

/// A pool has more threads than CPUs only if its user chose that, most likely for items that wait. No wait that parks
/// takes less than this, and trials take the threads away again if they do not help [30 µs].
const SHORTEST_WAIT: u64 = 15;
/// A caller whose items are shorter than this is taken to be computing, and so to occupy a CPU [200 µs].
const LIKELY_WAIT: u64 = 100;

/// Whether `call` leaves other busy callers their CPUs, and may count as one itself. A recursion does not: its thieves
/// come and go, and none holds up the rest for long.
pub(crate) fn counts_callers(call: &Call) -> bool {
    !call.kind.is_recursion()
}

/// Whether a caller with this work keeps its CPU busy for long enough that other callers should count it.
pub(crate) fn occupies_cpu(call: &Call, work: Nanos, items: usize) -> bool {
    work >= call.thresholds.parked && !may_block(call.timing, work, items, LIKELY_WAIT)
}

/// The wake debt that `call` inherits, or `None` if it follows a pause.
pub(super) fn debt_at(history: &History, call: &Call) -> Option<Nanos> {
    let gap = call.timing.between(history.last_shareable_end, call.start);
    (gap < longest_spin(call.timing)).then_some(history.wake_debt)
}

/// Adds what parked threads cost a call that has ended, and that got `width`. Waking them all clears the debt.
pub(super) fn add_debt(history: &mut History, call: &Call, width: Width) {
    // Only half of kappa is deducted as the cost of sharing: it may be stale, and only sharing measures it.
    let saving = call.work / width.threads as u64 - call.work / width.wanted as u64;
    let debt =
        debt_at(history, call).unwrap_or(0).saturating_add(saving - saving.min(call.thresholds.spinning) / 2);
    history.wake_debt = if width.wakes && width.threads == width.wanted { 0 } else { debt };
    history.last_shareable_end = call.now;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_range_far_beyond_the_prediction_speaks_for_the_others() {
        assert_eq!([10, 40, 130, 200].map(|ahead| work_left(100, ahead, 4)), [40, 100, 130, 800]);
        assert_eq!(work_left(Nanos::MAX, 130, 4), 520);
    }
}
