//! The pool as a port sees it.

use core::fmt;
use core::num::NonZeroUsize;

use crate::cost::LearnedLoop;
use crate::idle::Lend;
use crate::platform::{CpuCount, ThreadRequest, Threads};
use crate::state::RawPool;
#[cfg(not(loom))]
use crate::{platform::Platform, state::StaticPool};

/// A pool, wherever its storage lives. Threads or cores become its workers through [`work`](Self::work),
/// [`lend`](Self::lend) or [`start`](Pool::start), and any number of others may run loops on it at once.
#[derive(Clone, Copy)]
pub struct Pool<'a>(RawPool<'a>);

impl<'a> Pool<'a> {
    /// How many threads can take part in one loop, its caller included.
    #[inline]
    pub fn threads(&self) -> usize {
        self.0.threads()
    }

    /// Calls `op` on this thread, with this pool as the one that its loops use. Without `std`, loops find their
    /// thread's state through the pool that was given to `set_pool`, so they run inline until there is one.
    pub fn install<R>(&self, op: impl FnOnce() -> R) -> R {
        self.0.install(op)
    }

    /// Serves as worker number `index` until [`shut_down`](Self::shut_down).
    ///
    /// # Panics
    ///
    /// If `index` is not in `1..threads()`, that worker is already present, or the platform has no
    /// [`Local`](crate::platform::Local) for this thread.
    #[inline]
    pub fn work(&self, index: usize) {
        self.0.work_installed(index);
    }

    /// Like [`work`](Self::work), as a task of an asynchronous executor, whose other tasks run while the pool has no work.
    ///
    /// Each poll helps with at most one loop, until that has no items left. Dropping the future frees `index`. Such a worker
    /// never watches the others, so items must not wait for each other.
    ///
    /// # Panics
    ///
    /// As `work`, when it is polled.
    #[inline]
    pub fn lend(&self, index: usize) -> impl Future<Output = ()> + use<'a> {
        Lend::new(self.0, index)
    }

    /// Makes every call of [`work`](Self::work) return, and every [`lend`](Self::lend) end. Loops still finish, on their callers.
    #[inline]
    pub fn shut_down(&self) {
        self.0.shut_down();
    }

    /// What the pool has learned: an entry for each loop in the source and each power of two of its length.
    /// Loops of under two items are not measured, and a table that is full and cannot grow forgets some.
    pub fn learned(&self) -> impl Iterator<Item = LearnedLoop> + use<'a> {
        self.0.learned()
    }
}

impl Pool<'static> {
    /// Has `system` start workers, so that the pool has `threads` threads including a loop's caller; or with 0, one for
    /// each CPU. It never has more than it has room for. Call this once, before the first loop.
    ///
    /// # Errors
    ///
    /// If the system refuses a thread. The pool goes on with those that were started before it.
    pub fn start<S: Threads + CpuCount>(&self, system: &S, threads: usize) -> Result<(), S::Error> {
        let (pool, cpus) = (self.0, system.cpu_count());
        pool.set_cpus(cpus);
        pool.limit_threads(NonZeroUsize::new(threads).unwrap_or(cpus));
        for index in (1..pool.threads()).filter_map(NonZeroUsize::new) {
            let started = system
                .spawn(&ThreadRequest::new(index.get(), cpus), move || pool.work_installed(index.get()));
            started.inspect_err(|_| pool.limit_threads(index))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Pool<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<'a> RawPool<'a> {
    /// The internal view of `pool`.
    #[inline]
    pub const fn of<'p>(pool: &'p Pool<'a>) -> &'p Self {
        &pool.0
    }

    /// The public view of this pool.
    #[inline]
    pub const fn into_pool(self) -> Pool<'a> {
        Pool(self)
    }
}

#[cfg(not(loom))]
impl<P: Platform, const THREADS: usize, const LOOPS: usize, const SITES: usize>
    StaticPool<P, THREADS, LOOPS, SITES>
{
    /// The pool in this storage.
    pub const fn pool(&self) -> Pool<'_> {
        Pool(self.raw())
    }
}

#[cfg(not(loom))]
impl<P, const THREADS: usize, const LOOPS: usize, const SITES: usize> fmt::Debug
    for StaticPool<P, THREADS, LOOPS, SITES>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StaticPool").field("threads", &THREADS).finish_non_exhaustive()
    }
}
