//! How a caller from outside the pool gets a thread index, and gives it back.
//!
//! It takes the index of a worker that is running no work, for the length of its outermost call. Index 0 comes first,
//! because worker 0 has no thread until the pool has work while no caller has that index. So a pool with one caller
//! starts one thread fewer than its size. `queue::index_lock` has the protocol.

#![forbid(unsafe_code)]

use super::wake::wake_for_pending;
use crate::platform::IndexState;
use crate::queue::IndexLock;
use crate::state::{RawPool, ThreadContext};
use crate::sync::Ordering::Relaxed;

/// A thread's right to work in its current pool. It must not be leaked.
pub(crate) struct IndexGuard<'a> {
    /// `None` if an enclosing call keeps the index.
    _release: Option<Release<'a>>,
}

/// Has no lock in a pool whose callers share an index.
struct Release<'a>(ThreadContext<'a>, Option<&'a IndexLock>);

impl Drop for Release<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.local.index_state.set(IndexState::None);
        if let Some(lock) = self.1
            && lock.release()
        {
            after_release(self.0.pool, self.0.index());
        }
    }
}

/// For a thread that has released the lock of `index`, which is wanted.
#[cold]
fn after_release(pool: &RawPool<'_>, index: usize) {
    wake_for_pending(pool, index);
    // A worker that is awake takes the lock before it parks.
    if !pool.workers[index].parker.is_raised() {
        pool.index_lock(index).clear_wanted();
    }
    if pool.shared.is_stopping.load(Relaxed) {
        pool.run_tasks_without_thread();
    }
}

/// The index that this thread has, or else a free one. `None` means that it must hand its call over.
#[inline(always)]
pub(crate) fn take_index(context: ThreadContext<'_>) -> Option<IndexGuard<'_>> {
    if context.may_work() {
        return Some(IndexGuard { _release: None });
    }
    // The last queue's lock is open only if that is the queue of the thread's last index.
    let lock = match context.last_job_queue() {
        Some(last) if last.index_lock().try_take() => {
            context.local.index_state.set(IndexState::Taken);
            Some(last.index_lock())
        }
        _ => take_other(context)?,
    };
    Some(IndexGuard { _release: Some(Release(context, lock)) })
}

#[inline(never)]
fn take_other(context: ThreadContext<'_>) -> Option<Option<&IndexLock>> {
    let (pool, local, threads) = (context.pool, context.local, context.pool.threads());
    if !pool.is_exclusive() {
        local.index_state.set(IndexState::Shared);
        return Some(None);
    }
    if local.held_index().is_some() {
        return None;
    }
    // A caller keeps to its last index, so that callers do not contend. Wakers prefer the low ones, so it then tries 0
    // and goes down from the highest.
    let last = if pool.has_first_worker() { local.last_queue_number.get() % threads } else { 0 };
    for turn in 0..=threads {
        let index = if turn == 0 { last } else { (threads + 1 - turn) % threads };
        if pool.index_lock(index).try_take() {
            context.set_index(index, IndexState::Taken);
            if index != 0 {
                pool.assign_first_worker();
            }
            return Some(Some(pool.index_lock(index)));
        }
    }
    None
}

impl RawPool<'_> {
    /// Before the pool is used: says that a thread will [`work`](Self::work) as worker 0.
    pub fn expect_first_worker(&self) {
        self.exclusive().inspect(|inbox| inbox.has_first_worker.store(true, Relaxed));
    }

    /// Lets wakers request a thread for worker 0, from now on. It comes before work that index 0's caller did not start.
    pub(crate) fn assign_first_worker(&self) {
        if let Some(inbox) = self.exclusive()
            && !inbox.has_first_worker.load(Relaxed)
            && !inbox.has_first_worker.swap(true, Relaxed)
        {
            self.assign_absent(0);
            // Another thread may have found the flag set, and the worker not yet free.
            wake_for_pending(self, 0);
        }
    }
}
