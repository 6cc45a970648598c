//! Maps a loop of any length onto the few bits that a lane has.

use core::ops::Range;

use super::{Limits, VECTOR_ITEMS};

/// Positions grouped into equal blocks; the last takes the remainder too.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    first: usize,
    end: usize,
    size: usize,
    count: usize,
    /// How many blocks at the front have one position more.
    longer: usize,
}

impl Blocks {
    /// Groups the non-empty `positions` into at most `most` blocks. Blocks are single positions unless that
    /// would make too many, break the minimum length, or cut `cheap` items finer than a vector.
    #[inline]
    pub fn new(positions: Range<usize>, limits: Limits, most: usize, cheap: bool) -> Self {
        let len = positions.len();
        let mut size = len.div_ceil(most);
        if cheap && len >= VECTOR_ITEMS * VECTOR_ITEMS {
            size = size.next_multiple_of(VECTOR_ITEMS);
        }
        size = size.max(limits.min_len);
        Self { first: positions.start, end: positions.end, size, count: (len / size).max(1), longer: 0 }
    }

    /// Groups the `positions` into `count` blocks, from 1 to their number, as [`share`] does.
    pub fn even(positions: Range<usize>, count: usize) -> Self {
        let (size, longer) = (positions.len() / count, positions.len() % count);
        Self { first: positions.start, end: positions.end, size, count, longer }
    }

    /// How many blocks there are.
    #[inline]
    pub fn count(&self) -> usize {
        self.count
    }

    /// The whole blocks in `items`, and at least 1.
    #[inline]
    pub fn covering(&self, items: usize) -> usize {
        if self.size == 1 { items } else { items / self.size }.max(1)
    }

    /// About how many positions `blocks` blocks hold.
    #[inline]
    pub fn items_in(&self, blocks: usize) -> usize {
        blocks.saturating_mul(self.size)
    }

    /// The positions of a range of blocks.
    #[cfg_attr(feature = "std", inline)]
    pub fn positions(&self, blocks: Range<usize>) -> Range<usize> {
        let edge = |block: usize| {
            if block == self.count {
                self.end
            } else {
                self.first + block * self.size + block.min(self.longer)
            }
        };
        edge(blocks.start)..edge(blocks.end)
    }
}

/// Share `index` of `len` things cut into `shares` contiguous ranges, the longer ones first. An index past
/// the last share gets an empty range.
#[cfg_attr(feature = "std", inline)]
pub fn share(len: usize, shares: usize, index: usize) -> Range<usize> {
    let (size, longer) = (len / shares, len % shares);
    let edge = |index: usize| index.min(shares) * size + index.min(longer);
    edge(index)..edge(index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_tile_the_range_with_the_longer_first() {
        let shares: std::vec::Vec<_> = (0..5).map(|index| share(10, 4, index)).collect();
        assert_eq!(shares, [0..3, 3..6, 6..8, 8..10, 10..10]);
    }

    #[test]
    fn blocks_cover_any_length_within_their_limits() {
        for len in [1, 2, 255, 256, 1_000, 8_191, 8_192, 1 << 31, usize::MAX - 5] {
            for (min_len, cheap) in [(1, false), (1, true), (7, true), (300, false), (usize::MAX, false)] {
                let blocks = Blocks::new(5..5 + len, Limits::new(min_len, usize::MAX), 8_191, cheap);
                let count = blocks.count();
                assert!(count <= 8_191);
                assert_eq!(blocks.positions(0..count), 5..5 + len);
                assert!(blocks.positions(0..1).len() >= min_len.min(len));
                assert!(blocks.positions(count - 1..count).len() >= min_len.min(len));
            }
        }
    }
}
