//! Detached tasks. Each keeps its pool alive, so the last to end may be what drops that.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;
use std::sync::Arc;

use granule_scheduler::BroadcastContext;
use granule_scheduler::raw::{self, Order};

use crate::environment::warn;
use crate::pool::{AsRawPool, Pool};

impl Pool {
    /// Queues a task that no thread waits for.
    pub fn spawn(self: &Arc<Self>, order: Order, op: impl FnOnce() + Send + 'static) {
        let pool = Arc::clone(self);
        raw::spawn(&self.pool(), order, move || pool.run_task(op));
        self.pool().run_tasks_without_thread();
    }

    /// Like [`spawn`](Self::spawn), with a task on each of the pool's threads.
    pub fn spawn_broadcast(self: &Arc<Self>, op: impl Fn(BroadcastContext<'_>) + Send + Sync + 'static) {
        let pool = Arc::clone(self);
        raw::spawn_broadcast(&self.pool(), move |context| pool.run_task(|| op(context)));
        self.pool().run_tasks_without_thread();
    }

    fn run_task(&self, op: impl FnOnce()) {
        match (catch_unwind(AssertUnwindSafe(op)), &self.panic_handler) {
            (Ok(()), _) => {}
            (Err(panic), Some(panic_handler)) => panic_handler(panic),
            (Err(_panic), None) => abort_after_panic(),
        }
    }
}

/// Ends the process for a panic that has no caller to go to. Whoever waits for that work would otherwise hang.
#[inline]
pub fn abort_after_panic() -> ! {
    warn(format_args!("a task or a handler panicked, and its pool has no `panic_handler`; aborting"));
    process::abort()
}
