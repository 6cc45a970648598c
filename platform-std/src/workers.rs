//! A pool together with the threads that serve it.

use std::num::NonZeroUsize;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use granule_scheduler::platform::Platform;
use granule_scheduler::raw::{HeapPool, RawPool};

use crate::fork::Registration;
use crate::host::Storage;
use crate::threads::{ThreadFactory, Threads};
use crate::{HostJob, ignore_panic};

/// A pool with its worker threads. Dropping it joins them.
pub struct Workers<P: Platform> {
    storage: Arc<HeapPool<P>>,
    threads: Arc<Threads>,
    _registration: Registration,
}

impl<P: Platform + Send + 'static> Workers<P> {
    /// Starts a thread for each index of `storage` from 1. If the system refuses one, the pool makes do with
    /// those before it, and the error is returned too.
    pub fn start(storage: HeapPool<P>, factory: impl ThreadFactory) -> (Self, Option<io::Error>) {
        let (factory, threads): (Arc<dyn ThreadFactory>, Arc<Threads>) = (Arc::new(factory), Arc::default());
        let workers = Self::new(storage, Arc::clone(&threads), {
            let factory = Arc::clone(&factory);
            // A thread that is refused drops its job, which declines.
            move |storage, index| {
                let job = HostJob::new(Arc::clone(&storage), index);
                let _ = threads.spawn(&factory, storage, index, move || job.run_worker(false));
            }
        });
        let started = Arc::new((Mutex::new(1), Condvar::new()));
        let refused = (1..workers.pool().threads()).find_map(|index| {
            let (storage, started) = (Arc::clone(&workers.storage), Arc::clone(&started));
            let spawned = workers.threads.spawn(&factory, workers.storage(), index, move || {
                *started.0.lock().unwrap_or_else(PoisonError::into_inner) += 1;
                started.1.notify_one();
                storage.pool().work(index);
            });
            Some((NonZeroUsize::new(index)?, spawned.err()?))
        });
        let refusal = refused.map(|(threads, refusal)| {
            workers.pool().limit_threads(threads);
            refusal
        });
        // Where there are no threads there may be no clock.
        if workers.pool().threads() > 1 {
            workers.let_settle(&started);
        }
        (workers, refusal)
    }

    /// A new thread is often queued behind its creator, and would sit out the first loop there; one that is woken
    /// gets an idle core. So this lets them start and fall asleep. It is bounded, as a loader may hold them back.
    fn let_settle(&self, (started, arrival): &(Mutex<usize>, Condvar)) {
        const PATIENCE: Duration = Duration::from_millis(1);
        let (start, pool) = (Instant::now(), self.pool());
        let started = started.lock().unwrap_or_else(PoisonError::into_inner);
        drop(arrival.wait_timeout_while(started, PATIENCE, |started| *started < pool.threads()));
        // By count too, since a test harness may have frozen the system's time.
        for _ in 0..1_000 {
            if pool.parked_workers() + 1 >= pool.threads() || start.elapsed() >= PATIENCE {
                break;
            }
            thread::yield_now();
        }
    }

    /// Starts no thread, and asks `host` for one whenever a worker is wanted.
    pub fn on_host(storage: HeapPool<P>, host: impl Fn(HostJob) + Send + Sync + 'static) -> Self {
        let workers =
            Self::new(storage, Arc::default(), move |storage, index| host(HostJob::new(storage, index)));
        workers.pool().detach_threads();
        workers
    }

    /// Starts no thread and asks for none. Any that come call `RawPool::work`.
    pub fn without_threads(storage: HeapPool<P>) -> Self {
        Self::new(storage, Arc::default(), |storage, index| storage.pool().cancel_request(index))
    }

    fn new(
        mut storage: HeapPool<P>,
        threads: Arc<Threads>,
        summon: impl Fn(Arc<dyn Storage>, usize) + Send + Sync + 'static,
    ) -> Self {
        let storage = Arc::new_cyclic(|this: &Weak<HeapPool<P>>| {
            let this = Weak::clone(this);
            storage.set_thread_source(Box::new(move |index| {
                let Some(storage) = this.upgrade() else { return };
                // A host that panics has dropped the job. The loop goes on without that thread.
                ignore_panic(|| summon(storage, index));
            }));
            storage
        });
        Self { _registration: Registration::new(Arc::<HeapPool<P>>::clone(&storage)), storage, threads }
    }
}

impl<P: Platform> Workers<P> {
    /// The pool that the threads serve.
    pub fn pool(&self) -> RawPool<'_> {
        self.storage.pool()
    }

    /// That pool's storage, which may outlive the threads.
    pub fn storage(&self) -> Arc<HeapPool<P>> {
        Arc::clone(&self.storage)
    }

    /// Ends the threads and joins them; from inside parallel work, which they may be waiting for, it only asks
    /// them to end.
    pub fn shut_down(&self) {
        self.threads.end(self.pool(), !self.pool().is_in_parallel_region());
    }

    /// Like `shut_down`, but if it could join all the threads, the pool summons new ones when it next wants them.
    pub fn release_threads(&self) {
        self.threads.release(self.pool());
    }
}

impl<P: Platform> Drop for Workers<P> {
    fn drop(&mut self) {
        // Nobody borrows the pool any more, so its threads wait for nothing.
        self.threads.end(self.pool(), true);
    }
}

impl<P: Platform> fmt::Debug for Workers<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Workers").field(&self.pool()).finish()
    }
}
