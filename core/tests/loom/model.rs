//! A platform made of loom's primitives.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use granule_core::platform::{Local, Platform, Signal, TimedPark, Timing};
use granule_core::raw::HeapPool;
use loom::cell::UnsafeCell;
use loom::sync::{Condvar, Mutex};
use loom::thread::{Builder, JoinHandle};

loom::thread_local! {
    static LOCAL: Box<Local> = Box::default();
    /// Each thread has its own time, in nanoseconds.
    static NOW: Cell<u64> = Cell::new(0);
}

thread_local! {
    /// For all of a model's threads, which run on one real one.
    static HAS_TIMEOUTS: Cell<bool> = const { Cell::new(true) };
}

/// Makes further sleeps last until they are woken. Loom could otherwise alternate for good between two threads that watch.
pub fn end_timeouts() {
    HAS_TIMEOUTS.set(false);
}

pub fn pass(nanos: u64) {
    NOW.with(|now| now.set(now.get() + nanos));
}

/// A futex for each signal, made on first use, so that the platform itself orders as little as possible.
#[derive(Default)]
pub struct Loom {
    futexes: std::sync::Mutex<Vec<(usize, Arc<Futex>)>>,
    /// Whether it has a clock and a timed sleep.
    is_watched: bool,
}

type Futex = (Mutex<()>, Condvar);

impl Loom {
    fn futex(&self, signal: &Signal) -> Arc<Futex> {
        let (mut futexes, address) = (self.futexes.lock().unwrap(), signal.as_ptr().addr());
        if futexes.iter().all(|futex| futex.0 != address) {
            futexes.push((address, Arc::default()));
        }
        futexes.iter().find(|futex| futex.0 == address).unwrap().1.clone()
    }
}

// SAFETY: each of loom's threads has its own `LOCAL`, and a panic fails the model.
unsafe impl Platform for Loom {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: the box lasts as long as this thread, which a `&Local` cannot leave.
        Some(unsafe { &*LOCAL.with(|local| std::ptr::from_ref::<Local>(local)) })
    }

    fn timing(&self) -> Timing {
        if self.is_watched { Timing::new(1_000_000_000, 64) } else { Timing::NO_CLOCK }
    }

    fn now(&self) -> u64 {
        NOW.with(Cell::get)
    }

    fn timed_park(&self) -> Option<&dyn TimedPark> {
        self.is_watched.then_some(self)
    }

    fn park(&self, signal: &Signal) {
        let futex = self.futex(signal);
        let guard = futex.0.lock().unwrap();
        if !signal.is_raised() {
            drop(futex.1.wait(guard));
        }
    }

    fn unpark(&self, signal: &Signal) {
        let futex = self.futex(signal);
        let _guard = futex.0.lock().unwrap();
        futex.1.notify_all();
    }
}

// SAFETY: a panic fails the model, and there is no barrier. Loom has no fence on other threads, so the owners of queues
// issue their own, which is what a barrier stands for.
unsafe impl TimedPark for Loom {
    /// The timeout passes as soon as another thread has taken a step, or none can.
    fn park_for(&self, signal: &Signal, _: Duration) {
        if HAS_TIMEOUTS.get() { loom::thread::yield_now() } else { self.park(signal) }
    }
}

/// Loom's default stack is too small for nested loops.
pub fn spawn(body: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
    Builder::new().stack_size(1 << 16).spawn(body).unwrap()
}

/// Checks `test` in every interleaving with up to `preemptions` preemptions.
pub fn check(preemptions: usize, test: impl Fn() + Copy + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 10_000;
    builder.check(move || spawn(test).join().unwrap());
}

/// Like `check`, on a pool of `threads`.
pub fn model(threads: usize, preemptions: usize, test: fn(&Arc<HeapPool>)) {
    model_on(Kind::Unwatched, threads, preemptions, test);
}

/// Like `model`, on a pool that learns costs and has a watcher.
pub fn watched_model(threads: usize, preemptions: usize, test: fn(&Arc<HeapPool>)) {
    model_on(Kind::Watched, threads, preemptions, test);
}

/// Like `watched_model`, on a pool where each index has a worker, and belongs to one thread at a time.
pub fn exclusive_model(threads: usize, preemptions: usize, test: fn(&Arc<HeapPool>)) {
    model_on(Kind::Exclusive, threads, preemptions, test);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Unwatched,
    Watched,
    Exclusive,
}

fn model_on(kind: Kind, threads: usize, preemptions: usize, test: fn(&Arc<HeapPool>)) {
    check(preemptions, move || {
        HAS_TIMEOUTS.set(true);
        let mut storage =
            HeapPool::new(Loom { is_watched: kind != Kind::Unwatched, ..Loom::default() }, threads);
        if kind == Kind::Exclusive {
            storage.make_exclusive();
            storage.pool().expect_first_worker();
        }
        let storage = Arc::new(storage);
        let start = |index| {
            let storage = Arc::clone(&storage);
            spawn(move || storage.pool().work(index))
        };
        let workers: Vec<_> = (usize::from(kind != Kind::Exclusive)..threads).map(start).collect();
        test(&storage);
        // Shutting down has a model of its own, and would multiply every other's interleavings.
        loom::stop_exploring();
        storage.pool().shut_down();
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

/// Unsynchronised counters, whose every access loom checks.
pub struct Cells(Vec<UnsafeCell<u32>>);

// SAFETY: loom fails the model on any unordered access.
unsafe impl Sync for Cells {}

impl Cells {
    pub fn new(len: usize) -> Self {
        Self((0..len).map(|_| UnsafeCell::new(0)).collect())
    }

    pub fn bump(&self, index: usize) {
        // SAFETY: see `Sync`.
        self.0[index].with_mut(|count| unsafe { *count += 1 });
    }

    pub fn assert_all(&self, expected: u32) {
        // SAFETY: see `Sync`.
        self.0.iter().for_each(|cell| assert_eq!(cell.with(|count| unsafe { *count }), expected));
    }
}

/// Holds each thread until a number of them have come.
pub struct Barrier(Mutex<usize>, Condvar);

impl Barrier {
    pub fn new(threads: usize) -> Self {
        Self(Mutex::new(threads), Condvar::new())
    }

    pub fn pass(&self) {
        let mut missing = self.0.lock().unwrap();
        *missing -= 1;
        self.1.notify_all();
        while *missing > 0 {
            missing = self.1.wait(missing).unwrap();
        }
    }
}
