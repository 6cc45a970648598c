//! What a thread knows of the pool and of its own last calls when it chooses a crew.

#![forbid(unsafe_code)]

use super::ThreadContext;
use super::policy::{self, Crew, Kappa, Supply};
use crate::platform::{Nanos, Stamp, Timing};

/// Empty seats cost those who look for work, but this few cost nothing.
const LEAST_PORTION: usize = 4;

impl ThreadContext<'_> {
    /// The threads to be had for work that can be cut into `most_shares`.
    #[inline]
    pub(super) fn supply(self, most_shares: usize) -> Supply {
        self.pool.reconsider_limit();
        let (threads, shared) = (self.pool.threads(), self.pool.shared);
        let awake = (threads - 1).saturating_sub(shared.sleepers.count(!self.frame().is_null()));
        let portion = if threads <= LEAST_PORTION { threads } else { self.portion(threads) };
        // The loops beside this one count on those threads too.
        let awake = if portion < threads { awake * portion / threads } else { awake };
        Supply { seats: threads.min(most_shares), cpus: shared.cpus.get(), awake, portion }
    }

    /// The pool's threads, divided among the seats of each enclosing loop that still has work to hand out.
    fn portion(self, threads: usize) -> usize {
        let enclosing = self.enclosing_boards().filter_map(|board| self.pool.boards.get(board));
        let open = enclosing.map(|board| &*board.notice).filter(|notice| notice.door.is_open());
        open.fold(threads, |portion, notice| portion.div_ceil(notice.seats.get().max(1))).max(LEAST_PORTION)
    }

    /// What sleeping workers have cost the streak of calls that one at `start` continues; `None` if it begins
    /// a new streak.
    #[inline]
    pub(super) fn streak(self, timing: Timing, start: Stamp) -> Option<Nanos> {
        let continues = policy::continues_streak(timing, timing.between(self.local.streak_end.get(), start));
        if !continues {
            self.local.forgone.set(0);
        }
        continues.then(|| self.local.forgone.get())
    }

    /// At a call that wakes workers. Only an outermost one says how long they have been idle.
    #[inline]
    pub(super) fn adapt_patience(self, streak: Option<Nanos>) {
        if self.frame().is_null() {
            self.pool.shared.kappa.adapt_patience(streak.is_some());
        }
    }

    /// Adds a call of `work` that deserved more than one thread, and got `crew`.
    #[inline]
    pub(super) fn extend_streak(self, kappa: Kappa, crew: Crew, work: Nanos, end: Stamp) {
        self.local.streak_end.set(end);
        let forgone = &self.local.forgone;
        let is_repaid = crew.wake && crew.shares == crew.wanted;
        forgone.set(if is_repaid { 0 } else { forgone.get().saturating_add(crew.forgone(kappa, work)) });
    }
}
