//! The two kappas, and how they follow what sharing and waking are measured to cost.

use crate::chunk::Rate;
use crate::platform::{Nanos, Timing};
use crate::policy::call::{Calibration, Outcome, Thresholds};

/// How many of the fields of a `Calibration` this policy uses, from the first on. A pool keeps only those.
pub(crate) const CALIBRATION_WORDS: usize = 5;

/// So much penalty doubles the parked kappa.
const DOUBLING: usize = 8;
/// The penalty for a wake that did not pay. One late thread doubles nothing: a needless wake costs far less than a
/// missed one.
const UNPAID: usize = DOUBLING / 2;
const MAX_PENALTY: usize = 3 * DOUBLING + UNPAID - 1;

/// The first guesses at the latency and the cost of a wake, in hand-offs [30 and 6 µs].
const LATENCY_GUESS: u64 = 15;
const COST_GUESS: u64 = 3;

fn or_guess(estimate: usize, guess: Nanos) -> Nanos {
    if estimate == 0 { guess } else { estimate as Nanos }
}

/// Keeps an estimate within a factor of eight of its `guess`.
fn near(guess: Nanos, nanos: Nanos) -> usize {
    usize::try_from(nanos.max(guess / 8).min(guess * 8)).unwrap_or(usize::MAX)
}

/// Moves an estimate by at most a sixteenth towards `sample`. It settles on the median, whatever the outliers.
fn follow_median(estimate: &mut usize, guess: Nanos, sample: Nanos) {
    let old = or_guess(*estimate, guess);
    *estimate = near(guess, sample.max(old - old / 16).min(old + old.div_ceil(16)));
}

/// The kappas of a loop.
pub(crate) fn thresholds(calibration: &Calibration, timing: Timing) -> Thresholds {
    let spinning = or_guess(calibration.spinning, timing.hand_off());
    let latency = or_guess(calibration.wake_latency, LATENCY_GUESS * timing.hand_off());
    let cost = or_guess(calibration.wake_cost, COST_GUESS * timing.hand_off());
    // With the first term, a wake gains a quarter of the loop's time. A wake uses about three times the waker's cost in
    // CPU time, and the second term keeps that to a quarter of the loop's.
    let parked = (2 * (latency + cost)).max(12 * cost).max(2 * spinning);
    Thresholds { spinning, parked: parked << (calibration.penalty / DOUBLING) }
}

/// Goes on from an earlier run's three times, where they are not 0. They are held to the range that measurements are,
/// so a damaged one is soon corrected.
#[inline]
pub(crate) fn resume(calibration: &mut Calibration, timing: Timing, saved: [Nanos; 3]) {
    let Calibration { spinning, wake_latency, wake_cost, .. } = calibration;
    let estimates = [(spinning, 1), (wake_latency, LATENCY_GUESS), (wake_cost, COST_GUESS)];
    for ((estimate, guess), nanos) in estimates.into_iter().zip(saved).filter(|&(_, nanos)| nanos != 0) {
        *estimate = near(guess * timing.hand_off(), nanos);
    }
}

/// Learns how long a woken thread took to run.
pub(crate) fn learn_wake_latency(calibration: &mut Calibration, timing: Timing, latency: Nanos) {
    follow_median(&mut calibration.wake_latency, LATENCY_GUESS * timing.hand_off(), latency);
}

/// Learns what a wake cost the waker.
pub(crate) fn learn_wake_cost(calibration: &mut Calibration, timing: Timing, cost: Nanos) {
    follow_median(&mut calibration.wake_cost, COST_GUESS * timing.hand_off(), cost);
}

/// Learns from a loop that was shared under `kappas` and took `elapsed`.
pub(crate) fn learn_sharing(
    calibration: &mut Calibration,
    timing: Timing,
    kappas: Thresholds,
    outcome: &Outcome,
    elapsed: Nanos,
) {
    let Outcome { items, work, threads, woke, .. } = *outcome;
    // A smaller loop woke threads for its wake debt, or unseen, and was not expected to pay by itself.
    if woke && work >= kappas.parked {
        let (lower, higher) = (calibration.penalty.saturating_sub(DOUBLING), calibration.penalty + UNPAID);
        calibration.penalty = if elapsed <= work - work / 5 { lower } else { higher.min(MAX_PENALTY) };
    }
    // Two threads break even when half the work equals the overhead, which grows with the threads. In longer loops,
    // imbalance would hide the overhead. Items that do not divide evenly are not overhead.
    if !woke && threads > 1 && work < 8 * kappas.spinning {
        let overhead = elapsed.saturating_sub(Rate::new(items, work).time_for(items.div_ceil(threads)));
        let break_even = overhead.saturating_mul(4) / threads as u64;
        follow_median(&mut calibration.spinning, timing.hand_off(), break_even);
    }
}

/// Learns that a loop of `work` was not shared. Only sharing and waking measure the kappas, so one that has risen above
/// a plausible loop must fall again by itself, until that loop is tried again.
pub(super) fn learn_declining(
    calibration: &mut Calibration,
    timing: Timing,
    kappas: Thresholds,
    work: Nanos,
) {
    let lower = |estimate: &mut usize, guess| {
        let old = or_guess(*estimate, guess * timing.hand_off());
        *estimate = near(guess * timing.hand_off(), old - old / 32);
    };
    if (timing.hand_off() / 2..kappas.spinning).contains(&work) {
        lower(&mut calibration.spinning, 1);
    } else if (40 * timing.hand_off()..kappas.parked).contains(&work) {
        calibration.penalty = calibration.penalty.saturating_sub(1);
        lower(&mut calibration.wake_latency, LATENCY_GUESS);
        lower(&mut calibration.wake_cost, COST_GUESS);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMING: Timing = Timing::new(1_000_000_000, 64);

    fn share(calibration: &mut Calibration, items: usize, work: Nanos, elapsed: Nanos, woke: bool) {
        let outcome = Outcome { items, work, threads: 2, woke, grew: false, is_stopped: false };
        let kappas = thresholds(calibration, TIMING);
        learn_sharing(calibration, TIMING, kappas, &outcome, elapsed);
    }

    #[test]
    fn the_spinning_kappa_settles_on_twice_the_overhead_despite_spikes() {
        for overhead in [400, 3_000] {
            let mut calibration = Calibration::default();
            for call in 0..200 {
                let elapsed = 2_500 + if call % 10 == 0 { 4_000_000 } else { overhead };
                share(&mut calibration, 1_000, 5_000, elapsed, false);
            }
            assert_eq!(thresholds(&calibration, TIMING).spinning, 2 * overhead);
        }
    }

    #[test]
    fn items_that_divide_unevenly_do_not_raise_the_spinning_kappa() {
        let mut calibration = Calibration::default();
        for _ in 0..200 {
            share(&mut calibration, 3, 6_000, 4_000 + 400, false);
        }
        assert_eq!(thresholds(&calibration, TIMING).spinning, 800);
    }

    #[test]
    fn the_parked_kappa_follows_the_cost_of_waking() {
        let mut calibration = Calibration::default();
        for _ in 0..100 {
            learn_wake_latency(&mut calibration, TIMING, 10_000);
            learn_wake_cost(&mut calibration, TIMING, 1_000);
        }
        assert_eq!(thresholds(&calibration, TIMING).parked, 22_000);
    }

    #[test]
    fn two_unpaid_wakes_double_it_up_to_eightfold_and_paid_ones_halve_it() {
        let mut calibration = Calibration::default();
        let base = thresholds(&calibration, TIMING).parked;
        let mut factor_after = |elapsed| {
            share(&mut calibration, 1_000, 1_000_000, elapsed, true);
            thresholds(&calibration, TIMING).parked / base
        };
        assert_eq!([900_000; 8].map(&mut factor_after), [1, 2, 2, 4, 4, 8, 8, 8]);
        assert_eq!([600_000; 4].map(&mut factor_after), [4, 2, 1, 1]);
    }

    #[test]
    fn a_kappa_that_has_risen_lets_declined_loops_retry() {
        let mut calibration = Calibration::default();
        for _ in 0..100 {
            share(&mut calibration, 1_000, 5_000, 100_000, false);
            share(&mut calibration, 1_000, 10_000_000, 10_000_000, true);
        }
        for work in [3_000, 100_000].repeat(100) {
            let kappas = thresholds(&calibration, TIMING);
            learn_declining(&mut calibration, TIMING, kappas, work);
        }
        let kappas = thresholds(&calibration, TIMING);
        assert!(kappas.spinning <= 3_000 && kappas.parked <= 100_000);
    }
}
