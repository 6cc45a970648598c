//! Adapters that keep their base's positions and need to know them.

use crate::iter::source::indexed_pipeline;
use crate::iter::{CallSite, Consumer, Indexed, Options, Pipeline, PoolLocator};

/// A parallel iterator that pairs each item with its index.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Enumerate<I> {
    base: I,
}

impl<I> Enumerate<I> {
    #[doc(hidden)]
    #[inline]
    pub fn new(base: I) -> Self {
        Self { base }
    }
}

indexed_pipeline!([I: Indexed] Enumerate<I> => (usize, I::Yielded));

// SAFETY: each position is the base's.
unsafe impl<I: Indexed> Indexed for Enumerate<I> {
    positions_of_base!(I);
    share_with!(base: I);
    type Local = I::Local;

    #[inline]
    fn options(&self) -> Options {
        self.base.options()
    }

    #[inline(always)]
    unsafe fn get(&self, window: I::Window, local: &mut I::Local, position: usize) -> Self::Yielded {
        // SAFETY: the caller's duty is the same.
        (position, unsafe { self.base.get(window, local, position) })
    }
}

/// A parallel iterator with options for its loop: bounds on a piece, a schedule or a name.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Configured<I> {
    base: I,
    options: Options,
}

impl<I> Configured<I> {
    #[doc(hidden)]
    #[inline]
    pub fn new(base: I, options: Options) -> Self {
        Self { base, options }
    }
}

// SAFETY: the items and their positions are the base's.
unsafe impl<I: Pipeline> Pipeline for Configured<I> {
    type Yielded = I::Yielded;

    #[inline]
    fn exact_len(&self) -> Option<usize> {
        self.base.exact_len()
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<I::Yielded>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        self.base.drive(call.with(self.options), consumer)
    }
}

// SAFETY: each position is the base's.
unsafe impl<I: Indexed> Indexed for Configured<I> {
    positions_of_base!(I);
    share_with!(base: I);
    type Local = I::Local;

    #[inline]
    fn options(&self) -> Options {
        self.base.options().and(self.options)
    }

    #[inline(always)]
    unsafe fn get(&self, window: I::Window, local: &mut I::Local, position: usize) -> I::Yielded {
        // SAFETY: the caller's duty is the same.
        unsafe { self.base.get(window, local, position) }
    }
}
