//! The two kinds of storage for a pool's state: a `static`, and the heap.

#![forbid(unsafe_code)]

use super::job_queue::JobQueue;
use super::loop_slot::LoopSlot;
use super::pool::{MAX_THREADS, RawPool, Shared, Worker};
use crate::cost::{CostEntry, CostTable, Priors};
use crate::platform::Platform;
use crate::queue::{AtomicRange, DequeCell, JoinGate, Partition};
use crate::sync::CachePadded;
#[cfg(feature = "alloc")]
use {
    super::{pool::ThreadSource, trace::Tracer},
    crate::{cost::LoopPrior, sync::Arc},
    alloc::boxed::Box,
};

const _: () = assert!(MAX_THREADS <= JoinGate::CAPACITY && MAX_THREADS <= Partition::MAX_BLOCKS);

/// A pool in storage of fixed size, for `THREADS` threads including the caller.
///
/// `LOOPS` loops can be shared at once; a further one runs inline until one of them ends. `SITES`, a power of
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
pub struct StaticPool<P, const THREADS: usize, const LOOPS: usize = 4, const SITES: usize = 32> {
    platform: P,
    shared: Shared,
    workers: [CachePadded<Worker>; THREADS],
    loop_slots: [LoopSlot; LOOPS],
    ranges: [[CachePadded<AtomicRange>; THREADS]; LOOPS],
    job_queues: [CachePadded<JobQueue>; THREADS],
    job_cells: [[DequeCell; STATIC_CELLS]; THREADS],
    costs: [CostEntry; SITES],
}

/// How many jobs a thread can have queued. Further joins run as plain calls.
#[cfg(not(loom))]
const STATIC_CELLS: usize = 16;

#[cfg(not(loom))]
impl<P: Platform, const THREADS: usize, const LOOPS: usize, const SITES: usize>
    StaticPool<P, THREADS, LOOPS, SITES>
{
    /// A pool on `platform`, with no workers yet.
    pub const fn new(platform: P) -> Self {
        const {
            assert!(THREADS >= 1 && THREADS <= MAX_THREADS, "a pool has 1 to 4096 threads");
            assert!(LOOPS >= 1, "a pool needs room for one loop");
            assert!(SITES.is_power_of_two(), "the number of costs must be a power of two");
        }
        Self {
            platform,
            shared: Shared::new(),
            workers: [const { CachePadded(Worker::new()) }; THREADS],
            loop_slots: [const { LoopSlot::new() }; LOOPS],
            ranges: [const { [const { CachePadded(AtomicRange::cleared()) }; THREADS] }; LOOPS],
            job_queues: [const { CachePadded(JobQueue::new()) }; THREADS],
            job_cells: [const { [const { DequeCell::vacant() }; STATIC_CELLS] }; THREADS],
            costs: [const { CostEntry::new() }; SITES],
        }
    }

    pub(crate) const fn raw(&self) -> RawPool<'_> {
        RawPool {
            costs: CostTable(&self.costs),
            platform: &self.platform,
            shared: &self.shared,
            workers: &self.workers,
            loop_slots: &self.loop_slots,
            ranges: self.ranges.as_flattened(),
            job_queues: &self.job_queues,
            job_cells: self.job_cells.as_flattened(),
            cells_per_queue: STATIC_CELLS,
            priors: Priors::NONE,
            tracer: None,
            thread_source: None,
        }
    }
}

/// A pool on the heap, whose number of threads is chosen at run time.
#[cfg(feature = "alloc")]
pub struct HeapPool<P> {
    platform: P,
    shared: Shared,
    workers: Box<[CachePadded<Worker>]>,
    loop_slots: Box<[LoopSlot]>,
    ranges: Box<[CachePadded<AtomicRange>]>,
    costs: Box<[CostEntry]>,
    job_queues: Box<[CachePadded<JobQueue>]>,
    job_cells: Box<[DequeCell]>,
    priors: Box<[LoopPrior]>,
    tracer: Option<Arc<dyn Tracer>>,
    thread_source: Option<Box<dyn ThreadSource>>,
}

#[cfg(feature = "alloc")]
impl<P: Platform> HeapPool<P> {
    /// Some hundred loops at several lengths each.
    const SITES: usize = if cfg!(loom) { 1 } else { 1024 };
    /// How many jobs a thread can have queued. A lopsided recursion needs many.
    const CELLS: usize = if cfg!(loom) { 2 } else { 512 };

    /// A pool on `platform` for `threads` threads including the caller, with no workers yet.
    ///
    /// # Panics
    ///
    /// If `threads` is 0 or over [`MAX_THREADS`].
    pub fn new(platform: P, threads: usize) -> Self {
        // Every program compiles this six times, and `collect` would take a dozen more functions each time.
        fn filled<T>(len: usize, make: impl Fn() -> T) -> Box<[T]> {
            let mut items = alloc::vec::Vec::with_capacity(len);
            for _ in 0..len {
                items.push(make());
            }
            items.into_boxed_slice()
        }
        assert!((1..=MAX_THREADS).contains(&threads), "a pool has 1 to 4096 threads");
        // Idle workers poll every loop slot, and 64 open loops keep any pool busy.
        let loop_slots = if cfg!(loom) { 2 } else { (2 * threads).clamp(8, 64) };
        // As many callers can queue jobs at once as can share loops.
        let job_queues = threads + loop_slots - 1;
        Self {
            platform,
            shared: Shared::new(),
            workers: filled(threads, || CachePadded(Worker::new())),
            loop_slots: filled(loop_slots, LoopSlot::new),
            ranges: filled(loop_slots * threads, || CachePadded(AtomicRange::cleared())),
            costs: filled(Self::SITES, CostEntry::new),
            job_queues: filled(job_queues, || CachePadded(JobQueue::new())),
            job_cells: filled(job_queues * Self::CELLS, DequeCell::vacant),
            priors: Box::default(),
            tracer: None,
            thread_source: None,
        }
    }

    /// The platform that the pool runs on.
    pub fn platform(&self) -> &P {
        &self.platform
    }

    /// Has `tracer` told of all work, while `RawPool::set_observed` is on.
    #[cfg(target_has_atomic = "ptr")]
    pub fn set_tracer(&mut self, tracer: Arc<dyn Tracer>) {
        self.tracer = Some(tracer);
    }

    /// Has `source` find threads for the workers that have none.
    pub fn set_thread_source(&mut self, thread_source: Box<dyn ThreadSource>) {
        self.thread_source = Some(thread_source);
    }

    /// Starts each loop that is in `priors` from there. If the table is not sorted, a loop may go unfound.
    pub fn set_priors(&mut self, priors: Box<[LoopPrior]>) {
        self.priors = priors;
    }

    /// The pool in this storage.
    #[inline]
    pub fn pool(&self) -> RawPool<'_> {
        RawPool {
            costs: CostTable(&self.costs),
            platform: &self.platform,
            shared: &self.shared,
            workers: &self.workers,
            loop_slots: &self.loop_slots,
            ranges: &self.ranges,
            job_queues: &self.job_queues,
            job_cells: &self.job_cells,
            cells_per_queue: Self::CELLS,
            priors: Priors::new(&self.priors),
            tracer: self.tracer.as_deref(),
            thread_source: self.thread_source.as_deref(),
        }
    }
}
