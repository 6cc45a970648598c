//! Configures and starts a pool.

use std::any::Any;
use std::boxed::Box;
use std::error::Error;
use std::string::String;
use std::sync::Arc;
use std::{fmt, io};

use granule_core::platform::{CpuCount, Platform, ThreadUsage, Threads};
use granule_runtime::{Config, HostJob, Pool, Storage, ThreadPoolBuildError};

#[cfg(feature = "store")]
use crate::persistence::{Persistence, Settings};
use crate::thread_pool::ThreadPool;

/// Configures a [`ThreadPool`].
///
/// A thread that calls a pool normally works on the call too. In a pool with a stack size, names, or a start or exit handler,
/// it hands the call over to a worker and waits, so that those settings hold for all the work.
///
/// ```
/// let pool = granule::ThreadPoolBuilder::new().num_threads(4).build()?;
/// assert_eq!(pool.install(granule::current_num_threads), 4);
/// # Ok::<(), granule::ThreadPoolBuildError>(())
/// ```
#[derive(Default)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct ThreadPoolBuilder {
    pub(crate) config: Config,
    #[cfg(feature = "store")]
    pub(crate) store: Settings,
}

impl ThreadPoolBuilder {
    /// The default configuration.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many threads work at once, callers included. One fewer are started while the pool has a single caller.
    ///
    /// With 0, the default, it is `GRANULE_NUM_THREADS`, or else `RAYON_NUM_THREADS`, or else the number of CPUs that the
    /// process's affinity and quota allow.
    #[inline]
    pub fn num_threads(mut self, num_threads: usize) -> Self {
        self.config.num_threads = num_threads;
        self
    }

    /// The size of each worker's stack, in bytes.
    #[inline]
    pub fn stack_size(mut self, stack_size: usize) -> Self {
        self.config.stack_size = Some(stack_size);
        self
    }

    /// Names each worker from its index, which starts at 0. A name ends at its first NUL.
    pub fn thread_name(mut self, name: impl FnMut(usize) -> String + 'static) -> Self {
        self.config.thread_name = Some(Box::new(name));
        self
    }

    /// Calls `start_handler` on each worker, with its index, before it does any work. If that panics, the
    /// worker still works.
    pub fn start_handler(mut self, start_handler: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.config.start_handler = Some(Box::new(start_handler));
        self
    }

    /// Calls `exit_handler` on each worker, with its index, as it ends.
    pub fn exit_handler(mut self, exit_handler: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.config.exit_handler = Some(Box::new(exit_handler));
        self
    }

    /// Gives `panic_handler` the panic of a detached task, or of a start or exit handler. Without one, a detached task's
    /// panic aborts the process.
    pub fn panic_handler(
        mut self,
        panic_handler: impl Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    ) -> Self {
        self.config.panic_handler = Some(Arc::new(panic_handler));
        self
    }

    /// Starts no thread, and borrows a host's instead: when a loop wants help, `spawn` is given up to
    /// `num_threads - 1` jobs to run. Each job returns once it finds no more work, so the host keeps its
    /// threads while Granule is idle.
    ///
    /// `spawn` should queue the job and return. No loop waits for a job that has not begun. Stack size, names
    /// and handlers are then the host's affair. Items, and the halves of a `join`, must not wait for each other in such a pool.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let pool = granule::ThreadPoolBuilder::new()
    ///     .num_threads(rayon::current_num_threads())
    ///     .host(|job| rayon::spawn(|| job.run()))
    ///     .build()?;
    /// assert_eq!(pool.install(|| (1..=100).into_par_iter().sum::<i32>()), 5050);
    /// # Ok::<(), granule::ThreadPoolBuildError>(())
    /// ```
    pub fn host(mut self, spawn: impl Fn(HostJob) + Send + Sync + 'static) -> Self {
        self.config.host = Some(Box::new(spawn));
        self
    }

    /// Runs the pool on `platform`, which supplies its threads, clock, sleeping, count of CPUs and thread times in place of the
    /// target's own. Each thread's state and the catching of panics stay those of `std`. `docs/porting.md` has an example.
    pub fn platform<P>(mut self, platform: P) -> Self
    where
        P: Platform
            + CpuCount
            + ThreadUsage
            + Threads<Thread: Send, Error: Error + Send + Sync + 'static>
            + Send
            + 'static,
    {
        // An `io::Error` is passed on as it is, and keeps its kind.
        let into_io_error = |error| io::Error::other(error).downcast().unwrap_or_else(|error| error);
        self.config.platform = Some(granule_platform_std::system_of(platform, into_io_error));
        self
    }

    /// Starts the pool. If the system refuses some threads, the pool makes do with those it has, as
    /// [`ThreadPool::current_num_threads`] then shows.
    ///
    /// # Errors
    ///
    /// If more than [`max_num_threads`](crate::max_num_threads) threads were asked for.
    #[inline]
    pub fn build(self) -> Result<ThreadPool, ThreadPoolBuildError> {
        self.config.check()?;
        Ok(self.start())
    }

    /// For a host that offers only "run these N closures, and wait for them": calls `op` with a pool on the
    /// host's threads, and starts none of its own.
    ///
    /// `run_all` is given a number and a closure, to call that many times, at once as far as it can. The first
    /// call runs `op`; the others help it, and sleep when they cannot. So `op` must not wait for other
    /// work of the host's. If the host can queue a job without waiting, prefer [`host`](Self::host).
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let run_all = |count, job: &(dyn Fn() + Sync)| {
    ///     rayon::scope(|scope| (0..count).for_each(|_| scope.spawn(|_| job())));
    /// };
    /// let builder = granule::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads());
    /// assert_eq!(builder.run_on_host(run_all, || (1..=100).into_par_iter().sum::<i32>())?, 5050);
    /// # Ok::<(), granule::ThreadPoolBuildError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build).
    ///
    /// # Panics
    ///
    /// If `op` does.
    pub fn run_on_host<R: Send>(
        self,
        run_all: impl FnOnce(usize, &(dyn Fn() + Sync)),
        op: impl FnOnce() -> R + Send,
    ) -> Result<R, ThreadPoolBuildError> {
        self.config.check()?;
        let pool = self.start_with(Pool::without_threads);
        Ok(pool.inner.run_on_host(run_all, op))
    }

    #[inline]
    pub(crate) fn start(self) -> ThreadPool {
        self.start_with(Pool::start)
    }

    /// Makes a `ThreadPool` of the pool that `start` returns. `start` is given a function that loads saved costs into a
    /// new pool's storage.
    pub(crate) fn start_with(
        self,
        start: impl FnOnce(Config, &mut dyn FnMut(&mut Storage)) -> Arc<Pool>,
    ) -> ThreadPool {
        core::cfg_select! {
            feature = "store" => {
                let (inner, persistence) = Persistence::start(self.store, |prepare| start(self.config, prepare));
                ThreadPool { inner, persistence }
            }
            _ => ThreadPool { inner: start(self.config, &mut |_| ()) },
        }
    }
}

impl fmt::Debug for ThreadPoolBuilder {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPoolBuilder")
            .field("num_threads", &self.config.num_threads)
            .field("stack_size", &self.config.stack_size)
            .finish_non_exhaustive()
    }
}
