//! Adapters that keep their base's indices and need to know them.

use crate::iter::source::indexed_pipeline;
use crate::iter::{CallSite, Consumer, Indexed, Options, Pipeline, PoolLocator};

/// A parallel iterator that pairs each item with its index.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Enumerate<I> {
    base: I,
}

/// Pairs each item of `base` with its index.
#[inline]
pub fn enumerate<I>(base: I) -> Enumerate<I> {
    Enumerate { base }
}

indexed_pipeline!([I: Indexed] Enumerate<I> => (usize, I::Yielded));

// SAFETY: each index is the base's.
unsafe impl<I: Indexed> Indexed for Enumerate<I> {
    indices_of_base!(I);
    share_with!(base: I);
    type Local = I::Local;

    #[inline]
    fn options(&self) -> Options {
        self.base.options()
    }

    #[inline(always)]
    unsafe fn get(&self, chunk_ptr: I::ChunkPtr, local: &mut I::Local, index: usize) -> Self::Yielded {
        // SAFETY: the indices are the base's own, so what the caller promises of them holds for the base.
        (index, unsafe { self.base.get(chunk_ptr, local, index) })
    }
}

/// A parallel iterator with options for its loop: bounds on a chunk, a schedule or a name.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Configured<I> {
    base: I,
    options: Options,
}

impl<I> Configured<I> {
    /// Gives the loop over `base` these `options`.
    #[inline]
    pub fn new(base: I, options: Options) -> Self {
        Self { base, options }
    }
}

// SAFETY: the items and their indices are the base's.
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

// SAFETY: each index is the base's.
unsafe impl<I: Indexed> Indexed for Configured<I> {
    indices_of_base!(I);
    share_with!(base: I);
    type Local = I::Local;

    #[inline]
    fn options(&self) -> Options {
        self.base.options().and(self.options)
    }

    #[inline(always)]
    unsafe fn get(&self, chunk_ptr: I::ChunkPtr, local: &mut I::Local, index: usize) -> I::Yielded {
        // SAFETY: the indices are the base's own, so what the caller promises of them holds for the base.
        unsafe { self.base.get(chunk_ptr, local, index) }
    }
}
