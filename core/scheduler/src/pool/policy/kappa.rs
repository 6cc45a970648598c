//! Kappa, the least work worth sharing, measured as the pool runs.

use super::longest_spin;
use crate::chunk::Rate;
use crate::platform::{Nanos, Timing};
use crate::pool::KappaPrior;
use crate::pool::publish::Outcome;
use crate::sync::RelaxedUsize;

/// The thresholds in force for one call.
#[derive(Clone, Copy)]
pub(in crate::pool) struct Kappa {
    /// The least work worth sharing with threads that are awake.
    pub(in crate::pool) awake: Nanos,
    /// The least work worth waking a thread for.
    pub(in crate::pool) asleep: Nanos,
}

/// Running estimates. Until its first sample, each is 0 and a guess from the hand-off stands in.
pub(in crate::pool) struct KappaMeter {
    awake: RelaxedUsize,
    /// From ringing a sleeper to its running.
    wake_latency: RelaxedUsize,
    /// What ringing costs the waker.
    wake_cost: RelaxedUsize,
    /// Rises with wakes that did not pay; each `DOUBLING` of it doubles the sleeping kappa.
    penalty: RelaxedUsize,
    /// How often idle workers' spin has been halved for loops that came too far apart.
    impatience: RelaxedUsize,
}

const DOUBLING: usize = 8;
/// One late thread doubles nothing: a needless wake costs far less than a missed one.
const UNPAID: usize = DOUBLING / 2;
const MOST_PENALTY: usize = 3 * DOUBLING + UNPAID - 1;
const MOST_IMPATIENCE: usize = 4;

#[inline]
fn or_guess(estimate: &RelaxedUsize, guess: Nanos) -> Nanos {
    match estimate.get() {
        0 => guess,
        nanos => nanos as Nanos,
    }
}

/// Steps an estimate by a sixteenth towards `sample`. It settles on the median, whatever the outliers, and
/// stays within a factor of eight of `guess`.
fn follow_median(estimate: &RelaxedUsize, guess: Nanos, sample: Nanos) {
    let old = or_guess(estimate, guess);
    store_near(estimate, guess, sample.clamp(old - old / 16, old + old.div_ceil(16)));
}

fn store_near(estimate: &RelaxedUsize, guess: Nanos, nanos: Nanos) {
    estimate.change(usize::try_from(nanos.clamp(guess / 8, guess * 8)).unwrap_or(usize::MAX));
}

impl KappaMeter {
    pub(in crate::pool) const fn new() -> Self {
        let (awake, wake_latency, wake_cost) =
            (RelaxedUsize::new(0), RelaxedUsize::new(0), RelaxedUsize::new(0));
        Self {
            awake,
            wake_latency,
            wake_cost,
            penalty: RelaxedUsize::new(0),
            impatience: RelaxedUsize::new(0),
        }
    }

    fn latency_guess(timing: Timing) -> Nanos {
        15 * timing.hand_off()
    }

    fn ring_guess(timing: Timing) -> Nanos {
        3 * timing.hand_off()
    }

    #[inline]
    pub(in crate::pool) fn get(&self, timing: Timing) -> Kappa {
        let awake = or_guess(&self.awake, timing.hand_off());
        let latency = or_guess(&self.wake_latency, Self::latency_guess(timing));
        let ring = or_guess(&self.wake_cost, Self::ring_guess(timing));
        // The first term gains a quarter of the loop's time. A wake burns about three rings' CPU time, and the
        // second keeps that to a quarter of the loop's.
        let asleep = (2 * (latency + ring)).max(12 * ring).max(2 * awake);
        Kappa { awake, asleep: asleep << (self.penalty.get() / DOUBLING) }
    }

    /// The compact policy's one kappa.
    #[inline]
    pub(in crate::pool) fn single(&self, hand_off: usize) -> usize {
        or_guess(&self.awake, hand_off as Nanos) as usize
    }

    /// As `follow_median`, in words.
    pub(in crate::pool) fn follow_single(&self, hand_off: usize, sample: usize) {
        let old = self.single(hand_off);
        let step = old / 16 + 1;
        self.awake.set(sample.max(old - step).min(old + step).max(hand_off / 8).min(hand_off * 8));
    }

    pub(in crate::pool) fn to_prior(&self) -> KappaPrior {
        let [awake, wake_latency, wake_cost] =
            [&self.awake, &self.wake_latency, &self.wake_cost].map(|estimate| or_guess(estimate, 0));
        KappaPrior { awake, wake_latency, wake_cost }
    }

    /// A prior is held to the range that measurements are, so a damaged one is soon corrected.
    pub(in crate::pool) fn resume(&self, timing: Timing, prior: KappaPrior) {
        for (estimate, guess, nanos) in [
            (&self.awake, timing.hand_off(), prior.awake),
            (&self.wake_latency, Self::latency_guess(timing), prior.wake_latency),
            (&self.wake_cost, Self::ring_guess(timing), prior.wake_cost),
        ] {
            if nanos != 0 {
                store_near(estimate, guess, nanos);
            }
        }
    }

    pub(in crate::pool) fn observe_wake_latency(&self, timing: Timing, latency: Nanos) {
        if timing.has_clock() {
            follow_median(&self.wake_latency, Self::latency_guess(timing), latency);
        }
    }

    pub(in crate::pool) fn observe_ring_cost(&self, timing: Timing, cost: Nanos) {
        if timing.has_clock() {
            follow_median(&self.wake_cost, Self::ring_guess(timing), cost);
        }
    }

    /// Learns from a loop of `items` that was shared and took `elapsed`.
    #[inline]
    pub(in crate::pool) fn observe_shared(
        &self,
        timing: Timing,
        kappa: Kappa,
        outcome: &Outcome,
        items: usize,
        elapsed: Nanos,
    ) {
        if outcome.woke {
            // A smaller loop was woken for by its streak, or unseen, and was not expected to pay by itself.
            if outcome.work >= kappa.asleep {
                let paid = elapsed <= outcome.work - outcome.work / 5;
                let old = self.penalty.get();
                self.penalty.change(if paid {
                    old.saturating_sub(DOUBLING)
                } else {
                    (old + UNPAID).min(MOST_PENALTY)
                });
            }
        } else if outcome.threads > 1 && outcome.work < 8 * kappa.awake && timing.has_clock() {
            // Two threads break even when half the work equals the overhead, which grows with the threads. In
            // longer loops, imbalance would drown it. That three items do not halve is no overhead.
            let ideal = Rate::new(items, outcome.work).time_for(items.div_ceil(outcome.threads));
            let overhead = elapsed.saturating_sub(ideal);
            follow_median(
                &self.awake,
                timing.hand_off(),
                overhead.saturating_mul(4) / outcome.threads as u64,
            );
        }
    }

    /// A loop of `work` ran inline. Only sharing and waking measure the kappas, so one that has risen above a
    /// plausible loop must creep down again, until that loop retries.
    #[inline]
    pub(in crate::pool) fn observe_declined(&self, timing: Timing, kappa: Kappa, work: Nanos) {
        let ease = |estimate: &RelaxedUsize, guess| {
            let old = or_guess(estimate, guess);
            follow_median(estimate, guess, old - old / 32);
        };
        if (timing.hand_off() / 2..kappa.awake).contains(&work) {
            ease(&self.awake, timing.hand_off());
        } else if (40 * timing.hand_off()..kappa.asleep).contains(&work) {
            self.penalty.change(self.penalty.get().saturating_sub(1));
            ease(&self.wake_latency, Self::latency_guess(timing));
            ease(&self.wake_cost, Self::ring_guess(timing));
        }
    }

    /// How long an idle worker spins, among `threads` that can run at once. Waking them all again takes a wake
    /// for each level of a tree.
    pub(in crate::pool) fn worker_patience(&self, timing: Timing, threads: usize) -> Nanos {
        (longest_spin(timing) * u64::from(threads.max(2).ilog2())) >> self.impatience.get()
    }

    /// At a loop that wakes workers: spinning would have spared that only `in_streak`.
    #[inline]
    pub(in crate::pool) fn adapt_patience(&self, in_streak: bool) {
        self.impatience.change(if in_streak { 0 } else { (self.impatience.get() + 1).min(MOST_IMPATIENCE) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pool::Flow;

    const TIMING: Timing = Timing::new(1_000_000_000, 64);

    fn shared(meter: &KappaMeter, work: Nanos, elapsed: Nanos, woke: bool) {
        shared_items(meter, 1_000, work, elapsed, woke);
    }

    fn shared_items(meter: &KappaMeter, items: usize, work: Nanos, elapsed: Nanos, woke: bool) {
        let outcome =
            Outcome { flow: Flow::Continue, work, threads: 2, woke, widened: false, own: Default::default() };
        meter.observe_shared(TIMING, meter.get(TIMING), &outcome, items, elapsed);
    }

    #[test]
    fn the_awake_kappa_settles_on_twice_the_overhead_despite_spikes() {
        for overhead in [400, 3_000] {
            let meter = KappaMeter::new();
            for call in 0..200 {
                shared(&meter, 5_000, 2_500 + if call % 10 == 0 { 4_000_000 } else { overhead }, false);
            }
            assert_eq!(meter.get(TIMING).awake, 2 * overhead);
        }
    }

    #[test]
    fn items_that_divide_unevenly_do_not_raise_the_awake_kappa() {
        let meter = KappaMeter::new();
        for _ in 0..200 {
            shared_items(&meter, 3, 6_000, 4_000 + 400, false);
        }
        assert_eq!(meter.get(TIMING).awake, 800);
    }

    #[test]
    fn the_sleeping_kappa_follows_the_cost_of_waking() {
        let meter = KappaMeter::new();
        for _ in 0..100 {
            meter.observe_wake_latency(TIMING, 10_000);
            meter.observe_ring_cost(TIMING, 1_000);
        }
        assert_eq!(meter.get(TIMING).asleep, 22_000);
    }

    #[test]
    fn two_unpaid_wakes_double_it_up_to_eightfold_and_paid_ones_halve_it() {
        let meter = KappaMeter::new();
        let base = meter.get(TIMING).asleep;
        let factor_after = |elapsed| {
            shared(&meter, 1_000_000, elapsed, true);
            meter.get(TIMING).asleep / base
        };
        assert_eq!([900_000; 8].map(factor_after), [1, 2, 2, 4, 4, 8, 8, 8]);
        assert_eq!([600_000; 4].map(factor_after), [4, 2, 1, 1]);
    }

    #[test]
    fn a_kappa_that_has_risen_lets_declined_loops_retry() {
        let meter = KappaMeter::new();
        for _ in 0..100 {
            shared(&meter, 5_000, 100_000, false);
            shared(&meter, 10_000_000, 10_000_000, true);
        }
        for _ in 0..100 {
            meter.observe_declined(TIMING, meter.get(TIMING), 3_000);
            meter.observe_declined(TIMING, meter.get(TIMING), 100_000);
        }
        assert!(meter.get(TIMING).awake <= 3_000 && meter.get(TIMING).asleep <= 100_000);
    }
}
