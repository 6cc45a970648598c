//! Storage for a pool in a `static`.

#![forbid(unsafe_code)]

use super::job_queue::JobQueue;
use super::loop_slot::LoopSlot;
use super::pool::{MAX_THREADS, RawPool, Shared, Worker};
use crate::cost::{CostEntry, CostTable};
use crate::platform::Platform;
use crate::queue::AtomicRange;
use crate::sync::CachePadded;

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
pub struct StaticPool<P, const THREADS: usize, const LOOPS: usize = 4, const SITES: usize = 32> {
    platform: P,
    shared: Shared,
    workers: [CachePadded<Worker>; THREADS],
    loop_slots: [LoopSlot; LOOPS],
    ranges: [[CachePadded<AtomicRange>; THREADS]; LOOPS],
    job_queues: [CachePadded<JobQueue>; THREADS],
    costs: [CostEntry; SITES],
}

impl<P: Platform, const THREADS: usize, const LOOPS: usize, const SITES: usize>
    StaticPool<P, THREADS, LOOPS, SITES>
{
    /// A pool on `platform`, with no workers yet.
    pub const fn new(platform: P) -> Self {
        const {
            assert!(THREADS >= 1 && THREADS <= MAX_THREADS, "a pool has 1 to 4096 threads");
            assert!(LOOPS >= 1, "a pool needs room for one loop");
            assert!(SITES.is_power_of_two(), "the number of sites must be a power of two");
        }
        Self {
            platform,
            shared: Shared::new(),
            workers: [const { CachePadded(Worker::new()) }; THREADS],
            loop_slots: [const { LoopSlot::new() }; LOOPS],
            ranges: [const { [const { CachePadded(AtomicRange::cleared()) }; THREADS] }; LOOPS],
            job_queues: [const { CachePadded(JobQueue::new()) }; THREADS],
            costs: [const { CostEntry::new() }; SITES],
        }
    }

    pub(crate) const fn raw(&self) -> RawPool<'_> {
        let (ranges, costs) = (self.ranges.as_flattened(), CostTable(&self.costs));
        let Self { platform, shared, workers, loop_slots, job_queues, .. } = self;
        RawPool::of_parts(platform, shared, workers, loop_slots, ranges, job_queues, costs)
    }
}
