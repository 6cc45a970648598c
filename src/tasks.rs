//! Work that is not a loop.

use granule_core::memory::{self, AllocError, Allocator};
use granule_core::pool::Scope;
use granule_core::raw;
#[cfg(feature = "std")]
use {granule_core::pool::BroadcastContext, granule_runtime::AsRawPool, std::vec::Vec};

use crate::current::here;

/// Calls both closures, on two threads if that pays, and returns both results. A recursion needs no cutoff:
/// where its joins come under 1 µs apart, nearly all cost about a nanosecond, and otherwise each costs some tens. It
/// allocates nothing.
///
/// ```
/// fn sum(values: &[u64]) -> u64 {
///     if let [] | [_] = values {
///         return values.iter().sum();
///     }
///     let (left, right) = values.split_at(values.len() / 2);
///     let (left, right) = granule::join(|| sum(left), || sum(right));
///     left + right
/// }
/// assert_eq!(sum(&[1, 2, 3, 4]), 10);
/// ```
///
/// One closure may wait for the other if the pool has a second thread of its own and a timed sleep, as the default pool does
/// on Linux, Windows and macOS. It must not on a host's threads, on a microcontroller, or deep in a recursion whose joins come
/// under 1 µs apart.
///
/// # Panics
///
/// Both closures run even if one panics. Then the panic goes on to the caller: `oper_a`'s, if both did.
#[inline(always)]
#[track_caller]
pub fn join<A, B, RA, RB>(oper_a: A, oper_b: B) -> (RA, RB)
where
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    raw::join(here(), oper_a, oper_b)
}

/// Calls `op` as one of the pool's threads, with a [`Scope`] in which to spawn tasks, and returns when all have ended.
///
/// ```
/// let mut halves = [0, 0];
/// granule::scope(|scope| {
///     for (index, half) in halves.iter_mut().enumerate() {
///         scope.spawn(move |_| *half = index + 1);
///     }
/// });
/// assert_eq!(halves, [1, 2]);
/// ```
///
/// # Panics
///
/// Every task runs even if `op` or another task panics. Then the first panic goes on to the caller.
#[cfg(feature = "alloc")]
#[inline]
#[track_caller]
pub fn scope<'scope, OP: FnOnce(&Scope<'scope>) -> R + Send, R: Send>(op: OP) -> R {
    raw::scope(here(), op)
}

/// Like `scope`, with each task in memory from `allocator` until it starts. A task takes its closure and about eight words.
///
/// ```
/// let mut done = false;
/// granule::scope_in(granule::tensor::Global, |scope| scope.spawn(|_| done = true))?;
/// assert!(done);
/// # Ok::<(), granule::embedded::AllocError>(())
/// ```
///
/// # Errors
///
/// If [`Scope::spawn`] found no memory for a task. All the other tasks have run.
#[inline]
#[track_caller]
pub fn scope_in<'scope, A, OP, R>(allocator: A, op: OP) -> Result<R, AllocError>
where
    A: Allocator + Sync,
    OP: FnOnce(&Scope<'scope>) -> R + Send,
    R: Send,
{
    memory::scope_in(here(), allocator, op)
}

/// Like [`scope`], but `op` always runs on this thread, so it need not be `Send`. Outside the pool it does not count as
/// one of the pool's threads, and may wait for its tasks even in a pool of one.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// let total: u32 = granule::in_place_scope(|scope| {
///     for number in 1..=3 {
///         let sender = sender.clone();
///         scope.spawn(move |_| sender.send(number).unwrap());
///     }
///     receiver.iter().take(3).sum()
/// });
/// assert_eq!(total, 6);
/// ```
#[cfg(feature = "alloc")]
#[inline]
#[track_caller]
pub fn in_place_scope<'scope, OP: FnOnce(&Scope<'scope>) -> R, R>(op: OP) -> R {
    raw::in_place_scope(here(), op)
}

/// Starts a task on the current pool, and returns without waiting for it. Where the pool can have no thread, the task runs
/// on this one first.
///
/// ```
/// let (sender, receiver) = std::sync::mpsc::channel();
/// granule::spawn(move || sender.send(6 * 7).unwrap());
/// assert_eq!(receiver.recv(), Ok(42));
/// ```
///
/// A panic of `op` goes to the pool's [`panic_handler`](crate::ThreadPoolBuilder::panic_handler), or aborts the process.
#[cfg(feature = "std")]
pub fn spawn<OP: FnOnce() + Send + 'static>(op: OP) {
    granule_runtime::Current(crate::global::WithDefaults).owned().spawn(raw::Order::Lifo, op);
}

/// Calls `op` once on each of the current pool's own threads, and returns the results by thread index. From then on, the
/// pool's callers [hand over](crate::ThreadPoolBuilder), so that all its work sees the thread-locals that `op` has set.
///
/// ```
/// let indices = granule::broadcast(|context| context.index());
/// assert!(indices.into_iter().eq(0..granule::current_num_threads()));
/// ```
///
/// A thread runs `op` when it is idle or waiting. A pool with no threads of its own calls it once.
///
/// # Panics
///
/// As [`scope`].
#[cfg(feature = "std")]
#[track_caller]
pub fn broadcast<OP: Fn(BroadcastContext<'_>) -> R + Sync, R: Send>(op: OP) -> Vec<R> {
    raw::broadcast(here(), op)
}

#[cfg(feature = "std")]
impl crate::thread_pool::ThreadPool {
    /// [`join`] on this pool.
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

    /// [`scope`] on this pool.
    #[track_caller]
    pub fn scope<'scope, OP: FnOnce(&Scope<'scope>) -> R + Send, R: Send>(&self, op: OP) -> R {
        raw::scope(here().on(&self.pool()), op)
    }

    /// [`in_place_scope`] for tasks on this pool. The loops that `op` itself starts run on this thread's current pool.
    #[track_caller]
    pub fn in_place_scope<'scope, OP: FnOnce(&Scope<'scope>) -> R, R>(&self, op: OP) -> R {
        raw::in_place_scope(here().on(&self.pool()), op)
    }

    /// [`spawn`] on this pool.
    pub fn spawn<OP: FnOnce() + Send + 'static>(&self, op: OP) {
        self.inner.spawn(raw::Order::Lifo, op);
    }

    /// [`broadcast`] on this pool.
    #[track_caller]
    pub fn broadcast<OP: Fn(BroadcastContext<'_>) -> R + Sync, R: Send>(&self, op: OP) -> Vec<R> {
        raw::broadcast(here().on(&self.pool()), op)
    }
}
