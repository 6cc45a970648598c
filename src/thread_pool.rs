//! A pool of the user's own.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::vec::Vec;

use granule_core::raw::{self, HeapPool, RawPool};
use granule_platform_std::Workers;

use crate::current::here;
use crate::exit::{self, Epilogue};
use crate::native::Native;
use crate::profile::{Profiler, Recorder};
use crate::{LearnedLoop, Scope};

/// A pool of threads, made by a [`ThreadPoolBuilder`](crate::ThreadPoolBuilder). Any number of threads may
/// use it at once. Dropping it joins its threads.
pub struct ThreadPool {
    /// Dropped first, so that the threads have ended before the duties run.
    workers: Workers<Native>,
    pub(crate) duties: Arc<Duties>,
}

/// What a pool does when it is dropped, or else when the process exits.
pub(crate) struct Duties {
    pub(crate) storage: Arc<HeapPool<Native>>,
    pub(crate) recorder: Arc<Recorder>,
    #[cfg(feature = "store")]
    pub(crate) link: crate::model::link::Link,
    pub(crate) sites: OnceLock<Arc<dyn Send + Sync>>,
}

impl Duties {
    fn are_any(&self) -> bool {
        #[cfg(feature = "store")]
        if self.link.writable_store().is_some() {
            return true;
        }
        self.recorder.serves_environment()
    }
}

impl Epilogue for Duties {
    fn run(&self) {
        self.recorder.hand_to_environment();
        #[cfg(feature = "store")]
        self.link.save_at_end(self.storage.pool());
    }
}

impl Drop for Duties {
    fn drop(&mut self) {
        self.run();
    }
}

impl ThreadPool {
    pub(crate) fn new(workers: Workers<Native>, duties: Duties) -> Self {
        let duties = Arc::new(duties);
        if duties.are_any() {
            exit::register(Arc::<Duties>::downgrade(&duties));
        }
        Self { workers, duties }
    }

    /// The pool that loops use outside [`install`](Self::install). This starts it, if nothing has yet.
    pub fn global() -> &'static Self {
        crate::global::pool()
    }

    /// The scheduler itself, for the other `granule` crates.
    #[doc(hidden)]
    pub fn pool(&self) -> RawPool<'_> {
        self.duties.storage.pool()
    }

    /// For the C library, whose sites are not really static: keeps their owner for as long as the pool may read
    /// them. That is beyond its drop, if the process is exiting meanwhile.
    #[doc(hidden)]
    pub fn keep_sites(&self, owner: Arc<dyn Send + Sync>) {
        assert!(self.duties.sites.set(owner).is_ok(), "a pool's sites have one owner");
    }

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
        if crate::global::is(self) { self.workers.release_threads() } else { self.workers.shut_down() }
    }

    /// Records what the pool's threads do, once it is started.
    pub fn profiler(&self) -> Profiler<'_> {
        Profiler::new(self.pool(), &self.duties.recorder)
    }

    /// How many threads can take part in a loop, its caller included.
    pub fn current_num_threads(&self) -> usize {
        self.pool().threads()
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
