//! Granule's platform on Linux: futex parking, CPU limits and thread times. Elsewhere this crate is empty.

#![cfg(target_os = "linux")]

mod affinity;
mod barrier;
mod cgroup;
#[cfg(feature = "store")]
mod machine;
mod seccomp;
mod system;

use std::io;
use std::num::NonZeroUsize;
use std::thread::JoinHandle;
use std::time::Duration;

use granule_platform_std::{OsHooks, StdPlatform};
use granule_scheduler::platform::{
    CpuCount, Platform, Signal, ThreadRequest, ThreadUsage, Threads, TimedPark, Usage,
};

/// The platform for Linux.
#[derive(Debug, Default)]
pub struct LinuxPlatform {
    std: StdPlatform,
}

// SAFETY: the thread's state is `StdPlatform`'s, and the futex calls cannot unwind.
unsafe impl Platform for LinuxPlatform {
    granule_platform_std::all_but_parking!();

    fn park(&self, signal: &Signal) {
        system::futex_wait(signal, None);
    }

    fn unpark(&self, signal: &Signal) {
        system::futex_wake(signal);
    }

    fn timed_park(&self) -> Option<&dyn TimedPark> {
        Some(self)
    }
}

// SAFETY: the system calls cannot unwind, and `barrier::issue` returns true only if `membarrier` has succeeded.
unsafe impl TimedPark for LinuxPlatform {
    fn park_for(&self, signal: &Signal, timeout: Duration) {
        system::futex_wait(signal, Some(timeout));
    }

    fn has_barrier(&self) -> bool {
        barrier::is_available()
    }

    fn barrier(&self) -> bool {
        barrier::issue()
    }
}

impl Threads for LinuxPlatform {
    type Thread = JoinHandle<()>;
    type Error = io::Error;

    fn spawn(
        &self,
        request: &ThreadRequest<'_>,
        main: impl FnOnce() + Send + 'static,
    ) -> io::Result<JoinHandle<()>> {
        barrier::probe();
        let (index, cpus, creators_cpu) = (request.index, request.cpus, affinity::current_cpu());
        self.std.spawn(request, move || {
            affinity::unpin(cpus);
            affinity::leave_cpu(creators_cpu.unwrap_or(usize::MAX), index);
            main();
        })
    }

    fn join(&self, thread: JoinHandle<()>) {
        self.std.join(thread);
    }
}

impl OsHooks for LinuxPlatform {
    fn cpus_at_load() -> Option<NonZeroUsize> {
        affinity::count_at_load().filter(|cpus| cpus.get() > 1).map(within_quota)
    }

    fn cpus_unless_pinned() -> Option<NonZeroUsize> {
        affinity::is_unpinned().then(affinity::count)?
    }

    fn stay_loaded() {
        system::stay_loaded();
    }
}

impl CpuCount for LinuxPlatform {
    /// The CPUs that the process's affinity allows, or its cgroup quota, rounded up, if that is less.
    fn cpu_count(&self) -> NonZeroUsize {
        within_quota(affinity::count().unwrap_or_else(|| self.std.cpu_count()))
    }
}

fn within_quota(cpus: NonZeroUsize) -> NonZeroUsize {
    cgroup::recent_cpu_quota().map_or(cpus, |quota| quota.min(cpus))
}

impl ThreadUsage for LinuxPlatform {
    fn thread_usage(&self) -> Option<Usage> {
        system::thread_usage()
    }
}
