//! What a site does once it has been surprised, and how finely any loop is cut in case it is.
//!
//! A *surprise* is a call that proves far longer than predicted. Its site is then *wary* for a while: its loops are cut
//! into more parts, and its recursions make offers at more levels. At first the site is also *eager*: its offers are
//! public and wake a thread, however small the call is predicted to be. Each lasts until it has cost about what it would
//! save at the next surprise, which is the rule of the ski-rental problem.

use super::call::Thresholds;
use super::cost::Cost;
use super::watch::longest_period;
use crate::chunk::part_of;
use crate::platform::{Nanos, Timing};

/// Whether a call was long enough to be worth waking threads for, and far longer than its `predicted` work.
///
/// Both measures must say so. Threads that slow each other inflate `work`. An eager call's own wakes inflate `elapsed`,
/// which would keep its site eager for good.
pub(crate) fn is_surprise(kappas: Thresholds, predicted: Option<Nanos>, work: Nanos, elapsed: Nanos) -> bool {
    let time = work.min(elapsed);
    time >= kappas.parked && predicted.is_some_and(|predicted| time / 4 > predicted)
}

/// What a site may still spend on being eager and wary, in quarters of a hand-off [500 ns]. That is about what being
/// wary costs a call.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Credit(pub(crate) u16);

impl Credit {
    pub(crate) const NONE: Self = Self(0);
    /// A site is eager while it has more than this.
    const WARY: u16 = 1_024;
    /// About how late a watcher that is hurried finds a surprise [250 µs].
    const LEAST_EAGER: u64 = 500;

    pub(crate) fn is_wary(self) -> bool {
        self.0 > 0
    }

    pub(crate) fn is_eager(self) -> bool {
        self.0 > Self::WARY
    }

    /// After a surprise of so much `work`. Being eager saves more where the watcher can sleep for no less than `delay`.
    pub(crate) fn after_surprise(self, timing: Timing, work: Nanos, delay: Nanos) -> Self {
        let eager = (work / 4).min(delay).min(longest_period(timing)) / (timing.hand_off() / 4);
        self.max(Self(Self::WARY + eager.max(Self::LEAST_EAGER) as u16))
    }

    /// After any other call, which took `elapsed`. A small one is all overhead, up to what a wake costs [6 µs].
    pub(crate) fn after_call(self, timing: Timing, elapsed: Nanos) -> Self {
        let cost = if self.is_eager() { (elapsed / (timing.hand_off() / 4)).clamp(1, 12) } else { 1 };
        Self(self.0.saturating_sub(cost as u16))
    }

    /// After a tick has found a call on the fast path, which stands for many that were not counted.
    pub(crate) fn after_tick(self) -> Self {
        Self(self.0.saturating_sub(Self::WARY / 8))
    }
}

/// The most items that the caller of a loop of `len` runs between two offers of the rest, in a pool of `threads`.
///
/// With two parts for each thread, a part that turns expensive delays the end by half of a thread's share at most, and
/// one item for each thread can always be taken.
pub(crate) fn longest_part(len: usize, threads: usize, credit: Credit) -> usize {
    if threads == 1 { len } else { part_of(len, threads * if credit.is_wary() { 16 } else { 2 }) }
}

/// The most items between two offers on the fast path, for a loop of so much `work`. An offer takes a few nanoseconds,
/// so longer loops can afford more [one in 250 ns].
pub(super) fn fast_part(timing: Timing, len: usize, threads: usize, credit: Credit, work: Nanos) -> u16 {
    let affordable = (work / (timing.hand_off() / 8)).clamp(1, 16 * threads as u64) as usize;
    let part = longest_part(len, threads, credit).min(part_of(len, affordable));
    if threads == 1 { 1 << 15 } else { part.min(1 << 15) as u16 }
}

/// How many levels of a recursion always offer their second halves, in a pool of `threads`. With the first deep level
/// they give each thread two parts, as a loop does, up to where they would double the time of a small recursion.
pub(crate) fn shallow_levels(threads: usize, cost: &Cost) -> i32 {
    threads.next_power_of_two().ilog2().min(4).max(cost.levels_if_wary().into()) as i32
}

/// The shallow levels of a recursion that is wary after a surprise of so much `work`. Each level doubles its offers, of
/// about 30 ns each, and those of all its wary calls may cost a quarter of the surprise. So a call that was merely
/// preempted does not make the next thousand several times slower.
pub(crate) fn wary_levels(timing: Timing, work: Nanos) -> u8 {
    let one_offer_a_call = u64::from(Credit::WARY) * timing.hand_off() / 64;
    // The first deep level makes offers too.
    (work / 4 / one_offer_a_call / 2).clamp(1, 1 << 10).ilog2() as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMING: Timing = Timing::new(1_000_000_000, 64);

    fn calls_while(holds: fn(Credit) -> bool, credit: Credit, elapsed: Nanos) -> usize {
        core::iter::successors(Some(credit), |credit| Some(credit.after_call(TIMING, elapsed)))
            .take_while(|&credit| holds(credit))
            .count()
    }

    #[test]
    fn a_wary_recursion_makes_more_offers_only_after_a_large_surprise() {
        let levels = |threads, work| {
            let (credit, wary_levels) =
                (Credit::NONE.after_surprise(TIMING, work, 0), wary_levels(TIMING, work));
            shallow_levels(threads, &Cost { credit, wary_levels, ..Cost::UNKNOWN })
        };
        assert_eq!([100_000, 4_000_000, 80_000_000, Nanos::MAX].map(|work| levels(2, work)), [1, 3, 8, 10]);
        assert_eq!(levels(64, 4_000_000), 4);
        assert_eq!(shallow_levels(2, &Cost { wary_levels: 8, ..Cost::UNKNOWN }), 1);
    }

    #[test]
    fn a_site_is_eager_until_that_has_cost_what_the_watcher_would_lose() {
        let after = |delay| Credit::NONE.after_surprise(TIMING, 40_000_000, delay);
        assert_eq!(
            [100, 1_000, 50_000].map(|elapsed| calls_while(Credit::is_eager, after(0), elapsed)),
            [500, 250, 42]
        );
        assert_eq!(calls_while(Credit::is_eager, after(Nanos::MAX), 50_000), 1_667);
        assert_eq!(calls_while(Credit::is_wary, after(0), 100), 1_524);
    }
}
