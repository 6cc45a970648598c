//! Starts and joins a pool's own threads.
//!
//! A pool may start a thread at any time, on whichever thread first wants that worker. Ending the threads races with
//! that, so both go through one locked list, which is in one of two states:
//!
//! - **Open**: `spawn` starts a thread and lists it, without releasing the lock in between.
//! - **Closed**: `spawn` starts nothing. The list is closed while any call of `release` is running, and for good after
//!   any other call of `end`.
//!
//! `end` closes the list and takes the threads out under one hold of the lock, so it misses none. Only then does it
//! shut the pool down, which wakes them, and join them.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, MutexGuard};
use std::time::Duration;
use std::{io, mem, ptr, thread};

use granule_scheduler::raw::{HeapPool, RawPool};

use crate::fork::{self, ForkMutex, Rank};
use crate::{clock, posix};

thread_local! {
    /// On a pool's own thread, the address of its `Thread::has_begun`.
    static OWN_ID: Cell<*const AtomicBool> = const { Cell::new(ptr::null()) };
}

/// Whether a pool started this thread.
#[cfg(unix)]
#[inline]
pub(crate) fn is_worker() -> bool {
    !OWN_ID.get().is_null()
}

/// Whether none of the threads of `pool` can be waiting for this one.
pub(crate) fn may_join(pool: RawPool<'_>) -> bool {
    !pool.is_in_parallel_region() && pool.held_index().is_none()
}

/// What a new thread runs.
pub type Main = Box<dyn FnOnce() + Send>;
/// Waits for a thread to end.
pub type Join = Box<dyn FnOnce() + Send>;

/// How to make a pool's own threads.
pub trait ThreadFactory: Send + Sync + 'static {
    /// Starts the thread of worker `index`.
    fn spawn(&self, index: usize, main: Main) -> io::Result<Join>;

    /// The main function of that thread. It must call `work` once.
    fn run(&self, index: usize, work: &mut dyn FnMut()) {
        let _ = index;
        work();
    }
}

impl<F: Fn(usize) -> thread::Builder + Send + Sync + 'static> ThreadFactory for F {
    fn spawn(&self, index: usize, main: Main) -> io::Result<Join> {
        let thread = self(index).spawn(main)?;
        Ok(Box::new(|| _ = thread.join()))
    }
}

/// The threads that one pool has started.
pub(crate) struct ThreadSet(ForkMutex<ThreadList>);

#[derive(Default)]
struct ThreadList {
    /// The process in which the threads run. The child of a `fork` cannot join its parent's threads.
    process: u32,
    threads: Vec<Thread>,
    /// How many calls are ending the threads, or have ended them for good. The list is open while this is 0.
    closings: usize,
}

struct Thread {
    join: Join,
    /// Whether the thread has reached our code. `Relaxed`: it publishes nothing.
    has_begun: Arc<AtomicBool>,
}

impl Thread {
    /// Waits for the thread to end. `start` is when the wait for all the pool's threads began.
    fn join(self, start: Duration) {
        const TIMEOUT: Duration = Duration::from_secs(1);
        // In a Rust program, `std` takes a lock as each thread starts and ends. If a `fork` caught that lock held, no
        // thread of the child ever begins, and joining one would hang.
        while fork::count() > 0 && !self.has_begun.load(Ordering::Relaxed) {
            if clock::steady_time().saturating_sub(start) > TIMEOUT {
                return;
            }
            thread::sleep(Duration::from_micros(100));
        }
        (self.join)();
    }
}

impl ThreadSet {
    pub(crate) fn new() -> Self {
        Self(ForkMutex::new(Rank::Inner, ThreadList::default()))
    }

    /// Locks the list, and forgets any threads that belong to the parent of this process.
    fn list(&self) -> MutexGuard<'_, ThreadList> {
        let mut list = self.0.lock();
        let process = if cfg!(unix) { std::process::id() } else { 0 };
        if mem::replace(&mut list.process, process) != process {
            mem::forget(mem::take(&mut list.threads));
        }
        list
    }

    /// Starts a thread that runs `work` as worker `index`. If the list is closed, this only drops `work`.
    pub(crate) fn spawn(
        &self,
        factory: &Arc<dyn ThreadFactory>,
        storage: Arc<HeapPool>,
        index: usize,
        work: Box<dyn FnOnce() + Send>,
    ) -> io::Result<()> {
        let has_begun = Arc::new(AtomicBool::new(false));
        let main = {
            let (factory, has_begun, mut work) = (Arc::clone(factory), Arc::clone(&has_begun), Some(work));
            move || {
                OWN_ID.set(Arc::as_ptr(&has_begun));
                posix::unblock_faults();
                has_begun.store(true, Ordering::Relaxed);
                let mut work = || work.take().map_or((), |work| work());
                storage.pool().as_worker(index, &mut || factory.run(index, &mut work));
            }
        };
        let mut list = self.list();
        if list.closings == 0 {
            let join = posix::with_signals_blocked(|| factory.spawn(index, Box::new(main)))?;
            list.threads.push(Thread { join, has_begun });
        }
        Ok(())
    }

    /// Shuts `pool` down and, if it `may_join`, waits for its threads. Returns whether it has joined every one.
    pub(crate) fn end(&self, pool: RawPool<'_>, may_join: bool) -> bool {
        let mut list = self.list();
        list.closings += 1;
        let mut to_join = if may_join { mem::take(&mut list.threads) } else { Vec::new() };
        // A handler may end the pool from one of the pool's own threads, which cannot join itself.
        if let Some(own) = to_join.iter().position(|thread| Arc::as_ptr(&thread.has_begun) == OWN_ID.get()) {
            list.threads.push(to_join.swap_remove(own));
        }
        let joins_all = list.threads.is_empty();
        drop(list);
        pool.shut_down();
        let start = clock::steady_time();
        while let Some(thread) = to_join.pop() {
            thread.join(start);
        }
        joins_all
    }

    /// Ends the threads, and reopens `pool` if they have all gone.
    pub(crate) fn release(&self, pool: RawPool<'_>) {
        let has_joined_all = self.end(pool, may_join(pool));
        let mut list = self.list();
        list.closings -= 1;
        // Under the lock, so that the pool is not reopened while another call waits for its threads to end.
        if has_joined_all && list.closings == 0 {
            pool.reopen();
            drop(list);
            pool.resume_work();
        }
    }
}
