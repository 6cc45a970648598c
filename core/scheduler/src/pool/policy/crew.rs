//! How many threads a loop gets, and whether to wake them.

use super::{Kappa, Tuning};
use crate::platform::{Nanos, Timing};

/// The threads to be had for a loop.
#[derive(Clone, Copy)]
pub(in crate::pool) struct Supply {
    /// The most participants that the pool and the loop's length allow.
    pub(in crate::pool) seats: usize,
    pub(in crate::pool) cpus: usize,
    /// Threads besides the caller that are not asleep.
    pub(in crate::pool) awake: usize,
    /// This loop's part of the pool, where others beside it within an outer loop want threads too.
    pub(in crate::pool) portion: usize,
}

impl Supply {
    /// The threads that are awake, and those that `work` is worth waking: each needs half of that kappa, and
    /// more as the tree of wakes grows deep.
    #[inline]
    pub(in crate::pool) fn within_reach(self, kappa: Kappa, work: Nanos) -> usize {
        let halves = usize::try_from(work / (kappa.asleep / 2)).unwrap_or(usize::MAX);
        let woken = if halves < 16 { halves } else { (halves / halves.ilog2() as usize * 3).max(15) };
        woken.max(self.awake + 1)
    }
}

/// The threads, awake or not, that `work` in `items` items can keep busy. Each adds about a quarter of
/// kappa to the loop's time, as they pass its door one by one; so the best number grows as the root of the work.
#[inline]
pub(in crate::pool) fn useful_threads(
    timing: Timing,
    kappa: Kappa,
    supply: Supply,
    work: Nanos,
    items: usize,
) -> usize {
    let most = if supply.seats <= supply.cpus || may_block(timing, work, items) {
        supply.seats
    } else {
        supply.cpus
    };
    let square = usize::try_from(work / filling_time(kappa, 1)).unwrap_or(usize::MAX);
    if square >= most.saturating_mul(most) { most } else { square.isqrt() }.max(1)
}

/// How long `threads` take to pass a door.
#[inline]
pub(in crate::pool) fn filling_time(kappa: Kappa, threads: usize) -> Nanos {
    kappa.awake / 4 * threads as u64
}

/// More threads than CPUs only add switching, unless items wait for something. Items of 200 µs might; and in
/// a loop of 20 ms the switching is lost.
pub(in crate::pool) fn may_block(timing: Timing, work: Nanos, items: usize) -> bool {
    work >= 10_000 * timing.hand_off() || work / items.max(1) as u64 >= 100 * timing.hand_off()
}

/// The threads chosen for a loop.
#[derive(Clone, Copy)]
pub(in crate::pool) struct Crew {
    /// How many it could use.
    pub(in crate::pool) useful: usize,
    /// How many it would get if all were awake.
    pub(in crate::pool) wanted: usize,
    /// How many it gets.
    pub(in crate::pool) shares: usize,
    pub(in crate::pool) wake: bool,
}

impl Crew {
    /// Sleepers are woken for one large loop, or once a streak of smaller ones has `forgone` as much.
    #[inline]
    pub(in crate::pool) fn choose(
        timing: Timing,
        kappa: Kappa,
        supply: Supply,
        tuning: Tuning,
        work: Nanos,
        items: usize,
        forgone: Nanos,
    ) -> Self {
        let useful = useful_threads(timing, kappa, supply, work, items).min(supply.portion);
        let wanted = useful.div_ceil(1 << tuning.halvings());
        let is_owed = forgone >= kappa.asleep / 2;
        let is_served = is_owed || wanted <= supply.awake + 1;
        let shares = if is_served { wanted } else { wanted.min(supply.within_reach(kappa, work)) };
        Self { useful, wanted, shares, wake: is_owed || work >= kappa.asleep }
    }

    /// Whether the loop has all the threads that it can use or get, so that small inner loops should add none.
    #[inline]
    pub(in crate::pool) fn is_sated(self, supply: Supply, threads: usize) -> bool {
        self.useful < supply.seats || self.shares >= threads.min(supply.cpus)
    }

    /// The time that a loop of `work` lost because threads slept.
    #[inline]
    pub(in crate::pool) fn forgone(self, kappa: Kappa, work: Nanos) -> Nanos {
        if self.shares == self.wanted {
            return 0;
        }
        // Kappa's share is held back, but not all: it may be out of date, and only sharing measures it.
        let saving = work / self.shares as u64 - work / self.wanted as u64;
        saving - saving.min(kappa.awake) / 2
    }
}
