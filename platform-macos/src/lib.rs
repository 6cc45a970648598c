//! Granule's platform on macOS: core counts, thread times and quality of service. Elsewhere this crate is empty.

#![cfg(target_os = "macos")]

mod cores;
#[cfg(feature = "store")]
mod machine;
mod system;

use std::io;
use std::num::NonZeroUsize;
use std::thread::JoinHandle;

use granule_platform_std::{OsHooks, StdPlatform};
use granule_scheduler::platform::{
    CpuCount, Platform, Signal, ThreadRequest, ThreadUsage, Threads, TimedPark, Usage,
};

pub use self::cores::Cores;

/// The platform for macOS.
#[derive(Debug, Default)]
pub struct MacosPlatform {
    std: StdPlatform,
}

// SAFETY: every method is `StdPlatform`'s.
unsafe impl Platform for MacosPlatform {
    granule_platform_std::all_but_parking!();

    // The system's own wait on an address is public only from macOS 14.4.
    fn park(&self, signal: &Signal) {
        self.std.park(signal);
    }

    fn unpark(&self, signal: &Signal) {
        self.std.unpark(signal);
    }

    // The system documents no barrier on every thread.
    fn timed_park(&self) -> Option<&dyn TimedPark> {
        self.std.timed_park()
    }
}

impl Threads for MacosPlatform {
    type Thread = JoinHandle<()>;
    type Error = io::Error;

    /// A loop's caller waits for its workers, so they are "user-initiated", whichever thread made the pool. Had a
    /// background thread passed its class on, they would be kept off the performance cores for good.
    fn spawn(
        &self,
        request: &ThreadRequest<'_>,
        main: impl FnOnce() + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        self.std.spawn(request, || {
            system::become_user_initiated();
            main();
        })
    }

    fn join(&self, thread: JoinHandle<()>) {
        self.std.join(thread);
    }
}

// The loader never unloads a library that has thread-local variables, so `stay_loaded` has nothing to do.
impl OsHooks for MacosPlatform {}

impl CpuCount for MacosPlatform {
    /// Every logical core. The slower ones lose their work to thieves, so they still add speed.
    fn cpu_count(&self) -> NonZeroUsize {
        Cores::of_this_machine().map_or_else(|| self.std.cpu_count(), |cores| cores.logical())
    }
}

impl ThreadUsage for MacosPlatform {
    fn thread_usage(&self) -> Option<Usage> {
        system::thread_times()
    }
}
