//! Guards against a site whose calls are mostly tiny and sometimes very dear.
//!
//! An operation of one subtask cannot be shared once it has begun. So after a call far dearer than predicted,
//! the site is *wary* for a while: it cuts even tiny calls up, and can share the rest of one that turns dear.
//! A tiny call that is timed from the thread's last reading cannot tell its own cost from the pause before it;
//! after a long one the site is *doubtful*, and times its calls from their start. Either state ends once it has
//! cost an eighth of the time that prompted it.

#![forbid(unsafe_code)]

use crate::platform::{Nanos, Timing};
use crate::sync::RelaxedUsize;

/// The nanoseconds still to be spent in each state.
pub(super) struct Caution {
    wary: RelaxedUsize,
    doubtful: RelaxedUsize,
}

/// A shorter surprise is not worth guarding against [1 ms].
#[inline]
fn is_long(timing: Timing, nanos: Nanos) -> bool {
    nanos >= 500 * timing.hand_off()
}

fn grant(budget: &RelaxedUsize, lost: Nanos) {
    budget.set(usize::try_from(lost / 8).unwrap_or(usize::MAX));
}

#[inline]
fn spend(budget: &RelaxedUsize, nanos: Nanos) {
    budget.change((budget.get() as Nanos).saturating_sub(nanos) as usize);
}

impl Caution {
    pub(super) fn new() -> Self {
        Self { wary: RelaxedUsize::new(0), doubtful: RelaxedUsize::new(0) }
    }

    #[inline]
    pub(super) fn is_wary(&self) -> bool {
        self.wary.get() != 0
    }

    #[inline]
    pub(super) fn is_doubtful(&self) -> bool {
        self.doubtful.get() != 0
    }

    /// A call that was predicted as `predicted` proved to be `work`.
    #[inline]
    pub(super) fn observe(&self, timing: Timing, predicted: Nanos, work: Nanos) {
        if is_long(timing, work) && work / 16 > predicted {
            grant(&self.wary, work);
        } else {
            // Cutting a tiny call up may double it, and timing the pieces takes some more.
            spend(&self.wary, work.saturating_add(timing.hand_off() / 2));
        }
    }

    /// A tiny call and the pause before it took `nanos` together.
    pub(super) fn doubt(&self, timing: Timing, nanos: Nanos) {
        if is_long(timing, nanos) {
            grant(&self.doubtful, nanos);
        }
    }

    /// A doubtful site has taken one more reading of the clock [30 ns].
    pub(super) fn pay_for_reading(&self, timing: Timing) {
        spend(&self.doubtful, timing.hand_off() / 64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMING: Timing = Timing::new(1_000_000_000, 64);

    #[test]
    fn a_long_surprise_makes_a_site_wary_for_an_eighth_of_its_length() {
        let caution = Caution::new();
        caution.observe(TIMING, 100, 900_000);
        caution.observe(TIMING, 1_000_000, 8_000_000);
        assert!(!caution.is_wary());
        caution.observe(TIMING, 100, 8_000_000);
        let calls = core::iter::from_fn(|| caution.is_wary().then(|| caution.observe(TIMING, 1_000, 1_000)));
        assert_eq!(calls.count(), 500);
    }
}
