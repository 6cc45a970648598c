//! Configures and starts a pool.

mod error;
mod staff;

use std::boxed::Box;
use std::ffi::OsStr;
use std::fmt;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::string::String;
use std::sync::Mutex;

use granule_core::platform::{CpuCount, FloatMode};
use granule_core::raw::{HeapPool, MAX_THREADS};
use granule_platform_std::{HostJob, Workers};

pub(crate) use self::error::Cause;
pub use self::error::ThreadPoolBuildError;
use crate::environment::Variable;
use crate::native::Native;
use crate::profile::Recorder;
use crate::thread_pool::{Duties, ThreadPool};

type Hook = Box<dyn Fn(usize) + Send + Sync>;

/// Configures a [`ThreadPool`].
///
/// ```
/// let pool = granule::ThreadPoolBuilder::new().num_threads(4).build()?;
/// assert_eq!(pool.install(granule::current_num_threads), 4);
/// # Ok::<(), granule::ThreadPoolBuildError>(())
/// ```
#[derive(Default)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct ThreadPoolBuilder {
    num_threads: usize,
    stack_size: Option<usize>,
    thread_name: Option<Box<dyn FnMut(usize) -> String>>,
    start_handler: Option<Hook>,
    exit_handler: Option<Hook>,
    host: Option<Box<dyn Fn(HostJob) + Send + Sync>>,
    #[cfg(feature = "store")]
    pub(crate) store: crate::model::settings::Settings,
}

impl ThreadPoolBuilder {
    /// The default configuration.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many threads work on a loop, its caller included; so 1 starts none.
    ///
    /// With 0, the default, it is `GRANULE_NUM_THREADS`, or else the number of CPUs that the process's
    /// affinity and quota allow.
    pub fn num_threads(self, num_threads: usize) -> Self {
        Self { num_threads, ..self }
    }

    /// The size of each worker's stack, in bytes. A loop's caller works on its own stack.
    pub fn stack_size(self, stack_size: usize) -> Self {
        Self { stack_size: Some(stack_size), ..self }
    }

    /// Names each worker from its index, which starts at 1. A name ends at its first NUL.
    pub fn thread_name(self, name: impl FnMut(usize) -> String + 'static) -> Self {
        Self { thread_name: Some(Box::new(name)), ..self }
    }

    /// Calls `start_handler` on each worker, with its index, before it does any work. If that panics, the
    /// worker still works.
    pub fn start_handler(self, start_handler: impl Fn(usize) + Send + Sync + 'static) -> Self {
        Self { start_handler: Some(Box::new(start_handler)), ..self }
    }

    /// Calls `exit_handler` on each worker, with its index, as it ends.
    pub fn exit_handler(self, exit_handler: impl Fn(usize) + Send + Sync + 'static) -> Self {
        Self { exit_handler: Some(Box::new(exit_handler)), ..self }
    }

    /// Starts no thread, and borrows a host's instead: when a loop wants help, `spawn` is given up to
    /// `num_threads - 1` jobs to run. Each job returns once it finds no more work, so the host keeps its
    /// threads while Granule is idle.
    ///
    /// `spawn` should queue the job and return. No loop waits for a job that has not begun. Stack size, names
    /// and handlers are then the host's affair.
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
    pub fn host(self, spawn: impl Fn(HostJob) + Send + Sync + 'static) -> Self {
        Self { host: Some(Box::new(spawn)), ..self }
    }

    /// Starts the pool. If the system refuses some threads, the pool makes do with those it has, as
    /// [`ThreadPool::current_num_threads`] then shows.
    ///
    /// # Errors
    ///
    /// If more than [`max_num_threads`](crate::max_num_threads) threads were asked for.
    pub fn build(self) -> Result<ThreadPool, ThreadPoolBuildError> {
        self.check()?;
        Ok(self.start())
    }

    /// Starts the pool as the global one, which loops use outside [`ThreadPool::install`].
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build); and if the global pool has been used, built or forbidden before.
    pub fn build_global(self) -> Result<(), ThreadPoolBuildError> {
        self.check()?;
        crate::global::initialise(|| self.start())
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
        self.check()?;
        let pool = self.start_with(|storage, _, _| Workers::unstaffed(storage));
        let (threads, result) = (pool.current_num_threads(), Mutex::new(None));
        let roles = Mutex::new((Some(op), 1..threads));
        let float_mode = FloatMode::current();
        let job = || {
            let mut roles = roles.lock().expect("no user code runs under this lock");
            if let Some(op) = roles.0.take() {
                drop(roles);
                let outcome = panic::catch_unwind(AssertUnwindSafe(|| float_mode.run(|| pool.install(op))));
                pool.pool().shut_down();
                *result.lock().expect("no user code runs under this lock") = Some(outcome);
            } else if let Some(index) = roles.1.next() {
                drop(roles);
                if !pool.pool().is_in_parallel_region() {
                    pool.pool().work(index);
                }
            }
        };
        run_all(threads, &job);
        // In case the host ran nothing.
        job();
        let outcome = result.into_inner().ok().flatten().expect("the first call has run `op`");
        Ok(outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }

    fn check(&self) -> Result<(), ThreadPoolBuildError> {
        if self.num_threads > MAX_THREADS {
            return Err(ThreadPoolBuildError(Cause::TooManyThreads(self.num_threads)));
        }
        Ok(())
    }

    pub(crate) fn start(self) -> ThreadPool {
        self.start_with(|storage, cpus, mut builder| match builder.host.take() {
            Some(host) => Workers::borrow(storage, host),
            None => {
                let staff = builder.into_staff(storage.pool().threads(), cpus);
                Workers::start(storage, staff).0
            }
        })
    }

    #[cfg_attr(not(feature = "store"), expect(unused_mut))]
    fn start_with(
        mut self,
        staff: impl FnOnce(HeapPool<Native>, NonZeroUsize, Self) -> Workers<Native>,
    ) -> ThreadPool {
        let platform = Native::default();
        let cpus = platform.cpu_count();
        let threads = NonZeroUsize::new(self.num_threads).or_else(threads_from_environment).unwrap_or(cpus);
        let threads = threads.get().min(MAX_THREADS);
        let (mut storage, recorder) = (HeapPool::new(platform, threads), Recorder::for_pool(threads));
        storage.pool().set_cpus(cpus);
        storage.set_tracer(recorder.clone());
        storage.pool().set_tracing(recorder.serves_environment());
        #[cfg(feature = "store")]
        let link = std::mem::take(&mut self.store).open(&mut storage);
        let workers = staff(storage, cpus, self);
        let duties = Duties {
            storage: workers.storage(),
            recorder,
            #[cfg(feature = "store")]
            link,
            sites: std::sync::OnceLock::new(),
        };
        ThreadPool::new(workers, duties)
    }
}

impl fmt::Debug for ThreadPoolBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPoolBuilder")
            .field("num_threads", &self.num_threads)
            .field("stack_size", &self.stack_size)
            .finish_non_exhaustive()
    }
}

/// 0 means the default.
fn threads_from_environment() -> Option<NonZeroUsize> {
    static VARIABLE: Variable = Variable::new("GRANULE_NUM_THREADS");
    let parse = |value: &OsStr| value.to_str()?.trim().parse().ok().filter(|&threads| threads <= MAX_THREADS);
    NonZeroUsize::new(VARIABLE.read("a number from 1 to 4096", parse)?)
}
