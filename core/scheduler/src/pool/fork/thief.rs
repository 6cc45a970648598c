//! Looks for a job to take.

use core::ptr::NonNull;

use super::{Header, Stolen};
use crate::pool::frame::Frame;
use crate::pool::policy::WAKING_OFFERS;
use crate::pool::{COMPACT, RawPool, ThreadContext, sleep};
use crate::queue::Glimpse;

/// One idle thread's search.
pub(in crate::pool) struct Thief<'a> {
    context: ThreadContext<'a>,
    /// If set, only jobs within this may be taken.
    within: Option<&'a Frame>,
    /// The desk at which the next round starts.
    next: usize,
    /// `Glimpse::oldest` of the lone job that was seen there.
    watched: Option<usize>,
    /// How often in a row `follow_thieves` has found nothing.
    vain_looks: u8,
}

/// Most waits end before this, and a round would delay both the waiter and those that it looks at.
const LOOKS_BEFORE_ROUNDS: u8 = 12;

/// How many desks a waiter looks at in a patient round. Each may cost a cache miss, to it and to the desk's
/// owner, while it overlooks what it is waiting for.
const WAITER_ROUND: usize = 16;

impl<'a> Thief<'a> {
    pub(in crate::pool) fn new(context: ThreadContext<'a>, within: Option<&'a Frame>) -> Self {
        Self { context, within, next: context.index(), watched: None, vain_looks: 0 }
    }

    /// Looks at each desk once. If `patient`, it may leave some for the next round, and takes a lone job only when
    /// it sees it a second time: one that its owner takes back so soon is too small to be worth moving.
    #[inline]
    pub(in crate::pool) fn search(&mut self, patient: bool) -> Option<Stolen> {
        let thieving = Thieving::of(self.context.pool).filter(|_| self.is_invited())?;
        (thieving.search)(self, patient)
    }

    /// Whether a job seems to be waiting for this worker.
    pub(in crate::pool) fn is_wanted(&self) -> bool {
        self.is_invited() && thieves_wanted(self.context.pool) > 0
    }

    /// More thieves than the work can feed only slow down the desks' owners.
    #[inline]
    fn is_invited(&self) -> bool {
        COMPACT || self.within.is_some() || self.context.index() < self.context.pool.thieves()
    }

    fn search_desks(&mut self, patient: bool) -> Option<Stolen> {
        let pool = self.context.pool;
        if let Some(frame) = self.within.filter(|_| patient && pool.desks.len() > WAITER_ROUND)
            && frame.thief.get() != 0
        {
            let job = self.follow_thieves(frame);
            self.vain_looks = if job.is_some() { 0 } else { self.vain_looks.saturating_add(1) };
            if self.vain_looks < LOOKS_BEFORE_ROUNDS {
                return job;
            }
        }
        let (first, watched) = (self.next, self.watched.take());
        let mut to_watch = None;
        let count = if patient && self.within.is_some() { WAITER_ROUND } else { usize::MAX };
        for desk in pool.desks_from(first, patient).take(count) {
            self.next = desk + 1;
            let Some(Glimpse { oldest, len }) = glimpse(pool, desk) else { continue };
            // Even a failed attempt on the lock takes its cache line from the holder.
            if self.within.is_some_and(|frame| !pool.desks[desk].may_serve(frame))
                || patient && pool.deque(desk).is_locked()
            {
                continue;
            }
            if patient && len == 1 && (desk != first || watched != Some(oldest)) {
                // Any other desk is preferred, so that one busy with tiny jobs cannot hide the rest.
                to_watch = to_watch.filter(|&(chosen, _)| chosen != first).or(Some((desk, oldest)));
            } else if let Some(job) = self.steal(desk, patient) {
                self.next = desk;
                return Some(job);
            }
        }
        if let Some((desk, oldest)) = to_watch {
            (self.next, self.watched) = (desk, Some(oldest));
        }
        #[cfg(feature = "alloc")]
        return pool.shared.spills.take(pool, |frame| self.may_take(frame));
        #[cfg(not(feature = "alloc"))]
        None
    }

    /// Looks at the thief of `frame`, then at the one that it waits for, and so on: the likeliest to have part of it.
    fn follow_thieves(&self, frame: &Frame) -> Option<Stolen> {
        let pool = self.context.pool;
        if let Some(own) = self.context.local.forking.desk.get() {
            pool.desks[own].awaited.change(frame.thief.get());
        }
        core::iter::successors(frame.thief.get().checked_sub(1), |&desk| {
            pool.desks[desk].awaited.get().checked_sub(1)
        })
        .take(WAITER_ROUND)
        .take_while(|&desk| pool.desks[desk].may_serve(frame))
        .filter(|&desk| glimpse(pool, desk).is_some() && !pool.deque(desk).is_locked())
        .find_map(|desk| self.steal(desk, true))
    }

    fn steal(&self, desk: usize, patient: bool) -> Option<Stolen> {
        let pool = self.context.pool;
        // SAFETY: deques hold only jobs, and one that nobody can take yet has not run, so it and its frame live.
        let wanted = |job: *mut ()| self.may_take(unsafe { &*(*job.cast::<Header>()).frame });
        let deque = pool.deque(desk);
        let job = if patient { deque.try_steal(wanted) } else { deque.steal(pool.platform, wanted) };
        NonNull::new(job?).map(|job| Stolen(job.cast()))
    }

    fn may_take(&self, frame: &Frame) -> bool {
        self.within.is_none_or(|within| frame.is_within(within))
    }

    /// For a worker that is no longer free: whoever offered a job may have counted on it, so it finds a
    /// stand-in.
    #[inline]
    pub(in crate::pool) fn pass_on(&self) {
        if let Some(thieving) = Thieving::of(self.context.pool) {
            (thieving.pass_on)(self.context.pool);
        }
    }
}

/// What thieves do while jobs are on offer. A compact pool learns it from the first offer, so that firmware with
/// no `join` does not link it.
pub(in crate::pool) struct Thieving {
    search: fn(&mut Thief<'_>, bool) -> Option<Stolen>,
    pass_on: fn(&RawPool<'_>),
}

pub(super) const THIEVING: &Thieving =
    &Thieving { search: |thief, patient| thief.search_desks(patient), pass_on: recruit_for_offers };

impl Thieving {
    #[inline]
    fn of(pool: &RawPool<'_>) -> Option<&'static Self> {
        match pool.thieves() {
            0 => None,
            _ if COMPACT => pool.shared.thieving.get(),
            _ => Some(THIEVING),
        }
    }
}

fn glimpse(pool: &RawPool<'_>, desk: usize) -> Option<Glimpse> {
    pool.deque(desk).glimpse().filter(|_| !pool.desks[desk].is_orphaned())
}

/// Finds threads for the jobs that are on offer already.
pub(super) fn recruit_for_offers(pool: &RawPool<'_>) {
    sleep::recruit_thieves(pool, || thieves_wanted(pool), None);
}

/// One if a job seems to be waiting anywhere; two if it is among many, so that waking spreads as a tree.
fn thieves_wanted(pool: &RawPool<'_>) -> usize {
    #[cfg(feature = "alloc")]
    if pool.shared.spills.is_any(pool) {
        return 1;
    }
    let first = (0..pool.desks.len()).find_map(|desk| glimpse(pool, desk));
    first.map_or(0, |glimpse| 1 + usize::from(glimpse.len > WAKING_OFFERS))
}
