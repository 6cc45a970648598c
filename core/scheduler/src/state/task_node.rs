//! The spawn tree: which parallel work was started from within which.
//!
//! A waiting thread helps only the descendants of what it waits for, as in leapfrogging (Wagner and Calder, 1993). It
//! could otherwise start an unrelated item that wants a lock which it already holds, and its stack could grow without
//! bound.

#![forbid(unsafe_code)]

use crate::queue::Parker;

/// One parallel loop, scope or second half of a `join`. It lives on its caller's stack, and ends after all its
/// descendants.
pub(crate) struct TaskNode<'a> {
    pub(crate) parent: Option<&'a TaskNode<'a>>,
    /// A Bloom filter with one bit for this node and one for each ancestor.
    pub(crate) ancestor_mask: usize,
    /// Where the caller parks while it waits for this work.
    pub(crate) parker: &'a Parker,
}

impl<'a> TaskNode<'a> {
    /// A child of `parent`. Any `seed` will do, but nodes with different ones are told apart more cheaply.
    pub(crate) fn new(parent: Option<&'a TaskNode<'a>>, seed: usize, parker: &'a Parker) -> Self {
        let inherited = parent.map_or(0, |parent| parent.ancestor_mask);
        Self { parent, ancestor_mask: inherited | 1 << (seed % usize::BITS as usize), parker }
    }

    /// False if work with this `ancestor_mask` is surely no descendant. Unlike `is_within`, this does not touch that
    /// work.
    pub(crate) fn may_contain(&self, ancestor_mask: usize) -> bool {
        ancestor_mask & self.ancestor_mask == self.ancestor_mask
    }

    /// Whether this is `other`, or was started from within it. All work is within `None`.
    pub(crate) fn is_within(&self, other: Option<&TaskNode<'_>>) -> bool {
        other.is_none_or(|other| TaskNode::ancestors(Some(self)).any(|node| core::ptr::eq(node, other)))
    }

    /// `innermost`, its parent, and so on.
    pub(crate) fn ancestors(innermost: Option<&'a Self>) -> impl Iterator<Item = &'a Self> {
        core::iter::successors(innermost, |node| node.parent)
    }
}
