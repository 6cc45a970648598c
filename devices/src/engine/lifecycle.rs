//! A task's submission, start and end.

use std::sync::Arc;

use super::ids::NodeSet;
use super::{Action, DataId, Engine, Execution, HOST, Report, Task, TaskId};
use crate::Error;

/// Handing a task to another thread costs about this many microseconds, so shorter ones stay where they are.
const TINY: f64 = 1.0;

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
        let estimate = self.nodes[HOST].runnable.front().and_then(|&task| self.estimate(task));
        estimate.is_some_and(|micros| micros < TINY)
    }

    pub(super) fn estimate(&self, task: TaskId) -> Option<f64> {
        let task = &self.tasks[task];
        self.classes[task.class()?].variants[task.variant?].estimate
    }

    pub(crate) fn start_task(&mut self, node: usize) -> Option<Execution> {
        let id = self.nodes[node].runnable.pop_front()?;
        self.nodes[node].running.push((id, self.now));
        let task = &mut self.tasks[id];
        let (Action::Run { class, value }, Some(variant)) = (&mut task.action, task.variant) else {
            unreachable!("only kernel tasks become runnable");
        };
        let class = &self.classes[*class];
        Some(Execution {
            task: id,
            kernel: Arc::clone(&class.kernel),
            implementation: class.variants[variant].implementation,
            regions: task.operands.iter().map(|&(data, _)| self.data[data].region(node)).collect(),
            value: std::mem::take(value),
            is_tiny: class.variants[variant].estimate.is_some_and(|micros| micros < TINY),
        })
    }

    pub(crate) fn end_task(&mut self, Report { task: id, outcome, has_run }: Report) {
        let Task { node, variant, is_trial, .. } = self.tasks[id];
        self.nodes[node].running.retain(|&(other, _)| other != id);
        self.stats.nodes[node].tasks += u64::from(has_run);
        if let (Ok(micros), Some(class), Some(variant)) = (&outcome, self.tasks[id].class(), variant) {
            self.nodes[node].backlog += self.classes[class].learn(variant, *micros, is_trial);
            self.classes.note_end(class, variant, None);
        }
        match outcome {
            Ok(_) => self.finish(id, None, true),
            Err(error) => self.fail(id, &error, has_run),
        }
        self.settle();
    }

    /// Ends a task that has failed by itself, not because of its operands' poison.
    #[cold]
    pub(super) fn fail(&mut self, id: TaskId, error: &Error, has_run: bool) {
        let task = &self.tasks[id];
        if let (Some(class), Some(variant)) = (task.class(), task.variant) {
            self.classes.note_end(class, variant, Some(error.kind()));
        }
        let node = self.nodes[task.node].device.info();
        let error = match task.class().map(|class| &self.classes[class].kernel.name) {
            Some(name) if task.variant.is_some() => {
                error.during(format_args!("task `{name}` failed on {node}"))
            }
            Some(name) => error.during(format_args!("task `{name}` failed")),
            None => error.during(format_args!("data could not be brought to {node}")),
        };
        if !matches!(task.action, Action::Fetch { is_awaited: true }) {
            self.failure.get_or_insert_with(|| error.clone());
        }
        self.finish(id, Some(error), has_run);
    }

    /// The poison of an operand that the task reads, or that is unusable.
    pub(super) fn cause(&self, task: &Task) -> Option<Error> {
        let mut needed =
            task.operands.iter().filter(|&&(data, mode)| mode.reads() || self.data[data].is_unusable);
        needed.find_map(|&(data, _)| self.data[data].poison.clone())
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
        // A fetch that fails has changed nothing.
        let has_outputs = error.is_none() || !matches!(task.action, Action::Fetch { .. });
        for &(data, mode) in &task.operands {
            if mode.writes() && has_outputs {
                self.data[data].poison.clone_from(&poison);
                let is_shared = self.data[data].valid.iter().any(|other| other != task.node);
                match error {
                    None => self.keep_only(data, NodeSet::only(task.node)),
                    // The replica may be half written, and another still has the earlier value.
                    Some(_) if has_run && is_shared => self.invalidate(data, task.node),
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
