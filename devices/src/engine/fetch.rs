//! Brings an admitted task's operands to its node.

use granule_core::tensor::raw::Plan;

use super::{Action, DataId, Engine, HOST, NodeSet, PendingTransfer, TaskId, TransferInfo};
use crate::Error;
use crate::node::Limits;
use crate::transfer::{Rectangles, Transfer, peers};

/// When a task is advanced again, it looks at this many operands from the first that is not ready, in order to
/// start their transfers onward from the host. That covers all of a kernel's operands, yet keeps the cost of a
/// join linear in its tiles.
const LOOKAHEAD: usize = 8;

impl Engine {
    /// Starts the transfers that the task needs. Afterwards the task waits for one of them, or is runnable, or
    /// has ended.
    pub(super) fn advance(&mut self, id: TaskId) {
        let (node, awaited_operand, mut unready) =
            (self.tasks[id].node, self.tasks[id].awaited_operand, None);
        if let Some(loss) = &self.nodes[node].loss {
            self.tasks[id].error = Some(loss.clone());
        }
        for operand in awaited_operand.unwrap_or(0)..self.tasks[id].operands.len() {
            if awaited_operand.is_some() && unready.is_some_and(|first| operand >= first + LOOKAHEAD) {
                break;
            }
            #[cfg(feature = "test-util")]
            {
                self.operand_visits += 1;
            }
            let (number, mode) = self.tasks[id].operands[operand];
            let data = &self.data[number];
            let lacks = mode.reads() && !data.valid.has(node) && data.valid != NodeSet::EMPTY;
            if lacks && self.tasks[id].error.is_none() {
                self.tasks[id].error = self.fetch(number, node).err();
            }
            // Even a task that has failed waits, as its memory may be given to another when it ends.
            let arriving = self.data[number].arriving;
            let needs = lacks && !self.data[number].valid.has(node);
            if arriving != NodeSet::EMPTY && (mode.writes() || needs) {
                unready.get_or_insert(operand);
            }
        }
        let task = &mut self.tasks[id];
        task.awaited_operand = unready;
        if let Some(operand) = unready {
            return self.data[task.operands[operand].0].waiting_tasks.push(id);
        }
        self.nodes[node].inbound -= std::mem::take(&mut task.inbound);
        let (error, is_kernel) = (task.error.take(), task.class().is_some());
        match error {
            Some(error) => self.fail(id, &error, false),
            // An operand may have been lost with a device since the task was placed.
            None if self.nodes.len() > 1 && self.end_if_poisoned(id) => {}
            None if is_kernel => self.nodes[node].runnable.push_back(id),
            None => self.finish(id, None, false),
        }
    }

    /// Starts the next transfer towards `to`. Unless this fails, the data is then valid there, or on its way
    /// there or to the host.
    fn fetch(&mut self, id: DataId, to: usize) -> Result<(), Error> {
        let data = &mut self.data[id];
        if data.shape.size == 0 {
            data.valid.set(to, true);
            return Ok(());
        }
        if data.arriving.has(to) {
            return Ok(());
        }
        let (data, links) = (&self.data[id], &self.nodes[to].links);
        let direct = data.valid.iter().filter_map(|from| match (from, to) {
            (HOST, _) | (_, HOST) => Some((from, None)),
            _ => Some((from, Some(self.peer_limits(id, from, to)?))),
        });
        let time = |from: usize| links[from].transfer_micros(data.shape.size);
        match direct.min_by(|a, b| time(a.0).total_cmp(&time(b.0))) {
            Some((from, limits)) => self.start_transfer(id, from, to, limits, false),
            None => return self.allocate_on_host(id).and_then(|()| self.fetch(id, HOST)),
        }
        Ok(())
    }

    fn peer_limits(&self, id: DataId, from: usize, to: usize) -> Option<Limits> {
        let [source, target] = [from, to].map(|node| &*self.nodes[node].device);
        let limits = self.nodes[to].peers.has(from).then(|| peers::limits(source, target))?;
        let data = &self.data[id];
        let plan =
            Plan::new(&data.region(from).layout, &data.region(to).layout, data.shape.element_size).ok()?;
        Rectangles::of(&plan, limits).map(|_| limits)
    }

    pub(super) fn start_transfer(
        &mut self,
        id: DataId,
        from: usize,
        to: usize,
        limits: Option<Limits>,
        is_eviction: bool,
    ) {
        let data = &mut self.data[id];
        data.arriving.set(to, true);
        for node in [from, to] {
            self.nodes[node].cache.pin(&mut data.replicas[node]);
        }
        let info = TransferInfo { data: id, from, to, bytes: data.shape.size, is_eviction };
        self.nodes[from].cache.leaving += if is_eviction { info.bytes } else { 0 };
        let issuer = &mut self.nodes[if to == HOST { from } else { to }];
        let limits = limits.unwrap_or_else(|| issuer.device.limits());
        let transfer = Transfer { from: data.region(from), to: data.region(to), limits };
        issuer.transfers[usize::from(to == HOST)].push_back(PendingTransfer { info, transfer });
    }

    /// Records the end of a transfer, and advances the tasks that waited for it. A success gives the number of
    /// commands that it took.
    pub(crate) fn end_transfer(&mut self, info: TransferInfo, outcome: Result<u64, Error>) {
        let TransferInfo { data: id, from, to, bytes, is_eviction } = info;
        let outcome = self.detect_loss(if to == HOST { from } else { to }, outcome);
        let is_void = [from, to].iter().any(|&node| self.nodes[node].loss.is_some());
        let data = &mut self.data[id];
        data.arriving.set(to, false);
        data.valid.set(to, outcome.is_ok() && !is_void);
        data.replicas[to].lost_time = 0.0;
        for node in [from, to] {
            self.nodes[node].cache.unpin(id, &mut data.replicas[node]);
        }
        self.nodes[from].cache.leaving -= if is_eviction { bytes } else { 0 };
        let waiting_tasks = std::mem::take(&mut data.waiting_tasks);
        match outcome {
            // The waiting tasks now find another replica, or the loss.
            _ if is_void => {}
            Ok(commands) => {
                let traffic = &mut self.stats.nodes[from].sent[to];
                traffic.bytes += bytes as u64;
                traffic.transfers += 1;
                traffic.commands += commands;
            }
            Err(error) => self.fail_waiting_tasks(info, &waiting_tasks, &error),
        }
        waiting_tasks.into_iter().for_each(|task| self.advance(task));
        self.settle();
    }

    /// Fails the tasks that needed a failed transfer. The source is still valid, so no other task is harmed.
    #[cold]
    fn fail_waiting_tasks(
        &mut self,
        TransferInfo { data, from, to, is_eviction, .. }: TransferInfo,
        waiting_tasks: &[TaskId],
        error: &Error,
    ) {
        let [source, target] = [from, to].map(|node| self.nodes[node].device.info());
        let error = error.during(format_args!("a transfer from {source} to {target} failed"));
        for &id in waiting_tasks {
            let task = &mut self.tasks[id];
            let reads = task.awaited_operand.is_some_and(|operand| task.operands[operand].1.reads());
            let is_served = self.data[data].valid.has(task.node) || self.data[data].arriving.has(task.node);
            if reads && !is_served && (task.node == to || to == HOST) {
                task.error = Some(error.clone());
                // A kernel's task may yet run elsewhere, and tells of its failure if it cannot.
                if task.class().is_none() {
                    self.failure.get_or_insert_with(|| error.clone());
                }
            }
        }
        let wants_room = |id: &mut TaskId| !matches!(self.tasks[*id].action, Action::Unregister);
        if is_eviction && let Some(id) = self.nodes[from].waiting.pop_front_if(wants_room) {
            // Otherwise this task would ask for the same eviction for ever.
            self.fail(id, &error, false);
        }
    }
}
