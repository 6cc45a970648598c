//! Finds memory for a task's operands, evicting the least recently used replicas.
//!
//! A device admits its tasks in order, each with all its memory or none. So an admitted task waits only for
//! transfers, and whatever is pinned will be unpinned.

use std::sync::Arc;

use super::{Action, Allocation, DataId, Engine, HOST, NodeSet, PREFETCH_DEPTH, Task, TaskId};
use crate::node::{Memory, no_memory};
use crate::{Error, ErrorKind};

impl Engine {
    /// The bytes that the runtime must hold on a device for all of a task's operands. It is `usize::MAX` if one is
    /// too large for a buffer there.
    fn bytes_needed(&self, task: &Task, node: usize) -> usize {
        let (largest, mut total) = (self.nodes[node].device.info().largest_buffer, 0_usize);
        for (number, &(id, _)) in task.operands.iter().enumerate() {
            if !self.data[id].has_buffer(node) && task.operands[..number].iter().all(|other| other.0 != id) {
                let size = self.data[id].shape.size;
                total = if size > largest { usize::MAX } else { total.saturating_add(size) };
            }
        }
        total
    }

    /// Whether the task's operands could all be on `node` at once.
    pub(super) fn fits(&self, task: &Task, node: usize) -> bool {
        let state = &self.nodes[node];
        node == HOST
            || state.loss.is_none() && self.bytes_needed(task, node) <= state.cache.cap.min(usize::MAX - 1)
    }

    pub(crate) fn allocate_on_host(&mut self, id: DataId) -> Result<(), Error> {
        let data = &mut self.data[id];
        if data.replicas[HOST].region.is_none() {
            let memory = Arc::new(self.nodes[HOST].device.allocate(data.shape.size, data.shape.align)?);
            data.replicas[HOST].region = Some(data.shape.dense_in(memory));
        }
        Ok(())
    }

    pub(super) fn admit_on_host(&mut self, id: TaskId) {
        let task = &self.tasks[id];
        let is_discarding = matches!(task.action, Action::Unregister) && !task.operands[0].1.reads();
        for operand in 0..if is_discarding { 0 } else { task.operands.len() } {
            if let Err(error) = self.allocate_on_host(self.tasks[id].operands[operand].0) {
                self.tasks[id].error = Some(error);
            }
        }
        self.admit(id);
    }

    /// Admits a device's waiting tasks while it has memory for them. Returns whether any has left the queue.
    pub(super) fn admit_waiting(&mut self, node: usize) -> bool {
        let mut has_any_left = false;
        while self.nodes[node].admitted < PREFETCH_DEPTH
            && let Some(id) = self.nodes[node].waiting.pop_front()
        {
            match self.reserve(id, node) {
                Ok(true) => self.admit(id),
                Ok(false) => {
                    self.nodes[node].waiting.push_front(id);
                    break;
                }
                Err(error) => self.fail(id, &error, false),
            }
            has_any_left = true;
        }
        has_any_left
    }

    /// Records the outcome of a device's allocation. If memory was short, its task tries again after evicting.
    pub(crate) fn end_allocation(
        &mut self,
        node: usize,
        allocation: Allocation,
        outcome: Result<Memory, Error>,
    ) {
        let Allocation { len, align } = allocation;
        let cache = &mut self.nodes[node].cache;
        cache.is_allocating = false;
        match outcome {
            Ok(memory) => {
                let peak = &mut self.stats.nodes[node].peak_memory;
                *peak = cache.used.max(*peak);
                cache.add_spare(Arc::new(memory), align);
            }
            Err(error) => {
                cache.used -= len;
                let may_fit = error.kind() == ErrorKind::OutOfMemory && cache.lower_limit(len);
                _ = self.detect_loss::<()>(node, Err(error.clone()));
                // The task that asked may have moved on since.
                if let Some(&task) =
                    self.nodes[node].waiting.front().filter(|&&task| self.tasks[task].has_requested)
                {
                    self.tasks[task].was_refused = true;
                    if !may_fit {
                        self.nodes[node].waiting.pop_front();
                        self.fail(task, &error, false);
                    }
                }
            }
        }
        self.settle();
    }

    fn admit(&mut self, id: TaskId) {
        let task = &mut self.tasks[id];
        task.is_admitted = true;
        self.nodes[task.node].admitted += 1;
        for &(data, mode) in &task.operands {
            self.data[data].is_writer_admitted |= mode.writes();
        }
        self.advance(id);
    }

    /// Allocates and pins all of a task's replicas, or pins none and says that it must wait.
    fn reserve(&mut self, id: TaskId, node: usize) -> Result<bool, Error> {
        let (task, needed) = (&self.tasks[id], self.bytes_needed(&self.tasks[id], node));
        if task.was_refused && needed > self.nodes[node].cache.limit {
            return Err(no_memory(needed));
        }
        self.nodes[node].cache.retry_limit(needed);
        let operands = task.operands.clone();
        // The replicas that exist are pinned first, so that they are not evicted to make room for the others.
        let is_there = |&(data, _): &(DataId, _)| self.data[data].replicas[node].region.is_some();
        let (there, missing): (Vec<_>, Vec<_>) = operands.into_iter().partition(is_there);
        let (mut pinned, mut outcome) = (Vec::new(), Ok(true));
        for (data, _) in there.into_iter().chain(missing) {
            outcome = self.allocate(id, data, node);
            if !matches!(outcome, Ok(true)) {
                pinned
                    .into_iter()
                    .for_each(|data| self.nodes[node].cache.unpin(data, &mut self.data[data].replicas[node]));
                break;
            }
            let (cache, replica) = (&mut self.nodes[node].cache, &mut self.data[data].replicas[node]);
            cache.pin(replica);
            cache.touch(replica);
            pinned.push(data);
        }
        outcome
    }

    /// Gives the replica memory. Returns `false` if that must wait for an allocation, a task or an eviction.
    fn allocate(&mut self, task: TaskId, id: DataId, node: usize) -> Result<bool, Error> {
        let shape = self.data[id].shape;
        if self.data[id].replicas[node].region.is_some() {
            return Ok(true);
        }
        let memory = loop {
            let cache = &mut self.nodes[node].cache;
            if let Some(spare) = cache.take_spare(shape.size, shape.align) {
                break spare;
            }
            if !cache.is_allocating && cache.used.saturating_add(shape.size) <= cache.limit {
                cache.request(shape.size, shape.align);
                self.tasks[task].has_requested = true;
            }
            if cache.is_allocating || !cache.free_spare() && !self.evict_one(node, shape.size)? {
                return Ok(false);
            }
        };
        let replica = &mut self.data[id].replicas[node];
        (replica.region, replica.is_cached) = (Some(shape.dense_in(memory)), true);
        self.nodes[node].cache.touch(replica);
        Ok(true)
    }

    /// Drops the least recently used replica, or starts to write it back. Says whether it did either.
    fn evict_one(&mut self, node: usize, needed: usize) -> Result<bool, Error> {
        let cache = &self.nodes[node].cache;
        if (cache.used - cache.leaving).saturating_add(needed) <= cache.limit {
            return Ok(false);
        }
        let is_only_copy = |id: DataId| self.data[id].valid == NodeSet::only(node);
        let can_go = |&id: &DataId| !(is_only_copy(id) && self.data[id].is_writer_admitted);
        let Some(id) = cache.idle.values().copied().find(can_go) else { return Ok(false) };
        if !is_only_copy(id) || self.data[id].shape.size == 0 {
            self.nodes[node].cache.note_eviction();
            self.stats.nodes[node].evictions += u64::from(self.data[id].valid.has(node));
            self.invalidate(id, node);
        } else {
            self.allocate_on_host(id)?;
            self.start_transfer(id, node, HOST, None, true);
        }
        Ok(true)
    }

    /// Marks a replica as invalid, and takes its memory back if it is cached. Nothing may be using it.
    pub(super) fn invalidate(&mut self, id: DataId, node: usize) {
        let data = &mut self.data[id];
        data.valid.set(node, false);
        data.expected.set(node, false);
        let (cache, replica) = (&mut self.nodes[node].cache, &mut data.replicas[node]);
        if std::mem::take(&mut replica.is_cached) {
            assert!(replica.pins == 0, "a replica that is in use is never invalidated");
            cache.idle.remove(&replica.last_use);
            if let Some(region) = replica.region.take() {
                cache.add_spare(Arc::clone(&region.memory), data.shape.align);
            }
        }
    }
}
