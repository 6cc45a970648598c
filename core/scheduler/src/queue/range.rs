//! An *atomic range*: the blocks of one thread's current range that it has not claimed yet, in one word.
//!
//! A loop starts with its blocks divided evenly among its threads. Each thread claims from the front of its own range,
//! and when that is empty it steals the back half of another's. This is the "static stealing" schedule of LLVM's OpenMP
//! runtime, with the halving of lazy binary splitting (Tzannes and others, 2010).
//!
//! The word holds an epoch, an "owned" bit, and the start and end of the blocks.
//!
//! | State | Meaning | Left by |
//! |---|---|---|
//! | untouched | The epoch is not the loop's, which stands for the initial range. So starting a loop writes only the caller's word. | `acquire` or `steal` |
//! | unowned | Thieves have taken blocks, and no thread has come for the rest. | `acquire` |
//! | owned | One thread claims from the front, and calls `fill` with what it has stolen. In a loop that runs in order, all threads claim from the caller's. | the next loop's epoch |
//!
//! No block is lost. Only the owner refills a range, and it does not leave before its range is empty. So once a thief
//! has seen a range empty, any blocks that appear there later are sure to be run, and the thief need not look again.
//!
//! All accesses are `Relaxed`: a range publishes no data, and each block changes hands by one compare-and-swap on one
//! word. The [`Gate`](super::JoinGate) orders one loop's accesses before the next loop's.

use core::ops::Range;

use crate::chunk::even_range;
use crate::sync::{AtomicUsize, Ordering::Relaxed};

const BLOCK_BITS: u32 = (usize::BITS - 6) / 2;
const BLOCK_MASK: usize = (1 << BLOCK_BITS) - 1;
const OWNED: usize = 1 << (2 * BLOCK_BITS);
const EPOCH_SHIFT: u32 = 2 * BLOCK_BITS + 1;

/// Tells one loop in a slot from the recent ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epoch(pub(crate) usize);

impl Epoch {
    /// The epoch of a cleared range. No loop has it.
    pub const CLEARED: Self = Self(0);
    const LAST: usize = if cfg!(loom) { 2 } else { usize::MAX >> EPOCH_SHIFT };

    /// The next loop's epoch. On a wrap, `clear_ranges` must clear every range of the slot. One that was not
    /// used for a whole cycle would otherwise look current and empty, and its initial blocks would be lost.
    pub fn next(self, clear_ranges: impl FnOnce()) -> Self {
        if self.0 < Self::LAST {
            return Self(self.0 + 1);
        }
        clear_ranges();
        Self(1)
    }
}

/// How one loop's blocks are divided at its start, which is needed to decode its ranges.
#[derive(Clone, Copy, Debug)]
pub struct Partition {
    epoch: Epoch,
    blocks: usize,
    ranges: usize,
}

impl Partition {
    /// The most blocks that a range can count.
    pub const MAX_BLOCKS: usize = BLOCK_MASK;

    /// A loop of `blocks` blocks, divided among the first `ranges` ranges.
    pub fn new(epoch: Epoch, blocks: usize, ranges: usize) -> Self {
        assert!(blocks <= Self::MAX_BLOCKS && ranges > 0);
        Self { epoch, blocks, ranges }
    }

    /// The blocks that range `number` starts with.
    pub fn initial_range(self, number: usize) -> Range<usize> {
        even_range(self.blocks, self.ranges, number)
    }

    fn pack(self, is_owned: bool, blocks: Range<usize>) -> usize {
        let owned = if is_owned { OWNED } else { 0 };
        self.epoch.0 << EPOCH_SHIFT | owned | blocks.start << BLOCK_BITS | blocks.end
    }

    fn unpack(self, number: usize, word: usize) -> (bool, Range<usize>) {
        if word >> EPOCH_SHIFT == self.epoch.0 {
            (word & OWNED != 0, (word >> BLOCK_BITS & BLOCK_MASK)..(word & BLOCK_MASK))
        } else {
            (false, self.initial_range(number))
        }
    }
}

/// The blocks that an owner has claimed, and how many stay in its range.
type Claim = (Range<usize>, usize);

/// A range of blocks that its owner claims from the front, and that other threads steal from the back.
pub struct AtomicRange(AtomicUsize);

impl AtomicRange {
    const_unless_loom! {
        /// A range that no loop has touched.
        pub fn cleared() -> Self {
            Self(AtomicUsize::new(0))
        }
    }

    /// For the slot's owner, between loops.
    pub fn clear(&self) {
        self.0.store(0, Relaxed);
    }

    /// Becomes the owner of this range, which has this `number`, unless it has one.
    pub fn acquire(&self, partition: Partition, number: usize) -> bool {
        let own = |is_owned: bool, blocks| (!is_owned).then(|| (partition.pack(true, blocks), ()));
        self.update(partition, number, own).is_some()
    }

    /// For the owner: replaces the range's blocks, when it has none or before the loop opens.
    pub fn fill(&self, partition: Partition, blocks: Range<usize>) {
        self.0.store(partition.pack(true, blocks), Relaxed);
    }

    /// Claims `count(left)` blocks from the front of an owned range, unless that is `None`.
    pub fn claim(
        &self,
        partition: Partition,
        count: impl Fn(&Range<usize>) -> Option<usize>,
    ) -> Option<Claim> {
        // An owned range has the current epoch, so its number is not needed.
        self.update(partition, 0, |_, blocks| {
            let cut = blocks.start + (!blocks.is_empty()).then(|| count(&blocks))??.max(1).min(blocks.len());
            Some((partition.pack(true, cut..blocks.end), (blocks.start..cut, blocks.end - cut)))
        })
    }

    /// Takes the back half of this range, which has this `number`. It takes all if it has no owner and at most `few`
    /// blocks, but never more than `most`.
    pub fn steal(
        &self,
        partition: Partition,
        number: usize,
        few: usize,
        most: usize,
    ) -> Option<Range<usize>> {
        self.update(partition, number, |is_owned, blocks| {
            let kept = if !is_owned && blocks.len() <= few { 0 } else { blocks.len() / 2 };
            let cut = blocks.start + kept.max(blocks.len().saturating_sub(most));
            (!blocks.is_empty()).then(|| (partition.pack(is_owned, blocks.start..cut), cut..blocks.end))
        })
    }

    fn update<R>(
        &self,
        partition: Partition,
        number: usize,
        change: impl Fn(bool, Range<usize>) -> Option<(usize, R)>,
    ) -> Option<R> {
        let mut word = self.0.load(Relaxed);
        loop {
            let (is_owned, blocks) = partition.unpack(number, word);
            let (next, result) = change(is_owned, blocks)?;
            match self.0.compare_exchange_weak(word, next, Relaxed, Relaxed) {
                Ok(_) => return Some(result),
                Err(seen) => word = seen,
            }
        }
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn an_untouched_range_holds_its_initial_blocks() {
        let (range, partition) = (AtomicRange::cleared(), Partition::new(Epoch(1), 100, 4));
        assert_eq!(range.steal(partition, 1, 0, usize::MAX), Some(37..50));
        assert!(range.acquire(partition, 1));
        assert!(!range.acquire(partition, 1));
        assert_eq!(range.claim(partition, |_| Some(10)), Some((25..35, 2)));
        assert_eq!(range.steal(partition, 1, 100, usize::MAX), Some(36..37));
        assert_eq!(range.claim(partition, |_| Some(10)), Some((35..36, 0)));
        assert_eq!(range.claim(partition, |_| Some(10)), None);
        assert_eq!(range.steal(partition, 1, 0, usize::MAX), None);
        assert_eq!(range.steal(Partition::new(Epoch(2), 8, 2), 1, 4, usize::MAX), Some(4..8));
        assert_eq!(range.steal(Partition::new(Epoch(1), 8, 2), 1, 4, 1), Some(7..8));
    }

    #[test]
    fn the_largest_loop_and_last_epoch_fit() {
        let (range, partition) =
            (AtomicRange::cleared(), Partition::new(Epoch(Epoch::LAST), Partition::MAX_BLOCKS, 1));
        assert!(range.acquire(partition, 0));
        assert_eq!(range.claim(partition, |left| Some(left.len())), Some((0..Partition::MAX_BLOCKS, 0)));
        assert_eq!(range.steal(partition, 0, 0, usize::MAX), None);
    }

    #[test]
    fn no_epoch_recurs_without_a_clear() {
        let (mut epoch, mut used) = (Epoch::CLEARED, std::vec![]);
        for _ in 0..3 * Epoch::LAST {
            epoch = epoch.next(|| used.clear());
            assert!(epoch != Epoch::CLEARED && !used.contains(&epoch));
            used.push(epoch);
        }
    }
}
