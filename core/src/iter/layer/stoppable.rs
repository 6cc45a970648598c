//! Ends a thread's chunk within a few items, once another thread has stopped the loop.
//!
//! The scheduler can stop a thread only between chunks, and a chunk that was sized for cheap items may hold thousands
//! of expensive ones. The check prevents vectorising, so only a consumer that
//! [may stop](Consumer::MAY_STOP) gets this layer.

use core::mem;

use super::StopIndex;
use crate::iter::{Consumer, Flow};

/// How many items a search takes between two checks. On Zen 3, a search of integers that checks before each item takes
/// twice the plain search's time, and with this 1.15 times.
const SEARCHED_PER_CHECK: u32 = 4;

pub(crate) struct Stoppable<C> {
    inner: C,
    stop: StopIndex,
}

#[inline]
pub(crate) fn stoppable<C>(inner: C) -> Stoppable<C> {
    Stoppable { inner, stop: StopIndex::new() }
}

impl<T, C: Consumer<T>> Consumer<T> for Stoppable<C> {
    pass_to_inner!(@grouping C);
    pass_to_inner!(@pairwise C);
    pass_to_inner!(@flow_after C);
    share_with!(inner: C);
    type Local = C::Local;
    /// The range's index, and its state.
    type Acc = (usize, C::Acc);
    type Output = C::Output;
    const MERGES: bool = C::MERGES;
    const MAY_STOP: bool = true;
    const IS_SEARCH: bool = C::IS_SEARCH;
    const RESUMES: bool = C::RESUMES;

    #[inline]
    fn start(&self, index: usize) -> Self::Acc {
        (index, self.stop.run(index, || self.inner.start(index), |_| Flow::Continue))
    }

    #[inline]
    fn resume(&self, earlier: &mut C::Output, index: usize) -> Self::Acc {
        (index, self.inner.resume(earlier, index))
    }

    #[inline]
    fn feed(
        &self,
        local: &mut C::Local,
        (index, acc): Self::Acc,
        items: impl Iterator<Item = T>,
    ) -> Self::Acc {
        let is_stopped = move || self.stop.skips(index) || self.inner.is_stopped();
        let feed = move || {
            if !C::IS_SEARCH {
                return self.inner.feed(local, acc, Until { items, is_over: is_stopped });
            }
            // Each few items get a call of their own, as the optimiser unrolls a loop of a fixed length.
            let (mut acc, mut items, mut wants_more) = (acc, items, true);
            while mem::take(&mut wants_more) && !is_stopped() {
                let mut left = SEARCHED_PER_CHECK;
                let is_over = || {
                    wants_more = left == 0;
                    left = left.saturating_sub(1);
                    wants_more
                };
                acc = self.inner.feed(local, acc, Until { items: &mut items, is_over });
            }
            acc
        };
        (index, self.stop.run(index, feed, |acc| self.inner.flow(acc)))
    }

    #[inline]
    fn flow(&self, (index, acc): &Self::Acc) -> Flow {
        match self.inner.flow(acc) {
            Flow::Continue if self.stop.skips(*index) => Flow::SkipLater,
            flow => flow,
        }
    }

    #[inline]
    fn finish(&self, local: &mut C::Local, (index, acc): Self::Acc) -> C::Output {
        self.stop.run(index, || self.inner.finish(local, acc), |output| self.inner.flow_after(output))
    }

    #[inline]
    fn merge(&self, left: C::Output, right: C::Output) -> C::Output {
        // The outputs' indices are not known, so the last one stands in, after which there is nothing to skip.
        self.stop.run(StopIndex::LAST, || self.inner.merge(left, right), |both| self.inner.flow_after(both))
    }
}

/// The items until `is_over` holds. It checks before it takes each item, since making that may be the expensive part.
struct Until<I, F> {
    items: I,
    is_over: F,
}

impl<I: Iterator, F: FnMut() -> bool> Iterator for Until<I, F> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        if (self.is_over)() { None } else { self.items.next() }
    }

    /// The items that are left unless the loop stops, as [`Pipeline`](crate::iter::Pipeline) promises.
    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.items.size_hint()
    }
}
