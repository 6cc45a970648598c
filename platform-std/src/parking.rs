//! Parks a thread on a signal, with only what `std` has.
//!
//! A signal's address selects a mutex and a condition variable from a fixed table, as in WebKit's `ParkingLot`. A
//! thread that parks tests the signal while it holds the mutex, and waiting releases the mutex atomically. A waker
//! raises the signal, takes and releases the mutex, and then notifies. So the thread has either seen the signal raised,
//! or is already waiting when it is notified, and no wake-up is lost.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use granule_scheduler::platform::Signal;

struct Bucket {
    lock: Mutex<()>,
    raised: Condvar,
}

/// The count is a prime, as signals are a power of two apart. Signals that share a bucket only wake each other
/// needlessly.
const BUCKETS: usize = 127;

type Table = [Bucket; BUCKETS];

const fn empty_table() -> Table {
    [const { Bucket { lock: Mutex::new(()), raised: Condvar::new() } }; BUCKETS]
}

static FIRST_TABLE: Table = empty_table();

/// A table that is never freed; or null in a forked child that has not needed one yet.
static TABLE: AtomicPtr<Table> = AtomicPtr::new(ptr::from_ref(&FIRST_TABLE).cast_mut());

#[inline]
fn bucket(signal: &Signal) -> &'static Bucket {
    // Acquire: pairs with the exchange in `replace_table`, publishing the table.
    // SAFETY: the pointer is null or to a table that is never freed.
    let table = unsafe { TABLE.load(Ordering::Acquire).as_ref() }.unwrap_or_else(replace_table);
    &table[signal.as_ptr().addr() % BUCKETS]
}

#[cold]
#[inline]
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

/// Abandons the table in the child of a `fork`, where its locks and condition variables still count the parent's
/// threads. This neither allocates nor locks. If it were called at any other time, parked threads would never be woken.
pub(crate) fn forget_parked_threads() {
    // Relaxed: the child has one thread, and starting another publishes this.
    TABLE.store(ptr::null_mut(), Ordering::Relaxed);
}

#[inline]
pub(crate) fn park(signal: &Signal) {
    let bucket = bucket(signal);
    let guard = bucket.lock.lock().unwrap_or_else(PoisonError::into_inner);
    drop(bucket.raised.wait_while(guard, |()| !signal.is_raised()));
}

#[inline]
pub(crate) fn park_for(signal: &Signal, timeout: Duration) {
    let bucket = bucket(signal);
    let guard = bucket.lock.lock().unwrap_or_else(PoisonError::into_inner);
    // One wait, as a loop would rest on `Instant`, which a test harness may have frozen.
    if !signal.is_raised() {
        drop(bucket.raised.wait_timeout(guard, timeout));
    }
}

#[inline]
pub(crate) fn unpark(signal: &Signal) {
    let bucket = bucket(signal);
    // Once we have held the lock, the parking thread has either seen the signal raised or is waiting.
    drop(bucket.lock.lock());
    bucket.raised.notify_all();
}
