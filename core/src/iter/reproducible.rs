//! Any reduction, grouped by its length alone: equal blocks of items are the leaves of the fixed tree.

use core::marker::PhantomData;
use core::ops::Range;

use super::drive::{InRuns, run_and_drop};
use super::forest::{Forest, Nodes};
use super::{CallSite, Consumer, Indexed, PoolLocator};
use crate::raw::{self, LoopBody, NextChunk, Remaining};

/// A loop has at most two to this power leaves.
const MOST_LEVELS: u32 = 11;

/// The items in a leaf. Short loops get 64 leaves or more, for dear items; long ones about the square root of
/// their length, so that each leaf's accumulator pays for itself.
fn leaf_len(len: usize) -> usize {
    let log = len.max(1).ilog2();
    1 << (log - (log / 2).clamp(6, MOST_LEVELS - 1).min(log))
}

/// # Safety
///
/// The source is released, and none of its positions has been used.
#[inline]
pub(super) unsafe fn run<S, H, C>(call: CallSite<H>, runs: InRuns<S, C>, len: usize) -> C::Output
where
    S: Indexed,
    H: PoolLocator,
    C: Consumer<S::Yielded>,
{
    let leaf_len = leaf_len(len).max(call.options.limits.min_len());
    // An empty loop has one leaf too, whose output is the result.
    let (call, leaves) = (call.keeping_name_and_schedule(), len.div_ceil(leaf_len).max(1));
    // SAFETY: each leaf stands for positions of its own, which the caller says are unused.
    unsafe {
        // Two dozen large accumulators, and their copies, would not fit a stack.
        #[cfg(feature = "alloc")]
        if size_of::<C::Output>() > 64 {
            let job = InLeaves::<_, _, alloc::vec::Vec<_>> { runs, len, leaf_len, nodes: PhantomData };
            return run_and_drop(call, job, leaves);
        }
        type Inline<T> = heapless::Vec<T, { 2 * MOST_LEVELS as usize }>;
        run_and_drop(call, InLeaves::<_, _, Inline<_>> { runs, len, leaf_len, nodes: PhantomData }, leaves)
    }
}

struct InLeaves<S, C, N> {
    runs: InRuns<S, C>,
    len: usize,
    leaf_len: usize,
    nodes: PhantomData<fn() -> N>,
}

impl<S, C, N> InLeaves<S, C, N> {
    #[inline]
    fn positions(&self, leaves: Range<usize>) -> Range<usize> {
        let edge = |leaf: usize| leaf.saturating_mul(self.leaf_len).min(self.len);
        edge(leaves.start)..edge(leaves.end)
    }
}

impl<S: Indexed, C: Consumer<S::Yielded>, N: Nodes<C::Output> + Send> LoopBody for InLeaves<S, C, N> {
    type Local = (S::Local, C::Local);
    type Partial = Forest<N>;
    type Output = C::Output;
    const MERGES: bool = true;

    #[inline]
    unsafe fn run(
        &self,
        local: &mut Self::Local,
        first: Range<usize>,
        mut more: impl NextChunk,
    ) -> Forest<N> {
        let (mut forest, mut next) = (Forest::starting_at(first.start), Some(first));
        while let Some(piece) = next {
            // SAFETY: the caller gives us these leaves.
            let mut unrun = unsafe { Remaining::new(self, piece) };
            let mut flow = raw::Flow::Continue;
            while flow == raw::Flow::Continue
                && let leaf = unrun.take(1)
                && !leaf.is_empty()
            {
                let note_flow = |after| {
                    flow = after;
                    None
                };
                // SAFETY: the leaf's positions were ours, and have left `unrun`.
                let output = unsafe { self.runs.run(local, self.positions(leaf), note_flow) };
                forest.push(output, 0, |left, right| self.runs.merge(left, right));
            }
            drop(unrun);
            next = more(flow);
        }
        forest
    }

    #[inline]
    fn while_shared(&self, threads: usize, op: &mut dyn FnMut()) {
        self.runs.while_shared(threads, op);
    }

    #[inline]
    unsafe fn discard(&self, leaves: Range<usize>) {
        // SAFETY: the caller gives us these leaves.
        unsafe { self.runs.discard(self.positions(leaves)) }
    }

    fn merge(&self, mut left: Forest<N>, right: Forest<N>) -> Forest<N> {
        left.append(right, |left, right| self.runs.merge(left, right));
        left
    }

    fn items_in(&self, leaves: Range<usize>) -> usize {
        self.positions(leaves).len()
    }

    fn conclude(&self, _: &mut Self::Local, mut whole: Forest<N>) -> C::Output {
        whole.collapse(|left, right| self.runs.merge(left, right)).expect("some leaf has run")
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
