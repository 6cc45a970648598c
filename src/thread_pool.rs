//! A pool of the user's own.

use std::fmt;
use std::sync::Arc;
use std::vec::Vec;

use granule_core::pool::LearnedLoop;
use granule_core::raw::RawPool;
use granule_runtime::profile::Profiler;
use granule_runtime::{AsRawPool, Pool, global};

/// A pool of threads, made by a [`ThreadPoolBuilder`](crate::ThreadPoolBuilder). Any number of threads may
/// use it at once. Dropping it joins its threads; or, if it has detached tasks, leaves that to the last of them.
pub struct ThreadPool {
    /// Dropped before `persistence`, so that the threads have ended by the time their costs are saved.
    pub(crate) inner: Arc<Pool>,
    #[cfg(feature = "store")]
    pub(crate) persistence: crate::persistence::Persistence,
}

impl AsRawPool for ThreadPool {
    #[inline]
    fn pool(&self) -> RawPool<'_> {
        self.inner.pool()
    }
}

impl ThreadPool {
    /// Calls `op` as one of this pool's threads, and runs the loops that it starts on this pool. It runs on this thread,
    /// unless all the pool's threads are busy or its callers [hand over](crate::ThreadPoolBuilder).
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let pool = granule::ThreadPoolBuilder::new().num_threads(2).build()?;
    /// assert_eq!(pool.install(|| (1..=100).into_par_iter().sum::<i32>()), 5050);
    /// # Ok::<(), granule::ThreadPoolBuildError>(())
    /// ```
    pub fn install<OP: FnOnce() -> R + Send, R: Send>(&self, op: OP) -> R {
        granule_core::raw::in_pool(&self.pool(), op)
    }

    /// Ends the pool's threads and joins them, as dropping it would. Later loops run on their callers. From
    /// inside parallel work, which the threads may be waiting for, it only asks them to end.
    ///
    /// `ThreadPool::global().shut_down()` is how a library that is to be unloaded leaves no thread behind. The global
    /// pool cannot be replaced, so once its threads have been joined, it starts them again when a loop wants them.
    #[inline]
    pub fn shut_down(&self) {
        if global::is(&self.inner) { self.inner.release_threads() } else { self.inner.shut_down() }
    }

    /// Records what the pool's threads do, once it is started.
    #[inline]
    pub fn profiler(&self) -> Profiler<'_> {
        self.inner.profiler()
    }

    /// How many threads can take part in a loop, its caller included.
    #[inline]
    pub fn current_num_threads(&self) -> usize {
        granule_runtime::num_threads(&self.pool())
    }

    /// What the pool has learned, in source order: an entry for each loop and each power of two of its
    /// length. Loops of under two items are not measured, and beyond about ten thousand entries some are forgotten.
    #[inline]
    pub fn learned(&self) -> Vec<LearnedLoop> {
        let mut loops: Vec<_> = self.pool().learned().collect();
        loops.sort_by_key(|entry| (entry.location(), *entry.lengths().start()));
        loops
    }
}

impl fmt::Debug for ThreadPool {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool").field("num_threads", &self.current_num_threads()).finish_non_exhaustive()
    }
}
