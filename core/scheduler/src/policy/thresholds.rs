//! The two kappas, and how they follow what sharing and waking are measured to cost.

use super::call::{Outcome, Thresholds};
use crate::chunk::Rate;
use crate::platform::{Nanos, Timing};

/// A pool's running estimates. Each time is 0 until its first sample, and a guess from the hand-off stands in.
#[derive(Clone, Copy, Default)]
pub(crate) struct Calibration {
    /// The least work worth sharing with spinning threads.
    pub(crate) spinning: usize,
    /// The time from unparking a thread to its running.
    pub(crate) wake_latency: usize,
    /// What unparking costs the waker.
    pub(crate) wake_cost: usize,
    /// Rises with wakes that did not pay. Each `DOUBLING` of it doubles the parked kappa.
    pub(crate) penalty: usize,
    /// How often idle workers' spin has been halved, because calls came too far apart for spinning to help.
    pub(crate) spin_halvings: usize,
}

const DOUBLING: usize = 8;
/// One late thread doubles nothing: a needless wake costs far less than a missed one.
const UNPAID: usize = DOUBLING / 2;
const MAX_PENALTY: usize = 3 * DOUBLING + UNPAID - 1;
const MAX_SPIN_HALVINGS: usize = 4;

/// The first guesses, in hand-offs [30 and 6 µs].
const LATENCY_GUESS: u64 = 15;
const COST_GUESS: u64 = 3;

/// The longest that a lone idle worker spins: about what waking it would cost [20 µs].
pub(super) fn longest_spin(timing: Timing) -> Nanos {
    10 * timing.hand_off()
}

/// Whether a worker would have kept spinning through `gap`.
pub(super) fn is_back_to_back(timing: Timing, gap: Nanos) -> bool {
    gap < longest_spin(timing)
}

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

impl Calibration {
    pub(super) fn thresholds(&self, timing: Timing) -> Thresholds {
        let spinning = or_guess(self.spinning, timing.hand_off());
        let latency = or_guess(self.wake_latency, LATENCY_GUESS * timing.hand_off());
        let cost = or_guess(self.wake_cost, COST_GUESS * timing.hand_off());
        // With the first term, a wake gains a quarter of the loop's time. A wake uses about three times the waker's cost
        // in CPU time, and the second term keeps that to a quarter of the loop's.
        let parked = (2 * (latency + cost)).max(12 * cost).max(2 * spinning);
        Thresholds { spinning, parked: parked << (self.penalty / DOUBLING) }
    }

    /// Goes on from an earlier run's three times, where they are not 0. They are held to the range that measurements
    /// are, so a damaged one is soon corrected.
    pub(crate) fn resume(&mut self, timing: Timing, saved: [Nanos; 3]) {
        let estimates = [&mut self.spinning, &mut self.wake_latency, &mut self.wake_cost];
        for ((estimate, hand_offs), nanos) in
            estimates.into_iter().zip([1, LATENCY_GUESS, COST_GUESS]).zip(saved)
        {
            if nanos != 0 {
                *estimate = near(hand_offs * timing.hand_off(), nanos);
            }
        }
    }

    pub(super) fn learn_wake_latency(&mut self, timing: Timing, latency: Nanos) {
        follow_median(&mut self.wake_latency, LATENCY_GUESS * timing.hand_off(), latency);
    }

    pub(super) fn learn_wake_cost(&mut self, timing: Timing, cost: Nanos) {
        follow_median(&mut self.wake_cost, COST_GUESS * timing.hand_off(), cost);
    }

    /// Learns from a loop of `items` that was shared under `kappas` and took `elapsed`.
    pub(super) fn learn_sharing(
        &mut self,
        timing: Timing,
        kappas: Thresholds,
        outcome: &Outcome,
        items: usize,
        elapsed: Nanos,
    ) {
        // A smaller loop woke threads for its wake debt, or unseen, and was not expected to pay by itself.
        if outcome.woke && outcome.work >= kappas.parked {
            let has_paid = elapsed <= outcome.work - outcome.work / 5;
            self.penalty = if has_paid {
                self.penalty.saturating_sub(DOUBLING)
            } else {
                (self.penalty + UNPAID).min(MAX_PENALTY)
            };
        }
        // Two threads break even when half the work equals the overhead, which grows with the threads. In longer loops,
        // imbalance would hide the overhead. Items that do not divide evenly are not overhead.
        if !outcome.woke && outcome.threads > 1 && outcome.work < 8 * kappas.spinning {
            let ideal = Rate::new(items, outcome.work).time_for(items.div_ceil(outcome.threads));
            let break_even = elapsed.saturating_sub(ideal).saturating_mul(4) / outcome.threads as u64;
            follow_median(&mut self.spinning, timing.hand_off(), break_even);
        }
    }

    /// Learns that a loop of `work` was not shared. Only sharing and waking measure the kappas, so one that has risen
    /// above a plausible loop must fall again by itself, until that loop is tried again.
    pub(super) fn learn_declining(&mut self, timing: Timing, kappas: Thresholds, work: Nanos) {
        let lower = |estimate: &mut usize, hand_offs| {
            let guess = hand_offs * timing.hand_off();
            let old = or_guess(*estimate, guess);
            *estimate = near(guess, old - old / 32);
        };
        if (timing.hand_off() / 2..kappas.spinning).contains(&work) {
            lower(&mut self.spinning, 1);
        } else if (40 * timing.hand_off()..kappas.parked).contains(&work) {
            self.penalty = self.penalty.saturating_sub(1);
            lower(&mut self.wake_latency, LATENCY_GUESS);
            lower(&mut self.wake_cost, COST_GUESS);
        }
    }

    /// Learns that a call is waking workers. A longer spin would have spared that only if the call is back to back.
    pub(super) fn learn_waking(&mut self, is_back_to_back: bool) {
        self.spin_halvings =
            if is_back_to_back { 0 } else { (self.spin_halvings + 1).min(MAX_SPIN_HALVINGS) };
    }

    /// How long an idle worker spins. Waking all `threads` again takes one wake for each level of a tree.
    pub(super) fn worker_spin(&self, timing: Timing, threads: usize) -> Nanos {
        (longest_spin(timing) * u64::from(threads.max(2).ilog2())) >> self.spin_halvings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMING: Timing = Timing::new(1_000_000_000, 64);

    fn share(calibration: &mut Calibration, items: usize, work: Nanos, elapsed: Nanos, woke: bool) {
        let outcome = Outcome { work, threads: 2, woke, grew: false };
        calibration.learn_sharing(TIMING, calibration.thresholds(TIMING), &outcome, items, elapsed);
    }

    #[test]
    fn the_spinning_kappa_settles_on_twice_the_overhead_despite_spikes() {
        for overhead in [400, 3_000] {
            let mut calibration = Calibration::default();
            for call in 0..200 {
                let elapsed = 2_500 + if call % 10 == 0 { 4_000_000 } else { overhead };
                share(&mut calibration, 1_000, 5_000, elapsed, false);
            }
            assert_eq!(calibration.thresholds(TIMING).spinning, 2 * overhead);
        }
    }

    #[test]
    fn items_that_divide_unevenly_do_not_raise_the_spinning_kappa() {
        let mut calibration = Calibration::default();
        for _ in 0..200 {
            share(&mut calibration, 3, 6_000, 4_000 + 400, false);
        }
        assert_eq!(calibration.thresholds(TIMING).spinning, 800);
    }

    #[test]
    fn the_parked_kappa_follows_the_cost_of_waking() {
        let mut calibration = Calibration::default();
        for _ in 0..100 {
            calibration.learn_wake_latency(TIMING, 10_000);
            calibration.learn_wake_cost(TIMING, 1_000);
        }
        assert_eq!(calibration.thresholds(TIMING).parked, 22_000);
    }

    #[test]
    fn two_unpaid_wakes_double_it_up_to_eightfold_and_paid_ones_halve_it() {
        let mut calibration = Calibration::default();
        let base = calibration.thresholds(TIMING).parked;
        let mut factor_after = |elapsed| {
            share(&mut calibration, 1_000, 1_000_000, elapsed, true);
            calibration.thresholds(TIMING).parked / base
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
            calibration.learn_declining(TIMING, calibration.thresholds(TIMING), work);
        }
        let kappas = calibration.thresholds(TIMING);
        assert!(kappas.spinning <= 3_000 && kappas.parked <= 100_000);
    }
}
