//! The two homes of a pool's state: a `static`, and the heap.

#[cfg(feature = "alloc")]
use alloc::boxed::Box;

use super::record::{Record, Sites};
use super::{Board, Desk, MAX_THREADS, Priors, RawPool, Shared, Worker};
use crate::platform::Platform;
use crate::queue::{Door, Lane, Round, Slot};
#[cfg(feature = "alloc")]
use crate::sync::Arc;
use crate::sync::Padded;

const _: () = assert!(MAX_THREADS <= Door::CAPACITY && MAX_THREADS <= Round::MAX_BLOCKS);

/// A pool in storage of fixed size, for `THREADS` threads including the caller.
///
/// `BOARDS` loops can be shared at once; a further one runs inline until a board is free. `SITES`, a power of
/// two, bounds how many learned costs are kept.
///
/// ```
/// # mod granule { pub mod embedded { pub use granule_scheduler::{Pool, StaticPool, platform::*}; } }
/// use granule::embedded::{Local, Platform, Pool, StaticPool};
///
/// struct Chip;
/// // SAFETY: no thread has a `Local`.
/// unsafe impl Platform for Chip {
///     unsafe fn local(&self) -> Option<&Local> {
///         None
///     }
/// }
///
/// static STORAGE: StaticPool<Chip, 4> = StaticPool::new(Chip);
/// static POOL: Pool<'static> = STORAGE.pool();
/// assert_eq!(POOL.threads(), 4);
/// ```
#[cfg(not(loom))]
pub struct StaticPool<P, const THREADS: usize, const BOARDS: usize = 4, const SITES: usize = 32> {
    platform: P,
    shared: Shared,
    workers: [Padded<Worker>; THREADS],
    boards: [Board; BOARDS],
    lanes: [[Padded<Lane>; THREADS]; BOARDS],
    desks: [Padded<Desk>; THREADS],
    slots: [[Slot; STATIC_SLOTS]; THREADS],
    sites: [Record; SITES],
}

/// How many of its joins a thread can have on offer. Further ones run inline.
#[cfg(not(loom))]
const STATIC_SLOTS: usize = 16;

#[cfg(not(loom))]
impl<P: Platform, const THREADS: usize, const BOARDS: usize, const SITES: usize>
    StaticPool<P, THREADS, BOARDS, SITES>
{
    /// A pool on `platform`, with no workers yet.
    pub const fn new(platform: P) -> Self {
        const {
            assert!(THREADS >= 1 && THREADS <= MAX_THREADS, "a pool has 1 to 4096 threads");
            assert!(BOARDS >= 1, "a pool needs a board");
            assert!(SITES.is_power_of_two(), "the number of sites must be a power of two");
        }
        Self {
            platform,
            shared: Shared::new(),
            workers: [const { Padded(Worker::new()) }; THREADS],
            boards: [const { Board::new() }; BOARDS],
            lanes: [const { [const { Padded(Lane::cleared()) }; THREADS] }; BOARDS],
            desks: [const { Padded(Desk::new()) }; THREADS],
            slots: [const { [const { Slot::vacant() }; STATIC_SLOTS] }; THREADS],
            sites: [const { Record::vacant() }; SITES],
        }
    }

    /// The pool in this storage.
    pub const fn pool(&self) -> crate::Pool<'_> {
        self.raw().into_pool()
    }

    const fn raw(&self) -> RawPool<'_> {
        RawPool {
            sites: Sites::new(&self.sites),
            platform: &self.platform,
            shared: &self.shared,
            workers: &self.workers,
            boards: &self.boards,
            lanes: self.lanes.as_flattened(),
            desks: &self.desks,
            slots: self.slots.as_flattened(),
            slots_per_desk: STATIC_SLOTS,
            priors: Priors::NONE,
            observer: None,
            summon: None,
        }
    }
}

#[cfg(not(loom))]
impl<P, const THREADS: usize, const BOARDS: usize, const SITES: usize> core::fmt::Debug
    for StaticPool<P, THREADS, BOARDS, SITES>
{
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("StaticPool").field("threads", &THREADS).finish_non_exhaustive()
    }
}

/// A pool on the heap, whose number of threads is chosen at run time.
#[cfg(feature = "alloc")]
pub struct HeapPool<P> {
    platform: P,
    shared: Shared,
    workers: Box<[Padded<Worker>]>,
    boards: Box<[Board]>,
    lanes: Box<[Padded<Lane>]>,
    sites: Box<[Record]>,
    desks: Box<[Padded<Desk>]>,
    slots: Box<[Slot]>,
    priors: Box<[super::LoopPrior]>,
    observer: Option<Arc<dyn super::Tracer>>,
    summon: Option<Box<dyn super::ThreadSource>>,
}

#[cfg(feature = "alloc")]
impl<P: Platform> HeapPool<P> {
    /// Some hundred loops at several lengths each.
    const SITES: usize = if cfg!(loom) { 1 } else { 1024 };
    /// How many jobs a thread can have on offer: the teeth of a long comb.
    const SLOTS: usize = if cfg!(loom) { 2 } else { 512 };

    /// A pool on `platform` for `threads` threads including the caller, with no workers yet.
    ///
    /// # Panics
    ///
    /// If `threads` is 0 or over [`MAX_THREADS`].
    pub fn new(platform: P, threads: usize) -> Self {
        fn filled<T>(len: usize, make: impl FnMut() -> T) -> Box<[T]> {
            core::iter::repeat_with(make).take(len).collect()
        }
        assert!((1..=MAX_THREADS).contains(&threads), "a pool has 1 to 4096 threads");
        // Idle workers poll every board, and 64 open loops keep any pool busy.
        let boards = if cfg!(loom) { 2 } else { (2 * threads).clamp(8, 64) };
        // As many callers can offer jobs at once as can share loops.
        let desks = threads + boards - 1;
        Self {
            platform,
            shared: Shared::new(),
            workers: filled(threads, || Padded(Worker::new())),
            boards: filled(boards, Board::new),
            lanes: filled(boards * threads, || Padded(Lane::cleared())),
            sites: filled(Self::SITES, Record::vacant),
            desks: filled(desks, || Padded(Desk::new())),
            slots: filled(desks * Self::SLOTS, Slot::vacant),
            priors: Box::default(),
            observer: None,
            summon: None,
        }
    }

    /// The platform that the pool runs on.
    pub fn platform(&self) -> &P {
        &self.platform
    }

    /// Has `observer` told of all work, while `RawPool::set_observed` is on.
    #[cfg(target_has_atomic = "ptr")]
    pub fn set_tracer(&mut self, observer: Arc<dyn super::Tracer>) {
        self.observer = Some(observer);
    }

    /// Has `source` find threads for the workers that have none.
    pub fn set_thread_source(&mut self, summon: Box<dyn super::ThreadSource>) {
        self.summon = Some(summon);
    }

    /// Starts each loop that is in `priors` from there.
    pub fn set_priors(&mut self, mut priors: Box<[super::LoopPrior]>) {
        priors.sort_unstable();
        self.priors = priors;
    }

    /// The pool in this storage.
    #[inline]
    pub fn pool(&self) -> RawPool<'_> {
        RawPool {
            sites: Sites::new(&self.sites),
            platform: &self.platform,
            shared: &self.shared,
            workers: &self.workers,
            boards: &self.boards,
            lanes: &self.lanes,
            desks: &self.desks,
            slots: &self.slots,
            slots_per_desk: Self::SLOTS,
            priors: Priors::new(&self.priors),
            observer: self.observer.as_deref(),
            summon: self.summon.as_deref(),
        }
    }
}
