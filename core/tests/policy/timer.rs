//! A timed sleep for a pool of two, which ends when a test says so and at no other time.

use std::cell::RefCell;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use granule_core::platform::{Signal, TimedPark};

thread_local! {
    /// Set on the thread that made the pool, which is its only caller.
    static TIMER: RefCell<Option<Arc<Timer>>> = const { RefCell::new(None) };
}

/// While the worker sleeps: the address of its signal, and its timeout if it has one.
type Sleep = Option<(usize, Option<Duration>)>;

#[derive(Default)]
pub struct Timer(Mutex<Sleep>, Condvar);

impl Timer {
    pub fn for_this_thread() -> Arc<Self> {
        TIMER.with_borrow_mut(|timer| Arc::clone(timer.insert(Arc::default())))
    }

    pub fn sleep(&self, signal: &Signal, timeout: Option<Duration>) {
        if TIMER.with_borrow(Option::is_some) {
            return thread::yield_now();
        }
        let mut sleep = self.0.lock().unwrap();
        if !signal.is_raised() {
            *sleep = Some((signal.as_ptr().addr(), timeout));
            self.1.notify_all();
            drop(self.1.wait_while(sleep, |sleep| sleep.is_some()));
        }
    }

    pub fn wake(&self, signal: &Signal) {
        self.0.lock().unwrap().take_if(|sleep| sleep.0 == signal.as_ptr().addr());
        self.1.notify_all();
    }

    fn wait_for_sleep(&self) -> MutexGuard<'_, Sleep> {
        self.1.wait_while(self.0.lock().unwrap(), |sleep| sleep.is_none()).unwrap()
    }
}

// SAFETY: nothing unwinds, and there is no barrier.
unsafe impl TimedPark for Timer {
    fn park_for(&self, signal: &Signal, timeout: Duration) {
        self.sleep(signal, Some(timeout));
    }
}

fn timer() -> Arc<Timer> {
    TIMER.with_borrow(Clone::clone).expect("this thread has made a pool with a watcher")
}

/// Waits until the worker sleeps.
pub fn settle() {
    drop(timer().wait_for_sleep());
}

/// Waits until the worker sleeps, and has its timeout pass. Returns that, or `None` if the watch has stopped.
pub fn tick() -> Option<Duration> {
    let timer = timer();
    let (_, timeout) = timer.wait_for_sleep().take_if(|sleep| sleep.1.is_some())?;
    timer.1.notify_all();
    timeout
}
