//! Granule's platform on Linux: futex parking, CPU limits and thread times. Elsewhere this crate is empty.

#![cfg(target_os = "linux")]

mod affinity;
mod barrier;
mod cgroup;
#[cfg(feature = "store")]
mod machine;
mod seccomp;
mod system;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use granule_platform_std::{OsHooks, StdPlatform};
use granule_scheduler::platform::{CpuCount, Platform, Signal, ThreadUsage, TimedPark, Usage};

/// The CPU from which the latest worker was started. `Relaxed`: it only steers speed.
static CREATORS_CPU: AtomicUsize = AtomicUsize::new(usize::MAX);

/// The platform for Linux.
#[derive(Debug, Default)]
pub struct LinuxPlatform {
    std: StdPlatform,
}

// SAFETY: the thread's state and the handling of panics are `StdPlatform`'s, and the futex calls cannot unwind.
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

impl OsHooks for LinuxPlatform {
    fn before_starting_worker() {
        barrier::probe();
        CREATORS_CPU.store(affinity::current_cpu().unwrap_or(usize::MAX), Ordering::Relaxed);
    }

    fn set_up_worker(index: usize, cpus: NonZeroUsize) {
        affinity::unpin(cpus);
        affinity::leave_cpu(CREATORS_CPU.load(Ordering::Relaxed), index);
    }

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
