//! The spawn tree: which parallel work was started from within which.
//!
//! A waiting thread helps only the descendants of what it waits for, as in leapfrogging (Wagner and Calder, 1993). It
//! could otherwise start an unrelated item that wants a lock which it already holds, and its stack could grow without
//! bound.

#![forbid(unsafe_code)]

use crate::queue::Parker;

/// One parallel loop, scope or stolen job. It lives on a stack, and ends after all its descendants.
pub(crate) struct TaskNode<'a> {
    pub(crate) parent: Option<&'a TaskNode<'a>>,
    /// Tells it from the pool's other nodes: the number of a loop's slot, or else an address.
    pub(super) id: usize,
    /// A Bloom filter with one bit for this node and one for each ancestor.
    pub(crate) ancestor_mask: usize,
    /// Where the caller parks while it waits for this work.
    pub(crate) parker: &'a Parker,
}

impl<'a> TaskNode<'a> {
    /// The node of the loop in `slot`.
    pub(crate) fn of_slot(parent: Option<&'a TaskNode<'a>>, slot: usize, parker: &'a Parker) -> Self {
        let inherited = parent.map_or(0, |parent| parent.ancestor_mask);
        Self { parent, id: slot, ancestor_mask: inherited | 1 << (slot % usize::BITS as usize), parker }
    }

    /// The node of the work that is at `address`, which must stay there for as long as the node lives.
    pub(crate) fn at(parent: Option<&'a TaskNode<'a>>, address: usize, parker: &'a Parker) -> Self {
        // The modulus is a prime, as the stacks of threads are a power of two apart.
        Self { id: address, ..Self::of_slot(parent, address % 65_521, parker) }
    }

    /// False if work with this `ancestor_mask` is surely no descendant. Unlike `Job::is_within`, this does not touch that
    /// work.
    pub(crate) fn may_contain(&self, ancestor_mask: usize) -> bool {
        ancestor_mask & self.ancestor_mask == self.ancestor_mask
    }

    /// `innermost`, its parent, and so on.
    pub(crate) fn ancestors(innermost: Option<&'a Self>) -> impl Iterator<Item = &'a Self> {
        core::iter::successors(innermost, |node| node.parent)
    }
}
