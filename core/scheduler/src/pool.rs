//! The pool as a port sees it.

use core::fmt;

use crate::cost::LearnedLoop;
use crate::state::RawPool;
#[cfg(not(loom))]
use crate::{platform::Platform, state::StaticPool};

/// A pool, wherever its storage lives. It starts no thread: threads or cores join it by calling
/// [`work`](Self::work), and any number of others may run loops on it at once.
#[derive(Clone, Copy)]
pub struct Pool<'a>(RawPool<'a>);

impl<'a> Pool<'a> {
    /// How many threads can take part in one loop, its caller included.
    #[inline]
    pub fn threads(&self) -> usize {
        self.0.threads()
    }

    /// Calls `op` on this thread, with this pool as the one that its loops use.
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
        self.0.work(index);
    }

    /// Makes every call of [`work`](Self::work) return. Loops still finish, on their callers.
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
