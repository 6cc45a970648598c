//! Float sums of few items. Each leaf of the fixed tree is stored at its index, and the caller joins them at the end.
//!
//! So a range has no partial result, and a chunk costs no more than in a `for_each`. A recursion through such sums holds
//! one array for each level, where [`Pairwise`](super::pairwise::Pairwise) would hold several trees of a kilobyte.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ops::Range;

use super::items::{while_shared, with_items};
use super::pairwise::leaf;
use super::tree::{FEW, join_few};
use crate::iter::{Consumer, Indexed};
use crate::raw::{self, CallSite, LoopBody, NextChunk, PoolLocator, after_dropping};

/// Runs a loop whose consumer is pairwise. A panic leaks the leaves, which is harmless as they are floats.
///
/// # Safety
///
/// The source is released and has `len` indices, none of which has been used. `len` is at most `FEW`.
#[inline]
pub(super) unsafe fn run<S, H, C>(call: CallSite<H>, source: S, consumer: C, len: usize) -> C::Output
where
    S: Indexed,
    H: PoolLocator,
    C: Consumer<S::Yielded>,
{
    let leaves = Leaves([const { UnsafeCell::new(MaybeUninit::uninit()) }; FEW]);
    let body = ShortSum { source, consumer, leaves: &leaves };
    // SAFETY: the caller promises that the indices are unused.
    unsafe { raw::run(call, &body, len) };
    // SAFETY: the loop has given each index below `len` to `run` or to `discard`, which both write its leaf, and its
    // helpers have left. `join_few` takes each of those leaves once.
    let take = |index: usize| unsafe { leaves.0.get_unchecked(index).get().read().assume_init() };
    let total = join_few(len, take, |left, right| body.consumer.merge(left, right));
    let total = total.unwrap_or_else(|| body.empty_sum());
    after_dropping(body, total)
}

struct Leaves<T>([UnsafeCell<MaybeUninit<T>>; FEW]);

// SAFETY: only the thread that is given an index writes its leaf, and the leaves are read after the loop.
unsafe impl<T: Send> Sync for Leaves<T> {}

impl<T> Leaves<T> {
    /// # Safety
    ///
    /// The index is below `FEW`, and nothing else uses its leaf meanwhile.
    #[inline(always)]
    unsafe fn write(&self, index: usize, leaf: T) {
        // SAFETY: the caller promises that the cell exists and is ours.
        unsafe { self.0.get_unchecked(index).get().write(MaybeUninit::new(leaf)) }
    }
}

/// A loop body of at most `FEW` indices.
struct ShortSum<'a, S: Indexed, C: Consumer<S::Yielded>> {
    source: S,
    consumer: C,
    /// Borrowed, so that the optimiser knows that writing a leaf does not change the other fields.
    leaves: &'a Leaves<C::Output>,
}

impl<S: Indexed, C: Consumer<S::Yielded>> ShortSum<'_, S, C> {
    #[inline]
    fn empty_sum(&self) -> C::Output {
        self.consumer.finish(&mut C::Local::default(), self.consumer.start(0))
    }
}

impl<S: Indexed, C: Consumer<S::Yielded>> LoopBody for ShortSum<'_, S, C> {
    type Local = (S::Local, C::Local);
    type Partial = ();
    type Output = ();
    const MERGES: bool = false;

    #[inline]
    unsafe fn run(
        &self,
        (source_local, local): &mut Self::Local,
        first: Range<usize>,
        mut next_chunk: impl NextChunk,
    ) {
        let (consumer, leaves, mut next) = (&self.consumer, self.leaves, Some(first));
        while let Some(chunk) = next {
            // SAFETY: the scheduler hands each index over once, so these are unused and their leaves are ours. There is
            // an item for each index, and each asks for at most one.
            unsafe {
                with_items(&self.source, source_local, chunk.clone(), |mut items| {
                    for index in chunk {
                        leaves.write(index, leaf(consumer, local, index, || items.next().unwrap_unchecked()));
                    }
                });
            }
            next = next_chunk(consumer.flow(&consumer.start(0)));
        }
    }

    #[inline]
    fn while_shared(&self, threads: usize, op: &mut dyn FnMut()) {
        while_shared(&self.source, &self.consumer, threads, op);
    }

    #[inline]
    unsafe fn discard(&self, indices: Range<usize>) {
        // SAFETY: the scheduler hands each index over once, so these are unused and their leaves are ours.
        unsafe {
            self.source.discard(indices.clone());
            indices.for_each(|index| self.leaves.write(index, self.empty_sum()));
        }
    }

    #[inline]
    fn merge(&self, (): (), (): ()) {}

    #[inline]
    fn conclude(&self, _: &mut Self::Local, (): ()) {}
}
