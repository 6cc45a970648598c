//! Runs a closure once on each of a pool's own threads.
//!
//! Programs do that to set up thread-local state, so from its first broadcast a pool's callers all hand over.

use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;
use core::ptr::NonNull;

use super::scope::in_place_scope;
use crate::idle::{enable_stealing, wake_worker};
use crate::queue::Lock;
use crate::state::{CallSite, LinkedJob, PoolLocator, RawPool};

/// Tells a closure which of a broadcast's threads it is on.
pub struct BroadcastContext<'a> {
    index: usize,
    threads: usize,
    /// It is true of one thread only, so it is neither `Send` nor `Sync`.
    _on_thread: PhantomData<&'a *mut ()>,
}

impl BroadcastContext<'_> {
    #[inline]
    pub(super) fn new(index: usize, threads: usize) -> Self {
        Self { index, threads, _on_thread: PhantomData }
    }

    /// This thread's index, which is below [`num_threads`](Self::num_threads).
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// How many threads run the closure.
    #[inline]
    pub fn num_threads(&self) -> usize {
        self.threads
    }
}

impl fmt::Debug for BroadcastContext<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BroadcastContext")
            .field("index", &self.index)
            .field("num_threads", &self.threads)
            .finish()
    }
}

/// Begins a broadcast, and has `new_task` make each of its tasks from an index and their number. A pool without
/// threads of its own runs one.
pub(super) fn broadcast_tasks(
    pool: &RawPool<'_>,
    new_task: impl Fn(usize, usize) -> Option<NonNull<LinkedJob>>,
) -> Vec<Option<NonNull<LinkedJob>>> {
    let mut threads = 1;
    if pool.is_exclusive() {
        pool.reconsider_limit();
        pool.close_to_callers();
        pool.assign_first_worker();
        enable_stealing(pool);
        threads = pool.threads();
    }
    (0..threads).map(|index| new_task(index, threads)).collect()
}

/// Gives each worker its task, where there was memory for one. In a pool without threads of its own, `push` queues the task for any thread.
///
/// # Safety
///
/// As `JobList::push`, for each of the `broadcast_tasks`.
#[inline]
pub(super) unsafe fn send_to_workers(
    pool: &RawPool<'_>,
    tasks: &[Option<NonNull<LinkedJob>>],
    push: &dyn Fn(NonNull<LinkedJob>),
) {
    let Some(inbox) = pool.exclusive() else { return tasks[0].map_or((), push) };
    let lock = inbox.broadcasting.lock(pool.platform);
    for (mailbox, &task) in inbox.mailboxes.iter().zip(tasks) {
        // SAFETY: the contract is the same.
        task.map(|task| unsafe { mailbox.broadcasts.push(pool.platform, task) });
    }
    drop(lock);
    (0..tasks.len()).for_each(|index| wake_worker(pool, index));
}

/// Calls `op` on each worker, and returns the results by thread index.
pub fn broadcast<R: Send>(
    call: CallSite<impl PoolLocator>,
    op: impl Fn(BroadcastContext<'_>) -> R + Sync,
) -> Vec<R> {
    call.pool.with_pool(|pool| {
        let Some(pool) = pool else { return alloc::vec![op(BroadcastContext::new(0, 1))] };
        let results: Vec<_> = pool.workers.iter().map(|_| Lock::new(None)).collect();
        in_place_scope(call.on(pool), |scope| {
            scope.spawn_broadcast(|_, context| {
                let (place, result) = (&results[context.index], op(context));
                *place.lock(pool.platform) = Some(result);
            });
        });
        results.iter().filter_map(|place| place.lock(pool.platform).take()).collect()
    })
}
