//! Storage for a pool on the heap.

#![forbid(unsafe_code)]

use alloc::boxed::Box;

use super::inbox::Inbox;
use super::job_queue::JobQueue;
use super::loop_slot::LoopSlot;
use super::pool::{MAX_THREADS, RawPool, Shared, ThreadSource, Worker};
use super::trace::Tracer;
use crate::cost::{CostEntry, CostTable, Digest, LoopPrior, Priors};
use crate::platform::Platform;
use crate::queue::AtomicRange;
use crate::sync::{Arc, CachePadded, Newest};

/// A pool on the heap, whose number of threads is chosen at run time.
pub struct HeapPool {
    platform: Arc<dyn Platform + Send>,
    shared: Shared,
    workers: Box<[CachePadded<Worker>]>,
    loop_slots: Box<[LoopSlot]>,
    ranges: Box<[CachePadded<AtomicRange>]>,
    costs: Box<[CostEntry]>,
    larger_costs: Newest<Box<[CostEntry]>>,
    job_queues: Box<[CachePadded<JobQueue>]>,
    inbox: Inbox,
    priors: Option<(Box<[LoopPrior]>, Digest)>,
    tracer: Option<Arc<dyn Tracer>>,
    thread_source: Option<Box<dyn ThreadSource>>,
}

/// Every program compiles this several times, and `collect` would take a dozen more functions each time.
pub(super) fn filled<T>(len: usize, make: impl Fn() -> T) -> Box<[T]> {
    let mut items = alloc::vec::Vec::with_capacity(len);
    for _ in 0..len {
        items.push(make());
    }
    items.into_boxed_slice()
}

#[cfg(target_has_atomic = "ptr")]
impl HeapPool {
    /// The size of the first table of costs, which grows as it fills.
    const SITES: usize = if cfg!(loom) { 1 } else { 256 };

    /// A pool on `platform` for `threads` threads including the caller, with no workers yet.
    ///
    /// # Panics
    ///
    /// If `threads` is 0 or over [`MAX_THREADS`].
    pub fn new(platform: impl Platform + Send + 'static, threads: usize) -> Self {
        Self::on(Arc::new(platform), threads)
    }

    /// Like [`new`](Self::new), on a platform that is used elsewhere too.
    pub fn on(platform: Arc<dyn Platform + Send>, threads: usize) -> Self {
        assert!((1..=MAX_THREADS).contains(&threads), "a pool has 1 to 4096 threads");
        // Idle workers poll every loop slot, and 64 open loops keep any pool busy.
        let loop_slots = if cfg!(loom) { 2 } else { (2 * threads).clamp(8, 64) };
        // The queues beyond the workers' are for callers that share index 0, and for those that `fork` leaves without one.
        let job_queues = threads + loop_slots - 1;
        Self {
            platform,
            shared: Shared::new(),
            workers: filled(threads, || CachePadded(Worker::new())),
            loop_slots: filled(loop_slots, LoopSlot::new),
            ranges: filled(loop_slots * threads, || CachePadded(AtomicRange::cleared())),
            costs: filled(Self::SITES, CostEntry::new),
            larger_costs: Newest::none(),
            job_queues: filled(job_queues, || CachePadded(JobQueue::new())),
            inbox: Inbox::new(threads),
            priors: None,
            tracer: None,
            thread_source: None,
        }
    }

    /// Keeps each thread index to one thread at a time, so that a caller which finds none free hands its call over. The pool
    /// needs a thread source, for worker 0. Under the small policy this does nothing.
    pub fn make_exclusive(&mut self) {
        self.inbox.is_exclusive = true;
        if self.pool().is_exclusive() {
            for index in 0..self.workers.len() {
                self.job_queues[index].index_lock().open();
            }
        }
    }

    /// Does two things that programs written for rayon count on. A thread that waits in a stalled pool takes any job, so no
    /// lock may be held across a wait. And tasks and calls that were handed over run in their worker's floating-point mode,
    /// which a start handler or a broadcast may have set.
    pub fn follow_rayon(&mut self) {
        self.inbox.follows_rayon = true;
    }

    /// Has `tracer` told of all work, while `RawPool::set_tracing` is on.
    pub fn set_tracer(&mut self, tracer: Arc<dyn Tracer>) {
        self.tracer = Some(tracer);
    }

    /// Has `source` find threads for the workers that have none.
    pub fn set_thread_source(&mut self, thread_source: Box<dyn ThreadSource>) {
        self.thread_source = Some(thread_source);
    }

    /// Starts each loop that is in `priors` from there. If the table is not sorted, a loop may go unfound.
    pub fn set_priors(&mut self, priors: Box<[LoopPrior]>, digest: Digest) {
        self.priors = (!priors.is_empty()).then_some((priors, digest));
    }

    /// The pool in this storage.
    #[inline]
    pub fn pool(&self) -> RawPool<'_> {
        RawPool {
            first_costs: CostTable(&self.costs),
            larger_costs: Some(&self.larger_costs).filter(|_| !cfg!(loom)),
            platform: &*self.platform,
            shared: &self.shared,
            workers: &self.workers,
            loop_slots: &self.loop_slots,
            ranges: &self.ranges,
            job_queues: &self.job_queues,
            inbox: Some(&self.inbox),
            priors: self.priors.as_ref().map(|(table, digest)| Priors::new(table, *digest)),
            tracer: self.tracer.as_deref(),
            thread_source: self.thread_source.as_deref(),
        }
    }
}
