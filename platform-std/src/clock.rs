//! The cheapest steady clock: the CPU's own counter where it can be trusted, else `Instant`.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use granule_scheduler::platform::Timing;

use crate::fork;

/// Reading `Instant` panics in WebAssembly without a system interface.
const HAS_CLOCK: bool = !cfg!(all(target_family = "wasm", target_os = "unknown"));

/// Set once, inside `timing`. `Relaxed`: a thread gets its pool from one that has called `timing`.
static USES_COUNTER: AtomicBool = AtomicBool::new(false);

/// Chooses the clock, and says how to read it.
pub(crate) fn timing() -> Timing {
    static TIMING: OnceLock<Timing> = OnceLock::new();
    if !HAS_CLOCK {
        return Timing::NO_CLOCK;
    }
    *fork::get_or_init(&TIMING, || {
        // The first call of `steady_time` takes the outermost lock, so it must happen before any call under an inner
        // one.
        steady_time();
        let counter_rate = counter::is_steady().then(measure_counter_rate).flatten();
        USES_COUNTER.store(counter_rate.is_some(), Ordering::Relaxed);
        Timing::new(counter_rate.unwrap_or(1_000_000_000), 64)
    })
}

/// Reads the clock.
#[inline]
pub fn now() -> u64 {
    if THREAD_USES_COUNTER.get() { counter::read() } else { now_by_choice() }
}

thread_local! {
    /// A copy of `USES_COUNTER`, on a page that a loop touches anyway.
    static THREAD_USES_COUNTER: Cell<bool> = const { Cell::new(false) };
}

#[inline(never)]
fn now_by_choice() -> u64 {
    if !USES_COUNTER.load(Ordering::Relaxed) {
        return nanos_since_first_call();
    }
    THREAD_USES_COUNTER.set(true);
    counter::read()
}

fn nanos_since_first_call() -> u64 {
    steady_time().as_nanos() as u64
}

/// The system's monotonic time since the first call. Unlike `Instant`, it stands still where there is no clock.
pub fn steady_time() -> Duration {
    static FIRST_CALL: OnceLock<Instant> = OnceLock::new();
    if HAS_CLOCK { fork::get_or_init(&FIRST_CALL, Instant::now).elapsed() } else { Duration::ZERO }
}

/// The counter's rate to within about 1%, or `None` if it is too slow to be of use.
fn measure_counter_rate() -> Option<u64> {
    const DURATION: Duration = Duration::from_micros(10);
    const LONGEST_DURATION: Duration = Duration::from_millis(1);
    let first = Reading::take();
    // The measurement runs for longer where a reading is slow, as in an emulator.
    let is_enough = |time| {
        time >= LONGEST_DURATION
            || time >= DURATION && counter::read().wrapping_sub(first.ticks) / 100 >= first.width
    };
    // The turns are bounded, since a test harness may have frozen the system's time.
    (0..1_000_000).find(|_| is_enough(first.time.elapsed()))?;
    let last = Reading::take();
    let rate = u128::from(last.ticks.wrapping_sub(first.ticks)) * 1_000_000_000
        / (last.time - first.time).as_nanos().max(1);
    u64::try_from(rate).ok().filter(|rate| (10_000_000..100_000_000_000).contains(rate))
}

/// Both clocks at one moment.
struct Reading {
    /// How many ticks the reading took.
    width: u64,
    ticks: u64,
    time: Instant,
}

impl Reading {
    /// The tightest of a few tries, since any one may be preempted.
    fn take() -> Self {
        let attempt = || {
            let (ticks, time, after) = (counter::read(), Instant::now(), counter::read());
            Self { width: after.wrapping_sub(ticks), ticks, time }
        };
        let mut best = attempt();
        for _ in 0..3 {
            let next = attempt();
            if next.width < best.width {
                best = next;
            }
        }
        best
    }
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    /// "Invariant TSC": the counter runs at one rate in every power state.
    pub(super) fn is_steady() -> bool {
        const POWER_LEAF: u32 = 0x8000_0007;
        __cpuid(0x8000_0000).eax >= POWER_LEAF && __cpuid(POWER_LEAF).edx & (1 << 8) != 0
    }

    #[inline]
    pub(super) fn read() -> u64 {
        // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }
}

#[cfg(all(target_arch = "aarch64", not(miri)))]
mod counter {
    /// The architecture fixes the generic timer's rate, and gives all cores one count. These systems let programs
    /// read it.
    pub(super) fn is_steady() -> bool {
        matches!(std::env::consts::OS, "linux" | "android" | "macos" | "windows")
    }

    #[inline]
    pub(super) fn read() -> u64 {
        let ticks;
        // SAFETY: it is only reached if `is_steady`, and touches no memory. Like `rdtsc`, it may be read a few
        // instructions early, which a barrier would cost more to prevent than it is worth.
        unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
        ticks
    }
}

#[cfg(any(miri, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod counter {
    pub(super) fn is_steady() -> bool {
        false
    }

    pub(super) fn read() -> u64 {
        super::nanos_since_first_call()
    }
}

/// What `now` reads, in words.
#[inline]
pub fn clock_name() -> &'static str {
    timing();
    if USES_COUNTER.load(Ordering::Relaxed) {
        "the CPU's cycle counter"
    } else if HAS_CLOCK {
        "the system's monotonic clock"
    } else {
        "none"
    }
}
