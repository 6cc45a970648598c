//! What a scope and its handles share.

use std::cell::Cell;
use std::sync::Arc;

use crate::engine::Until;
use crate::node::Device;
use crate::raw::Threads;
use crate::run::{Driver, Locked};
use crate::{Error, ErrorKind, Node};

/// The parts of a runtime that never change.
pub(crate) struct Machine<'pool> {
    pub(crate) pool: &'pool dyn Threads,
    pub(crate) devices: Vec<Arc<dyn Device>>,
    pub(crate) pending_tasks: usize,
    pub(crate) cpu_tasks: bool,
}

impl Machine<'_> {
    pub(crate) fn device(&self, node: Node) -> Result<&Arc<dyn Device>, Error> {
        let missing = || Error::new(ErrorKind::NoDevice, format_args!("this runtime has no node {}", node.0));
        self.devices.get(node.0).ok_or_else(missing)
    }
}

/// How a scope and its handles reach their runtime.
#[derive(Clone, Copy)]
pub(crate) struct ScopeContext<'a> {
    pub(crate) driver: &'a dyn Driver,
    pub(crate) machine: &'a Machine<'a>,
    pub(crate) is_in_call: &'a Cell<bool>,
}

/// Keeps other calls out of the scope while it lives.
pub(crate) struct CallGuard<'a>(&'a Cell<bool>);

impl Drop for CallGuard<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.set(false);
    }
}

impl<'a> ScopeContext<'a> {
    /// Marks the scope as being in a call. Every call that checks a handle's borrow state, or may wait, holds the
    /// guard throughout. A thread that waits runs other work, which could call this scope again. Such a call
    /// could invalidate the check, or take the outcome that the first call waits for, so it is refused.
    #[inline]
    pub(crate) fn enter(self) -> Result<CallGuard<'a>, Error> {
        if self.is_in_call.replace(true) {
            return Err(Error::new(ErrorKind::Access, "the scope is in use by another call on this thread"));
        }
        Ok(CallGuard(self.is_in_call))
    }

    /// Takes the lock once there is room for another task.
    #[inline]
    pub(crate) fn lock_for_task(self) -> Locked<'a> {
        let (engine, most) = (self.driver.lock(), self.machine.pending_tasks);
        // Waiting until a quarter of the limit is free saves a switch between running and submitting for every
        // task.
        if engine.unfinished() < most {
            engine
        } else {
            self.driver.wait(engine, Until::TasksLeft(most / 4 * 3))
        }
    }
}
