//! Merges two sorted runs into another area, on several threads.
//!
//! A merge moves what is left of its runs to their destination when it drops. So however a comparison panics, the
//! destination ends up holding each item once.

use core::slice;

use super::Compare;
use crate::raw::{CallSite, PoolLocator, join};

/// A merge gallops once this many items in a row come from one run. Random runs do so at one look in 128.
const GALLOP: usize = 8;
/// The most items that are merged one by one between two looks for such a stretch.
const MOST_STEPS: usize = 256;
/// The least length of both runs at which a thread cuts its merge in two. The cut takes a binary search.
const PAIRED: usize = 256;

/// A merge that owns the items of two sorted runs, and has sole use of places for them all at `to`, in the other area.
pub(super) struct Merge<T> {
    left: *mut T,
    left_len: usize,
    right: *mut T,
    right_len: usize,
    to: *mut T,
}

// SAFETY: a merge has exclusive access to its items.
unsafe impl<T: Send> Send for Merge<T> {}

impl<T: Send> Merge<T> {
    /// A merge of the first `middle` of the `len` items at `from` with the others.
    ///
    /// # Safety
    ///
    /// `middle` is at most `len`. The merge takes over the items, and has sole use of as many other places at `to`.
    pub(super) unsafe fn new(from: *mut T, middle: usize, len: usize, to: *mut T) -> Self {
        // SAFETY: the caller promises that `middle` is within the items.
        Self { left: from, left_len: middle, right: unsafe { from.add(middle) }, right_len: len - middle, to }
    }

    fn runs(&self) -> (&[T], &[T]) {
        // SAFETY: this merge owns the items.
        unsafe {
            (
                slice::from_raw_parts(self.left, self.left_len),
                slice::from_raw_parts(self.right, self.right_len),
            )
        }
    }

    pub(super) fn run<H: PoolLocator>(mut self, call: CallSite<H>, compare: &impl Compare<T>, parts: usize) {
        if parts >= 2 && self.left_len + self.right_len >= 2 {
            let (low, parts) = (self.split_off_low(compare), parts.div_ceil(2));
            join(call, || low.run(call, compare, parts), || self.run(call, compare, parts));
        } else if self.shorter_len() >= PAIRED {
            // Each step of a merge waits for the one before, so a processor does two merges in the time of one.
            let mut pair = [self.split_off_low(compare), self];
            Self::interleave(&mut pair, compare);
            pair.into_iter().for_each(|rest| Self::interleave(&mut [rest], compare));
        } else {
            Self::interleave(&mut [self], compare);
        }
    }

    fn shorter_len(&self) -> usize {
        self.left_len.min(self.right_len)
    }

    /// Hands about the lower half of the items, of which there must be some, to a merge of their own.
    fn split_off_low(&mut self, compare: &impl Compare<T>) -> Self {
        let (left, right) = self.runs();
        // Whatever the comparison says, both cuts are within their runs. Of equal items, the left's come first.
        let (left_cut, right_cut) = if left.len() >= right.len() {
            (left.len() / 2, right.partition_point(|item| compare(item, &left[left.len() / 2]).is_lt()))
        } else {
            (left.partition_point(|item| compare(&right[right.len() / 2], item).is_ge()), right.len() / 2)
        };
        let low = Self { left_len: left_cut, right_len: right_cut, ..*self };
        // SAFETY: `low` owns the front of each run from now on.
        unsafe { self.advance(left_cut, right_cut) };
        low
    }

    /// Advances the `merges` in turn until one has spent a run. `drop` moves the other run of that one.
    #[inline]
    fn interleave<const N: usize>(merges: &mut [Self; N], compare: &impl Compare<T>) {
        let mut steps = 1;
        while let Some(most @ 1..) = merges.iter().map(Self::shorter_len).min() {
            if merges.iter_mut().any(|merge| merge.gallop(compare)) {
                steps = 1;
                continue;
            }
            // Runs that alternate closely are looked at ever more rarely.
            steps = MOST_STEPS.min(2 * steps);
            for _ in 0..steps.min(most) {
                for merge in &mut *merges {
                    // SAFETY: each run has an item for each step. One moves to its place, and is given up.
                    unsafe {
                        let takes_right = compare(&*merge.right, &*merge.left).is_lt();
                        let next = core::hint::select_unpredictable(takes_right, merge.right, merge.left);
                        merge.to.copy_from_nonoverlapping(next, 1);
                        merge.advance(usize::from(!takes_right), usize::from(takes_right));
                    }
                }
            }
        }
    }

    /// Moves a long stretch of one run that precedes all of the other, and says whether there was one.
    #[inline]
    fn gallop(&mut self, compare: &impl Compare<T>) -> bool {
        let (left, right) = self.runs();
        let (from, of_left, of_right) = match long_prefix(left, |item| compare(&right[0], item).is_ge()) {
            0 => (self.right, 0, long_prefix(right, |item| compare(item, &left[0]).is_lt())),
            of_left => (self.left, of_left, 0),
        };
        if of_left + of_right == 0 {
            return false;
        }
        // SAFETY: a prefix is within its run, whatever the comparison says. It moves to its places, and is given up.
        unsafe {
            self.to.copy_from_nonoverlapping(from, of_left + of_right);
            self.advance(of_left, of_right);
        }
        true
    }

    /// # Safety
    ///
    /// The runs have that many items at their fronts, which are now in place or another merge's.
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

/// How many items at the front of `run` pass `test`, or 0 if they are under `GALLOP`. The search doubles its reach, so it
/// takes the logarithm of the answer and not of the run's length.
#[inline]
fn long_prefix<T>(run: &[T], test: impl Fn(&T) -> bool) -> usize {
    let (mut passed, mut reach) = (0, GALLOP);
    while run.get(reach - 1).is_some_and(&test) {
        (passed, reach) = (reach, reach.saturating_mul(2));
    }
    if passed == 0 { 0 } else { passed + run[passed..run.len().min(reach - 1)].partition_point(test) }
}

impl<T> Drop for Merge<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the runs hold this merge's items, and there is a place for each.
        unsafe {
            self.to.copy_from_nonoverlapping(self.left, self.left_len);
            self.to.add(self.left_len).copy_from_nonoverlapping(self.right, self.right_len);
        }
    }
}
