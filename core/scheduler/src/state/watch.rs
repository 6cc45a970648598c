//! The state of a pool's watcher. `idle::watch` has the protocol.

#![forbid(unsafe_code)]

use super::pool::RawPool;
use crate::platform::TimedPark;
use crate::policy::{self, WatchCycle};
use crate::sync::{AtomicUsize, Ordering, RelaxedU32, RelaxedUsize};

with_initial_values! {
    pub(crate) struct Watch {
        /// A `WatchState`.
        state: AtomicUsize = AtomicUsize::new(WatchState::Stopped.to_word()),
        /// Not 0 while a thread marks or exposes jobs, so that none marks between another's fence and its exposing.
        pub(crate) is_looking: AtomicUsize = AtomicUsize::new(0),
        /// The workers' `WatchCycle`, and the low word of the clock at their last tick.
        pub(crate) cycle: RelaxedU32 = RelaxedU32::new(WatchCycle::FIRST.to_word()),
        pub(crate) last_tick: RelaxedUsize = RelaxedUsize::new(0),
        /// How many ticks in a row have found the pool unused.
        pub(crate) unused_ticks: RelaxedU32 = RelaxedU32::new(0),
        /// Not 0 if the pool's threads are borrowed from a host, and so cannot sleep in it.
        is_hosted: RelaxedU32 = RelaxedU32::new(0),
    }
}

/// Whether the pool needs a watcher, and which worker that is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WatchState {
    Stopped,
    Vacant,
    /// The worker with this index watches.
    KeptBy(usize),
}

impl WatchState {
    const fn to_word(self) -> usize {
        match self {
            Self::Stopped => 0,
            Self::Vacant => usize::MAX,
            Self::KeptBy(index) => index + 1,
        }
    }

    fn from_word(word: usize) -> Self {
        match word {
            0 => Self::Stopped,
            usize::MAX => Self::Vacant,
            word => Self::KeptBy(word - 1),
        }
    }
}

impl Watch {
    pub(crate) fn get(&self) -> WatchState {
        // Relaxed: it publishes nothing, and the fences of `idle::watch` order it.
        WatchState::from_word(self.state.load(Ordering::Relaxed))
    }

    /// Makes the state `new` if the present one `is_replaced`, and returns whether it did.
    pub(crate) fn replace_if(&self, new: WatchState, is_replaced: impl Fn(WatchState) -> bool) -> bool {
        let replace = |word| is_replaced(WatchState::from_word(word)).then_some(new.to_word());
        // Relaxed: as in `get`.
        self.state.fetch_update(Ordering::Relaxed, Ordering::Relaxed, replace).is_ok()
    }
}

impl<'a> RawPool<'a> {
    /// Stops the watch, so that the next call starts it again. Returns whether any job queue is taken, or has been since
    /// it last expired.
    pub(crate) fn stop_watch(&self) -> bool {
        policy::WATCHES
            && self.shared.watch.replace_if(WatchState::Stopped, |_| true)
            && self.expire_job_queues()
    }

    /// As `JobQueue::expire`, for all of them.
    pub(crate) fn expire_job_queues(&self) -> bool {
        self.job_queues.iter().filter(|queue| queue.expire()).count() > 0
    }

    /// The platform's timed sleep, if this pool can have a watcher.
    pub(crate) fn timed_park(&self) -> Option<&'a dyn TimedPark> {
        (policy::WATCHES && self.shared.watch.is_hosted.get() == 0).then(|| self.platform.timed_park())?
    }

    /// Whether a thread that would otherwise be idle finds private jobs that are overdue.
    pub fn is_watched(&self) -> bool {
        self.timed_park().is_some() && self.threads() > 1
    }

    /// Whether a tiny loop must be timed, as it might turn expensive and no watcher would notice.
    pub(crate) fn times_tiny_loops(&self) -> bool {
        !self.is_watched() && self.workers.len() > 1
    }

    /// Before the pool is used: says that its workers will be on borrowed threads, so that none can be its watcher.
    pub fn set_hosted(&self) {
        self.shared.watch.is_hosted.set(1);
    }
}
