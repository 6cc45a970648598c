//! One registered tensor: its replicas, and the order in which tasks get access to it.
//!
//! # Access
//!
//! The data has any number of readers or one writer, like a fair readers-writer lock. Requests that must wait are
//! queued in the order of submission. `release` grants all that it can from the front of the queue, so a request
//! waits only while an earlier one is unreleased, and no grant is lost.
//!
//! # Coherence
//!
//! Replicas follow the MSI protocol of processor caches, as StarPU's do. The set `valid` holds the states: a
//! replica is the *owner* (modified) if it alone is valid, *shared* if others are too, and otherwise *invalid*.
//!
//! - A reader on a node whose replica is invalid starts a transfer from a valid one. The node is in `arriving`
//!   until that ends, and is then valid if it succeeded.
//! - A writer starts only when nothing is arriving. When it succeeds, its node becomes the owner.
//! - A writer that fails *poisons* the data: its error goes to each later reader, until the data is written
//!   again.
//! - Evicting a shared replica drops it. An owner is first copied to the host.
//!
//! A task that needs a transfer to end enters `waiting_tasks` in the same step in which it sees `arriving`, and
//! every `end_transfer` advances all of those.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use granule_core::tensor::Layout;

use super::ids::{DataId, NodeSet, TaskId};
use crate::Error;
use crate::node::{Memory, Region};
use crate::transfer::dense_like;

/// How a task uses an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It leaves the value as it is.
    Read,
    /// It replaces the value without reading it.
    Write,
    /// It updates the value.
    ReadWrite,
}

impl Mode {
    pub(crate) fn reads(self) -> bool {
        self != Self::Write
    }

    pub(crate) fn writes(self) -> bool {
        self != Self::Read
    }
}

/// What one node has of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ReplicaState {
    /// The only valid replica.
    Owner,
    /// One of several valid replicas.
    Shared,
    /// None, or an outdated one.
    Invalid,
}

/// What all of a tensor's replicas have in common.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The layout of each replica that the runtime allocates.
    pub(crate) dense: Layout,
    pub(crate) element_size: usize,
    pub(crate) align: usize,
    /// The bytes in all elements.
    pub(crate) size: usize,
}

impl Shape {
    pub(crate) fn new(layout: &Layout, element_size: usize, align: usize) -> Self {
        Self { dense: dense_like(layout), element_size, align, size: layout.len() * element_size }
    }

    /// A replica in `memory` that the runtime has allocated.
    pub(crate) fn dense_in(&self, memory: Arc<Memory>) -> Arc<Region> {
        Arc::new(Region { memory, layout: self.dense, element_size: self.element_size })
    }
}

#[derive(Default)]
pub(super) struct Replica {
    pub(super) region: Option<Arc<Region>>,
    /// Whether the runtime allocated it on a device, and so counts it and may evict it.
    pub(super) is_cached: bool,
    /// How many admitted tasks and transfers use it, if it is cached. It cannot be evicted while there are any.
    pub(super) pins: u32,
    pub(super) last_use: u64,
    /// The time that tasks would have saved, had the data been here.
    pub(super) lost_time: f64,
}

/// How messages call a tensor.
#[derive(Clone)]
pub(crate) struct Name {
    /// Its place in the order in which its scope registered tensors, from 0.
    pub(crate) tensor: usize,
    /// For a tile, its place among `Tiles::iter` at each level of partitioning, the outermost first.
    pub(crate) tiles: Vec<usize>,
}

pub(crate) struct Data {
    pub(super) name: Name,
    pub(super) shape: Shape,
    /// The node on which the data must be valid when it is unregistered.
    pub(crate) home: Option<usize>,
    pub(super) replicas: Box<[Replica]>,
    /// The nodes whose replicas are valid. There is none until the first write.
    pub(super) valid: NodeSet,
    /// The destinations of transfers. A writer waits until there is none.
    pub(super) arriving: NodeSet,
    /// The nodes on which readers of the present value have been placed.
    pub(super) expected: NodeSet,
    /// Admitted tasks to look at again when a transfer ends.
    pub(super) waiting_tasks: Vec<TaskId>,
    /// The failure of the task that should have written the present value.
    pub(super) poison: Option<Error>,
    /// Whether this is a tile of a partition that failed. Its memory is then still the parent's, which an
    /// eviction may write at any time. So its poison is permanent, and fails even a task that would only write
    /// it.
    pub(super) is_unusable: bool,

    readers: usize,
    pub(super) writer: Option<Mode>,
    /// Whether the writer has been admitted. From then on nobody else may start a transfer of this data.
    pub(super) is_writer_admitted: bool,
    /// The tasks that wait for access, in the order of submission.
    pub(super) queue: VecDeque<(TaskId, Mode)>,

    /// The tiles that the data is partitioned into, once the submitted tasks have run, and how their join uses it.
    pub(super) tiles: Option<(Vec<DataId>, Mode)>,
    /// Whether its parent's join, or a task that has been submitted, will unregister the data.
    pub(super) will_be_unregistered: bool,
}

impl Data {
    /// Data that is valid at `origin` alone, or nowhere.
    pub(crate) fn new(
        name: Name,
        shape: Shape,
        nodes: usize,
        origin: Option<(usize, Region)>,
        writes_back: bool,
    ) -> Self {
        let mut data = Self {
            name,
            shape,
            home: origin.as_ref().map(|(node, _)| *node).filter(|_| writes_back),
            replicas: (0..nodes).map(|_| Replica::default()).collect(),
            valid: NodeSet::EMPTY,
            arriving: NodeSet::EMPTY,
            expected: NodeSet::EMPTY,
            waiting_tasks: Vec::new(),
            poison: None,
            is_unusable: false,
            readers: 0,
            writer: None,
            is_writer_admitted: false,
            queue: VecDeque::new(),
            tiles: None,
            will_be_unregistered: false,
        };
        if let Some((node, region)) = origin {
            (data.valid, data.replicas[node].region) = (NodeSet::only(node), Some(Arc::new(region)));
        }
        data
    }

    pub(crate) fn state(&self, node: usize) -> ReplicaState {
        match self.valid {
            valid if valid == NodeSet::only(node) => ReplicaState::Owner,
            valid if valid.has(node) => ReplicaState::Shared,
            _ => ReplicaState::Invalid,
        }
    }

    pub(crate) fn region(&self, node: usize) -> Arc<Region> {
        Arc::clone(self.replicas[node].region.as_ref().expect("a replica is allocated before it is used"))
    }

    /// Whether the replica on a device is in a buffer of the user's.
    pub(crate) fn has_buffer(&self, node: usize) -> bool {
        self.replicas[node].region.is_some() && !self.replicas[node].is_cached
    }

    /// Makes `region` the replica on `node`. That must be unallocated, and no task or transfer may be using the
    /// data.
    pub(crate) fn attach(&mut self, node: usize, region: Region) {
        assert!(self.replicas[node].region.replace(Arc::new(region)).is_none(), "the old replica is gone");
    }

    fn is_free_for(&self, mode: Mode) -> bool {
        self.writer.is_none() && (self.readers == 0 || !mode.writes())
    }

    /// Whether a new `request` would be granted at once.
    #[inline]
    pub(super) fn would_grant(&self, mode: Mode) -> bool {
        self.queue.is_empty() && self.is_free_for(mode)
    }

    fn try_grant(&mut self, mode: Mode) -> bool {
        let is_free = self.is_free_for(mode);
        if is_free {
            self.writer = mode.writes().then_some(mode);
            self.readers += usize::from(!mode.writes());
        }
        is_free
    }

    /// Grants access now, or else queues for it. As each task joins all its queues at once, none can deadlock.
    pub(super) fn request(&mut self, task: TaskId, mode: Mode) -> bool {
        let is_granted = self.queue.is_empty() && self.try_grant(mode);
        if !is_granted {
            self.queue.push_back((task, mode));
        }
        is_granted
    }

    /// Ends one access, and calls `granted` with each task that gets its turn.
    pub(super) fn release(&mut self, mode: Mode, mut granted: impl FnMut(TaskId)) {
        match mode.writes() {
            true => (self.writer, self.is_writer_admitted) = (None, false),
            false => self.readers -= 1,
        }
        while let Some(&(task, mode)) = self.queue.front()
            && self.try_grant(mode)
        {
            self.queue.pop_front();
            granted(task);
        }
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.tiles.iter().rev().try_for_each(|tile| write!(f, "tile {tile} of "))?;
        write!(f, "tensor {} (shape {:?})", self.name.tensor, self.shape.dense.shape())
    }
}
