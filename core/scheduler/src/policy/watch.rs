//! When the watcher looks at the job queues.

use crate::platform::{Nanos, Timing};

/// The watcher stops after so many ticks that find the pool unused. Starting it again costs a caller one wake.
pub(crate) const UNUSED_TICKS: u32 = if cfg!(loom) { 1 } else { 4 };

/// The longest period is the shortest times two to this power [12.8 ms]. A tick after so long takes about 35 µs of CPU
/// time, as its caches are cold.
const MAX_DOUBLINGS: u8 = 7;

/// After a surprise, the period stays at this many doublings for a while [400 µs].
const HURRIED_DOUBLINGS: u8 = 2;

/// How long a marked job may stay private: a little more than a wake takes to pay [100 µs].
pub(super) fn shortest_period(timing: Timing) -> Nanos {
    50 * timing.hand_off()
}

pub(super) fn longest_period(timing: Timing) -> Nanos {
    shortest_period(timing) << MAX_DOUBLINGS
}

/// Where a thread that watches is in its cycle. One tick marks the private jobs. If there are any, the next soon
/// follows, and exposes those that are left.
#[derive(Clone, Copy)]
pub(crate) struct WatchCycle {
    pub(crate) has_marked: bool,
    doublings: u8,
    /// For how many more periods it is hurried.
    hurried: u16,
}

impl WatchCycle {
    pub(crate) const FIRST: Self = Self { has_marked: false, doublings: 0, hurried: 0 };

    pub(crate) fn from_word(word: u32) -> Self {
        Self { has_marked: word & 1 != 0, doublings: (word >> 8) as u8, hurried: (word >> 16) as u16 }
    }

    pub(crate) const fn to_word(self) -> u32 {
        (self.hurried as u32) << 16 | (self.doublings as u32) << 8 | self.has_marked as u32
    }

    /// The time from the last tick to the next. Where owners are `often_preempted`, a marked job gets the longest period,
    /// which outlasts a time slice. A thief that took it sooner would be preempted too, and hold its owner up.
    pub(crate) fn period(self, timing: Timing, often_preempted: bool) -> Nanos {
        let to_expose = if often_preempted { MAX_DOUBLINGS } else { 0 };
        shortest_period(timing) << if self.has_marked { to_expose } else { self.doublings }
    }

    /// After a tick that has `found` jobs to mark or expose, or none. Exposing a job resets the period to its shortest,
    /// as more slow calls are then likely.
    pub(crate) fn after(self, found: bool) -> Self {
        match (self.has_marked, found) {
            (false, true) => Self { has_marked: true, ..self },
            (true, true) => Self { hurried: self.hurried, ..Self::FIRST },
            (_, false) => {
                let most = if self.hurried > 0 { HURRIED_DOUBLINGS } else { MAX_DOUBLINGS };
                Self {
                    has_marked: false,
                    doublings: (self.doublings + 1).min(most),
                    hurried: self.hurried.saturating_sub(1),
                }
            }
        }
    }

    /// After a surprise of so much `work`. Ticks stay frequent until they have cost a quarter of that, or the longest
    /// period, which is the most that a surprise loses. Each takes about 20 µs.
    pub(crate) fn hurry(self, timing: Timing, work: Nanos) -> Self {
        let hurried = ((work / 4).min(longest_period(timing)) / (10 * timing.hand_off())) as u16;
        Self { doublings: self.doublings.min(HURRIED_DOUBLINGS), hurried: hurried.max(self.hurried), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_period_grows_while_nothing_is_exposed_and_marks_are_checked_soon() {
        let (timing, mut cycle) = (Timing::new(1_000_000_000, 64), WatchCycle::FIRST);
        let mut micros_after = |found| {
            cycle = WatchCycle::from_word(cycle.after(found).to_word());
            cycle.period(timing, false) / 1_000
        };
        assert_eq!([false; 8].map(&mut micros_after), [200, 400, 800, 1_600, 3_200, 6_400, 12_800, 12_800]);
        assert_eq!([true, false, true, true, false].map(micros_after), [100, 12_800, 100, 100, 200]);
    }

    #[test]
    fn a_surprise_keeps_the_period_short_for_a_time_that_grows_with_it() {
        let timing = Timing::new(1_000_000_000, 64);
        let short_periods = |work| {
            let cycle = core::iter::successors(Some(WatchCycle::FIRST.hurry(timing, work)), |cycle| {
                Some(cycle.after(false))
            });
            cycle.take_while(|cycle| cycle.period(timing, false) <= 400_000).count()
        };
        assert_eq!([400_000, 4_000_000, 1 << 40].map(short_periods), [6, 51, 641]);
    }
}
