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
//! that fails ends at once, from any state, unless a transfer still uses its memory.
//!
//! # Why no task is stuck
//!
//! Only three events change anything: `submit`, `end_task` and `end_transfer`. Each calls `settle`, which takes
//! every step that has become possible. A blocked task waits only for tasks that were submitted earlier. A
//! waiting task waits only for admitted tasks or evictions to free memory. An admitted task is listed with the
//! data whose transfer it needs, and `end_transfer` advances it. So while tasks remain, some task or transfer is
//! runnable or running. `run` explains how a thread is found for it.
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
mod work;

// The steps that change that state.
mod admit;
mod fetch;
mod lifecycle;
mod partition;
mod place;

use std::collections::VecDeque;
use std::sync::Arc;

use slab::Slab;

use self::cache::Cache;
pub(crate) use self::class::{Class, ClassKey, Classes};
pub use self::data::ReplicaState;
pub(crate) use self::data::{Data, Mode, Shape};
pub(crate) use self::ids::{DataId, HOST, MOST_NODES, TaskId};
pub(crate) use self::kernel::{ErasedKernel, Implementation};
pub(crate) use self::task::{Action, Task};
pub(crate) use self::work::{Execution, PendingTransfer, Report, TransferInfo};
use crate::node::Device;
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
    /// How often `fetch` has looked at an operand. Tests use this to bound its work.
    #[cfg(feature = "test-util")]
    pub(crate) operand_visits: u64,
}

/// One node's queues, load and memory.
pub(crate) struct NodeState {
    pub(crate) device: Arc<dyn Device>,
    /// How many tasks the node runs at once.
    pub(crate) width: usize,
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
    /// The run time of the placed tasks, by the present estimates.
    backlog: f64,
    /// The time of the transfers that the placed tasks still wait for.
    inbound: f64,
    /// Transfers that are yet to start: to this device, and from it to the host.
    pub(crate) transfers: [VecDeque<PendingTransfer>; 2],
    cache: Cache,
}

impl NodeState {
    pub(crate) fn new(device: Arc<dyn Device>, width: usize, cap: usize, links: Vec<Link>) -> Self {
        Self {
            device,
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
        }
    }

    /// Whether nothing is left of any scope.
    pub(crate) fn is_empty(&self) -> bool {
        self.tasks.is_empty() && self.data.is_empty()
    }

    /// Frees the blocks that were kept for reuse, so that the runtime holds no memory for replicas between
    /// scopes.
    pub(crate) fn free_spares(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.cache.reset());
    }
}
