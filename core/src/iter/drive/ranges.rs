//! The usual loop body, whose ranges may end anywhere.

use core::ops::Range;

use super::items::{while_shared, with_items};
use crate::iter::{Consumer, Indexed};
use crate::raw::{LoopBody, NextChunk, Remaining};

/// Folds each range into one accumulator.
pub(super) struct InRanges<S, C> {
    pub(super) source: S,
    pub(super) consumer: C,
}

impl<S: Indexed, C: Consumer<S::Yielded>> InRanges<S, C> {
    /// The one place that calls the user's body, so that the optimiser inlines even a long one here.
    ///
    /// # Safety
    ///
    /// As `with_items`.
    #[inline]
    unsafe fn feed(
        &self,
        source_local: &mut S::Local,
        local: &mut C::Local,
        acc: C::Acc,
        chunk: Range<usize>,
    ) -> C::Acc {
        // SAFETY: this function's contract is that of `with_items`.
        unsafe {
            with_items(&self.source, source_local, chunk, |items| self.consumer.feed(local, acc, items))
        }
    }
}

impl<S: Indexed, C: Consumer<S::Yielded>> LoopBody for InRanges<S, C> {
    type Local = (S::Local, C::Local);
    type Partial = C::Output;
    type Output = C::Output;
    const MERGES: bool = C::MERGES;

    #[inline]
    unsafe fn run(
        &self,
        (source_local, local): &mut Self::Local,
        mut chunk: Range<usize>,
        mut next_chunk: impl NextChunk,
    ) -> C::Output {
        // SAFETY: the indices are unused. They are discarded if `start` panics, and are otherwise taken back below.
        let mut unless_start_panics = unsafe { Remaining::new(self, chunk.clone()) };
        let mut acc = self.consumer.start(chunk.start);
        unless_start_panics.take(usize::MAX);
        loop {
            // SAFETY: the scheduler hands each index over once, so these are unused.
            acc = unsafe { self.feed(source_local, local, acc, chunk) };
            match next_chunk(self.consumer.flow(&acc)) {
                Some(next) => chunk = next,
                None => return self.consumer.finish(local, acc),
            }
        }
    }

    #[inline]
    fn while_shared(&self, threads: usize, op: &mut dyn FnMut()) {
        while_shared(&self.source, &self.consumer, threads, op);
    }

    #[inline]
    unsafe fn discard(&self, indices: Range<usize>) {
        // SAFETY: the scheduler hands each index over once, so these are unused.
        unsafe { self.source.discard(indices) }
    }

    #[inline]
    fn merge(&self, left: C::Output, right: C::Output) -> C::Output {
        self.consumer.merge(left, right)
    }

    #[inline]
    fn conclude(&self, _: &mut Self::Local, whole: C::Output) -> C::Output {
        whole
    }
}
