//! Runs the jobs of workers that can get no thread, because the system refuses one or the pool is shut down.

#![forbid(unsafe_code)]

use super::outside::run_unrelated;
use crate::state::{End, Inbox, Job, RawPool, ThreadContext};
use crate::sync::Ordering::Relaxed;

impl RawPool<'_> {
    /// Whether some of the pool's workers may be unable to get a thread: it has been refused one, or is shut down.
    pub fn lacks_threads(&self) -> bool {
        self.inbox.is_some_and(|inbox| inbox.was_refused.load(Relaxed))
            || self.shared.is_stopping.load(Relaxed)
    }

    /// Runs one job in place of a worker that can get no thread. Returns whether it did.
    pub fn run_for_absent_worker(&self) -> bool {
        // Broadcasts come last, as a program without threads broadcasts to have its earlier tasks run.
        self.run_as_absent_worker(false, &|inbox, index| {
            inbox.take_from_outside(self).or_else(|| inbox.take_own(self, index))
        })
    }

    /// The same, for broadcasts only. Those may also run under an index that this thread has in an enclosing call.
    pub(super) fn run_broadcast_for_absent_worker(&self) -> bool {
        self.run_as_absent_worker(true, &|inbox, index| {
            inbox.mailboxes[index].broadcasts.take(self.platform, End::Oldest, None)
        })
    }

    fn run_as_absent_worker(&self, may_nest: bool, take: &dyn Fn(&Inbox, usize) -> Option<Job>) -> bool {
        let (Some(inbox), Some(local), true) = (self.exclusive(), self.local(), self.lacks_threads()) else {
            return false;
        };
        for index in 0..self.threads() {
            let (lock, is_nested) = (self.index_lock(index), may_nest && self.holds(index));
            if self.workers[index].parker.is_absent() && (is_nested || lock.try_work()) {
                let job = take(inbox, index);
                let has_run =
                    ThreadContext::enter(self, local, Some(index), |context| run_unrelated(context, job));
                if !is_nested {
                    lock.end_work();
                }
                if has_run {
                    return true;
                }
            }
        }
        false
    }

    /// If the pool has no thread and can get none, runs its detached tasks on this one. Where the system refuses threads, a
    /// pool that follows rayon leaves them until the program yields or broadcasts.
    pub fn run_tasks_without_thread(&self) {
        let workers = &self.workers[usize::from(!self.is_exclusive())..self.threads()];
        let are_all_absent = || workers.iter().all(|worker| worker.parker.is_absent());
        let is_stopping = self.shared.is_stopping.load(Relaxed);
        if let Some(inbox) = self.exclusive() {
            let is_due = is_stopping || !inbox.follows_rayon && self.lacks_threads();
            while is_due && are_all_absent() && self.run_for_absent_worker() {}
        } else if let (Some(inbox), Some(local)) = (self.inbox, self.local())
            && (is_stopping || are_all_absent())
        {
            while run_unrelated(ThreadContext { pool: self, local }, inbox.take_any(self)) {}
        }
    }
}
