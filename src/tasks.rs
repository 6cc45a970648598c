//! Work that is not a loop.

#[cfg(feature = "alloc")]
use granule_core::pool::Scope;
use granule_core::raw;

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

/// Calls `op` on this thread with a [`Scope`] in which to spawn tasks, and returns when all have ended.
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
pub fn scope<'scope, OP: FnOnce(&Scope<'scope>) -> R, R>(op: OP) -> R {
    raw::scope(here(), op)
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
    pub fn scope<'scope, OP: FnOnce(&Scope<'scope>) -> R, R>(&self, op: OP) -> R {
        let call = here();
        self.install(|| raw::scope(call, op))
    }
}
