//! Which joins offer their second half to other threads.
//!
//! Offering costs some tens of nanoseconds, so a recursion pays for it with *tokens*, which it earns at one a
//! hand-off [2 µs]. While it has plenty it offers every join. That spends them where they count: on the way down
//! into a subtree, whose first joins are its largest, or along a comb. A reserve is kept for when the thread has
//! nothing on offer at all.

use super::Kappa;
use crate::platform::{Nanos, Timing};
use crate::pool::MAX_THREADS;

/// What a recursion may still offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::pool) struct Tokens(u32);

impl Tokens {
    /// Enough for the right-hand spine of a deep tree, where each offer is taken back at once.
    const RESERVE: u32 = 32;
    /// Enough to fill a deque.
    const MOST: u32 = Self::RESERVE + 512;

    pub(in crate::pool) const RESERVE_ONLY: Self = Self(Self::RESERVE);

    /// These, and what `work` earns.
    #[inline]
    pub(in crate::pool) fn earning(self, timing: Timing, work: Nanos) -> Self {
        Self((work / timing.hand_off()).saturating_add(self.0.into()).min(Self::MOST.into()) as u32)
    }

    #[inline]
    pub(in crate::pool) fn are_plenty(self) -> bool {
        self.0 > Self::RESERVE
    }

    #[inline]
    pub(in crate::pool) fn spend(self) -> Option<Self> {
        self.0.checked_sub(1).map(Self)
    }

    /// What the thief of a job offered now starts with: at least enough for the job's left-hand spine, which
    /// costs less than the steal did.
    #[inline]
    pub(in crate::pool) fn for_thief(self) -> Self {
        Self(Self::RESERVE + (self.0.saturating_sub(Self::RESERVE) / 2).max(Self::RESERVE / 2))
    }
}

/// Each of a deque's oldest jobs, up to this many, gets a thread woken for it. They are nearly all of a balanced
/// recursion; for a comb's further ones, thieves do the waking.
pub(in crate::pool) const WAKING_OFFERS: usize = 4;

/// How many joins run unseen after the first look that offers nothing.
pub(in crate::pool) const FIRST_COAST: u32 = 4;

/// And after each further one. The looks then cost a thousandth of even an empty recursion.
#[inline]
pub(in crate::pool) fn next_coast(coast: u32) -> u32 {
    (4 * coast).min(16_384)
}

/// The least work that is worth offering jobs from. A steal takes longer than entering a loop, as its thief
/// first watches the job.
#[inline]
pub(in crate::pool) fn least_forked_work(kappa: Kappa) -> Nanos {
    3 * kappa.awake
}

/// The same for a sort, whose items also go to the thief's cache and back.
#[inline]
pub(in crate::pool) fn least_divided_work(kappa: Kappa) -> Nanos {
    3 * least_forked_work(kappa)
}

/// How long a recursion of `work` keeps to the `threads` that it was expected to need.
#[inline]
pub(in crate::pool) fn fork_allowance(kappa: Kappa, work: Nanos, threads: usize) -> Nanos {
    (work / threads as u64).saturating_mul(2).saturating_add(kappa.asleep / 2)
}

/// The threads for a recursion that began with `threads`, after `elapsed`. They double with each quarter by which it
/// overruns its `allowance`: a slight overrun is more often a slow start than more work, and a crowd would add to it.
#[inline]
pub(in crate::pool) fn overrun_threads(threads: usize, allowance: Nanos, elapsed: Nanos) -> usize {
    if elapsed <= allowance {
        return threads;
    }
    let doublings = (elapsed - allowance) / (allowance / 4).max(1);
    threads.saturating_mul(1 << doublings.min(MAX_THREADS.ilog2().into()))
}

/// What a recursion's crew is chosen by. A further thief adds more to its time than a further seat to a loop's.
#[inline]
pub(in crate::pool) fn fork_kappa(kappa: Kappa) -> Kappa {
    Kappa { awake: 2 * kappa.awake, ..kappa }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overrun_doubles_the_threads_with_each_quarter() {
        let threads =
            [0, 400, 499, 500, 600, 800, Nanos::MAX].map(|elapsed| overrun_threads(3, 400, elapsed));
        assert_eq!(threads, [3, 3, 3, 6, 12, 48, 3 * MAX_THREADS]);
    }
}
