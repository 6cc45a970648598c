//! The portable platform conforms, with any clock; and the suite catches each fault that is planted in it.

mod hosted;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use granule_core::platform::conformance::{Failure, Suite};
use granule_core::platform::{Local, Panic, Platform, Signal, TimedPark, Timing};
use granule_platform_std::StdPlatform;

#[test]
fn the_portable_platform_conforms() {
    hosted::check_platform::<StdPlatform>();
    // Windows may refuse the portable way to replace a file that is open.
    #[cfg(all(feature = "store", unix))]
    hosted::check_files(&StdPlatform::default());
}

fn uptime() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

fn micros() -> u64 {
    uptime().as_micros() as u64
}

#[derive(Clone, Copy, PartialEq)]
enum Sleep {
    Right,
    IgnoresWakes,
    IgnoresTimeout,
}

/// The portable platform with another clock and perhaps a faulty sleep, and without its handling of panics.
struct Altered {
    std: StdPlatform,
    timing: Timing,
    now: fn() -> u64,
    /// While set, a parked worker stays so.
    is_deaf: Arc<AtomicBool>,
    sleep: Sleep,
}

// SAFETY: the thread's state is `StdPlatform`'s, and nothing here unwinds.
unsafe impl Platform for Altered {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: the inner call has this function's contract, and gets its arguments unchanged.
        unsafe { self.std.local() }
    }

    fn timing(&self) -> Timing {
        self.timing
    }

    fn now(&self) -> u64 {
        (self.now)()
    }

    fn park(&self, signal: &Signal) {
        self.std.park(signal);
        // Only the test's own thread has a name.
        while self.is_deaf.load(SeqCst) && std::thread::current().name().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn unpark(&self, signal: &Signal) {
        self.std.unpark(signal);
    }

    fn yield_now(&self) {
        self.std.yield_now();
    }

    fn catch_panic(&self, body: &mut dyn FnMut()) -> Result<(), Panic> {
        body();
        Ok(())
    }

    fn timed_park(&self) -> Option<&dyn TimedPark> {
        (self.sleep == Sleep::IgnoresTimeout).then_some(self)
    }
}

// SAFETY: parking does not unwind, and there is no barrier.
unsafe impl TimedPark for Altered {
    fn park_for(&self, signal: &Signal, _: Duration) {
        self.park(signal);
    }
}

const MEGAHERTZ: Timing = Timing::new(1_000_000, 64);

/// The failure of `test`, in words.
fn verdict(
    timing: Timing,
    now: fn() -> u64,
    sleep: Sleep,
    test: fn(Suite<'_>) -> Result<(), Failure>,
) -> String {
    let is_deaf = Arc::new(AtomicBool::new(sleep == Sleep::IgnoresWakes));
    let workers =
        hosted::workers(Altered { std: StdPlatform::new(), timing, now, is_deaf: is_deaf.clone(), sleep }, 3);
    let outcome = test(Suite::new(workers.pool().into_pool()));
    is_deaf.store(false, SeqCst);
    outcome.map_or_else(|failure| failure.to_string(), |()| "conforms".into())
}

#[test]
fn a_clock_may_wrap_be_coarse_or_be_missing() {
    let run = |suite: Suite<'_>| suite.run();
    assert_eq!(verdict(Timing::new(1_000_000, 8), || micros() % 256, Sleep::Right, run), "conforms");
    assert_eq!(verdict(Timing::new(1_000, 32), || micros() / 1_000, Sleep::Right, run), "conforms");
    assert_eq!(
        verdict(Timing::NO_CLOCK.with_hand_off(Duration::from_nanos(100)), || 0, Sleep::Right, run),
        "conforms"
    );
}

#[test]
fn faulty_clocks_are_caught() {
    assert!(verdict(MEGAHERTZ, || !micros(), Sleep::Right, |suite| suite.run()).contains("counts down"));
    assert!(verdict(MEGAHERTZ, || 7, Sleep::Right, |suite| suite.run()).contains("stands still"));
    assert!(
        verdict(MEGAHERTZ, || micros() * 2, Sleep::Right, |suite| suite.clock_rate(uptime))
            .contains("10% off")
    );
}

#[test]
fn a_lost_wake_up_is_caught() {
    let run = |suite: Suite<'_>| suite.with_patience(Duration::from_secs(1)).run();
    assert!(verdict(MEGAHERTZ, micros, Sleep::IgnoresWakes, run).contains("`unpark` missed it"));
}

#[test]
fn uncaught_panics_and_state_in_an_interrupt_are_caught() {
    assert!(verdict(MEGAHERTZ, micros, Sleep::Right, |suite| suite.panics()).contains("does not catch"));
    assert!(
        verdict(MEGAHERTZ, micros, Sleep::Right, |suite| suite.in_interrupt()).contains("state of a thread")
    );
}

#[test]
fn a_timed_sleep_that_never_ends_is_caught() {
    // A site that is preempted in its last tiny calls wakes a worker itself, and then the suite passes.
    let run = |suite: Suite<'_>| (0..20).try_for_each(|_| suite.with_patience(Duration::from_secs(2)).run());
    assert!(verdict(MEGAHERTZ, micros, Sleep::IgnoresTimeout, run).contains("`park_for` does not return"));
}
