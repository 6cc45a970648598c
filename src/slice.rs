//! Parallel iterators over slices, and sorting.

use core::cmp::Ordering;

use granule_core::iter::source;
pub use granule_core::iter::source::{
    Chunks, ChunksExact, ChunksExactMut, ChunksMut, Iter, IterMut, Windows,
};
use granule_core::sort;

use crate::current::here;

/// Parallel methods of slices.
pub trait ParallelSlice<T: Sync> {
    /// The slice that the other methods work on.
    fn as_parallel_slice(&self) -> &[T];

    /// Iterates over chunks of `chunk_size` elements. The last may be shorter.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let sums: Vec<i32> = [1, 2, 3, 4, 5].par_chunks(2).map(|chunk| chunk.iter().sum()).collect();
    /// assert_eq!(sums, [3, 7, 5]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    #[track_caller]
    fn par_chunks(&self, chunk_size: usize) -> Chunks<'_, T> {
        source::chunks(self.as_parallel_slice(), chunk_size)
    }

    /// Like [`par_chunks`](Self::par_chunks), but leaves out a shorter last chunk.
    #[track_caller]
    fn par_chunks_exact(&self, chunk_size: usize) -> ChunksExact<'_, T> {
        source::chunks_exact(self.as_parallel_slice(), chunk_size)
    }

    /// Iterates over every `window_size` consecutive elements.
    ///
    /// # Panics
    ///
    /// If `window_size` is 0.
    #[track_caller]
    fn par_windows(&self, window_size: usize) -> Windows<'_, T> {
        source::windows(self.as_parallel_slice(), window_size)
    }
}

impl<T: Sync> ParallelSlice<T> for [T] {
    #[inline]
    fn as_parallel_slice(&self) -> &[T] {
        self
    }
}

/// Parallel methods of mutable slices.
pub trait ParallelSliceMut<T: Send> {
    /// The slice that the other methods work on.
    fn as_parallel_slice_mut(&mut self) -> &mut [T];

    /// Iterates over mutable chunks of `chunk_size` elements. The last may be shorter.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let mut image = [0; 6];
    /// image.par_chunks_mut(3).enumerate().for_each(|(y, row)| row.fill(y));
    /// assert_eq!(image, [0, 0, 0, 1, 1, 1]);
    /// ```
    ///
    /// # Panics
    ///
    /// If `chunk_size` is 0.
    #[track_caller]
    fn par_chunks_mut(&mut self, chunk_size: usize) -> ChunksMut<'_, T> {
        source::chunks_mut(self.as_parallel_slice_mut(), chunk_size)
    }

    /// Like [`par_chunks_mut`](Self::par_chunks_mut), but leaves out a shorter last chunk.
    #[track_caller]
    fn par_chunks_exact_mut(&mut self, chunk_size: usize) -> ChunksExactMut<'_, T> {
        source::chunks_mut(self.as_parallel_slice_mut(), chunk_size)
    }

    /// Sorts, keeping equal elements in their order. It allocates up to twice the slice's size.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let mut numbers = [3, 1, 2];
    /// numbers.par_sort();
    /// assert_eq!(numbers, [1, 2, 3]);
    /// ```
    ///
    /// # Panics
    ///
    /// As the standard library's sorts may, if the order is not total. After any panic the slice still holds
    /// each element once.
    #[cfg(feature = "alloc")]
    #[inline]
    #[track_caller]
    fn par_sort(&mut self)
    where
        T: Ord,
    {
        self.par_sort_by(by_less_than);
    }

    /// Like [`par_sort`](Self::par_sort), in the order that `compare` gives.
    #[cfg(feature = "alloc")]
    #[inline]
    #[track_caller]
    fn par_sort_by<F: Fn(&T, &T) -> Ordering + Sync>(&mut self, compare: F) {
        sort::stable(here(), self.as_parallel_slice_mut(), compare);
    }

    /// Like [`par_sort`](Self::par_sort), in the order of the keys that `f` gives.
    #[cfg(feature = "alloc")]
    #[inline]
    #[track_caller]
    fn par_sort_by_key<K: Ord, F: Fn(&T) -> K + Sync>(&mut self, f: F) {
        self.par_sort_by(|a, b| by_less_than(&f(a), &f(b)));
    }

    /// Like [`par_sort_by_key`](Self::par_sort_by_key), calling `f` once for each element.
    #[cfg(feature = "alloc")]
    #[track_caller]
    fn par_sort_by_cached_key<K: Ord + Send, F: Fn(&T) -> K + Sync>(&mut self, f: F) {
        use crate::prelude::*;

        let items = self.as_parallel_slice_mut();
        let keyed = items.par_iter_mut().enumerate().map(|(index, item)| (f(item), index));
        let mut order: alloc::vec::Vec<_> = keyed.collect();
        order.par_sort_unstable();
        // Follows each cycle of the permutation, and marks its places as done.
        for start in 0..items.len() {
            let mut place = start;
            while let from = core::mem::replace(&mut order[place].1, place)
                && from != start
                && from != place
            {
                items.swap(place, from);
                place = from;
            }
        }
    }

    /// Like `par_sort`, but equal elements may change places, differently from call to call. It allocates
    /// nothing, and is usually faster.
    #[inline]
    #[track_caller]
    fn par_sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.par_sort_unstable_by(by_less_than);
    }

    /// Like [`par_sort_unstable`](Self::par_sort_unstable), in the order that `compare` gives.
    #[inline]
    #[track_caller]
    fn par_sort_unstable_by<F: Fn(&T, &T) -> Ordering + Sync>(&mut self, compare: F) {
        sort::unstable(here(), self.as_parallel_slice_mut(), compare);
    }

    /// Like [`par_sort_unstable`](Self::par_sort_unstable), in the order of the keys that `f` gives.
    #[inline]
    #[track_caller]
    fn par_sort_unstable_by_key<K: Ord, F: Fn(&T) -> K + Sync>(&mut self, f: F) {
        self.par_sort_unstable_by(|a, b| by_less_than(&f(a), &f(b)));
    }
}

impl<T: Send> ParallelSliceMut<T> for [T] {
    #[inline]
    fn as_parallel_slice_mut(&mut self) -> &mut [T] {
        self
    }
}

/// The sorts ask only whether one item is less. Like the standard library's, they then follow `<`, even for a type
/// whose `cmp` disagrees with it.
#[inline]
fn by_less_than<T: Ord>(a: &T, b: &T) -> Ordering {
    if a < b { Ordering::Less } else { Ordering::Greater }
}
