//! A platform that does all that its contract allows to upset the scheduler.

use std::thread;
use std::time::Duration;

use granule_core::platform::{Local, Panic, Platform, Signal, Timing};
use granule_platform_std::StdPlatform;

#[derive(Clone, Copy, Debug)]
pub enum Clock {
    Steady,
    Absent,
    Still,
    /// Stands still for a while, and then catches up.
    Coarse,
    /// Now and then a reading is far ahead or behind.
    Jumping,
    /// Runs a thousand times too fast, so that everything is shared, and wraps often.
    Racing,
    Random,
}

pub const CLOCKS: [Clock; 7] = {
    use Clock::*;
    [Steady, Absent, Still, Coarse, Jumping, Racing, Random]
};

/// Its choices come from each thread's own generator, so that they do not synchronise threads.
pub struct Hostile {
    std: StdPlatform,
    clock: Clock,
}

fn one_in(times: u32) -> bool {
    fastrand::u32(..times) == 0
}

/// As if the thread were preempted, one time in `times`.
fn stall(times: u32) {
    if one_in(times) {
        thread::sleep(Duration::from_micros(fastrand::u64(..200)));
    }
}

impl Hostile {
    pub fn new(clock: Clock) -> Self {
        Self { std: StdPlatform::new(), clock }
    }
}

// SAFETY: each `Local` and each panic is `StdPlatform`'s affair, and nothing here unwinds.
unsafe impl Platform for Hostile {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: the wrapped platform's `local` has the same contract as this one.
        unsafe { self.std.local() }
    }

    fn timing(&self) -> Timing {
        match self.clock {
            Clock::Absent => Timing::NO_CLOCK,
            Clock::Racing => Timing::new(2_000_000, 20),
            _ => self.std.timing(),
        }
    }

    fn now(&self) -> u64 {
        stall(2_000);
        let now = self.std.now();
        match self.clock {
            Clock::Absent | Clock::Still => 7,
            Clock::Coarse => now >> 20 << 20,
            Clock::Jumping if one_in(20) => now.wrapping_add_signed(fastrand::i64(..) >> fastrand::u32(..64)),
            Clock::Random => fastrand::u64(..) >> fastrand::u32(..64),
            _ => now,
        }
    }

    fn park(&self, signal: &Signal) {
        stall(16);
        if !one_in(4) {
            self.std.park(signal);
            stall(8);
        }
    }

    fn unpark(&self, signal: &Signal) {
        stall(16);
        self.std.unpark(signal);
    }

    fn relax(&self) {
        if one_in(16) {
            thread::yield_now();
        }
    }

    fn yield_now(&self) {
        thread::yield_now();
    }

    fn catch_panic(&self, body: &mut dyn FnMut()) -> Result<(), Panic> {
        stall(500);
        let outcome = self.std.catch_panic(body);
        stall(500);
        outcome
    }

    fn resume_panic(&self, panic: Panic) -> ! {
        self.std.resume_panic(panic)
    }
}
