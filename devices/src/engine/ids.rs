//! The numbers by which the engine knows tasks, data and nodes.

pub(crate) const HOST: usize = 0;
/// The most nodes in a runtime, so that a `NodeSet` is one word.
pub(crate) const MOST_NODES: usize = 64;

pub(crate) type TaskId = usize;
pub(crate) type DataId = usize;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct NodeSet(u64);

impl NodeSet {
    pub(crate) const EMPTY: Self = Self(0);

    pub(super) fn only(node: usize) -> Self {
        Self(1 << node)
    }

    pub(crate) fn has(self, node: usize) -> bool {
        self.0 >> node & 1 != 0
    }

    pub(crate) fn set(&mut self, node: usize, is_in: bool) {
        self.0 = self.0 & !(1 << node) | u64::from(is_in) << node;
    }

    pub(super) fn iter(self) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }
}
