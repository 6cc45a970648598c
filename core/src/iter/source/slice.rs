//! Shared slices.

use crate::iter::Indexed;

/// A parallel iterator over a slice's elements.
#[derive(Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Iter<'a, T> {
    slice: &'a [T],
}

impl<'a, T> From<&'a [T]> for Iter<'a, T> {
    #[inline]
    fn from(slice: &'a [T]) -> Self {
        Self { slice }
    }
}

indexed_pipeline!(['a, T: Sync] Iter<'a, T> => &'a T);

// SAFETY: indices are the slice's indices.
unsafe impl<'a, T: Sync> Indexed for Iter<'a, T> {
    type Local = ();
    field_as_chunk_ptr!(slice: &'a [T]);

    #[inline]
    fn index_count(&self) -> usize {
        self.slice.len()
    }

    #[inline(always)]
    unsafe fn get(&self, slice: &'a [T], (): &mut (), index: usize) -> &'a T {
        // SAFETY: the index is below `index_count`.
        unsafe { &*slice.as_ptr().add(index) }
    }
}

/// A parallel iterator over a slice's chunks, of which the last may be shorter.
#[derive(Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Chunks<'a, T> {
    slice: &'a [T],
    size: usize,
}

#[inline]
#[track_caller]
pub(super) fn nonzero(chunk_size: usize) -> usize {
    assert!(chunk_size != 0, "chunk_size must not be zero");
    chunk_size
}

/// The chunks of `size` elements, which must not be 0.
#[inline]
#[track_caller]
pub fn chunks<T>(slice: &[T], size: usize) -> Chunks<'_, T> {
    Chunks { slice, size: nonzero(size) }
}

indexed_pipeline!(['a, T: Sync] Chunks<'a, T> => &'a [T]);

// SAFETY: each index below `index_count` starts a chunk within the slice.
unsafe impl<'a, T: Sync> Indexed for Chunks<'a, T> {
    type Local = ();
    no_chunk_ptr!();

    #[inline]
    fn index_count(&self) -> usize {
        self.slice.len().div_ceil(self.size)
    }

    #[inline(always)]
    unsafe fn get(&self, (): (), (): &mut (), index: usize) -> &'a [T] {
        // SAFETY: the index is below `index_count`.
        let rest = unsafe { self.slice.get_unchecked(index * self.size..) };
        &rest[..self.size.min(rest.len())]
    }
}

/// A parallel iterator over a slice's whole chunks.
#[derive(Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct ChunksExact<'a, T> {
    slice: &'a [T],
    size: usize,
}

/// The whole chunks of `size` elements, which must not be 0.
#[inline]
#[track_caller]
pub fn chunks_exact<T>(slice: &[T], size: usize) -> ChunksExact<'_, T> {
    ChunksExact { slice, size: nonzero(size) }
}

impl<'a, T> ChunksExact<'a, T> {
    /// The elements after the last whole chunk.
    pub fn remainder(&self) -> &'a [T] {
        &self.slice[self.slice.len() - self.slice.len() % self.size..]
    }
}

indexed_pipeline!(['a, T: Sync] ChunksExact<'a, T> => &'a [T]);

// SAFETY: each index below `index_count` is a whole chunk within the slice.
unsafe impl<'a, T: Sync> Indexed for ChunksExact<'a, T> {
    type Local = ();
    no_chunk_ptr!();

    #[inline]
    fn index_count(&self) -> usize {
        self.slice.len() / self.size
    }

    #[inline(always)]
    unsafe fn get(&self, (): (), (): &mut (), index: usize) -> &'a [T] {
        // SAFETY: the index is below `index_count`.
        unsafe { core::slice::from_raw_parts(self.slice.as_ptr().add(index * self.size), self.size) }
    }
}

/// A parallel iterator over a slice's overlapping windows.
#[derive(Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Windows<'a, T> {
    slice: &'a [T],
    size: usize,
}

/// The windows of `size` elements, which must not be 0.
#[inline]
#[track_caller]
pub fn windows<T>(slice: &[T], size: usize) -> Windows<'_, T> {
    assert!(size != 0, "window_size must not be zero");
    Windows { slice, size }
}

indexed_pipeline!(['a, T: Sync] Windows<'a, T> => &'a [T]);

// SAFETY: each index below `index_count` starts a whole window within the slice.
unsafe impl<'a, T: Sync> Indexed for Windows<'a, T> {
    type Local = ();
    no_chunk_ptr!();

    #[inline]
    fn index_count(&self) -> usize {
        self.slice.len().saturating_sub(self.size - 1)
    }

    #[inline(always)]
    unsafe fn get(&self, (): (), (): &mut (), index: usize) -> &'a [T] {
        // SAFETY: the index is below `index_count`.
        unsafe { core::slice::from_raw_parts(self.slice.as_ptr().add(index), self.size) }
    }
}

// Derived, these would ask for `T: Clone`.
macro_rules! clone_by_fields {
    ($($source:ident)*) => {$(
        impl<T> Clone for $source<'_, T> {
            fn clone(&self) -> Self {
                Self { ..*self }
            }
        }
    )*};
}
clone_by_fields!(Iter Chunks ChunksExact Windows);
