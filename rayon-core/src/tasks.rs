//! Scopes, detached tasks and broadcasts on the current pool.

use granule_scheduler::BroadcastContext;
use granule_scheduler::raw::{self, Order};

use crate::current::{CURRENT, here};
use crate::scope::{Scope, ScopeFifo};

/// Calls `op` as one of the pool's threads, with a [`Scope`] in which to spawn tasks, and returns when all have ended.
///
/// # Panics
///
/// Every task runs even if `op` or another task panics. Then the first panic goes on to the caller.
#[track_caller]
pub fn scope<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R + Send,
    R: Send,
{
    raw::scope(here(), |inner| op(Scope::of(inner)))
}

/// Like [`scope`], for tasks that start in the order in which they were spawned.
#[track_caller]
pub fn scope_fifo<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R + Send,
    R: Send,
{
    scope(|scope| op(scope.in_order()))
}

/// Like [`scope`], but `op` runs on this thread, which does not become one of the pool's meanwhile.
#[track_caller]
pub fn in_place_scope<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&Scope<'scope>) -> R,
{
    raw::in_place_scope(here(), |inner| op(Scope::of(inner)))
}

/// Like [`in_place_scope`], for tasks that start in the order in which they were spawned.
#[track_caller]
pub fn in_place_scope_fifo<'scope, OP, R>(op: OP) -> R
where
    OP: FnOnce(&ScopeFifo<'scope>) -> R,
{
    in_place_scope(|scope| op(scope.in_order()))
}

/// Starts a task, and returns without waiting for it. Its panic goes to the pool's
/// [`panic_handler`](crate::ThreadPoolBuilder::panic_handler), or aborts the process.
pub fn spawn<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    CURRENT.owned().spawn(Order::Lifo, func);
}

/// Like [`spawn`], but the tasks that one thread spawns start in that order.
pub fn spawn_fifo<F>(func: F)
where
    F: FnOnce() + Send + 'static,
{
    CURRENT.owned().spawn(Order::Fifo, func);
}

/// Calls `op` once on each of the pool's own threads, and returns the results by thread index. In a program that
/// contains a call to this, only a pool's own threads run its work.
#[track_caller]
pub fn broadcast<OP, R>(op: OP) -> Vec<R>
where
    OP: Fn(BroadcastContext<'_>) -> R + Sync,
    R: Send,
{
    mark_broadcast();
    raw::broadcast(here(), op)
}

/// Like [`broadcast`], but detached, as the task of [`spawn`] is.
pub fn spawn_broadcast<OP>(op: OP)
where
    OP: Fn(BroadcastContext<'_>) + Send + Sync + 'static,
{
    mark_broadcast();
    CURRENT.owned().spawn_broadcast(op);
}

/// Has the linker keep the mark. Only generic functions may call this, or every program would have it.
#[inline(always)]
pub(crate) fn mark_broadcast() {
    std::hint::black_box(&granule_broadcast_mark::MARK);
}
