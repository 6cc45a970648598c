//! The values that describe one call: what is known at its start, what is decided, and what comes of it.

use super::surprise::Credit;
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
    /// The kappas for this kind, given those at which a loop breaks even. An operation also has scratch memory to
    /// allocate and merge, and leaves its results in other caches. A recursion pays for each thread with a steal.
    pub(crate) fn thresholds(self, of_loop: Thresholds) -> Thresholds {
        Thresholds { spinning: of_loop.spinning << u32::from(self != Self::Loop), ..of_loop }
    }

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

/// A pool's running estimates, from which its kappas follow. Each time is 0 until its first sample, and a guess from
/// the hand-off stands in.
#[derive(Clone, Copy, Default)]
pub(crate) struct Calibration {
    /// The least work worth sharing with spinning threads.
    pub(crate) spinning: usize,
    /// The time from unparking a thread to its running.
    pub(crate) wake_latency: usize,
    /// What unparking costs the waker.
    pub(crate) wake_cost: usize,
    /// Rises with wakes that did not pay, and raises the parked kappa.
    pub(crate) penalty: usize,
    /// How often idle workers' spin has been halved, because calls came too far apart for spinning to help.
    pub(crate) spin_halvings: usize,
}

/// What is known of one call. Its meter keeps the second half up to date.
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
    /// How many threads the pool has, and whether its tiny loops must be timed.
    pub(crate) pool_threads: usize,
    pub(crate) times_tiny_loops: bool,
    /// Its site's.
    pub(crate) credit: Credit,

    /// The latest reading of the clock.
    pub(crate) now: Stamp,
    /// The time that it would have taken so far on one thread.
    pub(crate) work: Nanos,
    /// How many threads have taken part, or 0 if it has not been shared.
    pub(crate) threads: usize,
    /// Whether threads were added on the way.
    pub(crate) grew: bool,
    /// For a recursion, whether it is fine-grained.
    pub(crate) is_fine: bool,
    /// Whether it has ended before all its items had run.
    pub(crate) is_stopped: bool,
}

/// What a loop that is still on its caller does next.
pub(crate) struct Step {
    /// The predicted work of the remaining items, if there are grounds to make a plan for them.
    pub(crate) work: Option<Nanos>,
    /// How many items to run on the caller, if no plan shares them.
    pub(crate) chunk: usize,
}

/// The chunk to time on the caller after one of `items`, while nothing is known of a loop of `len`. It is an eighth at
/// most, so that a loop that turns expensive midway is caught.
pub(super) fn next_probe(items: usize, len: usize) -> usize {
    items.saturating_mul(4).min(len.div_ceil(8))
}

impl Call {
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
    pub(super) fn shares_unseen(&self, len: usize) -> bool {
        len <= 8 * self.pool_threads || !self.timing.has_clock()
    }

    /// Whether a lap is long enough to extrapolate from: a shorter one is mostly cache misses and clock [500 ns].
    pub(super) fn is_evidence(&self, lap: Nanos) -> bool {
        lap >= self.timing.hand_off() / 4 && lap > self.timing.nanos(1)
    }
}

/// The threads that a call could get.
#[derive(Clone, Copy)]
pub(crate) struct Availability {
    /// The most that the pool and the call's length allow, the caller included.
    pub(crate) max_threads: usize,
    /// How many of the pool's threads can run at once, on the CPUs that other callers leave.
    pub(crate) cpus: usize,
    /// How many threads besides the caller are not parked, whether they are spinning or busy.
    pub(crate) not_parked: usize,
    /// Whether an enclosing loop still has work for every thread that it can use.
    pub(crate) is_saturated: bool,
    /// Whether the call is inside other parallel work.
    pub(crate) is_nested: bool,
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
    /// No thread is added while the loop looks like ending within this time of being shared.
    pub(crate) kept_for: Nanos,
}

impl Width {
    /// So many threads, whether they are parked or not.
    pub(crate) fn exactly(threads: usize) -> Self {
        Self { useful: threads, wanted: threads, threads, wakes: true, kept_for: 0 }
    }
}

/// How a call is to be shared.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub(crate) width: Width,
    pub(crate) available: Availability,
    /// The predicted work, or `UNKNOWN_WORK`.
    pub(crate) work: Nanos,
    pub(crate) timing: Timing,
    pub(crate) thresholds: Thresholds,
    pub(crate) start: Stamp,
    pub(crate) is_wary: bool,
}

impl Plan {
    /// Whether the loop has all the threads that it can use or get, so that small inner loops should ask for none.
    pub(crate) fn is_saturating(&self) -> bool {
        self.width.useful < self.available.max_threads || self.width.threads >= self.available.cpus
    }
}

/// What came of sharing a loop.
pub(crate) struct Outcome {
    pub(crate) items: usize,
    /// The sum of all its threads' work.
    pub(crate) work: Nanos,
    /// How many threads took part.
    pub(crate) threads: usize,
    /// Whether the caller woke a thread at the start.
    pub(crate) woke: bool,
    /// Whether threads were added on the way.
    pub(crate) grew: bool,
    /// Whether it ended before all its items had run.
    pub(crate) is_stopped: bool,
}
