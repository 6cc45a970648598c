//! Where items come from.

/// Implements [`Pipeline`](super::Pipeline) for an [`Indexed`](super::Indexed) type by reading it in place.
macro_rules! indexed_pipeline {
    ([$($generics:tt)*] $source:ty => $item:ty) => {
        // SAFETY: `drive_indexed` feeds each index below `index_count` at most once, in ranges.
        unsafe impl<$($generics)*> $crate::iter::Pipeline for $source {
            type Yielded = $item;

            #[inline]
            fn exact_len(&self) -> Option<usize> {
                Some($crate::iter::Indexed::index_count(self))
            }

            #[inline]
            fn drive<H, C>(self, call: $crate::iter::CallSite<H>, consumer: C) -> C::Output
            where
                H: $crate::iter::PoolLocator,
                C: $crate::iter::Consumer<$item>,
            {
                $crate::iter::drive_indexed(self, call, consumer)
            }
        }
    };
}
pub(crate) use indexed_pipeline;

/// The `ChunkPtr` of a source that needs none.
macro_rules! no_chunk_ptr {
    () => {
        type ChunkPtr = ();

        #[inline(always)]
        unsafe fn with_chunk<R>(&self, _: core::ops::Range<usize>, visit: impl FnOnce(()) -> R) -> R {
            visit(())
        }
    };
}

/// The `ChunkPtr` of a source whose items come from one small field. As a copy it stays in a register, where the
/// field would be read again after each of the body's writes.
macro_rules! field_as_chunk_ptr {
    ($field:ident: $chunk_ptr:ty) => {
        type ChunkPtr = $chunk_ptr;

        #[inline(always)]
        unsafe fn with_chunk<R>(&self, _: core::ops::Range<usize>, visit: impl FnOnce($chunk_ptr) -> R) -> R {
            visit(self.$field)
        }
    };
}

mod custom;
mod owned;
mod range;
mod slice;
mod slice_mut;

pub use self::custom::{FromSource, Source};
#[cfg(feature = "alloc")]
pub use self::owned::VecIntoIter;
pub use self::owned::{ArrayIntoIter, OptionIntoIter};
pub use self::range::{Integer, RangeIter};
pub use self::slice::{Chunks, ChunksExact, Iter, Windows, chunks, chunks_exact, windows};
pub use self::slice_mut::{ChunksExactMut, ChunksMut, IterMut, chunks_mut};
