//! How many subtasks an operation gets.

#![forbid(unsafe_code)]

use granule_core::platform::{Nanos, Timing};

/// How an operation's loops may be cut. With all but `Dynamic`, each subtask is one call on its exact range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Schedule {
    /// Subtasks cost little, so each thread gets many, and skewed work balances.
    Static,
    /// Each subtask has an array to fill and to merge, so each thread gets few.
    Coarse,
    /// More subtasks than threads would do harm.
    PerThread,
    /// One subtask.
    Single,
    /// Any ranges, in any number of calls.
    Dynamic,
}

/// Work that lies within a tenth of the range still falls into six subtasks for each thread.
const MOST_PER_THREAD: usize = 64;
const MOST_COARSE_PER_THREAD: usize = 4;

impl Schedule {
    /// The subtasks for `len` items of `work` in all, on `threads` threads.
    pub(super) fn subtasks(self, timing: Timing, len: usize, work: Nanos, threads: usize) -> usize {
        let most_each = match self {
            Self::Static if timing.has_clock() => MOST_PER_THREAD,
            // Merging is serial and costs about an item a subtask. This holds it to a sixteenth of the time.
            Self::Static | Self::Coarse => (len / (16 * threads * threads)).min(MOST_COARSE_PER_THREAD),
            Self::PerThread | Self::Dynamic => 1,
            Self::Single => return 1,
        };
        // Claiming and calling a subtask then costs a hundredth of it [4 µs].
        let each = work / (2 * timing.hand_off() * threads as u64);
        (threads * each.min(most_each as u64).max(1) as usize).min(len).max(1)
    }

    /// The subtasks for `len` items, when results must not depend on the threads or the clock. Users' results
    /// do depend on this function, so it must never change.
    pub(super) fn reproducible_subtasks(self, len: usize) -> usize {
        let most = match self {
            Self::Static => 256,
            Self::Coarse => 16,
            // Its items are uneven, and its subtasks have nothing to merge.
            Self::Dynamic => return len.clamp(1, 256),
            Self::PerThread | Self::Single => return 1,
        };
        (len / 4).isqrt().clamp(4, most).min(len).max(1)
    }

    /// The subtasks for an operation that looks small but may not be: enough to notice, and share the rest.
    pub(super) fn subtasks_after_surprise(self, len: usize) -> usize {
        if self == Self::Static { len.min(16) } else { 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use granule_core::raw::UNKNOWN_WORK;

    const TIMING: Timing = Timing::new(1_000_000_000, 64);

    #[test]
    fn subtasks_stay_within_the_length_and_the_schedules_bound() {
        let bounds = [(Schedule::Static, 64), (Schedule::Coarse, 4), (Schedule::PerThread, 1)];
        for (schedule, most_each) in bounds {
            for len in [0, 1, 2, 3, 100, 1 << 20, usize::MAX] {
                for threads in [1, 2, 3, 4096] {
                    for work in [0, 5_000, 1 << 30, UNKNOWN_WORK] {
                        let subtasks = schedule.subtasks(TIMING, len, work, threads);
                        assert!((1..=len.max(1)).contains(&subtasks) && subtasks <= most_each * threads);
                        assert!(subtasks >= threads.min(len));
                    }
                }
            }
            assert_eq!(schedule.subtasks(TIMING, 1 << 20, 1 << 30, 2), 2 * most_each);
        }
    }

    #[test]
    fn reproducible_counts_are_the_documented_ones() {
        let counts = |schedule: Schedule| {
            [0, 3, 64, 100, 20_000, 1 << 30].map(|len| schedule.reproducible_subtasks(len))
        };
        assert_eq!(counts(Schedule::Static), [1, 3, 4, 5, 70, 256]);
        assert_eq!(counts(Schedule::Coarse), [1, 3, 4, 5, 16, 16]);
        assert_eq!(counts(Schedule::Dynamic), [1, 3, 64, 100, 256, 256]);
        assert_eq!(counts(Schedule::PerThread), [1; 6]);
    }
}
