//! Chooses the node and the implementation with which a task should end soonest.
//!
//! This is the earliest-finish-time rule of the HEFT heuristic, without its ranking of tasks. That rule alone
//! would never move a long chain of tasks that each gain less than the transfer costs. So each replica adds up
//! the time that its absence has lost, and its transfer counts as that much cheaper. This is the break-even rule
//! of the ski-rental problem.

use smallvec::SmallVec;

use super::variant::Variant;
use super::{DataId, Engine, HOST, Mode, PREFETCH_DEPTH, Site, Task, TaskId};
use crate::{Error, ErrorKind};

/// One way to run a task. Times are microseconds from now.
#[derive(Clone, Copy)]
struct Candidate {
    variant: usize,
    node: usize,
    /// The time to bring the task's operands.
    transfer: f64,
    /// When the task would end; infinite if its run time is unknown.
    end: f64,
    /// When it would end if its operands were there already.
    end_without_transfer: f64,
}

impl Engine {
    /// Places a task that has been granted its operands, or fails it if one of them is poisoned.
    pub(super) fn place(&mut self, id: TaskId) {
        if !self.end_if_poisoned(id) {
            self.assign(id, true);
        }
    }

    pub(super) fn assign(&mut self, id: TaskId, is_new: bool) {
        let task = &self.tasks[id];
        let chosen = match task.class() {
            Some(class)
                if self.nodes.len() == 1
                    && self.classes[class].variants.len() == 1
                    && self.calibration.is_none() =>
            {
                Some((0, false, 0.0))
            }
            Some(class) => self.choose(id, class, is_new),
            None if self.fits(task, task.node) => return self.enqueue(id),
            None => None,
        };
        let (Some((number, is_trial, inbound)), Some(class)) = (chosen, self.tasks[id].class()) else {
            return self.fail(id, &self.why_no_node(id), false);
        };
        let (task, variant) = (&mut self.tasks[id], &mut self.classes[class].variants[number]);
        (task.node, task.variant, task.is_trial, task.inbound) =
            (variant.site.node, Some(number), is_trial, inbound);
        let node = &mut self.nodes[variant.site.node];
        variant.placed += 1;
        node.placed += 1;
        node.backlog += variant.load();
        node.inbound += inbound;
        if inbound > 0.0 {
            task.operands.iter().for_each(|&(data, _)| self.data[data].expected.set(task.node, true));
        }
        self.enqueue(id);
    }

    #[cold]
    fn why_no_node(&self, id: TaskId) -> Error {
        let task = &self.tasks[id];
        let is_wanted = |&node: &usize| {
            task.bound.is_none_or(|bound| bound == node)
                && task.class().is_none_or(|class| self.classes[class].can_run(Some(node)))
        };
        let loss = (0..self.nodes.len()).filter(is_wanted).find_map(|node| self.nodes[node].loss.clone());
        let text = "its data is larger than the memory, or the cap, of each device that could take it";
        loss.unwrap_or_else(|| Error::new(ErrorKind::OutOfMemory, text))
    }

    pub(super) fn may_run(&self, task: &Task, site: Site) -> bool {
        task.bound.is_none_or(|node| node == site.node)
            && !task.failed_sites.contains(&site)
            && self.fits(task, site.node)
    }

    fn enqueue(&mut self, id: TaskId) {
        match self.tasks[id].node {
            HOST => self.admit_on_host(id),
            node => self.nodes[node].waiting.push_back(id),
        }
    }

    /// Undoes `assign` and admission, for a task that is in none of its node's lists.
    pub(super) fn unplace(&mut self, id: TaskId) {
        let task = &mut self.tasks[id];
        let (at, node) = (task.node, &mut self.nodes[task.node]);
        (task.has_requested, task.was_refused) = (false, false);
        if let (Some(class), Some(variant)) = (task.class(), task.variant.take()) {
            let variant = &mut self.classes[class].variants[variant];
            variant.placed -= 1;
            node.placed -= 1;
            node.backlog -= variant.load();
            node.inbound -= std::mem::take(&mut task.inbound);
            if node.placed == 0 {
                // Discard the rounding errors that the sums have gathered.
                (node.backlog, node.inbound) = (0.0, 0.0);
            }
        }
        if std::mem::take(&mut task.is_admitted) {
            node.admitted -= 1;
            for &(data, mode) in &task.operands {
                self.data[data].is_writer_admitted &= !mode.writes();
                node.cache.unpin(data, &mut self.data[data].replicas[at]);
            }
        }
    }

    /// Chooses how to run a task. Returns the variant, whether it is a trial, and the time of its transfers.
    fn choose(&mut self, id: TaskId, class: usize, is_new: bool) -> Option<(usize, bool, f64)> {
        if let Some(variant) = self.variant_to_calibrate(id, class) {
            return Some((variant, true, 0.0));
        }
        let penalty = |candidate: &Candidate| self.classes.penalty(class, candidate.variant);
        let (task, class) = (&self.tasks[id], &self.classes[class]);
        // The cores that the task would get if it started now. It chooses again when it does.
        let share = (self.nodes[HOST].width / (self.nodes[HOST].placed + self.ready.len() + 1)).max(1);
        let mut candidates: SmallVec<[Candidate; 8]> = (class.variants[..class.sites].iter().enumerate())
            .filter(|(_, it)| self.may_run(task, it.site))
            .map(|(number, it)| if class.is_parallel() { class.best_within(it.site, share) } else { number })
            .map(|number| self.candidate(task, number, &class.variants[number]))
            .collect();
        let least = candidates.iter().map(penalty).min()?;
        candidates.retain(|candidate| penalty(candidate) == least);
        let load =
            |candidate: &Candidate| self.nodes[candidate.node].placed / self.nodes[candidate.node].width;
        let best = *candidates.iter().min_by(|a, b| a.end.total_cmp(&b.end).then(load(a).cmp(&load(b))))?;

        // A trial's transfers count twice, since the data that it takes away will have to come back. So does its
        // time on a device that works on the host's cores, since it slows the host's tasks meanwhile.
        let trials = candidates.iter().filter(|_| candidates.len() > 1).filter_map(|candidate| {
            let node = &self.nodes[candidate.node];
            let slowdown =
                if node.device.info().is_cpu { class.variants[candidate.variant].load() } else { 0.0 };
            Some((
                class.wants_trial(candidate.variant, node.width, 2.0 * candidate.transfer + slowdown)?,
                candidate,
            ))
        });
        if let Some((_, trial)) = trials.min_by_key(|(samples, _)| *samples) {
            return Some((trial.variant, true, trial.transfer));
        }
        if is_new && best.end.is_finite() {
            for node in (0..self.nodes.len()).filter(|&node| node != best.node) {
                let there =
                    candidates.iter().filter(|candidate| candidate.node == node && candidate.end.is_finite());
                if let Some(end) =
                    there.map(|candidate| candidate.end_without_transfer).min_by(f64::total_cmp)
                {
                    self.add_lost_time(id, node, best.end_without_transfer - end);
                }
            }
        }
        Some((best.variant, false, best.transfer))
    }

    fn candidate(&self, task: &Task, variant: usize, it: &Variant) -> Candidate {
        let (node, estimate) = (it.site.node, it.estimate);
        let (mut transfer, mut counted, mut onward) = (0.0, 0.0, 0.0);
        for &(data, mode) in &task.operands {
            let micros = self.fetch_time(data, mode, node);
            transfer += micros;
            counted += (micros - self.data[data].replicas[node].lost_time).max(0.0);
            onward += if mode.writes() { self.onward_time(data, node) } else { 0.0 };
        }
        // A device that works on the host's cores adds none, so its tasks count as queueing behind the host's.
        let host = if self.nodes[node].device.info().is_cpu { self.time_until_free(HOST) } else { 0.0 };
        let (free, run) = (self.time_until_free(node) + host, estimate.unwrap_or(f64::INFINITY) + onward);
        let arrival = if transfer > 0.0 { self.nodes[node].inbound + counted } else { 0.0 };
        Candidate { variant, node, transfer, end: free.max(arrival) + run, end_without_transfer: free + run }
    }

    fn fetch_time(&self, id: DataId, mode: Mode, node: usize) -> f64 {
        let data = &self.data[id];
        if !mode.reads() || data.valid.has(node) || data.arriving.has(node) || data.expected.has(node) {
            return 0.0;
        }
        let times =
            data.valid.iter().map(|from| self.nodes[node].links[from].transfer_micros(data.shape.size));
        times.min_by(f64::total_cmp).unwrap_or(0.0)
    }

    /// The time to move a result on from `node`, if its next user is known and must run elsewhere.
    fn onward_time(&self, id: DataId, node: usize) -> f64 {
        let next = self.data[id].queue.front().filter(|(_, mode)| mode.reads());
        let to = next.and_then(|&(task, _)| self.tasks[task].bound);
        to.map_or(0.0, |to| self.nodes[to].links[node].transfer_micros(self.data[id].shape.size))
    }

    fn time_until_free(&self, number: usize) -> f64 {
        let node = &self.nodes[number];
        if node.placed - node.running.len() + node.busy < node.width {
            return 0.0;
        }
        // A task that has overrun is taken to overrun by as much again.
        let correction = |&(task, start): &(TaskId, f64)| {
            let (load, cores) = self.variant(task).map_or((0.0, 1), |it| (it.load(), it.cores));
            (load - (self.now - start) * cores as f64).abs() - load
        };
        let busy = (node.backlog + node.running.iter().map(correction).sum::<f64>()) / node.width as f64;
        busy.max(if number == HOST { 0.0 } else { node.inbound })
    }

    /// Shares what a task would have gained on `node`, or lost, among the operands that are not there.
    fn add_lost_time(&mut self, id: TaskId, node: usize, gain: f64) {
        let operands = &self.tasks[id].operands;
        let times: SmallVec<[f64; 8]> =
            operands.iter().map(|&(data, mode)| self.fetch_time(data, mode, node)).collect();
        let total: f64 = times.iter().sum();
        for (&(data, _), time) in operands.iter().zip(times).filter(|(_, time)| *time > 0.0) {
            let lost_time = &mut self.data[data].replicas[node].lost_time;
            *lost_time = (*lost_time + gain * time / total).clamp(0.0, time);
        }
    }

    /// Places the last tasks of other nodes' queues anew, for each node that is short of tasks. Their predictions
    /// may have gone stale, and early tasks had none.
    pub(super) fn rebalance(&mut self) {
        let nodes = self.nodes.len();
        for (underloaded, other) in
            (0..nodes).flat_map(|underloaded| (0..nodes).map(move |other| (underloaded, other)))
        {
            let enough = if underloaded == HOST { self.nodes[HOST].width } else { PREFETCH_DEPTH };
            while underloaded != other
                && self.nodes[underloaded].loss.is_none()
                && self.nodes[underloaded].placed < enough
                && let Some(id) = self.take_last(other, underloaded)
            {
                let before = self.nodes[underloaded].placed;
                self.unplace(id);
                self.assign(id, false);
                if self.nodes[underloaded].placed == before {
                    break;
                }
            }
        }
    }

    /// The last task that queues on node `from` and could run on `to`.
    fn take_last(&mut self, from: usize, to: usize) -> Option<TaskId> {
        /// How far back to look.
        const REACH: usize = 8;
        let node = &mut self.nodes[from];
        let is_queueing = node.placed > node.width;
        let queue = if from == HOST { &mut node.runnable } else { &mut node.waiting };
        let is_movable = |&id: &TaskId| {
            let task = &self.tasks[id];
            let can_run = task.class().is_some_and(|class| self.classes[class].can_run(Some(to)));
            is_queueing && can_run && task.bound.is_none() && !task.is_trial
        };
        let from_the_back = queue.iter().rev().take(REACH).position(is_movable)?;
        let id = queue.remove(queue.len() - 1 - from_the_back)?;
        if self.tasks[id].inbound > 0.0 {
            self.tasks[id].operands.iter().for_each(|&(data, _)| self.data[data].expected.set(from, false));
        }
        Some(id)
    }
}
