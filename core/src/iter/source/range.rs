//! Ranges of integers.

use core::ops::{Range, RangeInclusive};

use crate::iter::layer::{Link, StopIndex, linked};
use crate::iter::{CallSite, Consumer, Flow, Indexed, Pipeline, PoolLocator, drive_indexed};

mod sealed {
    pub trait Sealed {}
}

/// A primitive integer.
pub trait Integer: sealed::Sealed + Copy + Ord + Send + Sync {
    /// `self + steps`, which is known to fit.
    fn forward(self, steps: usize) -> Self;

    /// `last - self`, for `self <= last`.
    fn steps_to(self, last: Self) -> u128;

    /// `self - 1`, which is known to fit.
    fn previous(self) -> Self;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl sealed::Sealed for $integer {}

        impl Integer for $integer {
            #[inline(always)]
            fn forward(self, steps: usize) -> Self {
                self.wrapping_add(steps as Self)
            }

            #[inline(always)]
            fn steps_to(self, last: Self) -> u128 {
                self.abs_diff(last) as u128
            }

            #[inline(always)]
            fn previous(self) -> Self {
                self.wrapping_sub(1)
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

/// A parallel iterator over a range of integers.
///
/// A range of more than `usize::MAX` numbers runs like any other, but has no indices: the methods that need
/// them panic.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct RangeIter<T, const INCLUSIVE: bool> {
    first: T,
    /// `None` if the range is empty.
    last: Option<T>,
}

impl<T: Integer> From<Range<T>> for RangeIter<T, false> {
    #[inline]
    fn from(range: Range<T>) -> Self {
        Self { first: range.start, last: (range.start < range.end).then(|| range.end.previous()) }
    }
}

impl<T: Integer> From<RangeInclusive<T>> for RangeIter<T, true> {
    #[inline]
    fn from(range: RangeInclusive<T>) -> Self {
        Self { first: *range.start(), last: (!range.is_empty()).then(|| *range.end()) }
    }
}

impl<T: Integer, const INCLUSIVE: bool> RangeIter<T, INCLUSIVE> {
    const MAY_OUTGROW_USIZE: bool = size_of::<T>() + INCLUSIVE as usize > size_of::<usize>();

    /// Runs as loops of `usize::MAX` numbers, one after another.
    #[cold]
    fn drive_in_rounds<H: PoolLocator, C: Consumer<T>>(
        mut self,
        call: CallSite<H>,
        consumer: &C,
    ) -> C::Output {
        let mut earlier = None;
        loop {
            let is_last = self.exact_len().is_some();
            let last = if is_last { self.last } else { Some(self.first.forward(usize::MAX - 1)) };
            // The first round uses up the indices, so the later ones stay at the last.
            let first = if earlier.is_some() { StopIndex::LAST } else { 0 };
            let link = Link { stop: &StopIndex::new(), place: 0, first, last: StopIndex::LAST };
            let round = drive_indexed(Self { last, ..self }, call, linked(consumer, link));
            let output = match earlier {
                Some(earlier) => consumer.merge(earlier, round),
                None => round,
            };
            if is_last || consumer.flow_after(&output) != Flow::Continue {
                return output;
            }
            (earlier, self.first) = (Some(output), self.first.forward(usize::MAX));
        }
    }
}

// SAFETY: with a length, this is `drive_indexed`, which feeds each index at most once, in ranges.
unsafe impl<T: Integer, const INCLUSIVE: bool> Pipeline for RangeIter<T, INCLUSIVE> {
    type Yielded = T;

    #[inline]
    fn exact_len(&self) -> Option<usize> {
        self.last.map_or(Some(0), |last| usize::try_from(self.first.steps_to(last)).ok()?.checked_add(1))
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<T>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        if Self::MAY_OUTGROW_USIZE && self.exact_len().is_none() {
            self.drive_in_rounds(call, &consumer)
        } else {
            drive_indexed(self, call, consumer)
        }
    }
}

// SAFETY: items are computed, and nothing is owned.
unsafe impl<T: Integer, const INCLUSIVE: bool> Indexed for RangeIter<T, INCLUSIVE> {
    type Local = ();
    field_as_chunk_ptr!(first: T);

    #[inline]
    fn index_count(&self) -> usize {
        self.exact_len().expect("the range has more than `usize::MAX` numbers, so they cannot be indexed")
    }

    #[inline(always)]
    unsafe fn get(&self, first: T, (): &mut (), index: usize) -> T {
        first.forward(index)
    }
}
