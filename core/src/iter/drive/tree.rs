//! Merges along one fixed tree, so that a result has the same bits however its loop was cut.
//!
//! A node at level `k` joins two nodes at level `k - 1`, and covers `2^k` leaves from a multiple of `2^k`. The
//! largest whole nodes that remain, one for each bit of the length, are joined from right to left. Any range of
//! leaves is a short list of whole nodes, and two such lists join without disturbing the tree, so ranges may end
//! anywhere.

#![forbid(unsafe_code)]

use core::ops::Range;

use arrayvec::ArrayVec;

/// Where a tree keeps its nodes. There must be room for two of each level.
pub(super) trait Nodes<T>: Default + IntoIterator<Item = T> {
    fn push(&mut self, node: T);
    fn pop(&mut self) -> Option<T>;
}

impl<T, const N: usize> Nodes<T> for ArrayVec<T, N> {
    #[inline]
    fn push(&mut self, node: T) {
        assert!(self.try_push(node).is_ok(), "a range has at most two nodes of each level");
    }

    #[inline]
    fn pop(&mut self) -> Option<T> {
        Self::pop(self)
    }
}

#[cfg(feature = "alloc")]
impl<T> Nodes<T> for alloc::vec::Vec<T> {
    fn push(&mut self, node: T) {
        Self::push(self, node);
    }

    fn pop(&mut self) -> Option<T> {
        Self::pop(self)
    }
}

/// The largest whole nodes of a range: their levels rise, then fall.
pub(super) struct PartialTree<N> {
    pub(super) leaves: Range<usize>,
    nodes: N,
    /// The loop was stopped and some leaves are missing, so the nodes have been merged in plain order.
    has_gaps: bool,
}

impl<N> PartialTree<N> {
    #[inline]
    pub(super) fn starting_at(leaf: usize) -> Self
    where
        N: Default,
    {
        Self { leaves: leaf..leaf, nodes: N::default(), has_gaps: false }
    }

    /// Appends the node at `level` that starts where the range ends, joining it to each sibling on its left.
    #[inline]
    pub(super) fn push<T>(&mut self, mut node: T, level: u32, merge: impl Fn(T, T) -> T)
    where
        N: Nodes<T>,
    {
        let (mut start, mut width) = (self.leaves.end, 1 << level);
        self.leaves.end += width;
        while start & width != 0
            && start - width >= self.leaves.start
            && let Some(sibling) = self.nodes.pop()
        {
            node = merge(sibling, node);
            (start, width) = (start - width, width << 1);
        }
        self.nodes.push(node);
    }

    /// Appends a later range.
    pub(super) fn append<T>(&mut self, mut right: Self, merge: impl Fn(T, T) -> T)
    where
        N: Nodes<T>,
    {
        if self.has_gaps || right.has_gaps || self.leaves.end != right.leaves.start {
            let both = self.collapse(&merge).into_iter().chain(right.collapse(&merge)).reduce(&merge);
            both.into_iter().for_each(|node| self.nodes.push(node));
            self.has_gaps = true;
            return;
        }
        for node in right.nodes {
            let (start, left) = (self.leaves.end, right.leaves.end - self.leaves.end);
            self.push(node, start.trailing_zeros().min(left.ilog2()), &merge);
        }
    }

    #[inline]
    pub(super) fn collapse<T>(&mut self, merge: impl Fn(T, T) -> T) -> Option<T>
    where
        N: Nodes<T>,
    {
        let mut sum = self.nodes.pop()?;
        while let Some(node) = self.nodes.pop() {
            sum = merge(node, sum);
        }
        Some(sum)
    }
}

/// Nodes of this level are computed in registers, with independent additions.
pub(super) const GROUP_LEVEL: u32 = 4;
pub(super) const GROUP: usize = 1 << GROUP_LEVEL;

/// The node at `GROUP_LEVEL` over these leaves.
#[inline(always)]
pub(super) fn join_group<T>(leaves: [T; GROUP], merge: impl Fn(T, T) -> T) -> T {
    let four = |a, b, c, d| merge(merge(a, b), merge(c, d));
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] = leaves;
    four(four(a, b, c, d), four(e, f, g, h), four(i, j, k, l), four(m, n, o, p))
}

/// The most leaves that `join_few` joins. A loop's cost is kept for each power of two of its length, and with this limit
/// all the lengths that share a cost have the same body.
pub(super) const FEW: usize = 63;

/// The whole tree over `len` leaves, at most `FEW`. It calls `leaf` once for each index below `len`.
#[inline]
pub(super) fn join_few<T>(len: usize, leaf: impl Fn(usize) -> T, merge: impl Fn(T, T) -> T) -> Option<T> {
    let two = |start| merge(leaf(start), leaf(start + 1));
    let four = |start| merge(two(start), two(start + 2));
    let eight = |start| merge(four(start), four(start + 4));
    let sixteen = |start| merge(eight(start), eight(start + 8));
    let prepend = |node, later| Some(if let Some(later) = later { merge(node, later) } else { node });
    // Each bit of the length is a whole node, which starts at the sum of the higher bits.
    let mut sum = (len & 1 != 0).then(|| leaf(len & !1));
    if len & 2 != 0 {
        sum = prepend(two(len & !3), sum);
    }
    if len & 4 != 0 {
        sum = prepend(four(len & !7), sum);
    }
    if len < 8 {
        return sum;
    }
    if len & 8 != 0 {
        sum = prepend(eight(len & !15), sum);
    }
    if len & 16 != 0 {
        sum = prepend(sixteen(len & !31), sum);
    }
    if len & 32 != 0 {
        sum = prepend(merge(sixteen(0), sixteen(16)), sum);
    }
    sum
}

#[cfg(test)]
mod tests {
    use std::format;
    use std::string::{String, ToString};

    use super::*;

    fn bracket(left: String, right: String) -> String {
        format!("({left} {right})")
    }

    fn tree_of(indices: Range<usize>) -> PartialTree<ArrayVec<String, 12>> {
        let mut tree = PartialTree::starting_at(indices.start);
        indices.for_each(|index| tree.push(index.to_string(), 0, bracket));
        tree
    }

    #[test]
    fn the_tree_is_as_described() {
        assert_eq!(tree_of(0..7).collapse(bracket).unwrap(), "(((0 1) (2 3)) ((4 5) 6))");
        assert_eq!(
            Some(join_group(core::array::from_fn(|leaf| leaf.to_string()), bracket)),
            tree_of(0..16).collapse(bracket)
        );
    }

    #[test]
    fn few_leaves_give_the_same_tree() {
        for len in 0..=FEW {
            assert_eq!(join_few(len, |leaf| leaf.to_string(), bracket), tree_of(0..len).collapse(bracket));
        }
    }

    #[test]
    fn any_cuts_give_the_same_tree() {
        let whole = tree_of(0..37).collapse(bracket);
        for first in 1..36 {
            for second in first + 1..37 {
                let (mut left, mut right) = (tree_of(0..first), tree_of(first..second));
                right.append(tree_of(second..37), bracket);
                left.append(right, bracket);
                assert_eq!(left.collapse(bracket), whole, "cut at {first} and {second}");
            }
        }
    }

    #[test]
    fn ranges_with_gaps_between_keep_every_leaf_in_order() {
        let (mut left, mut right) = (tree_of(0..3), tree_of(5..7));
        right.append(tree_of(9..10), bracket);
        left.append(right, bracket);
        assert_eq!(left.collapse(bracket).unwrap(), "(((0 1) 2) ((5 6) 9))");
    }
}
