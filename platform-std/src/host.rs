//! A pool's request for a thread, as a job that any thread can run.

use std::fmt;
use std::sync::Arc;

use granule_scheduler::raw::HeapPool;

/// A pool's request for one of a host's threads. Call [`run`](Self::run) on that thread, or drop it to refuse.
#[must_use = "dropping the job refuses it"]
pub struct HostJob {
    /// `None` once the job has begun to run.
    storage: Option<Arc<HeapPool>>,
    index: usize,
}

impl HostJob {
    pub(crate) fn new(storage: Arc<HeapPool>, index: usize) -> Self {
        Self { storage: Some(storage), index }
    }

    /// Helps with the pool's loops, and returns some microseconds after there is nothing left to help with.
    /// It passes their panics to their callers, so it never panics itself.
    pub fn run(self) {
        self.run_worker(true);
    }

    /// Runs the job on a thread that was started for it, and that stays until the pool is shut down.
    pub(crate) fn run_until_shutdown(self) {
        self.run_worker(false);
    }

    fn run_worker(mut self, returns_when_idle: bool) {
        if let Some(storage) = self.storage.take() {
            storage.pool().run_worker(self.index, returns_when_idle);
        }
    }
}

impl Drop for HostJob {
    fn drop(&mut self) {
        if let Some(storage) = &self.storage {
            storage.pool().cancel_request(self.index);
        }
    }
}

impl fmt::Debug for HostJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostJob").field("index", &self.index).finish_non_exhaustive()
    }
}
