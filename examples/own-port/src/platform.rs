//! Each thread's state, the clock, sleeping and waking.

use crate::Malloc;
use core::{ptr, time::Duration};
use granule::embedded::{Local, Platform, Signal, TimedPark, Timing};

/// The platform. It cannot detect a signal handler, so whoever installs one must not call Granule from it.
#[derive(Clone, Copy)]
pub struct Posix(libc::pthread_key_t);

impl Posix {
    /// Takes a thread-specific key for the life of the process, or returns `None` if none is left.
    pub fn new() -> Option<Self> {
        let mut key = 0;
        // SAFETY: `key` is writable, and its values come from `Malloc::store`.
        (unsafe { libc::pthread_key_create(&mut key, Some(libc::free)) } == 0).then_some(Self(key))
    }
}

/// Ignores the result, because `park` may return early for any reason.
fn futex(signal: &Signal, op: i32, value: i32, timeout: Option<&libc::timespec>) {
    let timeout = timeout.map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the signal's word and the timeout outlive the call, and waiting and waking write to neither.
    unsafe { libc::syscall(libc::SYS_futex, signal.as_ptr(), op | libc::FUTEX_PRIVATE_FLAG, value, timeout) };
}

// SAFETY: the key gives each thread its own `Local` until it exits, and nothing here unwinds. No wake-up is lost,
// because the kernel compares the signal's word with 0 and sleeps in one step.
unsafe impl Platform for Posix {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: the key is never deleted, and its value is null or this thread's `Local`.
        unsafe {
            if libc::pthread_getspecific(self.0).is_null() {
                let local = Malloc::store(Local::new())?.as_ptr().cast();
                if libc::pthread_setspecific(self.0, local) != 0 {
                    libc::free(local);
                }
            }
            libc::pthread_getspecific(self.0).cast::<Local>().as_ref()
        }
    }

    fn timing(&self) -> Timing {
        const { Timing::new(1_000_000_000, 64).with_hand_off(Duration::from_micros(2)) }
    }

    fn now(&self) -> u64 {
        let mut time = libc::timespec::default();
        // SAFETY: `time` is writable.
        unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
        time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
    }

    fn park(&self, signal: &Signal) {
        futex(signal, libc::FUTEX_WAIT, 0, None);
    }

    fn unpark(&self, signal: &Signal) {
        futex(signal, libc::FUTEX_WAKE, i32::MAX, None);
    }

    fn yield_now(&self) {
        // SAFETY: `sched_yield` has no preconditions.
        unsafe { libc::sched_yield() };
    }

    fn timed_park(&self) -> Option<&dyn TimedPark> {
        Some(self)
    }
}

// SAFETY: waiting does not unwind, and there is no barrier.
unsafe impl TimedPark for Posix {
    fn park_for(&self, signal: &Signal, limit: Duration) {
        let tv_sec = limit.as_secs().try_into().unwrap_or(libc::time_t::MAX);
        futex(
            signal,
            libc::FUTEX_WAIT,
            0,
            Some(&libc::timespec { tv_sec, tv_nsec: limit.subsec_nanos() as _ }),
        );
    }
}
