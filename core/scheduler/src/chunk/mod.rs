//! How a loop's indices are divided. This is pure arithmetic, with no atomics and no clock.
//!
//! Each thread works through a *range* of consecutive indices, and hands the loop's body one *chunk* of it per call.
//! Threads claim and steal in units of [`Blocks`], and size their claims by a [`ChunkSize`]. Times are nanoseconds.
//!
//! ```
//! # use granule_scheduler as granule;
//! use granule::chunk::{ChunkSize, Rate, even_range};
//!
//! // The second of four threads starts with these items.
//! let mut range = even_range(100_000, 4, 1);
//! assert_eq!(range, 25_000..50_000);
//!
//! // Its chunks grow from one item to those that take 2 µs, where a steal costs about 0.5 µs.
//! let (mut size, mut chunks) = (ChunkSize::ONE_ITEM, Vec::new());
//! while !range.is_empty() {
//!     let items = size.claim(range.len());
//!     let nanos = 10 * items as u64; // Run the chunk, and time it.
//!     size = size.towards(ChunkSize::new(Rate::new(items, nanos), 2_000, 500));
//!     range.start += items;
//!     chunks.push(items);
//! }
//! assert_eq!(chunks[..6], [1, 4, 16, 64, 200, 200]);
//! ```

#![forbid(unsafe_code)]

mod blocks;
mod size;

use core::ops::Range;

pub use self::blocks::{Blocks, even_range};
pub use self::size::{ChunkSize, Rate};

/// Chunks that are a multiple of this leave no scalar remainder in a vectorised body.
const VECTOR_ITEMS: usize = 16;

/// How a loop's items are dealt to threads. Under any schedule, a loop runs on its caller while its pool has as
/// many shared loops open as it has room for. The iterators' `with_schedule` has an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Schedule {
    /// As measurements suggest: inline, or on some threads in chunks of a few microseconds.
    #[default]
    Auto,
    /// Always shared, in one contiguous range for each thread, the longer ranges first. A range is never
    /// split, but one whose thread is late is run whole by another.
    Static,
    /// Always shared, and taken `with_min_len` items at a time, by default one, by whichever thread is free. Items
    /// start in their order, as from a queue, except under the small policy for microcontrollers.
    Dynamic,
}

/// The user's bounds on how many items are processed together. Where they conflict, the minimum wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    min_len: usize,
    max_len: usize,
    schedule: Option<Schedule>,
    /// Whether earlier items should run first, because later ones may not be needed.
    prefers_order: bool,
}

impl Limits {
    /// No bounds.
    pub const NONE: Self = Self { min_len: 1, max_len: usize::MAX, schedule: None, prefers_order: false };
    /// No bounds, but threads take their chunks from the front of the loop.
    #[doc(hidden)]
    pub const IN_ORDER: Self = Self { prefers_order: true, ..Self::NONE };

    /// At least `min_len` items and at most `max_len`. Bounds of 0 count as 1.
    #[inline]
    pub fn new(min_len: usize, max_len: usize) -> Self {
        Self { min_len: min_len.max(1), max_len: max_len.max(1), ..Self::NONE }
    }

    /// No bounds, but an explicit schedule.
    #[doc(hidden)]
    #[inline]
    pub fn scheduled(schedule: Schedule) -> Self {
        Self { schedule: Some(schedule), ..Self::NONE }
    }

    /// The tighter of each pair of bounds, and the `later` schedule.
    #[doc(hidden)]
    #[inline]
    pub fn and(self, later: Self) -> Self {
        Self {
            min_len: self.min_len.max(later.min_len),
            max_len: self.max_len.min(later.max_len),
            schedule: later.schedule.or(self.schedule),
            prefers_order: self.prefers_order || later.prefers_order,
        }
    }

    /// The same bounds, for indices that each stand for `items` of these.
    #[doc(hidden)]
    #[inline]
    pub fn in_units_of(self, items: usize) -> Self {
        let max_len = if self.max_len == usize::MAX { usize::MAX } else { (self.max_len / items).max(1) };
        Self { min_len: self.min_len.div_ceil(items), max_len, ..self }
    }

    /// The fewest items that are processed together.
    #[inline]
    pub fn min_len(self) -> usize {
        self.min_len
    }

    #[inline]
    pub(crate) fn max_len(self) -> usize {
        self.max_len
    }

    #[inline]
    pub(crate) fn schedule(self) -> Schedule {
        self.schedule.unwrap_or_default()
    }

    /// Whether all threads claim from the front of one range.
    #[inline]
    pub(crate) fn is_in_order(self) -> bool {
        self.schedule() == Schedule::Dynamic || self.prefers_order && self.schedule() == Schedule::Auto
    }

    /// Whether a loop of `len` items must start a new partial result with each chunk, to keep to the maximum.
    #[inline]
    pub(crate) fn folds_chunks_apart(self, len: usize) -> bool {
        len > self.max_len
    }

    /// Whether a loop of `len` items may run as one range on its caller.
    #[inline]
    pub(crate) fn allow_fast_path(self, len: usize) -> bool {
        !self.folds_chunks_apart(len) && self.schedule() == Schedule::Auto
    }

    /// Like `chunk_len` where there is no maximum, but a rest of under half of `wanted` goes into this chunk too.
    #[inline(always)]
    pub(crate) fn part_len(self, wanted: usize, left: usize) -> usize {
        let len = wanted.max(self.min_len);
        if left.saturating_sub(len) < (wanted / 2).max(self.min_len) { left } else { len }
    }

    /// The most threads that `len` items can occupy.
    #[inline]
    pub(crate) fn max_threads(self, len: usize) -> usize {
        if self.min_len == 1 { len } else { len / self.min_len }
    }

    /// The length of the next chunk: near `wanted`, and leaving no rest below the minimum. It exceeds the maximum only
    /// if `left` cannot be cut into two chunks of the minimum.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline)]
    pub(crate) fn chunk_len(self, wanted: usize, left: usize) -> usize {
        let len = wanted.min(self.max_len).max(self.min_len);
        match left.saturating_sub(self.min_len) {
            longest if len <= longest => len,
            longest if left > self.max_len && longest >= self.min_len => longest,
            _ => left,
        }
    }
}

/// The length that divides `len` into about so many `parts`.
#[inline]
pub(crate) fn part_of(len: usize, parts: usize) -> usize {
    let part = len.div_ceil(parts);
    if part > VECTOR_ITEMS / 2 { part.next_multiple_of(VECTOR_ITEMS) } else { part }
}

/// About an eighth of `len`: the chunk that runs between two readings of the clock.
#[inline]
pub(crate) fn eighth(len: usize) -> usize {
    part_of(len, 8)
}

/// Removes the first `len` indices of `range` and returns them.
#[inline]
pub(crate) fn take_front(range: &mut Range<usize>, len: usize) -> Range<usize> {
    let start = range.start;
    range.start += len.min(range.end - start);
    start..range.start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_eighth_is_at_most_a_quarter_of_a_longer_loop() {
        for len in 8..5_000 {
            assert!((len / 8..=len / 4).contains(&eighth(len)), "{len}");
        }
        assert_eq!(eighth(2), 1);
        assert_eq!(eighth(usize::MAX), 1 << (usize::BITS - 3));
    }

    #[test]
    fn chunks_keep_both_limits_and_the_minimum_wins() {
        assert_eq!(Limits::new(1, 10).chunk_len(50, 100), 10);
        assert_eq!(Limits::new(20, 10).chunk_len(50, 100), 20);
        assert_eq!(Limits::new(20, 30).chunk_len(1, 39), 39);
        assert_eq!(Limits::new(10, 100).chunk_len(100, 105), 95);
        assert_eq!(Limits::NONE.chunk_len(50, 7), 7);
        assert_eq!(Limits::new(0, 0).chunk_len(0, 7), 1);
    }
}
