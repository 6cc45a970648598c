//! Times work as if it ran on one thread.

use crate::platform::{Nanos, Stamp, Timing};
use crate::state::ThreadContext;

/// Measures laps on one thread. An inner parallel call counts as the work that all its threads did, and not as the time
/// that this thread spent on it or waiting for it.
pub(crate) struct WorkTimer<'a> {
    context: ThreadContext<'a>,
    timing: Timing,
    /// The latest reading of the clock.
    pub(crate) last: Stamp,
    /// The thread's `Local::nested_work` at that reading.
    nested_work: Nanos,
}

impl<'a> WorkTimer<'a> {
    pub(crate) fn start(context: ThreadContext<'a>, timing: Timing) -> Self {
        Self { context, timing, last: context.now(), nested_work: context.local.nested_work.get() }
    }

    /// The work done since the last reading.
    pub(crate) fn lap(&mut self) -> Nanos {
        let (now, nested_work) = (self.context.now(), self.context.local.nested_work.get());
        let elapsed = self.timing.between(self.last, now);
        let correction = nested_work.wrapping_sub(self.nested_work).cast_signed();
        (self.last, self.nested_work) = (now, nested_work);
        elapsed.saturating_add_signed(correction)
    }

    /// Ends a lap in which several threads did so much `work`, and makes enclosing timers count that instead of the
    /// lap. Returns the time that really passed.
    pub(crate) fn parallel_lap(&mut self, work: Nanos) -> Nanos {
        let now = self.context.now();
        let elapsed = self.timing.between(core::mem::replace(&mut self.last, now), now);
        self.nested_work = self.nested_work.wrapping_add(work).wrapping_sub(elapsed);
        self.context.local.nested_work.set(self.nested_work);
        elapsed
    }
}
