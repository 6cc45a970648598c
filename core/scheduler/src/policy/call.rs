//! The values that describe one call: what is known at its start, what is decided, and what comes of it.

use crate::chunk::Limits;
use crate::platform::{Nanos, Stamp, Timing};

/// Stands for the work of a call of which nothing is known.
pub const UNKNOWN_WORK: Nanos = Nanos::MAX;

/// The form of a call, which sets how much it costs to share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A loop.
    Loop,
    /// One or more loops over subtasks whose number is fixed beforehand, as compilers generate them.
    Operation,
    /// A recursion of joins.
    Join,
    /// A recursion of joins that moves its items, such as a sort.
    Sort,
}

impl Kind {
    pub(super) fn is_recursion(self) -> bool {
        matches!(self, Self::Join | Self::Sort)
    }
}

/// The two kappas.
#[derive(Clone, Copy)]
pub(crate) struct Thresholds {
    /// The least work worth sharing with threads that are still spinning.
    pub(crate) spinning: Nanos,
    /// The least work worth waking a parked thread for.
    pub(crate) parked: Nanos,
}

impl Thresholds {
    /// Whether `work` is too small to share while an enclosing loop keeps every thread busy.
    pub(crate) fn is_negligible(self, work: Nanos) -> bool {
        work < self.parked
    }
}

/// What is known of a call at its start.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub(crate) kind: Kind,
    pub(crate) timing: Timing,
    pub(crate) thresholds: Thresholds,
    pub(crate) len: usize,
    /// How many items ran on the fast path before timing began.
    pub(crate) untimed_items: usize,
    pub(crate) start: Stamp,
    /// The time from the thread's last reading of the clock to `start`.
    pub(crate) gap: Nanos,
}

impl Call {
    /// The thresholds for a call of `kind`, given those at which a loop breaks even. An operation also has scratch memory
    /// to allocate and merge, and leaves its results in other caches. A recursion pays for each thread with a steal.
    pub(crate) fn thresholds_for(kind: Kind, of_loop: Thresholds) -> Thresholds {
        Thresholds { spinning: of_loop.spinning << u32::from(kind != Kind::Loop), ..of_loop }
    }

    /// The least work worth sharing. The first steal takes longer than entering a loop, as its thief watches the job
    /// first; and a sort's items also go to the thief's cache and back.
    pub(crate) fn min_work(&self) -> Nanos {
        match self.kind {
            Kind::Loop | Kind::Operation => self.thresholds.spinning,
            Kind::Join => self.thresholds.spinning * 3 / 2,
            Kind::Sort => self.thresholds.spinning * 9 / 2,
        }
    }

    /// The most threads that `items` can occupy. A recursion counts as one item that any number can divide.
    pub(crate) fn max_threads(&self, limits: Limits, items: usize) -> usize {
        if self.kind.is_recursion() { usize::MAX } else { limits.max_threads(items) }
    }

    /// Whether to share a loop that has never run. Timing one item first would hold up each other thread for an eighth
    /// of its range or more.
    pub(super) fn shares_unseen(&self, len: usize, pool_threads: usize) -> bool {
        len <= 8 * pool_threads || !self.timing.has_clock()
    }

    /// Whether a lap is long enough to extrapolate from: a shorter one is mostly cache misses and clock [500 ns].
    pub(super) fn is_evidence(&self, lap: Nanos) -> bool {
        lap >= self.timing.hand_off() / 4 && lap > self.timing.nanos(1)
    }

    /// The plan that shares `work` at `width` from `start` on.
    pub(super) fn plan(&self, width: Width, available: Availability, work: Nanos, start: Stamp) -> Plan {
        let Self { timing, thresholds, .. } = *self;
        Plan { width, available, work, timing, thresholds, start, keeps_width_for: 0 }
    }

    /// The plan for an explicit schedule: every thread, whatever the work.
    pub(crate) fn plan_all(&self, available: Availability, start: Stamp) -> Option<Plan> {
        let width = Width::waking(available.max_threads);
        (width.threads > 1).then(|| self.plan(width, available, UNKNOWN_WORK, start))
    }
}

/// The threads that a call could get.
#[derive(Clone, Copy)]
pub(crate) struct Availability {
    /// The most that the pool and the call's length allow, the caller included.
    pub(crate) max_threads: usize,
    /// How many of the pool's threads can run at once, on the CPUs that other callers leave.
    pub(crate) cpus: usize,
    /// How many threads besides the caller are not parked.
    pub(crate) awake: usize,
    /// Whether an enclosing loop still has work for every thread that it can use.
    pub(crate) is_saturated: bool,
}

/// How many threads a call gets.
#[derive(Clone, Copy)]
pub(crate) struct Width {
    /// How many its work could keep busy.
    pub(crate) useful: usize,
    /// How many it would get if none were parked. The tuner may have made this less than `useful`.
    pub(crate) wanted: usize,
    /// How many it starts with.
    pub(crate) threads: usize,
    /// Whether parked threads are woken for it.
    pub(crate) wakes: bool,
}

impl Width {
    pub(super) fn waking(threads: usize) -> Self {
        Self { useful: threads, wanted: threads, threads, wakes: true }
    }
}

/// How a call is to be shared.
#[derive(Clone, Copy)]
pub struct Plan {
    pub(crate) width: Width,
    pub(crate) available: Availability,
    /// The predicted work, or `UNKNOWN_WORK`.
    pub(crate) work: Nanos,
    pub(crate) timing: Timing,
    pub(crate) thresholds: Thresholds,
    pub(crate) start: Stamp,
    /// No thread is added while the loop looks like ending within this time of `start`.
    pub(crate) keeps_width_for: Nanos,
}

impl Plan {
    /// How many threads the call starts with, its caller included.
    pub fn threads(&self) -> usize {
        self.width.threads
    }

    /// This plan, where there is room for only so many threads' partial results. It is copied field by field, which spares
    /// firmware `memcpy`.
    #[inline(always)]
    pub(crate) fn with_max_threads(&self, max_threads: usize) -> Self {
        Self { available: Availability { max_threads, ..self.available }, ..*self }
    }

    /// Whether the loop has all the threads that it can use or get, so that small inner loops should ask for none.
    pub(crate) fn is_saturating(&self) -> bool {
        self.width.useful < self.available.max_threads || self.width.threads >= self.available.cpus
    }
}

/// What came of sharing a loop.
#[derive(Clone, Copy)]
pub(crate) struct Outcome {
    /// The sum of all its threads' work.
    pub(crate) work: Nanos,
    /// How many threads took part.
    pub(crate) threads: usize,
    /// Whether the caller woke a thread at the start.
    pub(crate) woke: bool,
    /// Whether threads were added on the way.
    pub(crate) grew: bool,
}

/// What has been measured of a call.
#[derive(Clone, Copy)]
pub(crate) struct Measurement {
    /// The time that it would have taken on one thread.
    pub(crate) work: Nanos,
    /// How many timed items are known to have run. Of a chunk that stops the loop, only the first is.
    pub(crate) known_items: usize,
    /// How many threads took part, or 0 if it was not shared.
    pub(crate) threads: usize,
    /// Whether threads were added on the way.
    pub(crate) grew: bool,
    /// Whether it ended before all its items had run.
    pub(crate) is_stopped: bool,
    pub(crate) end: Stamp,
}

/// What a thread remembers of its recent calls. Calls are *back to back* if a worker would spin through the gap.
#[derive(Clone, Copy)]
pub(crate) struct History {
    /// The start of the last loop that followed a pause. The loops since then are a *burst*.
    pub(crate) burst_start: Stamp,
    /// The time that parked threads would have saved the back-to-back calls up to `last_shareable_end`.
    pub(crate) wake_debt: Nanos,
    /// The end of the last call that could have used more than one thread.
    pub(crate) last_shareable_end: Stamp,
}
