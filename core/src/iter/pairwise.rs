//! Float sums: each of the source's positions is a leaf of the fixed tree. So the sum has the same bits however
//! the loop was cut, and its error grows with the logarithm of the length only.

use core::iter::once;
use core::ops::Range;

use super::drive::{while_shared, with_items};
use super::forest::Forest;
use super::{Consumer, Indexed};
use crate::raw::{LoopBody, NextChunk};

/// Nodes of this level are computed in registers, with independent additions.
const GROUP_LEVEL: u32 = 4;
const GROUP: usize = 1 << GROUP_LEVEL;

type Sums<T> = Forest<heapless::Vec<T, { 2 * usize::BITS as usize }>>;

pub(super) struct Pairwise<S, C> {
    pub(super) source: S,
    pub(super) consumer: C,
}

impl<S: Indexed, C: Consumer<S::Yielded>> Pairwise<S, C> {
    /// # Safety
    ///
    /// As `with_items`; and the piece starts where the forest ends.
    unsafe fn grow(
        &self,
        (source_local, local): &mut (S::Local, C::Local),
        forest: &mut Sums<C::Output>,
        piece: Range<usize>,
    ) {
        let (consumer, end) = (&self.consumer, piece.end);
        let merge = |left, right| consumer.merge(left, right);
        // SAFETY: the caller gives us these positions. Each is taken once below, so `next` finds an item.
        unsafe {
            with_items(&self.source, source_local, piece, |mut items| {
                let mut leaf = |position| {
                    let item = items.next().unwrap_unchecked();
                    let acc = consumer.feed(local, consumer.start(position), once(item));
                    consumer.finish(local, acc)
                };
                while let start = forest.leaves.end
                    && start < end
                {
                    if start.is_multiple_of(GROUP) && end - start >= GROUP {
                        let leaves = core::array::from_fn(|offset| leaf(start + offset));
                        forest.push(join_group(leaves, merge), GROUP_LEVEL, merge);
                    } else {
                        forest.push(leaf(start), 0, merge);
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
        mut more: impl NextChunk,
    ) -> Self::Partial {
        let (mut forest, mut next) = (Forest::starting_at(first.start), Some(first));
        while let Some(piece) = next {
            // SAFETY: the caller gives us these positions, and they follow the last.
            unsafe { self.grow(local, &mut forest, piece) };
            // A sum never ends its loop, but a cancelled token or the like may.
            next = more(self.consumer.flow(&self.consumer.start(0)));
        }
        forest
    }

    #[inline]
    fn while_shared(&self, threads: usize, op: &mut dyn FnMut()) {
        while_shared(&self.source, &self.consumer, threads, op);
    }

    #[inline]
    unsafe fn discard(&self, positions: Range<usize>) {
        // SAFETY: the caller gives us these positions.
        unsafe { self.source.discard(positions) }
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

#[inline(always)]
pub(super) fn join_group<T>(leaves: [T; GROUP], merge: impl Fn(T, T) -> T) -> T {
    let four = |a, b, c, d| merge(merge(a, b), merge(c, d));
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = leaves;
    four(four(a, b, c, d), four(e, f, g, h), four(i, j, k, l), four(m, n, o, p))
}
