//! Makes every decision, as a state machine that never waits and has no thread or clock of its own.
//!
//! # A task's states
//!
//! 1. *Blocked*, until the queue of each operand has granted it access (`data`).
//! 2. *Waiting* on the node that `place` chose. It may still be placed elsewhere.
//! 3. *Admitted*: `admit` has found and pinned memory for its operands, and `fetch` is bringing them.
//! 4. *Runnable*: its operands are there, and it is in its node's queue.
//! 5. *Running*, from `start_task` until `end_task`. It then releases its operands and is removed.
//!
//! Acquiring, partitioning and unregistering are tasks too. They end as soon as they would be runnable. A task
//! that fails ends or is placed anew (`failure`), from any state, once no transfer uses its memory. A tiny task may
//! skip all of these states (`direct`).
//!
//! # Why no task is stuck
//!
//! Only four events make work possible: `submit`, `end_task`, `end_transfer` and `end_allocation`. Each calls
//! `settle`, which takes every step that has become possible. A blocked task waits only for tasks that were
//! submitted earlier. A waiting task waits only for an allocation, or for admitted tasks or evictions to free
//! memory. An admitted task is listed with the data whose transfer it needs, and `end_transfer` advances it. A
//! runnable one waits only for running ones to free their cores. So while tasks remain, some task, transfer or
//! allocation can start or is under way. `run` explains how a thread is found for it.
//!
//! # What `run` relies on
//!
//! From the start of a task until its end, its replicas stay allocated, and no other task or transfer writes what
//! it reads or touches what it writes.
//!
//! # Prior work
//!
//! Inferring dependencies from access modes in the order of submission, and placing tasks by performance models,
//! follow StarPU: Augonnet, Thibault, Namyst and Wacrenier, "StarPU: a unified platform for task scheduling on
//! heterogeneous multicore architectures" (2011).

#![forbid(unsafe_code)]

// What the engine's state is made of.
mod backoff;
mod cache;
mod class;
mod data;
mod ids;
mod kernel;
mod task;
mod variant;
mod work;

// The steps that change that state.
mod admit;
mod calibrate;
mod cores;
mod direct;
mod failure;
mod fetch;
mod lifecycle;
mod partition;
mod place;

use std::collections::VecDeque;
use std::sync::Arc;

use slab::Slab;

use self::cache::Cache;
use self::calibrate::Calibration;
pub(crate) use self::class::{Class, ClassKey, Classes};
pub(crate) use self::data::{Data, Name, Shape};
pub use self::data::{Mode, ReplicaState};
pub(crate) use self::ids::{DataId, HOST, MOST_NODES, NodeSet, TaskId};
pub(crate) use self::kernel::{Body, ErasedKernel, Implementation};
pub(crate) use self::task::{Action, Task};
pub(crate) use self::variant::Site;
pub(crate) use self::work::{
    Allocation, Execution, MemoryRequest, PendingTransfer, Report, Sample, TransferInfo,
};
use crate::node::Device;
use crate::notes::Notes;
use crate::{Error, Link, Stats};

/// How many tasks a device fetches for at once, the running one included. Those can no longer be moved.
const PREFETCH_DEPTH: usize = 4;

pub(crate) struct Engine {
    pub(crate) nodes: Vec<NodeState>,
    pub(crate) data: Slab<Data>,
    pub(crate) classes: Classes,
    tasks: Slab<Task>,
    /// Tasks that have been granted all their operands, and are yet to be placed.
    ready: VecDeque<TaskId>,
    /// How the task that the submitter waits for has ended.
    pub(crate) awaited: Option<Result<(), Error>>,
    /// The first failure that the submitter has not been told of.
    pub(crate) failure: Option<Error>,
    /// The time in microseconds, set by whoever takes the lock. Only placement between nodes needs it.
    pub(crate) now: f64,
    pub(crate) stats: Stats,
    pub(crate) notes: Notes,
    /// How many tensors the scope has registered.
    pub(crate) registered: usize,
    /// Set while tasks are placed so as to measure every variant.
    pub(crate) calibration: Option<Calibration>,
    /// How often `fetch` has looked at an operand. Tests use this to bound its work.
    #[cfg(feature = "test-util")]
    pub(crate) operand_visits: u64,
}

/// One node's queues, load and memory.
pub(crate) struct NodeState {
    pub(crate) device: Arc<dyn Device>,
    /// Why the device is lost, if it is.
    pub(crate) loss: Option<Error>,
    /// The devices that it copies from without the host.
    peers: NodeSet,
    /// How many tasks of one core the node runs at once.
    pub(crate) width: usize,
    /// The cores of its running tasks. It may exceed the width, as not all of them are reserved.
    busy: usize,
    /// Those of the cores on which no other task may start.
    reserved: usize,
    /// The link from each node to this one.
    pub(crate) links: Vec<Link>,
    waiting: VecDeque<TaskId>,
    /// Its tasks that are admitted, runnable or running.
    admitted: usize,
    pub(crate) runnable: VecDeque<TaskId>,
    /// The running tasks, each with its start time.
    running: Vec<(TaskId, f64)>,
    /// The number of its kernel tasks that are waiting, admitted, runnable or running.
    placed: usize,
    /// The run time of the placed tasks on all their cores, by the present estimates.
    backlog: f64,
    /// The time of the transfers that the placed tasks still wait for.
    inbound: f64,
    /// Transfers that are yet to start: to this device, and from it to the host.
    pub(crate) transfers: [VecDeque<PendingTransfer>; 2],
    pub(crate) cache: Cache,
}

impl NodeState {
    pub(crate) fn new(
        device: Arc<dyn Device>,
        width: usize,
        cap: usize,
        links: Vec<Link>,
        peers: NodeSet,
    ) -> Self {
        Self {
            device,
            loss: None,
            peers,
            busy: 0,
            reserved: 0,
            width,
            links,
            waiting: VecDeque::new(),
            admitted: 0,
            runnable: VecDeque::new(),
            running: Vec::new(),
            placed: 0,
            backlog: 0.0,
            inbound: 0.0,
            transfers: Default::default(),
            cache: Cache::new(cap),
        }
    }
}

/// What the submitter may wait for.
#[derive(Clone, Copy)]
pub(crate) enum Until {
    /// At most this many tasks are unfinished.
    TasksLeft(usize),
    /// The `Action::Fetch` that it awaits has ended.
    Awaited,
    /// This data has been unregistered.
    Removed(DataId),
}

impl Engine {
    pub(crate) fn new(nodes: Vec<NodeState>) -> Self {
        Self {
            stats: Stats::new(nodes.len()),
            nodes,
            data: Slab::new(),
            classes: Classes::default(),
            tasks: Slab::new(),
            ready: VecDeque::new(),
            awaited: None,
            failure: None,
            now: 0.0,
            notes: Notes::default(),
            registered: 0,
            calibration: None,
            #[cfg(feature = "test-util")]
            operand_visits: 0,
        }
    }

    pub(crate) fn unfinished(&self) -> usize {
        self.tasks.len()
    }

    pub(crate) fn has_reached(&self, until: Until) -> bool {
        match until {
            Until::TasksLeft(most) => self.tasks.len() <= most,
            Until::Awaited => self.awaited.is_some(),
            Until::Removed(data) => !self.data.contains(data),
        }
    }

    /// Whether nothing is left of any scope.
    pub(crate) fn is_empty(&self) -> bool {
        self.tasks.is_empty() && self.data.is_empty()
    }

    /// Takes the blocks that were kept for reuse, so that the runtime holds no memory for replicas between
    /// scopes. Dropping the result frees them.
    pub(crate) fn end_scope(&mut self) -> Vec<Cache> {
        self.registered = 0;
        let take = |cache: &mut Cache| std::mem::replace(cache, Cache::new(cache.cap));
        self.nodes[1..].iter_mut().map(|node| take(&mut node.cache)).collect()
    }
}
