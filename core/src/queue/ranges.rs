//! The scheduler's atomic ranges, behind handles that keep to their protocol.

#![forbid(unsafe_code)]

use core::fmt;
use core::ops::Range;

use crate::chunk::{Blocks, Limits};
use crate::raw::CachePadded;
use crate::raw::queue::{AtomicRange, Epoch, Partition};

/// Deals the indices of one loop to up to `THREADS` threads, without a lock.
///
/// The indices start out divided evenly into one range for each thread. A thread claims from the front of its own, and when that
/// is empty it steals the back half of another. So each index is claimed once, and the range of a thread that never comes is
/// stolen whole. The queue orders no other memory: join the threads before reading what they wrote.
///
/// ```
/// # use granule_core as granule;
/// let queue = granule::queue::RangeQueue::<4>::new(1_000);
/// let sum_on = |thread| {
///     let mut claimer = queue.claimer(thread).unwrap();
///     std::iter::from_fn(|| claimer.claim(16)).flatten().sum::<usize>()
/// };
/// let total = std::thread::scope(|scope| {
///     let helper = scope.spawn(|| sum_on(1));
///     sum_on(0) + helper.join().unwrap()
/// });
/// assert_eq!(total, 499_500);
/// ```
pub struct RangeQueue<const THREADS: usize> {
    ranges: [CachePadded<AtomicRange>; THREADS],
    blocks: Blocks,
    partition: Partition,
}

impl<const THREADS: usize> RangeQueue<THREADS> {
    /// A queue of the indices below `len`. Beyond 8,191 of them on a 32-bit target, or 2²⁹ − 1 on a 64-bit one, they are dealt in
    /// [`Blocks`].
    pub fn new(len: usize) -> Self {
        const { assert!(THREADS > 0, "a queue needs a thread") };
        let blocks = Blocks::new(0..len, Limits::NONE, Partition::MAX_BLOCKS, false);
        let partition = Partition::new(Epoch::CLEARED.next(|| ()), blocks.count().min(len), THREADS);
        Self { ranges: [const { CachePadded(AtomicRange::cleared()) }; THREADS], blocks, partition }
    }

    /// The claimer for the thread with this `number`, unless it has been given out or the number is not below `THREADS`.
    pub fn claimer(&self, number: usize) -> Option<Claimer<'_, THREADS>> {
        self.ranges.get(number)?.acquire(self.partition, number).then_some(Claimer { queue: self, number })
    }
}

/// One thread's hold on a [`RangeQueue`].
#[derive(Debug)]
pub struct Claimer<'a, const THREADS: usize> {
    queue: &'a RangeQueue<THREADS>,
    number: usize,
}

impl<const THREADS: usize> Claimer<'_, THREADS> {
    /// Claims about `wanted` consecutive indices, and at least one; or gives `None` if it finds none left. Call it until then, as
    /// what this thread has stolen may have nobody else to run it.
    pub fn claim(&mut self, wanted: usize) -> Option<Range<usize>> {
        let &RangeQueue { ref ranges, blocks, partition } = self.queue;
        let own = &ranges[self.number];
        loop {
            if let Some((claimed, _)) = own.claim(partition, |_| Some(blocks.whole_blocks_in(wanted))) {
                return Some(blocks.indices(claimed));
            }
            let mut others = (self.number + 1..THREADS).chain(0..self.number);
            own.fill(
                partition,
                others.find_map(|other| ranges[other].steal(partition, other, 0, usize::MAX))?,
            );
        }
    }
}

impl<const THREADS: usize> fmt::Debug for RangeQueue<THREADS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RangeQueue").field("blocks", &self.blocks).finish_non_exhaustive()
    }
}
