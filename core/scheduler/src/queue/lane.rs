//! One seat's unclaimed blocks, in one word.
//!
//! A lane holds an epoch, a "seated" bit and a range of blocks. An epoch other than the loop's means "this
//! seat's home share, untouched", so starting a loop writes no lane but the caller's. The seat's owner claims
//! from the front, thieves take from the back, and only the owner refills a lane, when it is empty. So a lane
//! once seen empty holds, from then on, only blocks that its owner will see to.
//!
//! All accesses are `Relaxed`: a lane publishes no data, and each block changes hands by one compare-and-swap
//! on one word. The board's [`Door`](super::Door) orders one loop's accesses before the next's.

use core::ops::Range;

use crate::chunk::share;
use crate::sync::{AtomicUsize, Ordering::Relaxed};

const INDEX_BITS: u32 = (usize::BITS - 6) / 2;
const INDEX_MASK: usize = (1 << INDEX_BITS) - 1;
const SEATED: usize = 1 << (2 * INDEX_BITS);
const EPOCH_SHIFT: u32 = 2 * INDEX_BITS + 1;

/// Tells one loop on a board from the recent ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Epoch(pub(crate) usize);

impl Epoch {
    /// The epoch of a cleared lane. No loop has it.
    pub const CLEARED: Self = Self(0);
    const LAST: usize = if cfg!(loom) { 2 } else { usize::MAX >> EPOCH_SHIFT };

    /// The next loop's epoch. On a wrap, `clear_lanes` must clear every lane of the board: one that sat out
    /// a whole cycle would otherwise look current and empty, and its home share would be lost.
    #[inline]
    pub fn next(self, clear_lanes: impl FnOnce()) -> Self {
        if self.0 < Self::LAST {
            return Self(self.0 + 1);
        }
        clear_lanes();
        Self(1)
    }
}

/// What is needed to read the lanes of one loop.
#[derive(Clone, Copy, Debug)]
pub struct Round {
    epoch: Epoch,
    blocks: usize,
    shares: usize,
}

impl Round {
    /// The most blocks that a lane can count.
    pub const MAX_BLOCKS: usize = INDEX_MASK;

    /// A loop of `blocks` blocks, dealt to the first `shares` seats.
    #[inline]
    pub fn new(epoch: Epoch, blocks: usize, shares: usize) -> Self {
        assert!(blocks <= Self::MAX_BLOCKS && shares > 0);
        Self { epoch, blocks, shares }
    }

    /// The blocks that `seat` starts with.
    #[cfg_attr(feature = "std", inline)]
    pub fn home(self, seat: usize) -> Range<usize> {
        share(self.blocks, self.shares, seat)
    }

    #[inline]
    fn pack(self, seated: bool, blocks: Range<usize>) -> usize {
        self.epoch.0 << EPOCH_SHIFT
            | if seated { SEATED } else { 0 }
            | blocks.start << INDEX_BITS
            | blocks.end
    }

    #[cfg_attr(feature = "std", inline)]
    fn unpack(self, seat: usize, word: usize) -> (bool, Range<usize>) {
        if word >> EPOCH_SHIFT == self.epoch.0 {
            (word & SEATED != 0, (word >> INDEX_BITS & INDEX_MASK)..(word & INDEX_MASK))
        } else {
            (false, self.home(seat))
        }
    }
}

/// See the module's description.
pub struct Lane(AtomicUsize);

impl Lane {
    const_unless_loom! {
        /// A lane that no loop has touched.
        pub fn cleared() -> Self {
            Self(AtomicUsize::new(0))
        }
    }

    /// For the board's holder, between loops.
    pub fn clear(&self) {
        self.0.store(0, Relaxed);
    }

    /// Becomes the owner of this lane, which is number `seat`, unless it has one.
    #[inline]
    pub fn sit(&self, round: Round, seat: usize) -> bool {
        self.update(round, seat, |seated, blocks| (!seated).then(|| (round.pack(true, blocks), ()))).is_some()
    }

    /// For the owner: replaces the lane's blocks, when it has none or before the loop opens.
    #[inline]
    pub fn fill(&self, round: Round, blocks: Range<usize>) {
        self.0.store(round.pack(true, blocks), Relaxed);
    }

    /// For the owner: claims `count(left)` blocks from the front. Also returns how many stay.
    #[inline]
    pub fn claim(&self, round: Round, count: impl Fn(usize) -> usize) -> Option<(Range<usize>, usize)> {
        // An owned lane is current, so the seat's number is not needed.
        self.update(round, 0, |_, blocks| {
            let cut = blocks.start + count(blocks.len()).max(1).min(blocks.len());
            (!blocks.is_empty())
                .then(|| (round.pack(true, cut..blocks.end), (blocks.start..cut, blocks.end - cut)))
        })
    }

    /// Takes the back half of lane number `seat`; or all, if it has no owner and at most `few` blocks.
    #[inline]
    pub fn steal(&self, round: Round, seat: usize, few: usize) -> Option<Range<usize>> {
        self.update(round, seat, |seated, blocks| {
            let kept = if !seated && blocks.len() <= few { 0 } else { blocks.len() / 2 };
            let cut = blocks.start + kept;
            (!blocks.is_empty()).then(|| (round.pack(seated, blocks.start..cut), cut..blocks.end))
        })
    }

    #[inline]
    fn update<R>(
        &self,
        round: Round,
        seat: usize,
        change: impl Fn(bool, Range<usize>) -> Option<(usize, R)>,
    ) -> Option<R> {
        let mut word = self.0.load(Relaxed);
        loop {
            let (seated, blocks) = round.unpack(seat, word);
            let (next, result) = change(seated, blocks)?;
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
    fn an_untouched_lane_holds_its_home_share() {
        let (lane, round) = (Lane::cleared(), Round::new(Epoch(1), 100, 4));
        assert_eq!(lane.steal(round, 1, 0), Some(37..50));
        assert!(lane.sit(round, 1));
        assert!(!lane.sit(round, 1));
        assert_eq!(lane.claim(round, |_| 10), Some((25..35, 2)));
        assert_eq!(lane.steal(round, 1, 100), Some(36..37));
        assert_eq!(lane.claim(round, |_| 10), Some((35..36, 0)));
        assert_eq!(lane.claim(round, |_| 10), None);
        assert_eq!(lane.steal(round, 1, 0), None);
        assert_eq!(lane.steal(Round::new(Epoch(2), 8, 2), 1, 4), Some(4..8));
    }

    #[test]
    fn the_largest_loop_and_last_epoch_fit() {
        let (lane, round) = (Lane::cleared(), Round::new(Epoch(Epoch::LAST), Round::MAX_BLOCKS, 1));
        assert!(lane.sit(round, 0));
        assert_eq!(lane.claim(round, |left| left), Some((0..Round::MAX_BLOCKS, 0)));
        assert_eq!(lane.steal(round, 0, 0), None);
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
