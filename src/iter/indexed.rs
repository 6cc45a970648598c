//! What a parallel iterator can do when its items have indices.

use granule_core::iter::{Indexed, Limits, Options, adapt};

use super::{
    Enumerate, IntoParallelIterator, MaxLen, MinLen, ParallelIterator, Rev, Skip, StepBy, Take, Zip, ZipEq,
};

/// A parallel iterator that knows its length, and the index of each item.
#[expect(clippy::len_without_is_empty, reason = "as in rayon, and in `ExactSizeIterator`")]
pub trait IndexedParallelIterator: ParallelIterator + Indexed {
    /// The number of items.
    #[inline]
    fn len(&self) -> usize {
        self.index_count()
    }

    /// Pairs each item with that of `zip_op` at the same index. The longer side's extra items are dropped.
    #[inline]
    fn zip<Z>(self, zip_op: Z) -> Zip<Self, Z::Iter>
    where
        Z: IntoParallelIterator<Iter: IndexedParallelIterator>,
    {
        adapt::zip(self, zip_op.into_par_iter())
    }

    /// Like [`zip`](Self::zip), for sides of one length.
    ///
    /// # Panics
    ///
    /// If their lengths differ.
    #[inline]
    #[track_caller]
    fn zip_eq<Z: IntoParallelIterator<Iter: IndexedParallelIterator>>(
        self,
        zip_op: Z,
    ) -> ZipEq<Self, Z::Iter> {
        let other = zip_op.into_par_iter();
        assert_eq!(self.len(), other.len(), "iterators must have the same length");
        adapt::zip(self, other)
    }

    /// The items, last first.
    #[inline]
    fn rev(self) -> Rev<Self> {
        adapt::rev(self)
    }

    /// The first `n` items.
    #[inline]
    fn take(self, n: usize) -> Take<Self> {
        Take::new(self, 0, n)
    }

    /// All but the first `n` items. Earlier stages, such as a `map`, are not run for those.
    #[inline]
    fn skip(self, n: usize) -> Skip<Self> {
        Skip::new(self, n, usize::MAX)
    }

    /// The first item and every `step`th after it. Earlier stages are not run for the others.
    ///
    /// # Panics
    ///
    /// If `step` is 0.
    #[inline]
    #[track_caller]
    fn step_by(self, step: usize) -> StepBy<Self> {
        adapt::step_by(self, step)
    }

    /// The index of some item for which `predicate` holds. The loop stops at one.
    #[inline]
    #[track_caller]
    fn position_any<P: Fn(Self::Item) -> bool + Sync + Send>(self, predicate: P) -> Option<usize> {
        self.enumerate().find_map_any(|(index, item)| predicate(item).then_some(index))
    }

    /// The index of the first item for which `predicate` holds. Items after one are skipped.
    #[inline]
    #[track_caller]
    fn position_first<P: Fn(Self::Item) -> bool + Sync + Send>(self, predicate: P) -> Option<usize> {
        self.enumerate().find_map_first(|(index, item)| predicate(item).then_some(index))
    }

    /// Replaces what `target` holds by the items, in its own memory if that is large enough.
    #[cfg(feature = "alloc")]
    #[inline]
    #[track_caller]
    fn collect_into_vec(self, target: &mut alloc::vec::Vec<Self::Item>) {
        target.clear();
        super::ParallelExtend::par_extend(target, self);
    }

    /// Pairs each item with its index.
    #[inline]
    fn enumerate(self) -> Enumerate<Self> {
        adapt::enumerate(self)
    }

    /// Keeps at least `min` consecutive items together: on one thread, and in one accumulator of a `fold`.
    /// Speed does not need it, as the loop measures itself.
    #[inline]
    fn with_min_len(self, min: usize) -> MinLen<Self> {
        MinLen::new(self, Options { limits: Limits::new(min, usize::MAX), ..Options::NONE })
    }

    /// Processes at most `max` items together, and so in one accumulator of a `fold`. If `max` is
    /// below twice [`with_min_len`](Self::with_min_len)'s minimum, the minimum wins: up to `2 * min - 1` items, which
    /// cannot be cut in two, may stay together. A `reproducible` loop ignores the maximum.
    #[inline]
    fn with_max_len(self, max: usize) -> MaxLen<Self> {
        MaxLen::new(self, Options { limits: Limits::new(1, max), ..Options::NONE })
    }
}

impl<I: ParallelIterator + Indexed> IndexedParallelIterator for I {}
