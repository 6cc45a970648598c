//! Starts and joins a pool's own threads.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, MutexGuard};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;
use std::{io, mem};

use granule_core::raw::RawPool;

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
pub trait Staffing: Send + Sync + 'static {
    /// Configures the thread of worker `index`.
    fn thread(&self, index: usize) -> thread::Builder;

    /// That thread's whole life, which must call `work` once.
    fn live(&self, index: usize, work: &mut dyn FnMut()) {
        let _ = index;
        work();
    }
}

impl<F: Fn(usize) -> thread::Builder + Send + Sync + 'static> Staffing for F {
    fn thread(&self, index: usize) -> thread::Builder {
        self(index)
    }
}

/// The threads that one pool has started.
pub(crate) struct Threads(ForkMutex<Roster>);

impl Default for Threads {
    fn default() -> Self {
        Self(ForkMutex::new(Rank::Inner, Roster::default()))
    }
}

#[derive(Default)]
struct Roster {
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
    fn roster(&self) -> MutexGuard<'_, Roster> {
        let mut roster = self.0.lock();
        let process = if cfg!(unix) { std::process::id() } else { 0 };
        if mem::replace(&mut roster.process, process) != process {
            mem::forget(mem::take(&mut roster.threads));
        }
        roster
    }

    pub(crate) fn spawn(
        &self,
        staffing: &Arc<dyn Staffing>,
        storage: Arc<dyn Storage>,
        index: usize,
        work: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let (thread, staffing, mut work) = (staffing.thread(index), Arc::clone(staffing), Some(work));
        let has_begun = Arc::new(AtomicBool::new(false));
        let begun = Arc::clone(&has_begun);
        let life = move || {
            OWN_ID.set(Some(thread::current().id()));
            posix::unblock_faults();
            // Relaxed: it publishes nothing.
            begun.store(true, Ordering::Relaxed);
            let mut work = || work.take().into_iter().for_each(|work| work());
            storage.pool().as_worker(index, &mut || staffing.live(index, &mut work));
        };
        let mut roster = self.roster();
        if roster.closings == 0 {
            let handle = posix::with_signals_blocked(|| thread.spawn(life))?;
            roster.threads.push(Thread { handle, has_begun });
        }
        Ok(())
    }

    /// Shuts `pool` down and, if it `may_join`, waits for its threads. Returns whether it has joined every one.
    pub(crate) fn end(&self, pool: RawPool<'_>, may_join: bool) -> bool {
        // A hook may end the pool from one of its own threads.
        let may_join = |thread: &mut Thread| may_join && Some(thread.handle.thread().id()) != OWN_ID.get();
        let mut roster = self.roster();
        roster.closings += 1;
        let threads: Vec<_> = roster.threads.extract_if(.., may_join).collect();
        let is_all = roster.threads.is_empty();
        drop(roster);
        pool.shut_down();
        let start = crate::steady_time();
        threads.into_iter().for_each(|thread| thread.join(start));
        is_all
    }

    /// Ends the threads, and reopens `pool` if they have all gone.
    pub(crate) fn release(&self, pool: RawPool<'_>) {
        let has_joined_all = self.end(pool, !pool.is_in_parallel_region());
        let mut roster = self.roster();
        roster.closings -= 1;
        // Under the lock, so that the pool is not reopened while another call waits for its threads to end.
        if has_joined_all && roster.closings == 0 {
            pool.reopen();
        }
    }
}
