//! A task's submission, start and end.

use std::sync::Arc;

use super::variant::Variant;
use super::{Action, DataId, Engine, Execution, HOST, NodeSet, Report, Task, TaskId};
use crate::{Error, ErrorKind};

/// Handing a task to another thread costs about this many microseconds, so shorter ones stay where they are.
pub(super) const TINY: f64 = 1.0;

impl Engine {
    pub(crate) fn submit(&mut self, mut task: Task) {
        let id = self.tasks.vacant_key();
        task.blocked =
            task.operands.iter().filter(|&&(data, mode)| !self.data[data].request(id, mode)).count();
        let is_ready = task.blocked == 0;
        self.tasks.insert(task);
        if is_ready {
            self.place(id);
            self.settle();
        }
    }

    /// Takes every step that can be taken. It works from a list, as recursion would overflow the stack when a
    /// failure passes down a long chain of tasks.
    pub(super) fn settle(&mut self) {
        loop {
            while let Some(task) = self.ready.pop_front() {
                self.place(task);
            }
            if self.nodes.len() > 1 {
                self.rebalance();
                // Repeat, since a task that leaves one device's queue may join, or make room on, a device that
                // this pass has already visited.
                while (1..self.nodes.len()).fold(false, |any, node| self.admit_waiting(node) | any) {}
            }
            if self.ready.is_empty() {
                return;
            }
        }
    }

    /// Whether the host's next task is known not to be worth another thread.
    pub(crate) fn is_next_tiny(&self) -> bool {
        let estimate = self.nodes[HOST].runnable.front().and_then(|&task| self.variant(task)?.estimate);
        estimate.is_some_and(|micros| micros < TINY)
    }

    /// What a task has been placed as.
    #[inline]
    pub(super) fn variant(&self, task: TaskId) -> Option<&Variant> {
        let task = &self.tasks[task];
        Some(&self.classes[task.class()?].variants[task.variant?])
    }

    pub(crate) fn start_task(&mut self, node: usize) -> Option<Execution> {
        if node == HOST && self.startable_on_host() == 0 {
            return None;
        }
        let id = self.nodes[node].runnable.pop_front()?;
        if node == HOST {
            self.choose_cores(id);
        }
        let task = &mut self.tasks[id];
        let (Action::Run { class, value }, Some(variant)) = (&mut task.action, task.variant) else {
            unreachable!("only kernel tasks become runnable");
        };
        let class = &self.classes[*class];
        let variant = &class.variants[variant];
        self.nodes[node].running.push((id, self.now));
        self.nodes[node].busy += variant.cores;
        self.nodes[node].reserved += variant.reserved;
        Some(Execution {
            task: id,
            kernel: Arc::clone(&class.kernel),
            implementation: variant.site.implementation,
            cores: variant.cores,
            regions: task.operands.iter().map(|&(data, _)| self.data[data].region(node)).collect(),
            // A device's task may be placed again.
            value: if node == HOST { std::mem::take(value) } else { value.clone() },
            is_tiny: variant.estimate.is_some_and(|micros| micros < TINY),
        })
    }

    pub(crate) fn end_task(&mut self, Report { task: id, outcome, has_run }: Report) {
        let Task { node, variant, is_trial, .. } = self.tasks[id];
        let (cores, reserved) = self.variant(id).map_or((1, 1), |it| (it.cores, it.reserved));
        self.nodes[node].busy -= cores;
        self.nodes[node].reserved -= reserved;
        self.nodes[node].running.retain(|&(other, _)| other != id);
        self.stats.nodes[node].tasks += u64::from(has_run);
        let outcome = self.detect_loss(node, outcome);
        if let (Ok(sample), Some(class), Some(variant)) = (&outcome, self.tasks[id].class(), variant) {
            self.count_for_calibration(class, variant);
            let others = self.nodes[node].running.len();
            self.nodes[node].backlog += self.classes[class].learn(variant, *sample, is_trial, others);
            self.classes.note_end(class, variant, None);
        }
        match outcome {
            Ok(_) => self.finish(id, None, true),
            Err(error) => self.fail(id, &error, has_run),
        }
        self.settle();
    }

    /// Ends a task that needs a poisoned operand, and returns whether it has. Partitions, joins and unregistering
    /// go on, so that the data beside a failed tile still gets home.
    #[inline]
    pub(super) fn end_if_poisoned(&mut self, id: TaskId) -> bool {
        let task = &self.tasks[id];
        let is_stopped = matches!(task.action, Action::Run { .. } | Action::Fetch { .. });
        let Some(cause) = is_stopped.then(|| self.cause(task)).flatten() else { return false };
        if task.class().is_some() {
            self.failure.get_or_insert_with(|| cause.clone());
        }
        self.finish(id, Some(cause), false);
        true
    }

    /// The poison of an operand that the task reads, or that is unusable. A loss comes before any other, as it may
    /// not have been reported yet.
    pub(super) fn cause(&self, task: &Task) -> Option<Error> {
        let needed =
            task.operands.iter().filter(|&&(data, mode)| mode.reads() || self.data[data].is_unusable);
        let poisons = needed.filter_map(|&(data, _)| self.data[data].poison.as_ref());
        poisons.min_by_key(|poison| poison.kind() != ErrorKind::DeviceLost).cloned()
    }

    /// Removes a task, updates the coherence state of what it wrote, and grants its operands to the next tasks.
    pub(super) fn finish(&mut self, id: TaskId, mut error: Option<Error>, has_run: bool) {
        self.unplace(id);
        let task = self.tasks.remove(id);
        let mut poison = error.clone();
        if matches!(task.action, Action::Partition | Action::Join) {
            poison = poison.or_else(|| self.cause(&task));
            // The host never had the value, so it must not become the owner.
            if task.operands.iter().any(|&(data, _)| self.data[data].is_unusable) {
                error.clone_from(&poison);
            }
        }
        // Any other poison was reported when its task failed.
        if matches!(task.action, Action::Unregister)
            && let Some(loss) = self.cause(&task).filter(|cause| cause.kind() == ErrorKind::DeviceLost)
        {
            self.failure.get_or_insert(loss);
        }
        // A fetch that fails has changed nothing.
        let has_outputs = error.is_none() || !matches!(task.action, Action::Fetch { .. });
        for &(data, mode) in &task.operands {
            if mode.writes() && has_outputs {
                self.data[data].poison.clone_from(&poison);
                match error {
                    None => self.keep_only(data, NodeSet::only(task.node)),
                    Some(_) if has_run => self.discard_half_written(data, task.node),
                    Some(_) => {}
                }
            }
            self.data[data].release(mode, |next| {
                self.tasks[next].blocked -= 1;
                if self.tasks[next].blocked == 0 {
                    self.ready.push_back(next);
                }
            });
        }
        match task.action {
            Action::Fetch { is_awaited: true } => self.awaited = Some(error.map_or(Ok(()), Err)),
            Action::Partition if error.is_some() => {
                task.operands[1..].iter().for_each(|&(tile, _)| self.data[tile].is_unusable = true);
            }
            Action::Join => task.operands[1..].iter().for_each(|&(tile, _)| self.remove(tile)),
            Action::Unregister => self.remove(task.operands[0].0),
            _ => {}
        }
    }

    fn keep_only(&mut self, id: DataId, valid: NodeSet) {
        // This also frees the replicas that were allocated but never became valid.
        for node in (1..self.nodes.len()).filter(|&node| !valid.has(node)) {
            self.invalidate(id, node);
        }
        (self.data[id].valid, self.data[id].expected) = (valid, NodeSet::EMPTY);
    }

    fn remove(&mut self, id: DataId) {
        self.keep_only(id, NodeSet::EMPTY);
        self.data.remove(id);
    }
}
