//! Adapters whose positions are some of their base's, or the same in another order.

use core::ops::Range;

use super::Discard;
use crate::iter::source::indexed_pipeline;
use crate::iter::{Indexed, Options};
use crate::raw::after_dropping;

/// The `Indexed` items of an adapter whose method `in_base` gives the base's positions that some of its own
/// stand for.
macro_rules! reindexed {
    ($base:ty) => {
        type Local = <$base>::Local;
        type Window = <$base>::Window;
        share_with!(base: $base);

        #[inline(always)]
        unsafe fn with_window<R>(&self, positions: Range<usize>, visit: impl FnOnce(Self::Window) -> R) -> R {
            // SAFETY: the caller's duty covers the positions that these stand for.
            unsafe { self.base.with_window(self.in_base(positions), visit) }
        }

        #[inline]
        unsafe fn discard(&self, positions: Range<usize>) {
            // SAFETY: the caller's duty covers the positions that these stand for.
            unsafe { self.base.discard(self.in_base(positions)) }
        }
    };
}

/// A parallel iterator over another's items, last first.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Rev<I> {
    base: I,
}

impl<I: Indexed> Rev<I> {
    #[doc(hidden)]
    #[inline]
    pub fn new(base: I) -> Self {
        Self { base }
    }

    #[inline]
    fn in_base(&self, positions: Range<usize>) -> Range<usize> {
        self.span() - positions.end..self.span() - positions.start
    }
}

indexed_pipeline!([I: Indexed] Rev<I> => I::Yielded);

// SAFETY: each position stands for one of the base's, and no two for the same.
unsafe impl<I: Indexed> Indexed for Rev<I> {
    reindexed!(I);

    #[inline]
    fn span(&self) -> usize {
        self.base.span()
    }

    #[inline]
    fn options(&self) -> Options {
        self.base.options()
    }

    #[inline]
    unsafe fn release(&mut self) {
        // SAFETY: the caller's duty is the same.
        unsafe { self.base.release() }
    }

    #[inline(always)]
    unsafe fn get(&self, window: I::Window, local: &mut I::Local, position: usize) -> I::Yielded {
        // SAFETY: the caller's duty covers the position that this stands for.
        unsafe { self.base.get(window, local, self.span() - 1 - position) }
    }
}

/// A parallel iterator over a range of another's items.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Trimmed<I> {
    base: I,
    /// Within the base's span.
    kept: Range<usize>,
}

impl<I: Indexed> Trimmed<I> {
    /// Leaves out `skip` items, and keeps `take` of the rest, as far as there are that many.
    #[doc(hidden)]
    #[inline]
    pub fn new(base: I, skip: usize, take: usize) -> Self {
        let start = skip.min(base.span());
        Self { kept: start..start + take.min(base.span() - start), base }
    }

    #[inline]
    fn in_base(&self, positions: Range<usize>) -> Range<usize> {
        self.kept.start + positions.start..self.kept.start + positions.end
    }
}

indexed_pipeline!([I: Indexed] Trimmed<I> => I::Yielded);

// SAFETY: each position stands for one that is kept, and the others are discarded on release.
unsafe impl<I: Indexed> Indexed for Trimmed<I> {
    reindexed!(I);

    #[inline]
    fn span(&self) -> usize {
        self.kept.end - self.kept.start
    }

    #[inline]
    fn options(&self) -> Options {
        self.base.options()
    }

    #[inline]
    unsafe fn release(&mut self) {
        // SAFETY: this is our one release, and no position of ours reaches the head or the tail.
        unsafe {
            self.base.release();
            let unless_a_drop_panics = Discard(&self.base, self.kept.clone());
            drop((
                Discard(&self.base, 0..self.kept.start),
                Discard(&self.base, self.kept.end..self.base.span()),
            ));
            core::mem::forget(unless_a_drop_panics);
        }
    }

    #[inline(always)]
    unsafe fn get(&self, window: I::Window, local: &mut I::Local, position: usize) -> I::Yielded {
        // SAFETY: the caller's duty covers the position that this stands for.
        unsafe { self.base.get(window, local, self.kept.start + position) }
    }
}

/// A parallel iterator over every so many items of another.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct StepBy<I> {
    base: I,
    step: usize,
}

impl<I: Indexed> StepBy<I> {
    #[doc(hidden)]
    #[inline]
    #[track_caller]
    pub fn new(base: I, step: usize) -> Self {
        assert!(step != 0, "step must not be zero");
        Self { base, step }
    }

    #[inline]
    fn in_base(&self, positions: Range<usize>) -> Range<usize> {
        let edge = |position: usize| position.saturating_mul(self.step).min(self.base.span());
        edge(positions.start)..edge(positions.end)
    }
}

indexed_pipeline!([I: Indexed] StepBy<I> => I::Yielded);

// SAFETY: each position stands for a step's worth of the base's, of which the first is within its span.
unsafe impl<I: Indexed> Indexed for StepBy<I> {
    reindexed!(I);

    #[inline]
    fn span(&self) -> usize {
        self.base.span().div_ceil(self.step)
    }

    #[inline]
    fn options(&self) -> Options {
        let options = self.base.options();
        Options { limits: options.limits.in_units_of(self.step), ..options }
    }

    #[inline]
    unsafe fn release(&mut self) {
        // SAFETY: the caller's duty is the same.
        unsafe { self.base.release() }
    }

    #[inline(always)]
    unsafe fn get(&self, window: I::Window, local: &mut I::Local, position: usize) -> I::Yielded {
        let first = position * self.step;
        let stepped_over = Discard(&self.base, first + 1..self.in_base(position..position + 1).end);
        // SAFETY: the caller's duty covers the positions that this stands for.
        let item = unsafe { self.base.get(window, local, first) };
        after_dropping(stepped_over, item)
    }
}
