//! Adapters whose indices are some of their base's, or the same in another order.

use core::ops::Range;

use crate::iter::drive::Discard;
use crate::iter::source::indexed_pipeline;
use crate::iter::{Indexed, Options};
use crate::raw::after_dropping;

/// The `Indexed` items of an adapter whose method `in_base` gives the base's indices that some of its own
/// stand for.
macro_rules! reindexed {
    ($base:ty) => {
        type Local = <$base>::Local;
        type ChunkPtr = <$base>::ChunkPtr;
        share_with!(base: $base);

        #[inline(always)]
        unsafe fn with_chunk<R>(&self, indices: Range<usize>, visit: impl FnOnce(Self::ChunkPtr) -> R) -> R {
            // SAFETY: only these indices, which are unused, stand for those of the base.
            unsafe { self.base.with_chunk(self.in_base(indices), visit) }
        }

        #[inline]
        unsafe fn discard(&self, indices: Range<usize>) {
            // SAFETY: only these indices, which are unused, stand for those of the base.
            unsafe { self.base.discard(self.in_base(indices)) }
        }
    };
}

/// A parallel iterator over another's items, last first.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Rev<I> {
    base: I,
}

/// The items of `base`, last first.
#[inline]
pub fn rev<I: Indexed>(base: I) -> Rev<I> {
    Rev { base }
}

impl<I: Indexed> Rev<I> {
    #[inline]
    fn in_base(&self, indices: Range<usize>) -> Range<usize> {
        self.index_count() - indices.end..self.index_count() - indices.start
    }
}

indexed_pipeline!([I: Indexed] Rev<I> => I::Yielded);

// SAFETY: each index stands for one of the base's, and no two for the same.
unsafe impl<I: Indexed> Indexed for Rev<I> {
    reindexed!(I);

    #[inline]
    fn index_count(&self) -> usize {
        self.base.index_count()
    }

    #[inline]
    fn options(&self) -> Options {
        self.base.options()
    }

    #[inline]
    unsafe fn release(&mut self) {
        // SAFETY: the base is released only here, and this is called once.
        unsafe { self.base.release() }
    }

    #[inline(always)]
    unsafe fn get(&self, chunk_ptr: I::ChunkPtr, local: &mut I::Local, index: usize) -> I::Yielded {
        // SAFETY: only this index, which is unused and in the chunk, stands for that of the base.
        unsafe { self.base.get(chunk_ptr, local, self.index_count() - 1 - index) }
    }
}

/// A parallel iterator over a range of another's items.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Trimmed<I> {
    base: I,
    /// Within the base's index_count.
    kept: Range<usize>,
}

impl<I: Indexed> Trimmed<I> {
    /// Leaves out `skip` items, and keeps `take` of the rest, as far as there are that many.
    #[inline]
    pub fn new(base: I, skip: usize, take: usize) -> Self {
        let start = skip.min(base.index_count());
        Self { kept: start..start + take.min(base.index_count() - start), base }
    }

    #[inline]
    fn in_base(&self, indices: Range<usize>) -> Range<usize> {
        self.kept.start + indices.start..self.kept.start + indices.end
    }
}

indexed_pipeline!([I: Indexed] Trimmed<I> => I::Yielded);

// SAFETY: each index stands for one that is kept, and the others are discarded on release.
unsafe impl<I: Indexed> Indexed for Trimmed<I> {
    reindexed!(I);

    #[inline]
    fn index_count(&self) -> usize {
        self.kept.end - self.kept.start
    }

    #[inline]
    fn options(&self) -> Options {
        self.base.options()
    }

    #[inline]
    unsafe fn release(&mut self) {
        // SAFETY: this is called once, and no index of this adapter stands for the head or the tail.
        unsafe {
            self.base.release();
            let unless_a_drop_panics = Discard(&self.base, self.kept.clone());
            drop((
                Discard(&self.base, 0..self.kept.start),
                Discard(&self.base, self.kept.end..self.base.index_count()),
            ));
            core::mem::forget(unless_a_drop_panics);
        }
    }

    #[inline(always)]
    unsafe fn get(&self, chunk_ptr: I::ChunkPtr, local: &mut I::Local, index: usize) -> I::Yielded {
        // SAFETY: only this index, which is unused and in the chunk, stands for that of the base.
        unsafe { self.base.get(chunk_ptr, local, self.kept.start + index) }
    }
}

/// A parallel iterator over every so many items of another.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct StepBy<I> {
    base: I,
    step: usize,
}

/// The first item of `base`, and every `step`th after it.
#[inline]
#[track_caller]
pub fn step_by<I: Indexed>(base: I, step: usize) -> StepBy<I> {
    assert!(step != 0, "step must not be zero");
    StepBy { base, step }
}

impl<I: Indexed> StepBy<I> {
    #[inline]
    fn in_base(&self, indices: Range<usize>) -> Range<usize> {
        let edge = |index: usize| index.saturating_mul(self.step).min(self.base.index_count());
        edge(indices.start)..edge(indices.end)
    }
}

indexed_pipeline!([I: Indexed] StepBy<I> => I::Yielded);

// SAFETY: each index stands for a step's worth of the base's, of which the first is within its index_count.
unsafe impl<I: Indexed> Indexed for StepBy<I> {
    reindexed!(I);

    #[inline]
    fn index_count(&self) -> usize {
        self.base.index_count().div_ceil(self.step)
    }

    #[inline]
    fn options(&self) -> Options {
        let options = self.base.options();
        Options { limits: options.limits.in_units_of(self.step), ..options }
    }

    #[inline]
    unsafe fn release(&mut self) {
        // SAFETY: the base is released only here, and this is called once.
        unsafe { self.base.release() }
    }

    #[inline(always)]
    unsafe fn get(&self, chunk_ptr: I::ChunkPtr, local: &mut I::Local, index: usize) -> I::Yielded {
        let first = index * self.step;
        let stepped_over = Discard(&self.base, first + 1..self.in_base(index..index + 1).end);
        // SAFETY: only this index, which is unused and in the chunk, stands for those of the base.
        let item = unsafe { self.base.get(chunk_ptr, local, first) };
        after_dropping(stepped_over, item)
    }
}
