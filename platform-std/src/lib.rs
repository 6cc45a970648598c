//! Granule's platform on the Rust standard library: threads, parking, a clock and panics.
//!
//! It works wherever `std` does. The crates for each operating system build on it and replace what they can
//! do better. On `wasm32-unknown-unknown`, whose `std` has neither threads nor a clock, loops run inline.
//!
//! Programs use this crate through `granule`. Only what that exports is kept from release to release.

mod clock;
pub mod fork;
mod host;
mod os;
mod parking;
#[cfg(feature = "store")]
pub mod store;
mod threads;
mod workers;
mod yielding;

cfg_select! {
    // The `unix` family also has small systems that lack these calls.
    any(
        target_os = "linux", target_os = "android", target_vendor = "apple", target_os = "freebsd",
        target_os = "netbsd", target_os = "openbsd", target_os = "dragonfly", target_os = "illumos",
    ) => {
        mod posix;
    }
    _ => {
        /// Without signals or `fork`, there is nothing to do about either.
        mod posix {
            /// Calls `spawn`.
            pub fn with_signals_blocked<R>(spawn: impl FnOnce() -> R) -> R {
                spawn()
            }

            pub(crate) fn unblock_faults() {}

            pub(crate) fn signal_mask() -> Option<u64> {
                None
            }

            pub(crate) fn swap_signal_mask(_: u64) -> Option<u64> {
                None
            }

            pub(crate) unsafe fn at_fork(_: extern "C" fn(), _: extern "C" fn(), _: unsafe extern "C" fn()) {}
        }
    }
}

use std::any::Any;
use std::num::NonZeroUsize;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use granule_scheduler::platform::{
    CpuCount, Local, Panic, Platform, Signal, ThreadUsage, TimedPark, Timing, Usage,
};

pub use self::clock::{clock_name, now, steady_time};
pub use self::host::HostJob;
pub use self::os::OsHooks;
pub use self::posix::with_signals_blocked;
pub use self::threads::ThreadFactory;
pub use self::workers::Workers;

thread_local! {
    static LOCAL: Local = const { Local::new() };
}

/// Calls `op` with this thread's state, which every platform built on this one shares.
#[inline(always)]
pub fn with_local<R>(op: impl FnOnce(&Local) -> R) -> R {
    // Through a pointer, so that `op` is not buried in `LocalKey::with`, where it might not be inlined.
    let local = LOCAL.with(std::ptr::from_ref);
    // SAFETY: the value goes only as this thread ends, which it cannot do while `op` runs.
    op(unsafe { &*local })
}

/// Calls `op`, whose panic has no caller to go to. This never unwinds, even if dropping the payload panics.
pub fn ignore_panic(op: impl FnOnce()) {
    fn discard(payload: Box<dyn Any + Send>) {
        // If dropping the payload panics, that second payload is leaked, as dropping it might panic too.
        std::mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(op)) {
        discard(payload);
    }
}

/// The platform that `std` provides.
#[derive(Debug)]
pub struct StdPlatform {
    timing: Timing,
}

impl StdPlatform {
    /// The first call in a process takes some 10 µs, to measure the clock's rate.
    pub fn new() -> Self {
        Self { timing: clock::timing() }
    }
}

impl Default for StdPlatform {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: each thread has its own `LOCAL`, and no method but `resume_panic` unwinds. Signal handlers may not
// run loops, as they may not use most of `std`.
unsafe impl Platform for StdPlatform {
    #[inline]
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: a `&Local` cannot leave the thread, which cannot end before the caller has returned.
        Some(unsafe { &*with_local(std::ptr::from_ref) })
    }

    #[inline]
    fn timing(&self) -> Timing {
        self.timing
    }

    #[inline]
    fn now(&self) -> u64 {
        clock::now()
    }

    #[inline]
    fn park(&self, signal: &Signal) {
        parking::park(signal);
    }

    #[inline]
    fn unpark(&self, signal: &Signal) {
        parking::unpark(signal);
    }

    #[inline]
    fn timed_park(&self) -> Option<&dyn TimedPark> {
        self.timing.has_clock().then_some(self)
    }

    fn yield_now(&self) {
        yielding::yield_now();
    }

    fn relax_when_crowded(&self) {
        std::thread::yield_now();
    }

    #[inline]
    fn catch_panic(&self, body: &mut dyn FnMut()) -> Result<(), Panic> {
        // The panic goes on to the loop's caller, so nobody sees broken state who would not have anyway.
        panic::catch_unwind(AssertUnwindSafe(body)).map_err(Panic::new)
    }

    fn resume_panic(&self, panic: Panic) -> ! {
        panic::resume_unwind(panic.into_payload())
    }

    fn signal_mask(&self) -> Option<u64> {
        posix::signal_mask()
    }

    fn swap_signal_mask(&self, mask: u64) -> Option<u64> {
        threads::is_worker().then(|| posix::swap_signal_mask(mask)).flatten()
    }
}

// SAFETY: waiting does not unwind, and there is no barrier.
unsafe impl TimedPark for StdPlatform {
    #[inline]
    fn park_for(&self, signal: &Signal, timeout: Duration) {
        parking::park_for(signal, timeout);
    }
}

/// Implements every method of `Platform` but the three for parking, for a type whose field `std` is a `StdPlatform`.
#[macro_export]
macro_rules! all_but_parking {
    () => {
        unsafe fn local(&self) -> Option<&granule_scheduler::platform::Local> {
            // SAFETY: `StdPlatform::local` has the same contract as this method, and its result is passed straight on.
            unsafe { self.std.local() }
        }

        fn timing(&self) -> granule_scheduler::platform::Timing {
            self.std.timing()
        }

        fn now(&self) -> u64 {
            self.std.now()
        }

        fn yield_now(&self) {
            self.std.yield_now();
        }

        fn relax_when_crowded(&self) {
            self.std.relax_when_crowded();
        }

        fn catch_panic(&self, body: &mut dyn FnMut()) -> Result<(), granule_scheduler::platform::Panic> {
            self.std.catch_panic(body)
        }

        fn resume_panic(&self, panic: granule_scheduler::platform::Panic) -> ! {
            self.std.resume_panic(panic)
        }

        fn signal_mask(&self) -> Option<u64> {
            self.std.signal_mask()
        }

        fn swap_signal_mask(&self, mask: u64) -> Option<u64> {
            self.std.swap_signal_mask(mask)
        }
    };
}

impl CpuCount for StdPlatform {
    fn cpu_count(&self) -> NonZeroUsize {
        std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN)
    }
}

impl ThreadUsage for StdPlatform {
    fn thread_usage(&self) -> Option<Usage> {
        None
    }
}
