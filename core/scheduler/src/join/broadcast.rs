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

/// Returns how many tasks a broadcast has. A pool without threads of its own runs one, as it would any task.
#[inline]
pub(super) fn begin_broadcast(pool: &RawPool<'_>) -> usize {
    if !pool.is_exclusive() {
        return 1;
    }
    pool.reconsider_limit();
    pool.close_to_callers();
    pool.assign_first_worker();
    enable_stealing(pool);
    pool.threads()
}

/// Gives `job` to worker `index`, and returns true, unless the pool has no threads of its own.
///
/// # Safety
///
/// As `JobList::push`.
#[inline]
pub(super) unsafe fn send_to_worker(pool: &RawPool<'_>, index: usize, job: NonNull<LinkedJob>) -> bool {
    let Some(inbox) = pool.exclusive() else { return false };
    // SAFETY: the contract is the same.
    unsafe { inbox.mailboxes[index].broadcasts.push(pool.platform, job) };
    wake_worker(pool, index);
    true
}

/// Calls `op` on each worker, and returns the results by thread index.
pub fn broadcast<R: Send>(
    call: CallSite<impl PoolLocator>,
    op: impl Fn(BroadcastContext<'_>) -> R + Sync,
) -> Vec<R> {
    call.pool.with_pool(|pool| match pool {
        Some(pool) => broadcast_on(call.on(pool), op),
        None => alloc::vec![op(BroadcastContext::new(0, 1))],
    })
}

fn broadcast_on<R: Send>(
    call: CallSite<&RawPool<'_>>,
    op: impl Fn(BroadcastContext<'_>) -> R + Sync,
) -> Vec<R> {
    let (pool, threads) = (call.pool, begin_broadcast(call.pool));
    let results: Vec<_> = (0..threads).map(|_| Lock::new(None)).collect();
    in_place_scope(call, |scope| {
        for (index, place) in results.iter().enumerate() {
            let op = &op;
            scope.spawn_on(index, move |_| {
                let result = op(BroadcastContext::new(index, threads));
                *place.lock(pool.platform) = Some(result);
            });
        }
    });
    results.iter().map(|place| place.lock(pool.platform).take().expect("every task has run")).collect()
}
