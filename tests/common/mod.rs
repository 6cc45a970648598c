//! What the tests share.

#![allow(dead_code, reason = "each test program uses a part")]

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub mod float_mode;

use std::collections::HashSet;
use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};
use std::time::Duration;

use granule::{ThreadPool, ThreadPoolBuilder};

/// Only a hang takes this long.
pub const FOREVER: Duration = Duration::from_secs(60);

pub fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// Runs `test` in a new pool of each of several sizes, which `GRANULE_TEST_THREADS` may list.
pub fn on_each_pool(mut test: impl FnMut() + Send) {
    let sizes = std::env::var("GRANULE_TEST_THREADS").unwrap_or_else(|_| "1,2,3,16".into());
    for threads in sizes.split(',') {
        pool(threads.parse().expect("GRANULE_TEST_THREADS lists numbers")).install(&mut test);
    }
}

/// Runs `test` with `cases` seeded generators on each pool. Failures print their seed.
pub fn property(cases: u64, test: impl Fn(&mut fastrand::Rng) + Sync) {
    // An emulator is some ten times slower.
    let cases = if std::env::var_os("GRANULE_TEST_RUNNER").is_some() { cases.div_ceil(10) } else { cases };
    on_each_pool(|| {
        for seed in 0..cases {
            if let Err(panic) =
                panic::catch_unwind(AssertUnwindSafe(|| test(&mut fastrand::Rng::with_seed(seed))))
            {
                eprintln!("failed with seed {seed} on {} threads", granule::current_num_threads());
                panic::resume_unwind(panic);
            }
        }
    });
}

/// Numbers below 1,000; as often a few as a few thousand.
pub fn numbers(random: &mut fastrand::Rng) -> Vec<u64> {
    let most = 1 << random.u32(0..13);
    (0..random.usize(0..=most)).map(|_| random.u64(..1_000)).collect()
}

/// Returns `value` after a delay that is usually short and sometimes long, so that loops get shared and
/// stolen from.
pub fn dawdle(value: u64) -> u64 {
    (0..if value.is_multiple_of(61) { 1_000 } else { value % 8 }).for_each(|step| _ = black_box(step));
    value
}

/// Holds threads until enough different ones have come, which proves that they work at once.
#[derive(Default)]
pub struct Meeting {
    present: Mutex<HashSet<ThreadId>>,
    arrival: Condvar,
}

impl Meeting {
    pub fn wait_for(&self, threads: usize) {
        let mut present = self.present.lock().unwrap();
        present.insert(thread::current().id());
        self.arrival.notify_all();
        let waited = self.arrival.wait_timeout_while(present, FOREVER, |present| present.len() < threads);
        assert!(!waited.unwrap().1.timed_out(), "fewer than {threads} threads took part");
    }
}

/// Counts the values that it has made and that are not yet dropped.
#[derive(Default)]
pub struct Census {
    made: AtomicUsize,
    dropped: AtomicUsize,
}

pub struct Counted<'a> {
    census: &'a Census,
    /// On the heap, so that sanitizers see a second drop.
    pub value: Box<u64>,
}

impl Census {
    pub fn make(&self, value: u64) -> Counted<'_> {
        self.made.fetch_add(1, Relaxed);
        Counted { census: self, value: Box::new(value) }
    }

    pub fn make_all(&self, values: &[u64]) -> Vec<Counted<'_>> {
        values.iter().map(|&value| self.make(value)).collect()
    }

    #[track_caller]
    pub fn assert_all_dropped(&self) {
        assert_eq!(self.dropped.load(Relaxed), self.made.load(Relaxed), "dropped and made");
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.census.dropped.fetch_add(1, Relaxed);
    }
}

/// A panic's payload.
#[derive(Debug, PartialEq)]
pub struct Planted(pub u64);

/// Panics without the hook, which would print.
pub fn plant(value: u64) -> ! {
    panic::resume_unwind(Box::new(Planted(value)))
}

/// The planted panic of `op`, if it had one.
pub fn catch<R>(op: impl FnOnce() -> R) -> Result<R, Planted> {
    panic::catch_unwind(AssertUnwindSafe(op))
        .map_err(|panic| *panic.downcast().unwrap_or_else(|other| panic::resume_unwind(other)))
}

/// Whether this process was started by `rerun`.
pub fn is_rerun() -> bool {
    std::env::var_os("GRANULE_TEST_RERUN").is_some()
}

/// Runs the calling test again in a process of its own, and expects it to pass.
pub fn rerun(variables: &[(&str, &str)]) -> Output {
    // Under an emulator, that has to start it.
    let mut words =
        std::env::var_os("GRANULE_TEST_RUNNER").into_iter().chain([std::env::current_exe().unwrap().into()]);
    let output = Command::new(words.next().unwrap())
        .args(words)
        .args([thread::current().name().unwrap(), "--exact", "--nocapture", "--include-ignored"])
        .env("GRANULE_TEST_RERUN", "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"),
        "{output:?}"
    );
    output
}
