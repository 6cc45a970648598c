//! A pool of the user's own.

use std::fmt;
use std::sync::Arc;
use std::vec::Vec;

use granule_core::pool::{LearnedLoop, Scope};
use granule_core::raw::{self, RawPool};
use granule_runtime::profile::Profiler;
use granule_runtime::{AsRawPool, Pool, global};

use crate::current::here;

/// A pool of threads, made by a [`ThreadPoolBuilder`](crate::ThreadPoolBuilder). Any number of threads may
/// use it at once. Dropping it joins its threads.
pub struct ThreadPool {
    /// Dropped before `saver`, so that the threads have ended by the time their costs are saved.
    pub(crate) inner: Arc<Pool>,
    #[cfg(feature = "store")]
    pub(crate) saver: crate::model::persistence::Saver,
}

impl AsRawPool for ThreadPool {
    #[inline]
    fn pool(&self) -> RawPool<'_> {
        self.inner.pool()
    }
}

impl ThreadPool {
    /// Calls `op` on this thread, and runs the loops that it starts on this pool.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let pool = granule::ThreadPoolBuilder::new().num_threads(2).build()?;
    /// assert_eq!(pool.install(|| (1..=100).into_par_iter().sum::<i32>()), 5050);
    /// # Ok::<(), granule::ThreadPoolBuildError>(())
    /// ```
    pub fn install<OP: FnOnce() -> R, R>(&self, op: OP) -> R {
        self.pool().install(op)
    }

    /// [`join`](crate::join) on this pool.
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

    /// [`scope`](crate::scope) on this pool.
    #[track_caller]
    pub fn scope<'scope, OP: FnOnce(&Scope<'scope>) -> R, R>(&self, op: OP) -> R {
        let call = here();
        self.install(|| raw::scope(call, op))
    }

    /// Ends the pool's threads and joins them, as dropping it would. Later loops run on their callers. From
    /// inside parallel work, which the threads may be waiting for, it only asks them to end.
    ///
    /// `ThreadPool::global().shut_down()` is how a library that is to be unloaded leaves no thread behind. The global
    /// pool cannot be replaced, so once its threads have been joined, it starts them again when a loop wants them.
    pub fn shut_down(&self) {
        if global::is(&self.inner) { self.inner.release_threads() } else { self.inner.shut_down() }
    }

    /// Records what the pool's threads do, once it is started.
    pub fn profiler(&self) -> Profiler<'_> {
        self.inner.profiler()
    }

    /// How many threads can take part in a loop, its caller included.
    pub fn current_num_threads(&self) -> usize {
        granule_runtime::num_threads(&self.pool())
    }

    /// What the pool has learned, in source order: an entry for each loop and each power of two of its
    /// length. Loops of under two items are not measured, and beyond about a thousand entries some are forgotten.
    pub fn learned(&self) -> Vec<LearnedLoop> {
        let mut loops: Vec<_> = self.pool().learned().collect();
        loops.sort_by_key(|entry| (entry.location(), *entry.lengths().start()));
        loops
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool").field("num_threads", &self.current_num_threads()).finish_non_exhaustive()
    }
}
