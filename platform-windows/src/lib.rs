//! Granule's platform on Windows: `WaitOnAddress` parking, processor groups, job limits and thread times.
//! Elsewhere this crate is empty.

#![cfg(windows)]

mod cpus;
mod exit;
#[cfg(feature = "store")]
mod machine;
mod system;

use std::io;
use std::num::NonZeroUsize;
use std::thread::JoinHandle;
use std::time::Duration;

use granule_platform_std::{OsHooks, StdPlatform};
use granule_scheduler::platform::{
    CpuCount, Platform, Signal, ThreadRequest, ThreadUsage, Threads, TimedPark, Usage,
};

/// The platform for Windows.
#[derive(Debug, Default)]
pub struct WindowsPlatform {
    std: StdPlatform,
}

// SAFETY: the thread's state is `StdPlatform`'s, and the waits cannot unwind.
unsafe impl Platform for WindowsPlatform {
    granule_platform_std::all_but_parking!();

    fn park(&self, signal: &Signal) {
        system::wait_on_address(signal, None);
    }

    fn unpark(&self, signal: &Signal) {
        system::wake_by_address(signal);
    }

    fn timed_park(&self) -> Option<&dyn TimedPark> {
        Some(self)
    }
}

// SAFETY: the calls cannot unwind, and `flush_write_buffers` interrupts every CPU that runs one of our threads.
unsafe impl TimedPark for WindowsPlatform {
    fn park_for(&self, signal: &Signal, timeout: Duration) {
        system::wait_on_address(signal, Some(timeout));
    }

    /// The default period of the system's timer.
    fn resolution(&self) -> Duration {
        Duration::from_micros(15_625)
    }

    fn has_barrier(&self) -> bool {
        true
    }

    fn barrier(&self) -> bool {
        system::flush_write_buffers();
        true
    }
}

impl Threads for WindowsPlatform {
    type Thread = JoinHandle<()>;
    type Error = io::Error;

    /// Before Windows 11 and Server 2022, a thread stays in its creator's group of at most 64 CPUs unless moved.
    fn spawn(
        &self,
        request: &ThreadRequest<'_>,
        main: impl FnOnce() + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        let index = request.index;
        self.std.spawn(request, move || {
            if system::confines_threads_to_a_group()
                && let Some(group) = system::cpus().group_for_worker(index)
            {
                system::move_to(group);
            }
            main();
        })
    }

    fn join(&self, thread: JoinHandle<()>) {
        self.std.join(thread);
    }
}

impl OsHooks for WindowsPlatform {
    fn stay_loaded() {
        system::stay_loaded();
    }

    /// Rust's `process::exit` is `ExitProcess`, which skips a program's `atexit` callbacks.
    fn at_direct_exit(callback: extern "C" fn()) {
        exit::on_process_detach(callback);
    }

    /// `ExitProcess` kills the other threads before it runs any callback.
    fn is_last_thread() -> bool {
        system::is_process_ending()
    }
}

impl CpuCount for WindowsPlatform {
    /// The CPUs of all processor groups that the affinity of the process and of its job allow, or the job's cap on
    /// CPU time, rounded up, if that is less.
    fn cpu_count(&self) -> NonZeroUsize {
        system::cpus().count().unwrap_or_else(|| self.std.cpu_count())
    }
}

impl ThreadUsage for WindowsPlatform {
    fn thread_usage(&self) -> Option<Usage> {
        system::thread_times()
    }
}
