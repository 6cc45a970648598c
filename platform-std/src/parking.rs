//! Giving up the core: by yielding, or by parking on an address, with a small table of condition variables.

use std::cell::Cell;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{ptr, thread};

use granule_scheduler::platform::Signal;

struct Bucket {
    lock: Mutex<()>,
    raised: Condvar,
}

/// A prime, as signals are a power of two apart. Signals that share a bucket only wake each other needlessly.
const BUCKETS: usize = 127;

type Table = [Bucket; BUCKETS];

const fn empty_table() -> Table {
    [const { Bucket { lock: Mutex::new(()), raised: Condvar::new() } }; BUCKETS]
}

static FIRST_TABLE: Table = empty_table();

/// A table that is never freed; or null in a forked child that has not needed one yet.
static TABLE: AtomicPtr<Table> = AtomicPtr::new(ptr::from_ref(&FIRST_TABLE).cast_mut());

fn bucket(signal: &Signal) -> &'static Bucket {
    // Acquire: pairs with the exchange in `replace_table`, publishing the table.
    // SAFETY: the pointer is null or to a table that is never freed.
    let table = unsafe { TABLE.load(Ordering::Acquire).as_ref() }.unwrap_or_else(replace_table);
    &table[signal.as_ptr().addr() % BUCKETS]
}

#[cold]
fn replace_table() -> &'static Table {
    let new = Box::into_raw(Box::new(empty_table()));
    match TABLE.compare_exchange(ptr::null_mut(), new, Ordering::Release, Ordering::Acquire) {
        // SAFETY: it is never freed from here on.
        Ok(_) => unsafe { &*new },
        // SAFETY: nobody has seen ours, and the winner's is never freed.
        Err(winner) => unsafe {
            drop(Box::from_raw(new));
            &*winner
        },
    }
}

/// For the child of a `fork`, whose locks and condition variables still count the parent's threads. It neither
/// allocates nor locks. At any other time, threads that are asleep would never wake.
pub(crate) fn forget_sleepers() {
    // Relaxed: the child has one thread, and starting another publishes this.
    TABLE.store(ptr::null_mut(), Ordering::Relaxed);
}

pub(crate) fn park(signal: &Signal) {
    let bucket = bucket(signal);
    let guard = bucket.lock.lock().unwrap_or_else(PoisonError::into_inner);
    drop(bucket.raised.wait_while(guard, |()| !signal.is_raised()));
}

pub(crate) fn unpark(signal: &Signal) {
    let bucket = bucket(signal);
    // Once we have held the lock, the sleeper has either seen the signal raised or is waiting.
    drop(bucket.lock.lock());
    bucket.raised.notify_all();
}

/// Yields; or sleeps for a moment, if this thread has been yielding over and over. Under a real-time policy, a yield
/// lets no thread of lower priority run, and a long wait should not keep a core busy.
pub(crate) fn yield_now() {
    const YIELDS_BEFORE_SLEEP: u32 = 32;
    /// Yields that are further apart than this belong to different waits.
    const GAP: Duration = Duration::from_micros(100);
    thread_local! {
        /// When this thread last came back from here, and how many times in a row it has come.
        static STREAK: Cell<(Duration, u32)> = const { Cell::new((Duration::ZERO, 0)) };
    }
    let (last, count) = STREAK.get();
    let count = if crate::steady_time().saturating_sub(last) < GAP { count.saturating_add(1) } else { 0 };
    if count < YIELDS_BEFORE_SLEEP {
        thread::yield_now()
    } else {
        thread::sleep(GAP / 2)
    }
    STREAK.set((crate::steady_time(), count));
}
