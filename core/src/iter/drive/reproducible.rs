//! Any reduction, grouped by its length alone: equal blocks of items are the leaves of the fixed tree.

use core::marker::PhantomData;
use core::ops::Range;

use arrayvec::ArrayVec;

use super::ranges::InRanges;
use super::tree::{Nodes, PartialTree};
use crate::iter::{Consumer, Indexed};
use crate::raw::{self, LoopBody, NextChunk, Remaining};

/// A loop has at most two to this power leaves.
const MOST_LEVELS: u32 = 11;

/// Room for the nodes of any range, without an allocator.
pub(super) type InlineNodes<T> = ArrayVec<T, { 2 * MOST_LEVELS as usize }>;

/// The items in a leaf. Short loops get 64 leaves or more, for expensive items; long ones about the square root of
/// their length, so that each leaf's accumulator pays for itself.
pub(super) fn leaf_len(len: usize) -> usize {
    let log = len.max(1).ilog2();
    1 << (log - (log / 2).clamp(6, MOST_LEVELS - 1).min(log))
}

/// A loop body whose indices are leaves, each of `leaf_len` of the source's `len` indices. `N` holds the nodes.
pub(super) struct InLeaves<S, C, N> {
    ranges: InRanges<S, C>,
    len: usize,
    leaf_len: usize,
    nodes: PhantomData<fn() -> N>,
}

impl<S, C, N> InLeaves<S, C, N> {
    #[inline]
    pub(super) fn new(ranges: InRanges<S, C>, len: usize, leaf_len: usize) -> Self {
        Self { ranges, len, leaf_len, nodes: PhantomData }
    }

    #[inline]
    fn indices(&self, leaves: Range<usize>) -> Range<usize> {
        let edge = |leaf: usize| leaf.saturating_mul(self.leaf_len).min(self.len);
        edge(leaves.start)..edge(leaves.end)
    }
}

impl<S: Indexed, C: Consumer<S::Yielded>, N: Nodes<C::Output> + Send> LoopBody for InLeaves<S, C, N> {
    type Local = (S::Local, C::Local);
    type Partial = PartialTree<N>;
    type Output = C::Output;
    const MERGES: bool = true;

    #[inline]
    unsafe fn run(
        &self,
        local: &mut Self::Local,
        first: Range<usize>,
        mut next_chunk: impl NextChunk,
    ) -> PartialTree<N> {
        let (mut tree, mut next) = (PartialTree::starting_at(first.start), Some(first));
        while let Some(chunk) = next {
            // SAFETY: the scheduler hands each leaf over once, and no two leaves share an index.
            let mut remaining = unsafe { Remaining::new(self, chunk) };
            let mut flow = raw::Flow::Continue;
            while flow == raw::Flow::Continue
                && let leaf = remaining.take(1)
                && !leaf.is_empty()
            {
                let note_flow = |after| {
                    flow = after;
                    None
                };
                // SAFETY: the leaf's indices are unused, and have just left `remaining`, so nothing else uses them.
                let output = unsafe { self.ranges.run(local, self.indices(leaf), note_flow) };
                tree.push(output, 0, |left, right| self.ranges.merge(left, right));
            }
            drop(remaining);
            next = next_chunk(flow);
        }
        tree
    }

    #[inline]
    fn while_shared(&self, threads: usize, op: &mut dyn FnMut()) {
        self.ranges.while_shared(threads, op);
    }

    #[inline]
    unsafe fn discard(&self, leaves: Range<usize>) {
        // SAFETY: the scheduler hands each leaf over once, and no two leaves share an index.
        unsafe { self.ranges.discard(self.indices(leaves)) }
    }

    fn merge(&self, mut left: PartialTree<N>, right: PartialTree<N>) -> PartialTree<N> {
        left.append(right, |left, right| self.ranges.merge(left, right));
        left
    }

    fn items_in(&self, leaves: Range<usize>) -> usize {
        self.indices(leaves).len()
    }

    fn conclude(&self, _: &mut Self::Local, mut whole: PartialTree<N>) -> C::Output {
        whole.collapse(|left, right| self.ranges.merge(left, right)).expect("some leaf has run")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaves_are_many_but_bounded() {
        for len in (0..usize::BITS).flat_map(|bits| [1 << bits, usize::MAX >> bits]) {
            let leaves = len.div_ceil(leaf_len(len));
            assert!((len.min(64)..=1 << MOST_LEVELS).contains(&leaves), "{len}: {leaves}");
        }
    }
}
