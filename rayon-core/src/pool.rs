//! A pool of the user's own.

use std::fmt;
use std::sync::Arc;

use granule_cost_store::Attachment;
use granule_runtime::{AsRawPool, Pool};
use granule_scheduler::BroadcastContext;
use granule_scheduler::raw::{self, Order, PoolLocator, Reach, ThreadContext};

use crate::current::{Yield, here};
use crate::scope::{Scope, ScopeFifo};
use crate::tasks::mark_broadcast;

/// A pool of threads, made by a [`ThreadPoolBuilder`](crate::ThreadPoolBuilder). Dropping it does not wait: its threads
/// end once its detached tasks have.
///
/// Most methods do on this pool what the function of the same name does on the current one.
pub struct ThreadPool {
    pub(crate) inner: Arc<Pool>,
    /// If there is a store: saves the pool's costs when it is dropped.
    pub(crate) attachment: Option<Attachment>,
}

impl ThreadPool {
    /// Calls `op` as one of this pool's threads, so that the parallel work which it starts runs here.
    pub fn install<OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce() -> R + Send,
        R: Send,
    {
        raw::in_pool(&self.inner.pool(), op)
    }

    /// As [`join`](crate::join).
    #[track_caller]
    pub fn join<A, B, RA, RB>(&self, oper_a: A, oper_b: B) -> (RA, RB)
    where
        A: FnOnce() -> RA + Send,
        B: FnOnce() -> RB + Send,
        RA: Send,
        RB: Send,
    {
        let call = here();
        self.install(|| raw::join(call, oper_a, oper_b))
    }

    /// As [`scope`](crate::scope).
    #[track_caller]
    pub fn scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R + Send,
        R: Send,
    {
        raw::scope(here().on(&self.inner.pool()), |inner| op(Scope::of(inner)))
    }

    /// As [`scope_fifo`](crate::scope_fifo).
    #[track_caller]
    pub fn scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
        R: Send,
    {
        self.scope(|scope| op(scope.in_order()))
    }

    /// As [`in_place_scope`](crate::in_place_scope). Only the tasks run on this pool.
    #[track_caller]
    pub fn in_place_scope<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&Scope<'scope>) -> R,
    {
        raw::in_place_scope(here().on(&self.inner.pool()), |inner| op(Scope::of(inner)))
    }

    /// As [`in_place_scope_fifo`](crate::in_place_scope_fifo).
    #[track_caller]
    pub fn in_place_scope_fifo<'scope, OP, R>(&self, op: OP) -> R
    where
        OP: FnOnce(&ScopeFifo<'scope>) -> R,
    {
        self.in_place_scope(|scope| op(scope.in_order()))
    }

    /// As [`spawn`](crate::spawn).
    pub fn spawn<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        self.inner.spawn(Order::Lifo, op);
    }

    /// As [`spawn_fifo`](crate::spawn_fifo).
    pub fn spawn_fifo<OP>(&self, op: OP)
    where
        OP: FnOnce() + Send + 'static,
    {
        self.inner.spawn(Order::Fifo, op);
    }

    /// As [`broadcast`](crate::broadcast).
    #[track_caller]
    pub fn broadcast<OP, R>(&self, op: OP) -> Vec<R>
    where
        OP: Fn(BroadcastContext<'_>) -> R + Sync,
        R: Send,
    {
        mark_broadcast();
        raw::broadcast(here().on(&self.inner.pool()), op)
    }

    /// As [`spawn_broadcast`](crate::spawn_broadcast).
    pub fn spawn_broadcast<OP>(&self, op: OP)
    where
        OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
    {
        mark_broadcast();
        self.inner.spawn_broadcast(op);
    }

    /// How many threads can work in this pool at once.
    #[inline]
    pub fn current_num_threads(&self) -> usize {
        self.inner.pool().threads()
    }

    /// This thread's index, or `None` if it does not work in this pool.
    #[inline]
    pub fn current_thread_index(&self) -> Option<usize> {
        self.inner.pool().held_index()
    }

    /// As [`current_thread_has_pending_tasks`](crate::current_thread_has_pending_tasks), or `None` if this thread does not
    /// work in this pool.
    #[inline]
    pub fn current_thread_has_pending_tasks(&self) -> Option<bool> {
        self.if_inside(raw::has_pending_jobs)
    }

    /// As [`yield_now`](crate::yield_now), or `None` if this thread does not work in this pool.
    #[inline]
    pub fn yield_now(&self) -> Option<Yield> {
        self.if_inside(|context| raw::yield_now(context, Reach::Pool)).map(Yield::of)
    }

    /// As [`yield_local`](crate::yield_local), or `None` if this thread does not work in this pool.
    #[inline]
    pub fn yield_local(&self) -> Option<Yield> {
        self.if_inside(|context| raw::yield_now(context, Reach::Local)).map(Yield::of)
    }

    fn if_inside(&self, op: impl FnOnce(ThreadContext<'_>) -> Option<bool>) -> Option<bool> {
        self.inner.pool().with_context(|context| op(context?))
    }
}

impl fmt::Debug for ThreadPool {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool").field("num_threads", &self.current_num_threads()).finish_non_exhaustive()
    }
}
