//! A merge sort between the slice and a buffer of its length, whose parts the standard library sorts.
//!
//! Random items are divided into a few equal parts for each thread. Nearly sorted ones are divided much further, each
//! time at the end of a run that is nearest the middle, as in Munro and Wild's peeksort. The standard library would
//! compare every item at every level, whereas here a run needs no work, and most merges move long stretches at once.
//!
//! Each part is a value that owns some items, and that moves them back to the slice when it drops, sorted or not. So
//! however a comparison panics, the slice ends up holding each item once.

use alloc::vec::Vec;
use core::ops::Range;
use core::{mem, slice};

use super::Compare;
use super::merge::Merge;
use super::runs::{SAMPLED, SAMPLES, order_middle_run, seems_sorted};
use crate::raw::{CallSite, PoolLocator, join};

/// Nearly sorted items are divided no further than this many.
const LEAF: usize = 64;

pub(super) fn sort<T: Send, H: PoolLocator>(
    call: CallSite<H>,
    items: &mut [T],
    compare: &impl Compare<T>,
    threads: usize,
) {
    let (len, mut buffer) = (items.len(), Vec::<T>::new());
    let is_divided = threads > 1 || len >= SAMPLED && seems_sorted(items, compare);
    if size_of::<T>() == 0 || !is_divided || buffer.try_reserve_exact(len).is_err() {
        return items.sort_by(compare);
    }
    // A level of merging costs three of the standard library's, so only a long sort gets spare parts.
    let parts = if len < 1 << 16 || threads == 1 { threads } else { 2 * threads };
    let whole = Part { items: items.as_mut_ptr(), buffer: buffer.as_mut_ptr(), len, is_in_buffer: false };
    whole.sort(call, compare, parts, None).move_back(call, compare, parts);
}

/// Owns `len` items, and has sole use of as many places in two areas, `items` and `buffer`. They are all in one of those.
struct Part<T> {
    items: *mut T,
    buffer: *mut T,
    len: usize,
    is_in_buffer: bool,
}

// SAFETY: a part has exclusive access to its items.
unsafe impl<T: Send> Send for Part<T> {}

impl<T: Send> Part<T> {
    fn as_slice(&mut self) -> &mut [T] {
        // SAFETY: this part owns the items, and they are in that area.
        unsafe {
            slice::from_raw_parts_mut(if self.is_in_buffer { self.buffer } else { self.items }, self.len)
        }
    }

    /// Sorts in at least so many `parts`, and leaves the items in either area. If they are among nearly sorted ones,
    /// `known_run` is those of them that are known to ascend, which may be none.
    fn sort<H: PoolLocator>(
        mut self,
        call: CallSite<H>,
        compare: &impl Compare<T>,
        parts: usize,
        known_run: Option<Range<usize>>,
    ) -> Self {
        let (len, items) = (self.len, self.as_slice());
        let run = match known_run {
            Some(run) if run.len() == len => return self,
            _ if len <= LEAF => None,
            Some(run) if run.contains(&(len / 2)) => Some(run),
            _ if len < SAMPLED => known_run.map(|_| order_middle_run(call, items, compare, parts)),
            _ if seems_sorted(items, compare) => Some(order_middle_run(call, items, compare, parts)),
            // A sample also fails where long runs overlap or go both ways.
            _ => Some(order_middle_run(call, items, compare, 1)).filter(|run| run.len() >= len / SAMPLES),
        };
        let (middle, left_parts) = match &run {
            Some(run) if run.len() == len => return self,
            // A half that is all run needs no threads.
            Some(run) if run.start == 0 => (run.end, 0),
            Some(run) if run.end == len => (run.start, parts),
            Some(run) => (if run.start > len - run.end { run.start } else { run.end }, parts / 2),
            None if (2..=len).contains(&parts) => (len / parts * (parts / 2), parts / 2),
            None => {
                items.sort_by(compare);
                return self;
            }
        };
        assert!(0 < middle && middle < len);
        // SAFETY: `middle` is within both areas, and each half takes over its own items and places.
        let (left, right) = unsafe {
            let (items, buffer) = (self.items.add(middle), self.buffer.add(middle));
            self.len = middle;
            let right = Self { items, buffer, len: len - middle, ..self };
            (self, right)
        };
        let left_run = run.as_ref().map(|run| run.start.min(middle)..run.end.min(middle));
        let right_run = run.map(|run| run.start.saturating_sub(middle)..run.end.saturating_sub(middle));
        let (mut left, mut right) = join(
            call,
            || left.sort(call, compare, left_parts, left_run),
            || right.sort(call, compare, parts - left_parts, right_run),
        );
        if left.is_in_buffer != right.is_in_buffer {
            left.move_back(call, compare, parts);
            right.move_back(call, compare, parts);
        }
        let is_in_order = compare(&right.as_slice()[0], &left.as_slice()[middle - 1]).is_ge();
        // The halves are adjacent and in the same area, so the left one can take over the right one's items.
        mem::forget(right);
        left.len = len;
        if !is_in_order {
            left.merge(call, compare, parts, middle);
        }
        left
    }

    /// Moves the items to the other area, and merges those before `middle` with the others on the way.
    fn merge<H: PoolLocator>(
        &mut self,
        call: CallSite<H>,
        compare: &impl Compare<T>,
        parts: usize,
        middle: usize,
    ) {
        assert!(middle <= self.len);
        let (from, to) =
            if self.is_in_buffer { (self.buffer, self.items) } else { (self.items, self.buffer) };
        self.is_in_buffer = !self.is_in_buffer;
        // SAFETY: the items are at `from`, and this part has the use of both areas. The merge has moved them all by the
        // time that it returns or unwinds, and so before this part is used or dropped.
        unsafe { Merge::new(from, middle, self.len, to) }.run(call, compare, parts);
    }

    /// Moves the items back to the slice as `drop` would, but on several threads.
    fn move_back<H: PoolLocator>(&mut self, call: CallSite<H>, compare: &impl Compare<T>, parts: usize) {
        if self.is_in_buffer {
            self.merge(call, compare, parts, self.len);
        }
    }
}

impl<T> Drop for Part<T> {
    fn drop(&mut self) {
        if self.is_in_buffer {
            // SAFETY: this part has sole use of both areas, and the buffer holds the items.
            unsafe { self.items.copy_from_nonoverlapping(self.buffer, self.len) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::raw::ThreadContext;

    #[derive(Clone, Copy)]
    struct NoPool;

    // SAFETY: `with_context` calls its closure, and `join_sequentially` is the default.
    unsafe impl PoolLocator for NoPool {
        fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
            op(None)
        }
    }

    /// A sort is never divided for more threads than the machine has CPUs, so tests through a pool may not reach these.
    #[test]
    fn a_sort_for_any_number_of_threads_is_stable() {
        const LEN: usize = 1_500;
        let shapes: [fn(usize) -> usize; 6] = [
            |index| index * 7_919 % 499,
            |index| if index % 401 == 375 { LEN - index } else { index },
            |index| if index < LEN - 30 { index / 2 } else { index * 7_919 % 499 },
            |index| index % 700,
            |index| index.abs_diff(1_000),
            |index| (LEN - index) / 2,
        ];
        for (shape, key) in shapes.into_iter().enumerate() {
            for threads in [1, 2, 5, 64] {
                let mut items = Vec::from_iter((0..LEN).map(|index| (key(index), index)));
                let mut expected = items.clone();
                expected.sort_unstable();
                sort(
                    CallSite::here(NoPool),
                    &mut items,
                    &|a: &(usize, usize), b: &(usize, usize)| a.0.cmp(&b.0),
                    threads,
                );
                assert!(items == expected, "shape {shape} for {threads} threads");
            }
        }
    }
}
