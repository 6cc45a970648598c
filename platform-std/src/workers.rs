//! A pool together with the threads that serve it.

use std::any::Any;
use std::num::NonZeroUsize;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use granule_scheduler::raw::{HeapPool, RawPool, ThreadSource};

use crate::fork::Registration;
use crate::host::HostJob;
use crate::ignore_panic;
use crate::threads::{ThreadFactory, ThreadSet, may_join};

/// A pool with its worker threads. Dropping it joins them.
pub struct Workers {
    storage: Arc<HeapPool>,
    shared: Arc<Shared>,
    joins_when_dropped: bool,
    _registration: Registration,
}

/// What [`Workers`] shares with its pool's [`Source`].
struct Shared {
    supply: Supply,
    threads: ThreadSet,
    limit_hook: OnceLock<fn(RawPool<'_>)>,
    owner: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// Where a thread comes from, when the pool requests one for a worker that has none.
enum Supply {
    /// A new thread is started.
    Factory(Arc<dyn ThreadFactory>),
    /// A host is given a job to run on one of its threads.
    Host(Box<dyn Fn(HostJob) + Send + Sync>),
    /// The request is cancelled.
    None,
}

/// Serves a pool's requests for threads.
struct Source {
    /// Weak, because the storage owns this value.
    storage: Weak<HeapPool>,
    shared: Arc<Shared>,
}

impl ThreadSource for Source {
    fn request(&self, index: usize) {
        let Some(storage) = self.storage.upgrade() else { return };
        // A job cancels its request if it is dropped without running, as when the system refuses a thread or the host
        // panics. The loop then goes on without that worker.
        let job = HostJob::new(Arc::clone(&storage), index);
        ignore_panic(|| match &self.shared.supply {
            Supply::Factory(factory) => {
                let _ =
                    self.shared.threads.spawn(factory, storage, index, Box::new(|| job.run_until_shutdown()));
            }
            Supply::Host(host) => host(job),
            Supply::None => drop(job),
        });
    }

    fn reconsider_limit(&self) {
        if let Some(hook) = self.shared.limit_hook.get()
            && let Some(storage) = self.storage.upgrade()
        {
            hook(storage.pool());
        }
    }

    fn owner(&self) -> Option<&dyn Any> {
        Some(&**self.shared.owner.get()?)
    }
}

impl Workers {
    /// Starts a thread for each index of `storage` from 1, and for 0 if it expects that worker. If the system refuses one,
    /// the pool makes do with those before it, and the error is returned too.
    pub fn start(storage: HeapPool, factory: impl ThreadFactory) -> (Self, Option<io::Error>) {
        let workers = Self::unstarted(storage, factory);
        let refusal = workers.start_threads();
        (workers, refusal)
    }

    /// The first half of [`start`](Self::start). One call of [`start_threads`](Self::start_threads) must follow.
    pub fn unstarted(storage: HeapPool, factory: impl ThreadFactory) -> Self {
        Self::new(storage, Supply::Factory(Arc::new(factory)))
    }

    /// The second half. It does nothing for a pool that has no factory.
    pub fn start_threads(&self) -> Option<io::Error> {
        let Supply::Factory(factory) = &self.shared.supply else { return None };
        start_all(&self.shared.threads, factory, self.storage())
    }

    /// Starts no thread, and asks `host` for one whenever a worker is wanted.
    pub fn on_host(storage: HeapPool, host: impl Fn(HostJob) + Send + Sync + 'static) -> Self {
        let workers = Self::new(storage, Supply::Host(Box::new(host)));
        workers.pool().set_hosted();
        workers.pool().detach_threads();
        workers
    }

    /// Starts no thread and asks for none. Other threads may become workers by calling `RawPool::work`.
    pub fn without_threads(storage: HeapPool) -> Self {
        Self::new(storage, Supply::None)
    }

    fn new(mut storage: HeapPool, supply: Supply) -> Self {
        let shared = Arc::new(Shared {
            supply,
            threads: ThreadSet::new(),
            limit_hook: OnceLock::new(),
            owner: OnceLock::new(),
        });
        let storage = Arc::new_cyclic(|this: &Weak<HeapPool>| {
            storage
                .set_thread_source(Box::new(Source { storage: this.clone(), shared: Arc::clone(&shared) }));
            storage
        });
        Self {
            _registration: Registration::new(Arc::clone(&storage)),
            storage,
            shared,
            joins_when_dropped: true,
        }
    }
}

/// Starts the threads of a new pool. If the system refuses one, this limits the pool and returns the error.
fn start_all(
    threads: &ThreadSet,
    factory: &Arc<dyn ThreadFactory>,
    storage: Arc<HeapPool>,
) -> Option<io::Error> {
    let pool = storage.pool();
    let first = usize::from(!pool.has_first_worker());
    // How many of the pool's threads are running, the caller included if it is one.
    let running = Arc::new((Mutex::new(first), Condvar::new()));
    let mut refusal = None;
    for index in first..pool.threads() {
        let work = {
            let (storage, running) = (Arc::clone(&storage), Arc::clone(&running));
            move || {
                *running.0.lock().unwrap_or_else(PoisonError::into_inner) += 1;
                running.1.notify_one();
                storage.pool().work(index);
            }
        };
        if let Err(error) = threads.spawn(factory, Arc::clone(&storage), index, Box::new(work)) {
            pool.limit_threads(NonZeroUsize::new(index).unwrap_or(NonZeroUsize::MIN));
            if index == 0 {
                pool.detach_threads();
            }
            refusal = Some(error);
            break;
        }
    }
    // A target without threads may have no clock either.
    if pool.threads() > 1 {
        wait_until_parked(pool, &running);
    }
    refusal
}

/// Gives a new pool's workers a moment to start and park.
///
/// The system often queues a new thread behind its creator, where it would miss the first loop. A thread that is woken
/// gets an idle core instead. The wait is bounded, because a loader may hold new threads back.
fn wait_until_parked(pool: RawPool<'_>, (running, has_risen): &(Mutex<usize>, Condvar)) {
    const TIMEOUT: Duration = Duration::from_millis(1);
    let start = Instant::now();
    let running = running.lock().unwrap_or_else(PoisonError::into_inner);
    drop(has_risen.wait_timeout_while(running, TIMEOUT, |running| *running < pool.threads()));
    // The number of turns is bounded too, since a test harness may have frozen the system's time.
    for _ in 0..1_000 {
        if pool.parked_workers() + 1 >= pool.threads() || start.elapsed() >= TIMEOUT {
            break;
        }
        thread::yield_now();
    }
}

impl Workers {
    /// The pool that the threads serve.
    pub fn pool(&self) -> RawPool<'_> {
        self.storage.pool()
    }

    /// That pool's storage, which may outlive the threads.
    pub fn storage(&self) -> Arc<HeapPool> {
        Arc::clone(&self.storage)
    }

    /// Has `hook` serve as the pool's [`ThreadSource::reconsider_limit`]. Only the first call does anything.
    pub fn set_limit_hook(&self, hook: fn(RawPool<'_>)) {
        let _ = self.shared.limit_hook.set(hook);
    }

    /// Has [`RawPool::owner`] give `owner`. Only the first call does anything.
    pub fn set_owner(&self, owner: Box<dyn Any + Send + Sync>) {
        let _ = self.shared.owner.set(owner);
    }

    /// Has dropping this only ask the threads to end.
    pub fn detach_when_dropped(&mut self) {
        self.joins_when_dropped = false;
    }

    /// Ends the threads and joins them. From inside parallel work, which they may be waiting for, it only asks
    /// them to end.
    pub fn shut_down(&self) {
        self.shared.threads.end(self.pool(), may_join(self.pool()));
    }

    /// Like `shut_down`, but if it could join all the threads, the pool requests new ones when it next wants them.
    pub fn release_threads(&self) {
        self.shared.threads.release(self.pool());
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // Nobody borrows the pool any more, so its threads cannot be waiting for this one.
        self.shared.threads.end(self.pool(), self.joins_when_dropped);
    }
}

impl fmt::Debug for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workers").field(&self.pool()).finish()
    }
}
