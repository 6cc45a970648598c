//! Maps a loop of any length onto the few bits that an `AtomicRange` has.

use core::ops::Range;

use super::{Limits, VECTOR_ITEMS};

/// Indices grouped into equal blocks, so that a few bits can count a loop of any length. The last takes the remainder too.
///
/// ```
/// # use granule_scheduler as granule;
/// use granule::chunk::{Blocks, Limits};
///
/// let blocks = Blocks::new(0..1_000, Limits::NONE, 7, false);
/// assert_eq!((blocks.count(), blocks.indices(0..1), blocks.indices(5..6)), (6, 0..143, 715..1_000));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    first: usize,
    end: usize,
    size: usize,
    count: usize,
    /// How many blocks at the front have one index more.
    longer: usize,
}

impl Blocks {
    /// Groups `indices` into 1 to `most` blocks. Blocks are single indices unless that
    /// would make too many, break the minimum length, or cut `cheap` items finer than a vector.
    ///
    /// # Panics
    ///
    /// If `most` is 0.
    pub fn new(indices: Range<usize>, limits: Limits, most: usize, cheap: bool) -> Self {
        let len = indices.len();
        let mut size = len.div_ceil(most);
        if cheap && len >= VECTOR_ITEMS * VECTOR_ITEMS && limits.max_len >= VECTOR_ITEMS {
            size = size.next_multiple_of(VECTOR_ITEMS);
        }
        size = size.max(limits.min_len);
        Self { first: indices.start, end: indices.end, size, count: (len / size).max(1), longer: 0 }
    }

    /// Groups the `indices` into `count` blocks, from 1 to their number, as [`even_range`] does.
    ///
    /// # Panics
    ///
    /// If `count` is 0.
    pub fn even(indices: Range<usize>, count: usize) -> Self {
        let (size, longer) = (indices.len() / count, indices.len() % count);
        Self { first: indices.start, end: indices.end, size, count, longer }
    }

    /// How many blocks there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The whole blocks in `items`, and at least 1.
    pub fn whole_blocks_in(&self, items: usize) -> usize {
        if self.size == 1 { items } else { items / self.size }.max(1)
    }

    /// About how many indices `blocks` blocks hold.
    pub fn items_in(&self, blocks: usize) -> usize {
        blocks.saturating_mul(self.size)
    }

    /// The indices of a range of blocks, which must end by [`count`](Self::count).
    pub fn indices(&self, blocks: Range<usize>) -> Range<usize> {
        let start = |block: usize| self.first + block * self.size + block.min(self.longer);
        let edge = |block| if block == self.count { self.end } else { start(block) };
        edge(blocks.start)..edge(blocks.end)
    }
}

/// Range `number` of `0..len`, when that is divided into so many `ranges`, the longer ones first. A number past the
/// last range gives an empty one.
///
/// # Panics
///
/// If `ranges` is 0.
#[inline]
pub fn even_range(len: usize, ranges: usize, number: usize) -> Range<usize> {
    let (size, longer) = (len / ranges, len % ranges);
    let edge = |number: usize| number.min(ranges) * size + number.min(longer);
    edge(number)..edge(number.saturating_add(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn even_ranges_tile_the_indices_with_the_longer_first() {
        let ranges: std::vec::Vec<_> = (0..5).map(|index| even_range(10, 4, index)).collect();
        assert_eq!(ranges, [0..3, 3..6, 6..8, 8..10, 10..10]);
    }

    #[test]
    fn blocks_cover_any_length_within_their_limits() {
        for len in [1, 2, 255, 256, 1_000, 8_191, 8_192, 1 << 31, usize::MAX - 5] {
            for (min_len, cheap) in [(1, false), (1, true), (7, true), (300, false), (usize::MAX, false)] {
                let blocks = Blocks::new(5..5 + len, Limits::new(min_len, usize::MAX), 8_191, cheap);
                let count = blocks.count();
                assert!(count <= 8_191);
                assert_eq!(blocks.indices(0..count), 5..5 + len);
                assert!(blocks.indices(0..1).len() >= min_len.min(len));
                assert!(blocks.indices(count - 1..count).len() >= min_len.min(len));
            }
        }
    }
}
