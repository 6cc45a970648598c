//! The work that the engine hands to `run`, and what it is told afterwards.

use std::sync::Arc;

use smallvec::SmallVec;

use super::ids::{DataId, TaskId};
use super::kernel::ErasedKernel;
use super::task::Value;
use crate::Error;
use crate::node::{Memory, Region};
use crate::transfer::Transfer;

/// A task that has been started. Whoever takes it must run it, and then call `Engine::end_task`.
pub(crate) struct Execution {
    pub(crate) task: TaskId,
    pub(crate) kernel: Arc<ErasedKernel>,
    pub(crate) implementation: usize,
    pub(crate) cores: usize,
    pub(crate) regions: SmallVec<[Arc<Region>; 4]>,
    pub(crate) value: Value,
    pub(crate) is_tiny: bool,
}

/// How an execution went.
pub(crate) struct Report {
    pub(crate) task: TaskId,
    pub(crate) outcome: Result<Sample, Error>,
    /// Whether the task came as far as touching its operands.
    pub(crate) has_run: bool,
}

/// How long a task took, in microseconds.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub(crate) micros: f64,
    /// The time summed over the pool's threads that worked on it.
    pub(crate) work: f64,
}

/// A transfer that is yet to be done. Whoever takes it must run it, and then call `Engine::end_transfer`.
pub(crate) struct PendingTransfer {
    pub(crate) info: TransferInfo,
    pub(crate) transfer: Transfer,
}

/// What the engine needs to know of a transfer when it ends.
#[derive(Clone, Copy)]
pub(crate) struct TransferInfo {
    pub(super) data: DataId,
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) bytes: usize,
    /// Whether the transfer saves the only valid replica, so that it can be evicted.
    pub(super) is_eviction: bool,
}

pub(crate) enum MemoryRequest {
    /// Whoever takes this must allocate, and then call `Engine::end_allocation`.
    Allocate(Allocation),
    /// Dropping this frees the block.
    Free(Arc<Memory>),
}

#[derive(Clone, Copy)]
pub(crate) struct Allocation {
    pub(crate) len: usize,
    pub(crate) align: usize,
}
