//! Handles a site whose calls are mostly tiny and sometimes very expensive.
//!
//! An operation of one subtask cannot be shared once it has begun. So after an *outlier*, a call that took far longer
//! than predicted, the site *splits* even tiny calls into subtasks for a while, and can then share the rest of one that
//! turns expensive.
//!
//! A tiny call that is timed from the thread's last reading of the clock cannot tell its own time from the pause before
//! it. So after a long such time, the site *times its calls from their start* for a while.
//!
//! Either measure ends once it has cost an eighth of the time that prompted it.

#![forbid(unsafe_code)]

use granule_core::platform::{Nanos, Timing};
use granule_core::raw::RelaxedUsize;

/// The nanoseconds that each measure may still cost.
pub(super) struct Outliers {
    splitting: RelaxedUsize,
    timing: RelaxedUsize,
}

/// A shorter outlier is not worth any measure [1 ms].
fn is_long(timing: Timing, nanos: Nanos) -> bool {
    nanos >= 500 * timing.hand_off()
}

fn grant(budget: &RelaxedUsize, lost: Nanos) {
    budget.set(usize::try_from(lost / 8).unwrap_or(usize::MAX));
}

fn spend(budget: &RelaxedUsize, nanos: Nanos) {
    let old = budget.get();
    budget.change(old, (old as Nanos).saturating_sub(nanos) as usize);
}

impl Outliers {
    pub(super) fn new() -> Self {
        Self { splitting: RelaxedUsize::new(0), timing: RelaxedUsize::new(0) }
    }

    #[inline]
    pub(super) fn splits_tiny_calls(&self) -> bool {
        self.splitting.get() != 0
    }

    /// Whether to time this call from its start. If so, this pays for the extra reading of the clock [30 ns].
    #[inline]
    pub(super) fn times_from_start(&self, timing: impl FnOnce() -> Timing) -> bool {
        (self.timing.get() != 0).then(|| spend(&self.timing, timing().hand_off() / 64)).is_some()
    }

    /// Learns that a call which was `predicted` proved to be `work`.
    pub(super) fn learn(&self, timing: Timing, predicted: Nanos, work: Nanos) {
        if is_long(timing, work) && work / 16 > predicted {
            grant(&self.splitting, work);
        } else {
            // Splitting a tiny call may double its time, and timing the subtasks takes some more.
            spend(&self.splitting, work.saturating_add(timing.hand_off() / 2));
        }
    }

    /// Learns that a tiny call and the pause before it took `nanos` together.
    pub(super) fn learn_with_pause(&self, timing: Timing, nanos: Nanos) {
        if is_long(timing, nanos) {
            grant(&self.timing, nanos);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMING: Timing = Timing::new(1_000_000_000, 64);

    #[test]
    fn a_long_outlier_makes_a_site_split_calls_for_an_eighth_of_its_time() {
        let outliers = Outliers::new();
        outliers.learn(TIMING, 100, 900_000);
        outliers.learn(TIMING, 1_000_000, 8_000_000);
        assert!(!outliers.splits_tiny_calls());
        outliers.learn(TIMING, 100, 8_000_000);
        let calls = core::iter::from_fn(|| {
            outliers.splits_tiny_calls().then(|| outliers.learn(TIMING, 1_000, 1_000))
        });
        assert_eq!(calls.count(), 500);
    }
}
