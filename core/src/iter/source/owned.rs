//! Vectors, arrays and options, whose elements move into the loop.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::{fmt, ptr};

use crate::iter::Indexed;

/// Drops the elements at `indices`.
///
/// # Safety
///
/// They are initialised, may be written, and are not used again.
#[inline]
unsafe fn drop_elements<T>(start: *mut T, indices: Range<usize>) {
    // SAFETY: the caller promises that the elements are initialised, writable and not used again.
    unsafe { ptr::slice_from_raw_parts_mut(start.add(indices.start), indices.len()).drop_in_place() }
}

/// A parallel iterator that moves the elements out of a vector.
#[cfg(feature = "alloc")]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct VecIntoIter<T> {
    /// Emptied on release, after which it keeps only the buffer.
    vec: Vec<T>,
    /// The buffer, from release on.
    start: *mut T,
    len: usize,
}

#[cfg(feature = "alloc")]
const _: () = {
    // SAFETY: as for `Vec<T>`.
    unsafe impl<T: Send> Send for VecIntoIter<T> {}
    // SAFETY: for `T: !Sync`, a shared reference reaches elements only by moving each to one thread.
    unsafe impl<T: Send> Sync for VecIntoIter<T> {}

    impl<T> From<Vec<T>> for VecIntoIter<T> {
        #[inline]
        fn from(vec: Vec<T>) -> Self {
            Self { len: vec.len(), start: ptr::null_mut(), vec }
        }
    }

    impl<T: Clone + Sync> Clone for VecIntoIter<T> {
        fn clone(&self) -> Self {
            self.vec.clone().into()
        }
    }

    impl<T> fmt::Debug for VecIntoIter<T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.debug_struct("IntoIter").field("len", &self.len).finish_non_exhaustive()
        }
    }

    indexed_pipeline!([T: Send] VecIntoIter<T> => T);

    // SAFETY: once released, the vector drops no element, and each index is read or dropped at most once.
    unsafe impl<T: Send> Indexed for VecIntoIter<T> {
        type Local = ();
        field_as_chunk_ptr!(start: *mut T);

        #[inline]
        fn index_count(&self) -> usize {
            self.len
        }

        #[inline]
        unsafe fn release(&mut self) {
            // SAFETY: shortening only gives up ownership.
            unsafe { self.vec.set_len(0) };
            self.start = self.vec.as_mut_ptr();
        }

        #[inline(always)]
        unsafe fn get(&self, start: *mut T, (): &mut (), index: usize) -> T {
            // SAFETY: the index is unused and below `index_count`.
            unsafe { start.add(index).read() }
        }

        #[inline]
        unsafe fn discard(&self, indices: Range<usize>) {
            // SAFETY: the indices are unused and below `index_count`.
            unsafe { drop_elements(self.start, indices) }
        }
    }
};

/// A parallel iterator that moves the elements out of an array.
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct ArrayIntoIter<T, const N: usize> {
    /// Whole until released. In a cell, since elements are dropped in place through a shared reference.
    array: UnsafeCell<MaybeUninit<[T; N]>>,
    released: bool,
}

// SAFETY: for `T: !Sync`, a shared reference reaches elements only by moving each to one thread.
unsafe impl<T: Send, const N: usize> Sync for ArrayIntoIter<T, N> {}

impl<T, const N: usize> From<[T; N]> for ArrayIntoIter<T, N> {
    #[inline]
    fn from(array: [T; N]) -> Self {
        Self { array: UnsafeCell::new(MaybeUninit::new(array)), released: false }
    }
}

impl<T: Clone + Sync, const N: usize> Clone for ArrayIntoIter<T, N> {
    fn clone(&self) -> Self {
        // SAFETY: a released source is used through `Indexed` only, so the array is whole and unchanging.
        unsafe { (*self.array.get()).assume_init_ref() }.clone().into()
    }
}

impl<T, const N: usize> fmt::Debug for ArrayIntoIter<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IntoIter").field("len", &N).finish_non_exhaustive()
    }
}

impl<T, const N: usize> Drop for ArrayIntoIter<T, N> {
    #[inline]
    fn drop(&mut self) {
        if !self.released {
            // SAFETY: the array is whole.
            unsafe { self.array.get_mut().assume_init_drop() }
        }
    }
}

indexed_pipeline!([T: Send, const N: usize] ArrayIntoIter<T, N> => T);

// SAFETY: once released, the array drops no element, and each index is read or dropped at most once.
unsafe impl<T: Send, const N: usize> Indexed for ArrayIntoIter<T, N> {
    type Local = ();
    no_chunk_ptr!();

    #[inline]
    fn index_count(&self) -> usize {
        N
    }

    #[inline]
    unsafe fn release(&mut self) {
        self.released = true;
    }

    #[inline(always)]
    unsafe fn get(&self, (): (), (): &mut (), index: usize) -> T {
        // SAFETY: the index is unused and below `index_count`.
        unsafe { self.array.get().cast::<T>().add(index).read() }
    }

    #[inline]
    unsafe fn discard(&self, indices: Range<usize>) {
        // SAFETY: the indices are unused and below `index_count`.
        unsafe { drop_elements(self.array.get().cast::<T>(), indices) }
    }
}

/// A parallel iterator over the one item of an `Option` or `Result`, if it has it.
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct OptionIntoIter<T> {
    /// In a cell, since it is taken through a shared reference.
    item: UnsafeCell<Option<T>>,
    len: usize,
}

// SAFETY: a shared reference reaches the item only by moving it to one thread.
unsafe impl<T: Send> Sync for OptionIntoIter<T> {}

impl<T> From<Option<T>> for OptionIntoIter<T> {
    #[inline]
    fn from(item: Option<T>) -> Self {
        Self { len: item.is_some().into(), item: UnsafeCell::new(item) }
    }
}

impl<T> fmt::Debug for OptionIntoIter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IntoIter").field("len", &self.len).finish_non_exhaustive()
    }
}

indexed_pipeline!([T: Send] OptionIntoIter<T> => T);

// SAFETY: its one index is taken at most once. If it is discarded, the item is dropped with the source.
unsafe impl<T: Send> Indexed for OptionIntoIter<T> {
    type Local = ();
    no_chunk_ptr!();

    #[inline]
    fn index_count(&self) -> usize {
        self.len
    }

    #[inline(always)]
    unsafe fn get(&self, (): (), (): &mut (), _: usize) -> T {
        // SAFETY: there is an index, so there is an item; and it is unused, so no other thread reaches the cell.
        unsafe { (*self.item.get()).take().unwrap_unchecked() }
    }
}
