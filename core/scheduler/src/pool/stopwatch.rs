//! Times work as if it were sequential.

#![forbid(unsafe_code)]

use super::ThreadContext;
use crate::platform::{Nanos, Stamp, Timing};

/// Measures laps on one thread. A shared inner loop counts as the work that all its participants did, not as
/// the time that this thread spent on it or waiting for it.
pub(super) struct Stopwatch<'a> {
    context: ThreadContext<'a>,
    timing: Timing,
    last: Stamp,
    credit: Nanos,
}

impl<'a> Stopwatch<'a> {
    #[inline]
    pub(super) fn start(context: ThreadContext<'a>, timing: Timing) -> Self {
        Self { context, timing, last: context.now(), credit: context.local.credit.get() }
    }

    /// The latest reading.
    #[inline]
    pub(super) fn last(&self) -> Stamp {
        self.last
    }

    /// The work done since the last reading.
    #[cfg_attr(feature = "std", inline)]
    pub(super) fn lap(&mut self) -> Nanos {
        let (now, credit) = (self.context.now(), self.context.local.credit.get());
        let elapsed = self.timing.between(self.last, now);
        let correction = credit.wrapping_sub(self.credit).cast_signed();
        (self.last, self.credit) = (now, credit);
        elapsed.saturating_add_signed(correction)
    }

    /// Ends a lap that was spent on a shared loop of `work`, and charges enclosing laps with that instead.
    /// Returns the time that really passed.
    #[inline]
    pub(super) fn settle(&mut self, work: Nanos) -> Nanos {
        let now = self.context.now();
        let elapsed = self.timing.between(self.last, now);
        self.last = now;
        self.credit = self.credit.wrapping_add(work).wrapping_sub(elapsed);
        self.context.local.credit.set(self.credit);
        elapsed
    }
}
