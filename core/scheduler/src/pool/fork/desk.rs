//! The pool's places for threads that offer jobs.

#![forbid(unsafe_code)]

use crate::pool::frame::Frame;
use crate::pool::sleep::Bell;
use crate::pool::{COMPACT, RawPool, ThreadContext};
use crate::queue::{Deque, Ends};
use crate::sync::{AtomicBool, AtomicUsize, Ordering, Padded, RelaxedUsize};

/// A deque, and where its owner sleeps. Desk `i` is meant for thread `i`; those beyond serve further callers.
pub(in crate::pool) struct Desk {
    ends: Ends,
    /// Apart, as thieves never look at it.
    taken: Padded<AtomicBool>,
    /// Not 0 if its jobs belong to a thread that `fork` left behind. Set while there is no other thread.
    orphaned: RelaxedUsize,
    /// Every bit of the `Frame::lineage` of any job since the desk was leased. The owner writes it before a push.
    /// `Relaxed`: a sleeper's fence pairs with that of whoever pushes and then recruits.
    lineages: AtomicUsize,
    /// Apart from the busy ends, as every offer within its owner's work looks at it.
    pub(super) bell: Padded<Bell>,
    /// The `Frame::thief` of the job that its owner last waited for.
    pub(super) awaited: RelaxedUsize,
}

impl Desk {
    const_unless_loom! {
        pub(in crate::pool) fn new() -> Self {
            let (taken, lineages) = (Padded(AtomicBool::new(false)), AtomicUsize::new(0));
            Self { ends: Ends::empty(), taken, orphaned: RelaxedUsize::new(0), lineages, bell: Padded(Bell::new()), awaited: RelaxedUsize::new(0) }
        }
    }

    #[inline]
    pub(super) fn is_orphaned(&self) -> bool {
        self.orphaned.get() != 0
    }

    /// False if it surely has no job that is within `frame`.
    #[inline]
    pub(super) fn may_serve(&self, frame: &Frame) -> bool {
        frame.may_have_started(self.lineages.load(Ordering::Relaxed))
    }

    /// For the owner. The cache line stays shared if nothing changes.
    #[inline]
    fn update_lineages(&self, update: impl FnOnce(usize) -> usize) {
        let old = self.lineages.load(Ordering::Relaxed);
        let new = update(old);
        if new != old {
            self.lineages.store(new, Ordering::Relaxed);
        }
    }
}

impl<'a> RawPool<'a> {
    #[inline]
    pub(super) fn deque(&self, desk: usize) -> Deque<'a> {
        Deque::new(&self.desks[desk].ends, &self.slots[desk * self.slots_per_desk..][..self.slots_per_desk])
    }

    /// For the desk's owner: as `Deque::push`, for a job that is part of `frame`. An orphaned desk counts as full,
    /// since its lock may be held for good.
    #[inline]
    pub(super) fn push_job(&self, desk: usize, job: *mut (), frame: &Frame) -> Option<usize> {
        if self.desks[desk].is_orphaned() {
            return None;
        }
        self.desks[desk].update_lineages(|lineages| lineages | frame.lineage());
        self.deque(desk).push(job)
    }

    /// Workers below this number look for jobs.
    #[inline]
    pub(in crate::pool) fn thieves(&self) -> usize {
        // Relaxed: see `Offering::new`.
        self.shared.offering.load(Ordering::Relaxed)
    }

    /// Each desk once, going round from `first`. If `only_likely`, it leaves out those of workers that are not
    /// invited to steal, and those that no caller has needed yet.
    #[inline]
    pub(super) fn desks_from(&self, first: usize, only_likely: bool) -> impl Iterator<Item = usize> {
        let own = self.workers.len();
        let (invited, end) = if only_likely && !COMPACT {
            (self.thieves().min(own), self.shared.desks_used.get())
        } else {
            (own, self.desks.len())
        };
        let within = |from: usize, to: usize| (from..invited.min(to)).chain(own.max(from)..end.min(to));
        within(first, usize::MAX).chain(within(0, first))
    }

    /// After `fork`: hides the desks that were in use from thieves, for good.
    pub(in crate::pool) fn orphan_desks(&self) {
        for (number, desk) in self.desks.iter().enumerate() {
            // Relaxed: there is no other thread.
            if desk.taken.load(Ordering::Relaxed) || self.deque(number).is_locked() {
                desk.orphaned.set(1);
            }
        }
    }
}

/// Tells so many more threads to look for jobs, while it lives.
pub(super) struct Offering<'a> {
    pool: &'a RawPool<'a>,
    /// `Relaxed`: others raise it only within a stolen job, whose end is ordered before the drop.
    threads: AtomicUsize,
}

impl<'a> Offering<'a> {
    #[inline]
    pub(super) fn new(pool: &'a RawPool<'a>, threads: usize) -> Self {
        if COMPACT {
            pool.shared.thieving.set(super::thief::THIEVING);
        }
        // Relaxed: a sleeper's fence pairs with that of whoever offers a job and then recruits.
        pool.shared.offering.fetch_add(threads, Ordering::Relaxed);
        Self { pool, threads: AtomicUsize::new(threads) }
    }

    /// Raises the number to `threads`. Every thief of a recursion asks, but only the first writes, and gets true.
    pub(super) fn widen(&self, threads: usize) -> bool {
        if threads <= self.threads.load(Ordering::Relaxed) {
            return false;
        }
        let more = threads.saturating_sub(self.threads.fetch_max(threads, Ordering::Relaxed));
        // Relaxed: as in `new`.
        self.pool.shared.offering.fetch_add(more, Ordering::Relaxed);
        more > 0
    }
}

impl Drop for Offering<'_> {
    #[inline]
    fn drop(&mut self) {
        self.pool.shared.offering.fetch_sub(self.threads.load(Ordering::Relaxed), Ordering::Relaxed);
    }
}

/// This thread's use of a desk. Its jobs must have left the desk when this drops, and leases end in the
/// reverse of their order.
pub(super) struct DeskLease<'a> {
    context: ThreadContext<'a>,
    pub(super) number: usize,
    /// False if an enclosing lease keeps the desk.
    is_outermost: bool,
}

impl<'a> DeskLease<'a> {
    /// The desk that this thread has, or else a free one, if there is one.
    #[inline]
    pub(super) fn take(context: ThreadContext<'a>) -> Option<Self> {
        let (held, desks) = (&context.local.forking.desk, context.pool.desks);
        if let Some(number) = held.get() {
            return Some(Self { context, number, is_outermost: false });
        }
        let mut candidates = core::iter::once(context.index()).chain(context.pool.workers.len()..desks.len());
        let number = candidates.find(|&number| {
            let desk = &desks[number];
            // Acquire: pairs with `drop`, ordering the last owner's use of the deque before ours.
            !desk.is_orphaned()
                && !desk.taken.load(Ordering::Relaxed)
                && !desk.taken.swap(true, Ordering::Acquire)
        })?;
        if !COMPACT && number != context.index() {
            context.pool.shared.desks_used.raise(number + 1);
        }
        desks[number].update_lineages(|_| 0);
        held.set(Some(number));
        Some(Self { context, number, is_outermost: true })
    }
}

impl Drop for DeskLease<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.is_outermost {
            self.context.local.forking.desk.set(None);
            // Release: pairs with `take`.
            self.context.pool.desks[self.number].taken.store(false, Ordering::Release);
        }
    }
}

#[cfg(all(test, feature = "alloc", not(loom)))]
mod tests {
    use core::ptr::null_mut;
    use std::vec::Vec;

    use super::{Frame, Offering, Ordering};
    use crate::platform::Unported;
    use crate::pool::HeapPool;

    #[test]
    fn a_round_visits_each_desk_that_is_wanted_once_wherever_it_starts() {
        let storage = HeapPool::new(Unported, 6);
        let pool = storage.pool();
        let _offering = Offering::new(&pool, 3);
        pool.shared.desks_used.raise(8);
        for first in 0..=pool.desks.len() {
            for (only_likely, mut expected) in
                [(true, [0, 1, 2, 6, 7].into()), (false, Vec::from_iter(0..pool.desks.len()))]
            {
                expected.sort_by_key(|&desk| desk < first);
                assert_eq!(Vec::from_iter(pool.desks_from(first, only_likely)), expected);
            }
        }
    }

    #[test]
    fn an_offering_takes_back_all_that_it_was_widened_to() {
        let storage = HeapPool::new(Unported, 6);
        let pool = storage.pool();
        let offering = Offering::new(&pool, 2);
        assert_eq!([5, 3].map(|threads| (offering.widen(threads), pool.thieves())), [(true, 5), (false, 5)]);
        drop(offering);
        assert_eq!(pool.thieves(), 0);
    }

    #[test]
    fn after_a_fork_only_desks_that_were_free_and_unlocked_take_jobs() {
        let (storage, frame) = (HeapPool::new(Unported, 3), Frame::outermost());
        let pool = storage.pool();
        pool.desks[0].taken.store(true, Ordering::Relaxed);
        pool.push_job(1, null_mut(), &frame).unwrap();
        // A thief holds the lock of desk 1 at the moment of the fork.
        pool.deque(1).try_steal(|_| {
            pool.orphan_desks();
            true
        });
        assert_eq!([0, 1, 2].map(|desk| pool.push_job(desk, null_mut(), &frame)), [None, None, Some(1)]);
    }
}
