//! `zip`: two chains in step.

use core::mem;
use core::ops::Range;

use crate::iter::drive::Discard;
use crate::iter::source::indexed_pipeline;
use crate::iter::{Indexed, Options};

/// A parallel iterator over pairs of items, as long as the shorter of its two sides.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Zip<A, B> {
    a: A,
    b: B,
}

/// Pairs the items of `a` with those of `b`.
#[inline]
pub fn zip<A, B>(a: A, b: B) -> Zip<A, B> {
    Zip { a, b }
}

indexed_pipeline!([A: Indexed, B: Indexed] Zip<A, B> => (A::Yielded, B::Yielded));

// SAFETY: each index is the same one on both sides, and is used up on both or on neither.
unsafe impl<A: Indexed, B: Indexed> Indexed for Zip<A, B> {
    type Local = (A::Local, B::Local);
    type ChunkPtr = (A::ChunkPtr, B::ChunkPtr);
    share_with!(a: A, b: B);

    #[inline]
    fn index_count(&self) -> usize {
        self.a.index_count().min(self.b.index_count())
    }

    #[inline]
    fn options(&self) -> Options {
        self.a.options().and(self.b.options())
    }

    #[inline]
    unsafe fn release(&mut self) {
        // SAFETY: this is called once, and no index of the pair reaches the longer side's tail.
        unsafe {
            self.a.release();
            let all_of_a = Discard(&self.a, 0..self.a.index_count());
            self.b.release();
            mem::forget(all_of_a);
            let unless_a_drop_panics = Discard(&*self, 0..self.index_count());
            drop((
                Discard(&self.a, self.index_count()..self.a.index_count()),
                Discard(&self.b, self.index_count()..self.b.index_count()),
            ));
            mem::forget(unless_a_drop_panics);
        }
    }

    #[inline(always)]
    unsafe fn with_chunk<R>(&self, indices: Range<usize>, visit: impl FnOnce(Self::ChunkPtr) -> R) -> R {
        // SAFETY: an index of the pair that is unused is unused on both sides.
        unsafe { self.a.with_chunk(indices.clone(), |a| self.b.with_chunk(indices, |b| visit((a, b)))) }
    }

    #[inline(always)]
    unsafe fn get(&self, (a, b): Self::ChunkPtr, local: &mut Self::Local, index: usize) -> Self::Yielded {
        let unless_a_panics = Discard(&self.b, index..index + 1);
        // SAFETY: an index of the pair that is unused is unused on both sides.
        unsafe {
            let a = self.a.get(a, &mut local.0, index);
            mem::forget(unless_a_panics);
            (a, self.b.get(b, &mut local.1, index))
        }
    }

    #[inline]
    unsafe fn discard(&self, indices: Range<usize>) {
        let _b = Discard(&self.b, indices.clone());
        // SAFETY: an index of the pair that is unused is unused on both sides.
        unsafe { self.a.discard(indices) }
    }
}
