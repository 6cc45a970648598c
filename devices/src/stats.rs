//! Counts of what a runtime has done.

use crate::Node;

/// What a runtime has done since it was built. Its methods panic if given another runtime's node.
#[derive(Clone, Debug)]
pub struct Stats {
    pub(crate) nodes: Vec<NodeStats>,
}

#[derive(Clone, Debug)]
pub(crate) struct NodeStats {
    pub(crate) tasks: u64,
    pub(crate) evictions: u64,
    pub(crate) peak_memory: usize,
    /// What the node has sent to each other one.
    pub(crate) sent: Vec<Traffic>,
}

/// What has gone along one route.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The bytes of elements, without padding.
    pub bytes: u64,
    /// How many tensors those were.
    pub transfers: u64,
    /// How many commands the driver was given for them.
    pub commands: u64,
}

impl Stats {
    pub(crate) fn new(nodes: usize) -> Self {
        let node =
            NodeStats { tasks: 0, evictions: 0, peak_memory: 0, sent: vec![Traffic::default(); nodes] };
        Self { nodes: vec![node; nodes] }
    }

    /// How many tasks have run on `node`.
    pub fn tasks(&self, node: Node) -> u64 {
        self.nodes[node.0].tasks
    }

    /// What went straight from one node to the other. A trip through the host counts as two transfers.
    pub fn traffic(&self, from: Node, to: Node) -> Traffic {
        self.nodes[from.0].sent[to.0]
    }

    /// The bytes on all routes together.
    pub fn bytes_moved(&self) -> u64 {
        self.nodes.iter().flat_map(|node| &node.sent).map(|traffic| traffic.bytes).sum()
    }

    /// How many valid replicas were dropped from `node` to make room.
    pub fn evictions(&self, node: Node) -> u64 {
        self.nodes[node.0].evictions
    }

    /// The most bytes that the runtime has held for replicas on a device. It is 0 for the host.
    pub fn peak_memory(&self, node: Node) -> usize {
        self.nodes[node.0].peak_memory
    }
}
