//! Granule's platform on the Rust standard library: threads, parking, a clock and panics.
//!
//! It works wherever `std` does. The crates for each operating system build on it and replace what they can
//! do better. On `wasm32-unknown-unknown`, whose `std` has neither threads nor a clock, loops run inline.
//!
//! Programs use this crate through `granule`. Only what that exports is kept from release to release.

mod clock;
#[cfg(feature = "store")]
mod files;
pub mod fork;
mod host;
mod os;
mod parking;
mod system;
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

            #[cfg(unix)]
            pub(crate) fn signal_mask() -> Option<u64> {
                None
            }

            #[cfg(unix)]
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
use std::{io, thread};

use granule_scheduler::platform::{
    CpuCount, Local, Platform, Signal, ThreadRequest, ThreadUsage, Threads, TimedPark, Timing, Usage,
};

pub use granule_scheduler::raw::with_local;

pub use self::clock::{clock_name, now, steady_time};
#[cfg(feature = "store")]
pub use self::files::Files;
pub use self::host::HostJob;
pub use self::os::OsHooks;
pub use self::posix::with_signals_blocked;
pub use self::system::{System, system_of};
pub use self::threads::{Join, Main, ThreadFactory};
pub use self::workers::Workers;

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

/// The platform that `std` provides. A port to a system that has `std` can forward to it for all that it does no better.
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

// SAFETY: `with_local` gives each thread its own `Local`, and no method unwinds. Signal handlers may not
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
    };
}

impl Threads for StdPlatform {
    type Thread = thread::JoinHandle<()>;
    type Error = io::Error;

    fn spawn(
        &self,
        request: &ThreadRequest<'_>,
        main: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self::Thread> {
        let builder = thread::Builder::new().name(request.name.into());
        match request.stack_size {
            Some(bytes) => builder.stack_size(bytes),
            None => builder,
        }
        .spawn(main)
    }

    fn join(&self, thread: Self::Thread) {
        // A worker passes every panic to a loop's caller, so there is nothing to report.
        let _ = thread.join();
    }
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
