//! Starts and joins a pool's own threads.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, MutexGuard};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;
use std::{io, mem};

use granule_scheduler::raw::RawPool;

use crate::fork::{self, ForkMutex, Rank};
use crate::host::Storage;
use crate::posix;

thread_local! {
    /// Set on workers. Asking any other thread for its id may allocate, which an unloaded library would leak.
    static OWN_ID: Cell<Option<ThreadId>> = const { Cell::new(None) };
}

/// Whether a pool started this thread.
pub(crate) fn is_worker() -> bool {
    OWN_ID.get().is_some()
}

/// How to make a pool's own threads.
pub trait ThreadFactory: Send + Sync + 'static {
    /// Configures the thread of worker `index`.
    fn builder(&self, index: usize) -> thread::Builder;

    /// That thread's whole life, which must call `work` once.
    fn run(&self, index: usize, work: &mut dyn FnMut()) {
        let _ = index;
        work();
    }
}

impl<F: Fn(usize) -> thread::Builder + Send + Sync + 'static> ThreadFactory for F {
    fn builder(&self, index: usize) -> thread::Builder {
        self(index)
    }
}

/// The threads that one pool has started.
pub(crate) struct Threads(ForkMutex<ThreadList>);

impl Default for Threads {
    fn default() -> Self {
        Self(ForkMutex::new(Rank::Inner, ThreadList::default()))
    }
}

#[derive(Default)]
struct ThreadList {
    /// The process in which the threads run. In the child of a `fork`, its parent's cannot be joined.
    process: u32,
    threads: Vec<Thread>,
    /// How many calls are ending the threads, or have ended them for good. None starts unless this is 0.
    closings: usize,
}

struct Thread {
    handle: JoinHandle<()>,
    /// Whether it has reached our code.
    has_begun: Arc<AtomicBool>,
}

impl Thread {
    /// Waits for its end. The waiting for all the pool's threads began at `start`.
    fn join(self, start: Duration) {
        const PATIENCE: Duration = Duration::from_secs(1);
        // In a Rust program, `std` takes a lock as each thread starts and ends. If a `fork` caught that lock held, no
        // thread of the child ever begins.
        while fork::count() > 0 && !self.has_begun.load(Ordering::Relaxed) {
            if crate::steady_time().saturating_sub(start) > PATIENCE {
                return;
            }
            thread::sleep(Duration::from_micros(100));
        }
        // A worker passes every panic to a loop's caller, so there is nothing to report.
        let _ = self.handle.join();
    }
}

impl Threads {
    fn list(&self) -> MutexGuard<'_, ThreadList> {
        let mut list = self.0.lock();
        let process = if cfg!(unix) { std::process::id() } else { 0 };
        if mem::replace(&mut list.process, process) != process {
            mem::forget(mem::take(&mut list.threads));
        }
        list
    }

    pub(crate) fn spawn(
        &self,
        factory: &Arc<dyn ThreadFactory>,
        storage: Arc<dyn Storage>,
        index: usize,
        work: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let (thread, factory, mut work) = (factory.builder(index), Arc::clone(factory), Some(work));
        let has_begun = Arc::new(AtomicBool::new(false));
        let begun = Arc::clone(&has_begun);
        let life = move || {
            OWN_ID.set(Some(thread::current().id()));
            posix::unblock_faults();
            // Relaxed: it publishes nothing.
            begun.store(true, Ordering::Relaxed);
            let mut work = || work.take().into_iter().for_each(|work| work());
            storage.pool().as_worker(index, &mut || factory.run(index, &mut work));
        };
        let mut list = self.list();
        if list.closings == 0 {
            let handle = posix::with_signals_blocked(|| thread.spawn(life))?;
            list.threads.push(Thread { handle, has_begun });
        }
        Ok(())
    }

    /// Shuts `pool` down and, if it `may_join`, waits for its threads. Returns whether it has joined every one.
    pub(crate) fn end(&self, pool: RawPool<'_>, may_join: bool) -> bool {
        // A hook may end the pool from one of its own threads.
        let may_join = |thread: &mut Thread| may_join && Some(thread.handle.thread().id()) != OWN_ID.get();
        let mut list = self.list();
        list.closings += 1;
        let threads: Vec<_> = list.threads.extract_if(.., may_join).collect();
        let is_all = list.threads.is_empty();
        drop(list);
        pool.shut_down();
        let start = crate::steady_time();
        threads.into_iter().for_each(|thread| thread.join(start));
        is_all
    }

    /// Ends the threads, and reopens `pool` if they have all gone.
    pub(crate) fn release(&self, pool: RawPool<'_>) {
        let has_joined_all = self.end(pool, !pool.is_in_parallel_region());
        let mut list = self.list();
        list.closings -= 1;
        // Under the lock, so that the pool is not reopened while another call waits for its threads to end.
        if has_joined_all && list.closings == 0 {
            pool.reopen();
        }
    }
}
