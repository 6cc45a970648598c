//! The platform against the running kernel.

#![cfg(target_os = "linux")]

#[path = "../../platform-std/tests/hosted/mod.rs"]
mod hosted;

use std::time::{Duration, Instant};
use std::{fs, thread};

use granule_core::iter::consume::Sum;
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Pipeline};
use granule_core::platform::conformance::Suite;
use granule_core::raw::HeapPool;
use granule_platform_linux::LinuxPlatform;
use granule_platform_std::{StdPlatform, Workers};

#[test]
fn conforms() {
    hosted::check_platform::<LinuxPlatform>();
    hosted::check_thread_usage::<LinuxPlatform>();
    #[cfg(feature = "store")]
    hosted::check_files(&LinuxPlatform::default());
}

/// The state and context switches of each thread with this name. Running changes one or the other.
fn activity_of(name: &str) -> Vec<String> {
    let statuses = fs::read_dir("/proc/self/task")
        .unwrap()
        .filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let activity = |status: String| {
        status.lines().filter(|line| line.starts_with("State") || line.contains("ctxt_switches")).collect()
    };
    statuses.filter(|status| status.starts_with(&format!("Name:\t{name}\n"))).map(activity).collect()
}

#[test]
fn idle_workers_sleep_and_stay_asleep() {
    let (workers, _) = Workers::start(HeapPool::new(LinuxPlatform::default(), 4), |_| {
        thread::Builder::new().name("idler".into())
    });
    assert_eq!(RangeIter::from(0..8_u32).drive(CallSite::here(&workers.pool()), Sum::<u32>::default()), 28);
    let start = Instant::now();
    loop {
        let before = activity_of("idler");
        thread::sleep(Duration::from_millis(300));
        if before.len() == 3
            && before.iter().all(|thread| thread.contains("sleeping"))
            && before == activity_of("idler")
        {
            return;
        }
        assert!(start.elapsed() < Duration::from_secs(30), "the workers keep running: {before:?}");
    }
}

/// macOS relies on this, and cannot be run in an emulator.
#[test]
fn portable_parking_works_in_a_forked_child() {
    let workers = hosted::workers(StdPlatform::new(), 8);
    thread::sleep(Duration::from_millis(20));
    // SAFETY: the child takes no lock that another test's thread might hold, as the C library resets its own and
    // the handlers do Granule's; and it ends without unwinding into the harness.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            let conforms = Suite::new(workers.pool().into_pool()).run().is_ok();
            libc::_exit(i32::from(!conforms));
        }
        let mut status = -1;
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    }
}
