//! What becomes of a task that fails, and of a device that is lost.
//!
//! A task that a device has failed is placed anew, if it has another site and what it reads is intact. Each site
//! gets one attempt. A CPU implementation's failure is final, since the data is its likely cause.
//!
//! From the moment that a device is *lost*, no replica on it is valid and no task is placed there. Data that was
//! valid nowhere else is poisoned. The tasks and transfers that were under way still end as usual, so that their
//! memory stays theirs until then, but count as failed whatever the driver said.

use super::ids::NodeSet;
use super::{Action, Engine, HOST, Mode, TaskId};
use crate::{Error, ErrorKind};

/// A message lists at most so many lost tensors. The error of each one names it.
const MOST_LISTED: usize = 16;

impl Engine {
    /// Handles a task's own failure, which is not that of an operand. It is in none of its node's lists.
    #[cold]
    pub(super) fn fail(&mut self, id: TaskId, error: &Error, has_run: bool) {
        let task = &self.tasks[id];
        if let (Some(class), Some(variant)) = (task.class(), task.variant) {
            self.classes.note_end(class, variant, Some(error.kind()));
            if self.place_elsewhere(id, error, has_run) {
                return;
            }
        }
        // Unregistering removes the data however it ends, so it must wait for the data's transfers even now.
        let task = &mut self.tasks[id];
        if matches!(task.action, Action::Unregister)
            && self.data[task.operands[0].0].arriving != NodeSet::EMPTY
        {
            task.error = Some(error.clone());
            return self.advance(id);
        }
        let task = &self.tasks[id];
        let node = self.nodes[task.node].device.info();
        let error = match task.class() {
            Some(class) if task.variant.is_some() => self.failure_on(task.node, class, error),
            Some(class) => error.during(format_args!("task `{}` failed", self.classes[class].kernel.name)),
            None => error.during(format_args!("data could not be brought to {node}")),
        };
        if !matches!(task.action, Action::Fetch { is_awaited: true }) {
            self.failure.get_or_insert_with(|| error.clone());
        }
        self.finish(id, Some(error), has_run);
    }

    /// `error`, as the failure of a task of `class` that was placed on `node`.
    pub(super) fn failure_on(&self, node: usize, class: usize, error: &Error) -> Error {
        let (name, node) = (&self.classes[class].kernel.name, self.nodes[node].device.info());
        error.during(format_args!("task `{name}` failed on {node}"))
    }

    /// Places a task anew after its site has failed it, if that can be done.
    fn place_elsewhere(&mut self, id: TaskId, error: &Error, has_run: bool) -> bool {
        let (Some(class), Some(site)) = (self.tasks[id].class(), self.variant(id).map(|it| it.site)) else {
            return false;
        };
        self.tasks[id].failed_sites.push(site);
        let (task, class) = (&self.tasks[id], &self.classes[class]);
        let is_spoiled = |&(data, mode): &(_, Mode)| {
            has_run && mode == Mode::ReadWrite && self.data[data].valid == NodeSet::only(site.node)
        };
        if site.node == HOST
            || error.kind() == ErrorKind::Kernel
            || task.operands.iter().any(is_spoiled)
            || self.cause(task).is_some()
            || !class.variants.iter().any(|other| self.may_run(task, other.site))
        {
            return false;
        }
        if self.nodes[site.node].loss.is_none() {
            self.notes.add_move(self.nodes[site.node].device.info(), &class.kernel.name, error);
        }
        self.unplace(id);
        for (data, mode) in self.tasks[id].operands.clone() {
            if has_run && mode.writes() {
                self.discard_half_written(data, site.node);
            }
        }
        self.assign(id, false);
        true
    }

    /// Drops a replica that a failed task may have written, if another still has the earlier value.
    pub(super) fn discard_half_written(&mut self, data: usize, node: usize) {
        if self.data[data].valid.iter().any(|other| other != node) {
            self.invalidate(data, node);
        }
    }

    /// Marks `node` as lost if the outcome of its work says so. Returns that outcome, or the loss if there is one.
    #[inline]
    pub(super) fn detect_loss<R>(&mut self, node: usize, outcome: Result<R, Error>) -> Result<R, Error> {
        if let Err(error) = &outcome
            && error.kind() == ErrorKind::DeviceLost
            && self.nodes[node].loss.is_none()
        {
            self.lose(node, error);
        }
        self.nodes[node].loss.clone().map_or(outcome, Err)
    }

    #[cold]
    fn lose(&mut self, node: usize, cause: &Error) {
        let (info, mut lost) = (self.nodes[node].device.info(), Vec::new());
        for (id, data) in self.data.iter_mut() {
            if data.valid == NodeSet::only(node) && data.poison.is_none() && data.shape.size > 0 {
                lost.push(id);
            }
            data.valid.set(node, false);
            data.expected.set(node, false);
        }
        // A value that is being overwritten or discarded is not missed.
        let missed = lost.iter().map(|&id| &self.data[id]).filter(|data| data.writer != Some(Mode::Write));
        let mut names: Vec<_> = missed.map(ToString::to_string).collect();
        if names.len() > MOST_LISTED {
            let more = format!("{} more", names.len() - MOST_LISTED);
            names.splice(MOST_LISTED.., [more]);
        }
        let names = if names.is_empty() { "no data".into() } else { names.join(", ") };
        let loss = cause.during(format_args!("{info} is lost, and with it {names}"));
        for id in lost {
            self.data[id].poison = Some(loss.during(format_args!("{} has no value", self.data[id])));
        }
        self.notes.add(loss.to_string());

        let state = &mut self.nodes[node];
        state.loss = Some(loss.clone());
        let stranded: Vec<_> = state.runnable.drain(..).chain(state.waiting.drain(..)).collect();
        stranded.into_iter().for_each(|task| self.fail(task, &loss, false));
    }
}
