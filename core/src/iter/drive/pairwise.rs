//! Float sums: each of the source's indices is a leaf of the fixed tree. So the sum has the same bits however
//! the loop was cut, and its error grows with the logarithm of the length only.

use core::iter::once_with;
use core::ops::Range;

use arrayvec::ArrayVec;

use super::items::{while_shared, with_items};
use super::tree::{GROUP, GROUP_LEVEL, PartialTree, join_group};
use crate::iter::{Consumer, Indexed};
use crate::raw::{LoopBody, NextChunk};

type Sums<T> = PartialTree<ArrayVec<T, { 2 * usize::BITS as usize }>>;

/// The leaf at `index`. A consumer that has stopped does not ask for the item, which may be expensive to make.
#[inline(always)]
pub(super) fn leaf<T, C: Consumer<T>>(
    consumer: &C,
    local: &mut C::Local,
    index: usize,
    item: impl FnOnce() -> T,
) -> C::Output {
    let acc = consumer.feed(local, consumer.start(index), once_with(item));
    consumer.finish(local, acc)
}

pub(super) struct Pairwise<S, C> {
    pub(super) source: S,
    pub(super) consumer: C,
}

impl<S: Indexed, C: Consumer<S::Yielded>> Pairwise<S, C> {
    /// Adds the items of `chunk` to `tree`, which must end where they start.
    ///
    /// # Safety
    ///
    /// As `with_items`.
    unsafe fn grow(
        &self,
        (source_local, local): &mut (S::Local, C::Local),
        tree: &mut Sums<C::Output>,
        chunk: Range<usize>,
    ) {
        assert!(tree.leaves.end == chunk.start, "a range's chunks are consecutive");
        let (consumer, end) = (&self.consumer, chunk.end);
        let merge = |left, right| consumer.merge(left, right);
        // SAFETY: the caller hands these indices over. The tree ends at the first, as asserted, and grows by a leaf for
        // each call of `leaf` until it ends at `end`. So there are no more calls than items, and `next` finds one.
        unsafe {
            with_items(&self.source, source_local, chunk, |mut items| {
                let mut leaf = |index| leaf(consumer, local, index, || items.next().unwrap_unchecked());
                while let start = tree.leaves.end
                    && start < end
                {
                    if start.is_multiple_of(GROUP) && end - start >= GROUP {
                        let leaves = core::array::from_fn(|offset| leaf(start + offset));
                        tree.push(join_group(leaves, merge), GROUP_LEVEL, merge);
                    } else {
                        tree.push(leaf(start), 0, merge);
                    }
                }
            });
        }
    }
}

impl<S: Indexed, C: Consumer<S::Yielded>> LoopBody for Pairwise<S, C> {
    type Local = (S::Local, C::Local);
    type Partial = Sums<C::Output>;
    type Output = C::Output;
    const MERGES: bool = true;

    #[inline]
    unsafe fn run(
        &self,
        local: &mut Self::Local,
        first: Range<usize>,
        mut next_chunk: impl NextChunk,
    ) -> Self::Partial {
        let (mut tree, mut next) = (PartialTree::starting_at(first.start), Some(first));
        while let Some(chunk) = next {
            // SAFETY: the scheduler hands each index over once, so these are unused.
            unsafe { self.grow(local, &mut tree, chunk) };
            // A sum never ends its loop, but a cancelled token or the like may.
            next = next_chunk(self.consumer.flow(&self.consumer.start(0)));
        }
        tree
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

    fn merge(&self, mut left: Self::Partial, right: Self::Partial) -> Self::Partial {
        left.append(right, |left, right| self.consumer.merge(left, right));
        left
    }

    #[inline]
    fn conclude(&self, (_, local): &mut Self::Local, mut whole: Self::Partial) -> C::Output {
        let total = whole.collapse(|left, right| self.consumer.merge(left, right));
        total.unwrap_or_else(|| self.consumer.finish(local, self.consumer.start(0)))
    }
}
