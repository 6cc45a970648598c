//! The last few levels of a merge sort, between the slice and a buffer of its length.
//!
//! Each step is a value that owns some items, and that moves them to its destination when it drops,
//! sorted or not. So however a comparison panics, the slice ends up holding each item once.

use alloc::vec::Vec;
use core::{mem, slice};

use super::Compare;
use crate::raw::{CallSite, PoolLocator, join};

pub(super) fn sort<T: Send, H: PoolLocator>(
    call: CallSite<H>,
    items: &mut [T],
    compare: &impl Compare<T>,
    threads: usize,
) {
    let (len, mut buffer) = (items.len(), Vec::<T>::new());
    if size_of::<T>() == 0 || buffer.try_reserve_exact(len).is_err() {
        return items.sort_by(compare);
    }
    // A level of merging costs three of the standard library's, so only a long sort gets spare parts.
    let parts = if len < 1 << 16 { threads } else { 2 * threads };
    Sort { items: items.as_mut_ptr(), buffer: buffer.as_mut_ptr(), len, into_buffer: false }
        .run(call, compare, parts);
}

/// A sort that owns `len` items at `items`, and has sole use of as many places there and at `buffer`.
struct Sort<T> {
    items: *mut T,
    buffer: *mut T,
    len: usize,
    into_buffer: bool,
}

// SAFETY: the step has exclusive access to its items.
unsafe impl<T: Send> Send for Sort<T> {}

impl<T: Send> Sort<T> {
    fn run<H: PoolLocator>(self, call: CallSite<H>, compare: &impl Compare<T>, parts: usize) {
        let Self { items, buffer, len, into_buffer } = self;
        if parts < 2 || len < parts {
            // SAFETY: this step owns the items.
            return unsafe { slice::from_raw_parts_mut(items, len) }.sort_by(compare);
        }
        let (left_parts, middle) = (parts / 2, len / parts * (parts / 2));
        let (from, to) = if into_buffer { (items, buffer) } else { (buffer, items) };
        mem::forget(self);
        // SAFETY: `middle` is within both areas. The halves end at `from` before `merge` runs or drops, as
        // `join` has run or dropped both by then.
        let (merge, left, right) = unsafe {
            let half = |start, len| Self {
                items: items.add(start),
                buffer: buffer.add(start),
                len,
                into_buffer: !into_buffer,
            };
            let merge =
                Merge { left: from, left_len: middle, right: from.add(middle), right_len: len - middle, to };
            (merge, half(0, middle), half(middle, len - middle))
        };
        join(call, || left.run(call, compare, left_parts), || right.run(call, compare, parts - left_parts));
        merge.run(call, compare, parts);
    }
}

impl<T> Drop for Sort<T> {
    fn drop(&mut self) {
        if self.into_buffer {
            // SAFETY: this step has sole use of both areas, and the first holds the items.
            unsafe { self.buffer.copy_from_nonoverlapping(self.items, self.len) }
        }
    }
}

/// A merge that owns the items of two sorted runs, and has sole use of places for them all at `to`, in the other area.
struct Merge<T> {
    left: *mut T,
    left_len: usize,
    right: *mut T,
    right_len: usize,
    to: *mut T,
}

// SAFETY: the step has exclusive access to its items.
unsafe impl<T: Send> Send for Merge<T> {}

impl<T: Send> Merge<T> {
    fn run<H: PoolLocator>(mut self, call: CallSite<H>, compare: &impl Compare<T>, parts: usize) {
        // SAFETY: this step owns the items.
        let (left, right) = unsafe {
            (
                slice::from_raw_parts(self.left, self.left_len),
                slice::from_raw_parts(self.right, self.right_len),
            )
        };
        if parts < 2 || left.is_empty() || right.is_empty() {
            return self.interleave(compare);
        }
        // Whatever the comparison says, both cuts are within their runs. Of equal items, the left's come first.
        let (left_cut, right_cut) = if left.len() >= right.len() {
            (left.len() / 2, right.partition_point(|item| compare(item, &left[left.len() / 2]).is_lt()))
        } else {
            (left.partition_point(|item| compare(&right[right.len() / 2], item).is_ge()), right.len() / 2)
        };
        let low = Self { left_len: left_cut, right_len: right_cut, ..self };
        // SAFETY: `low` owns the front of each run from now on.
        unsafe { self.advance(left_cut, right_cut) };
        let parts = parts.div_ceil(2);
        join(call, || low.run(call, compare, parts), || self.run(call, compare, parts));
    }

    /// Merges until one run is spent, and leaves the rest to `drop`.
    fn interleave(mut self, compare: &impl Compare<T>) {
        while let steps @ 1.. = self.left_len.min(self.right_len) {
            for _ in 0..steps {
                // SAFETY: each run has an item for each step. One moves to its place, and is given up.
                unsafe {
                    let takes_right = compare(&*self.right, &*self.left).is_lt();
                    let next = core::hint::select_unpredictable(takes_right, self.right, self.left);
                    self.to.copy_from_nonoverlapping(next, 1);
                    self.advance(usize::from(!takes_right), usize::from(takes_right));
                }
            }
        }
    }

    /// # Safety
    ///
    /// The runs have that many items at their fronts, which are now in place or another step's.
    #[inline]
    unsafe fn advance(&mut self, left: usize, right: usize) {
        // SAFETY: the runs have that many items, as the caller promises, and `to` has a place for each.
        unsafe {
            (self.left, self.right, self.to) =
                (self.left.add(left), self.right.add(right), self.to.add(left + right))
        };
        self.left_len -= left;
        self.right_len -= right;
    }
}

impl<T> Drop for Merge<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the runs hold this step's items, and there is a place for each.
        unsafe {
            self.to.copy_from_nonoverlapping(self.left, self.left_len);
            self.to.add(self.left_len).copy_from_nonoverlapping(self.right, self.right_len);
        }
    }
}
