//! A pool with its threads and its profiler.

use std::io;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, Weak};

use granule_platform_std::Workers;
use granule_scheduler::platform::FloatMode;
use granule_scheduler::raw::{HeapPool, MAX_THREADS, RawPool};

use crate::config::{Config, PanicHandler};
use crate::growth;
use crate::profile::{Profiler, Recording};
use crate::threads::{Spawn, ThreadSettings};

/// The scheduler's state for one pool.
pub type Storage = HeapPool;

/// Gives the scheduler behind a pool.
///
/// `granule` does not export this trait. The scheduler's methods can give two threads one index, which would break
/// programs that keep scratch memory by index.
pub trait AsRawPool {
    /// The scheduler.
    fn pool(&self) -> RawPool<'_>;
}

/// A pool with its threads. Dropping it joins them.
pub struct Pool {
    /// Dropped before `recording`, so that the threads have ended by the time their profile is handed over.
    pub(crate) workers: Workers,
    recording: Recording,
    pub(crate) panic_handler: Option<PanicHandler>,
}

/// How large a new pool is.
#[derive(Clone, Copy)]
pub struct Size {
    /// How many threads it starts with, the caller included.
    pub(crate) threads: NonZeroUsize,
    /// How many threads it has room for.
    pub(crate) capacity: NonZeroUsize,
    /// How many CPUs it expects when it has all those threads.
    pub(crate) cpus: NonZeroUsize,
}

impl Size {
    /// The size for a pool that never grows: `chosen` threads, or else one for each CPU.
    pub(crate) fn fixed(config: &Config, chosen: Option<NonZeroUsize>) -> Self {
        let cpus = config.system().cpu_count();
        Self { threads: chosen.unwrap_or(cpus), capacity: chosen.unwrap_or(cpus), cpus }
    }

    /// The size for a pool of the user's own.
    #[inline]
    pub fn of(config: &Config) -> Self {
        Self::fixed(config, config.chosen_threads())
    }

    /// The size for the global pool, which may grow unless one was chosen.
    pub fn global(config: &Config) -> Self {
        match config.chosen_threads() {
            None if config.platform.is_none() => growth::default_size(config),
            chosen => Self::fixed(config, chosen),
        }
    }

    /// Makes the storage for a pool of this size, and its profile.
    fn allocate(self, config: &Config, prepare: &mut dyn FnMut(&mut Storage)) -> (Storage, Recording) {
        let (system, capacity) = (config.system(), self.capacity.get().min(MAX_THREADS));
        let mut storage = HeapPool::on(system.clone(), capacity);
        storage.pool().set_cpus(self.cpus);
        storage.pool().limit_threads(self.threads);
        let recording = Recording::attach(&mut storage, system, capacity);
        prepare(&mut storage);
        (storage, recording)
    }
}

/// Keeps each thread index to one thread at a time. If callers `hand_over`, worker 0 gets a thread from the start, unless
/// the pool's creator will be that.
fn make_exclusive(storage: &mut Storage, config: &Config, hand_over: bool) {
    storage.make_exclusive();
    if config.follows_rayon {
        storage.follow_rayon();
    }
    if config.adopts_creator {
        storage.pool().reserve_first_index();
    }
    if hand_over {
        storage.pool().close_to_callers();
        if !config.adopts_creator {
            storage.pool().expect_first_worker();
        }
    }
}

impl Pool {
    /// Starts a pool. `prepare` may change its storage before any other thread can see that.
    #[inline]
    pub fn start(config: Config, prepare: &mut dyn FnMut(&mut Storage)) -> Arc<Self> {
        Self::start_with_size(Size::of(&config), config, prepare).0
    }

    /// Like [`start`](Self::start). If the system refuses a thread, the pool makes do with fewer, and the error is
    /// returned too.
    pub fn start_with_size(
        size: Size,
        mut config: Config,
        prepare: &mut dyn FnMut(&mut Storage),
    ) -> (Arc<Self>, Option<io::Error>) {
        let ((mut storage, recording), panic_handler) =
            (size.allocate(&config, prepare), config.panic_handler.clone());
        let follows_rayon = config.follows_rayon;
        let mut workers = match config.host.take() {
            Some(host) => Workers::on_host(storage, host),
            None if config.forbids_threads => Workers::without_threads(storage),
            None => {
                make_exclusive(&mut storage, &config, config.callers_hand_over());
                Workers::unstarted(storage, ThreadSettings::new(config, size))
            }
        };
        if size.capacity > size.threads {
            workers.set_limit_hook(growth::grow_if_unpinned);
        }
        if follows_rayon {
            workers.detach_when_dropped();
        }
        // The threads start last, as a start handler may spawn a task, which needs the pool's owner.
        let pool = Self { workers, recording, panic_handler }.share();
        let refusal = pool.workers.start_threads();
        (pool, refusal)
    }

    /// Starts a pool whose threads `spawn` starts, one call for each. Its callers hand over.
    ///
    /// # Errors
    ///
    /// The first of `spawn`. The threads that it has started are then asked to end.
    #[inline]
    pub fn start_with_spawn(
        config: Config,
        prepare: &mut dyn FnMut(&mut Storage),
        spawn: Spawn<'_>,
    ) -> io::Result<Arc<Self>> {
        let (size, panic_handler) = (Size::of(&config), config.panic_handler.clone());
        let (mut storage, recording) = size.allocate(&config, prepare);
        make_exclusive(&mut storage, &config, true);
        let pool = Self { workers: Workers::without_threads(storage), recording, panic_handler }.share();
        ThreadSettings::new(config, size).spawn_all(&pool.storage(), spawn)?;
        Ok(pool)
    }

    /// Like [`start`](Self::start), but the pool has no threads until [`run_on_host`](Self::run_on_host) is called.
    #[inline]
    pub fn without_threads(config: Config, prepare: &mut dyn FnMut(&mut Storage)) -> Arc<Self> {
        let (storage, recording) = Size::of(&config).allocate(&config, prepare);
        Self { workers: Workers::without_threads(storage), recording, panic_handler: config.panic_handler }
            .share()
    }

    fn share(self) -> Arc<Self> {
        let pool = Arc::new(self);
        pool.workers.set_owner(Box::new(Arc::downgrade(&pool)));
        pool
    }

    /// The pool that has this scheduler, unless it is being dropped.
    #[inline]
    pub(crate) fn of(pool: &RawPool<'_>) -> Option<Arc<Self>> {
        pool.owner()?.downcast_ref::<Weak<Self>>()?.upgrade()
    }

    /// Calls `op` with this pool installed, on threads that `run_all` provides, and then shuts the pool down.
    /// `granule::ThreadPoolBuilder::run_on_host` describes `run_all`.
    pub fn run_on_host<R: Send>(
        &self,
        run_all: impl FnOnce(usize, &(dyn Fn() + Sync)),
        op: impl FnOnce() -> R + Send,
    ) -> R {
        const UNPOISONED: &str = "no user code runs under this lock";
        let pool = self.pool();
        let result = Mutex::new(None);
        // The first call of `job` takes `op`, and each later one takes a worker's index.
        let unclaimed = Mutex::new((Some(op), 1..pool.threads()));
        let float_mode = FloatMode::current();
        let job = || {
            let mut unclaimed = unclaimed.lock().expect(UNPOISONED);
            if let Some(op) = unclaimed.0.take() {
                drop(unclaimed);
                let outcome = panic::catch_unwind(AssertUnwindSafe(|| float_mode.run(|| pool.install(op))));
                pool.shut_down();
                pool.run_tasks_without_thread();
                *result.lock().expect(UNPOISONED) = Some(outcome);
            } else if let Some(index) = unclaimed.1.next() {
                drop(unclaimed);
                if !pool.is_in_parallel_region() {
                    pool.work(index);
                }
            }
        };
        run_all(pool.threads(), &job);
        // The host may have called `job` no times at all.
        job();
        let outcome = result.into_inner().ok().flatten().expect("the first call has run `op`");
        outcome.unwrap_or_else(|panic| panic::resume_unwind(panic))
    }

    /// The pool's storage, which may outlive its threads.
    #[inline]
    pub fn storage(&self) -> Arc<Storage> {
        self.workers.storage()
    }

    /// Ends the threads for good, and joins them. From inside parallel work, it only asks them to end.
    #[inline]
    pub fn shut_down(&self) {
        self.workers.shut_down();
    }

    /// Like [`shut_down`](Self::shut_down), but the pool starts new threads when it next wants them.
    #[inline]
    pub fn release_threads(&self) {
        self.workers.release_threads();
    }

    /// The pool's profiler.
    #[inline]
    pub fn profiler(&self) -> Profiler<'_> {
        self.recording.profiler(self.pool())
    }
}

impl AsRawPool for Pool {
    #[inline]
    fn pool(&self) -> RawPool<'_> {
        self.workers.pool()
    }
}
