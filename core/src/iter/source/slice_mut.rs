//! Mutable slices, handed out in disjoint parts.

use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;
use core::slice::from_raw_parts_mut;

use super::slice::nonzero;
use crate::iter::{Indexed, exclusively};

/// A `&'a mut [T]` that several threads may take disjoint parts of.
struct Parts<'a, T> {
    start: *mut T,
    len: usize,
    _borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: as for `&mut [T]`.
unsafe impl<T: Send> Send for Parts<'_, T> {}
// SAFETY: a shared reference reaches elements only through `with_chunk`, which gives each to one thread.
unsafe impl<T: Send> Sync for Parts<'_, T> {}

impl<'a, T> Parts<'a, T> {
    #[inline]
    fn new(slice: &'a mut [T]) -> Self {
        Self { start: slice.as_mut_ptr(), len: slice.len(), _borrow: PhantomData }
    }

    /// Opens the chunks of `size` elements at `indices`; the last is cut to the slice's end.
    ///
    /// # Safety
    ///
    /// Each of those chunks starts within the slice, and nothing else has used or will use it.
    #[inline(always)]
    unsafe fn with_chunk<R>(
        &self,
        indices: Range<usize>,
        size: usize,
        visit: impl FnOnce(ChunkPtr<T>) -> R,
    ) -> R {
        let edge = |index: usize| if size == 1 { index } else { index.saturating_mul(size).min(self.len) };
        let (first, end) = (edge(indices.start), edge(indices.end));
        // SAFETY: the elements are within the slice, and the caller promises that nothing else uses them.
        let elements = unsafe { from_raw_parts_mut(self.start.add(first), end - first) };
        exclusively(elements, |start| visit(ChunkPtr { start, first }))
    }
}

impl<T> fmt::Debug for Parts<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[_; {}]", self.len)
    }
}

/// Points to the elements of one call of `with_chunk`, which start at the slice's index `first`.
pub struct ChunkPtr<T> {
    start: *mut T,
    first: usize,
}

impl<T> ChunkPtr<T> {
    /// # Safety
    ///
    /// The element is within the chunk that `with_chunk` opened.
    #[inline(always)]
    unsafe fn at(self, index: usize) -> *mut T {
        // SAFETY: the element is in the slice that `start` came from, as the caller promises.
        unsafe { self.start.add(index - self.first) }
    }
}

impl<T> Clone for ChunkPtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for ChunkPtr<T> {}

/// A parallel iterator over mutable references to a slice's elements.
#[derive(Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct IterMut<'a, T> {
    parts: Parts<'a, T>,
}

impl<'a, T> From<&'a mut [T]> for IterMut<'a, T> {
    #[inline]
    fn from(slice: &'a mut [T]) -> Self {
        Self { parts: Parts::new(slice) }
    }
}

indexed_pipeline!(['a, T: Send] IterMut<'a, T> => &'a mut T);

// SAFETY: each index is one element of the slice, and is taken at most once.
unsafe impl<'a, T: Send> Indexed for IterMut<'a, T> {
    type Local = ();
    type ChunkPtr = ChunkPtr<T>;

    #[inline]
    fn index_count(&self) -> usize {
        self.parts.len
    }

    #[inline(always)]
    unsafe fn with_chunk<R>(&self, indices: Range<usize>, visit: impl FnOnce(ChunkPtr<T>) -> R) -> R {
        // SAFETY: the indices are unused and below `index_count`.
        unsafe { self.parts.with_chunk(indices, 1, visit) }
    }

    #[inline(always)]
    unsafe fn get(&self, chunk_ptr: ChunkPtr<T>, (): &mut (), index: usize) -> &'a mut T {
        // SAFETY: the index is unused and within the chunk that `with_chunk` opened.
        unsafe { &mut *chunk_ptr.at(index) }
    }
}

/// A parallel iterator over a slice's mutable chunks, of which the last may be shorter unless `EXACT`.
#[derive(Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct ChunksMut<'a, T, const EXACT: bool = false> {
    parts: Parts<'a, T>,
    size: usize,
    remainder: Parts<'a, T>,
}

/// A parallel iterator over a slice's whole mutable chunks.
pub type ChunksExactMut<'a, T> = ChunksMut<'a, T, true>;

/// The chunks of `size` elements, which must not be 0. If `EXACT`, only the whole ones.
#[inline]
#[track_caller]
pub fn chunks_mut<T, const EXACT: bool>(slice: &mut [T], size: usize) -> ChunksMut<'_, T, EXACT> {
    let size = nonzero(size);
    let (chunks, remainder) = slice.split_at_mut(slice.len() - if EXACT { slice.len() % size } else { 0 });
    ChunksMut { parts: Parts::new(chunks), size, remainder: Parts::new(remainder) }
}

impl<'a, T> ChunksExactMut<'a, T> {
    /// The elements after the last whole chunk.
    pub fn remainder(&mut self) -> &mut [T] {
        // SAFETY: no chunk covers these elements, and we borrow them through `self`.
        unsafe { from_raw_parts_mut(self.remainder.start, self.remainder.len) }
    }

    /// Takes the elements after the last whole chunk. Later calls give an empty slice.
    pub fn take_remainder(&mut self) -> &'a mut [T] {
        let taken = core::mem::replace(&mut self.remainder, Parts::new(&mut []));
        // SAFETY: no chunk covers these elements, and `self` has given them up.
        unsafe { from_raw_parts_mut(taken.start, taken.len) }
    }

    /// Gives up the chunks for the elements after them.
    pub fn into_remainder(mut self) -> &'a mut [T] {
        self.take_remainder()
    }
}

indexed_pipeline!(['a, T: Send, const EXACT: bool] ChunksMut<'a, T, EXACT> => &'a mut [T]);

// SAFETY: each index is a chunk of its own within the slice, and is taken at most once.
unsafe impl<'a, T: Send, const EXACT: bool> Indexed for ChunksMut<'a, T, EXACT> {
    type Local = ();
    type ChunkPtr = ChunkPtr<T>;

    #[inline]
    fn index_count(&self) -> usize {
        self.parts.len.div_ceil(self.size)
    }

    #[inline(always)]
    unsafe fn with_chunk<R>(&self, indices: Range<usize>, visit: impl FnOnce(ChunkPtr<T>) -> R) -> R {
        // SAFETY: the indices are unused and below `index_count`.
        unsafe { self.parts.with_chunk(indices, self.size, visit) }
    }

    #[inline(always)]
    unsafe fn get(&self, chunk_ptr: ChunkPtr<T>, (): &mut (), index: usize) -> &'a mut [T] {
        let first = index * self.size;
        let len = if EXACT { self.size } else { self.size.min(self.parts.len - first) };
        // SAFETY: the index is unused, and its elements are among those that `with_chunk` opened.
        unsafe { from_raw_parts_mut(chunk_ptr.at(first), len) }
    }
}
