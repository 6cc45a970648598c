//! A worker that is a task of an asynchronous executor.
//!
//! It is a worker on a borrowed thread, whose host is the executor. Between two polls it counts as parked, and is either
//! absent or requested. A request wakes the task, by the waker that the last poll left with the worker. A poll leaves that
//! waker before it looks whether it is requested, so a request finds the new waker or is seen by the poll.

#![forbid(unsafe_code)]

use core::pin::Pin;
use core::task::{Context, Poll, Waker};

use super::search::Stay;
use super::wake::wake_replacements;
use crate::queue::{Parker, fence_before_waking};
use crate::state::{RawPool, WakeTask, Worker};
use crate::sync::Ordering::Relaxed;
use crate::unwind::AbortOnUnwind;

/// The future of `Pool::lend`.
pub(crate) struct Lend<'a> {
    pool: RawPool<'a>,
    index: usize,
    is_assigned: bool,
}

impl<'a> Lend<'a> {
    #[inline]
    pub(crate) fn new(pool: RawPool<'a>, index: usize) -> Self {
        Self { pool, index, is_assigned: false }
    }
}

#[inline]
fn replace_waker(pool: &RawPool<'_>, worker: &Worker, waker: Option<Waker>) -> Option<Waker> {
    core::mem::replace(&mut **worker.waker.lock(pool.platform), waker)
}

#[inline]
fn wake_task(pool: &RawPool<'_>, parker: &Parker) {
    // An interrupt may shut the pool down, so this must not wait for the lock. Whoever holds that is about to poll the task or
    // to wake it, and this fence pairs with the poll's.
    fence_before_waking();
    let waker = pool.index_of(parker).and_then(|index| pool.workers[index].waker.try_lock()?.take());
    // Other threads may be using this one's stack by now.
    let guard = AbortOnUnwind;
    if let Some(waker) = waker {
        waker.wake();
    }
    core::mem::forget(guard);
}

impl Future for Lend<'_> {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<()> {
        let (pool, index) = (self.pool, self.index);
        assert!(pool.local().is_some(), "a worker needs its thread's `Local`");
        if !self.is_assigned {
            pool.shared.wake_task.set(const { &(wake_task as WakeTask) });
            pool.assign(index);
            pool.shared.parked.workers.fetch_add(1, Relaxed);
            self.is_assigned = true;
        }
        let worker = &pool.workers[index];
        replace_waker(&pool, worker, Some(task.waker().clone()));
        if !worker.parker.is_absent() {
            pool.answer_request(index, Stay::ForOneJob);
        }
        // Pairs with the fence of `wake_task`, and with that of `shut_down`, which otherwise finds the worker absent and wakes
        // the task.
        fence_before_waking();
        if pool.shared.is_stopping.load(Relaxed) {
            return Poll::Ready(());
        }
        if !worker.parker.is_absent() {
            task.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

impl Drop for Lend<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.is_assigned {
            let (pool, worker) = (&self.pool, &self.pool.workers[self.index]);
            let _waker = replace_waker(pool, worker, None);
            worker.is_free.store(false, Relaxed);
            pool.shared.parked.workers.fetch_sub(1, Relaxed);
            worker.is_assigned.store(false, Relaxed);
            // Wakers may have counted on this worker.
            wake_replacements(pool, None, None);
            super::steal::wake_thieves(pool);
            super::watch::ensure_watcher(pool);
        }
    }
}
