//! A platform that does all that its contract allows to upset the scheduler.

use std::num::NonZeroUsize;
use std::thread;
use std::time::Duration;

use granule_core::platform::{Local, Panic, Platform, Signal, TimedPark, Timing};
use granule_core::platform::{ThreadRequest, Threads};
use granule_runtime::Native;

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

/// What becomes of the watcher's barrier on every thread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Barrier {
    /// It is the system's, where that has one.
    Native,
    Refused,
    /// There is not even a timed sleep.
    NoWatcher,
}

pub const BARRIERS: [Barrier; 3] = [Barrier::Native, Barrier::Refused, Barrier::NoWatcher];

/// Its choices come from each thread's own generator, so that they do not synchronise threads.
pub struct Hostile {
    native: Native,
    barrier: Barrier,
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
    pub fn new(clock: Clock, barrier: Barrier) -> Self {
        // Starting a thread finds out whether the system has a barrier.
        let native = Native::default();
        let _ =
            native.spawn(&ThreadRequest::new(1, NonZeroUsize::MIN), || ()).map(|thread| native.join(thread));
        Self { native, barrier, clock }
    }

    fn native_timed(&self) -> &dyn TimedPark {
        self.native.timed_park().expect("the system has a timed sleep")
    }
}

// SAFETY: each `Local` and each panic is the native platform's affair, and nothing here unwinds.
unsafe impl Platform for Hostile {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: the wrapped platform's `local` has the same contract as this one.
        unsafe { self.native.local() }
    }

    fn timing(&self) -> Timing {
        match self.clock {
            Clock::Absent => Timing::NO_CLOCK,
            Clock::Racing => Timing::new(2_000_000, 20),
            _ => self.native.timing(),
        }
    }

    fn now(&self) -> u64 {
        stall(2_000);
        let now = self.native.now();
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
            self.native.park(signal);
            stall(8);
        }
    }

    fn unpark(&self, signal: &Signal) {
        stall(16);
        self.native.unpark(signal);
    }

    fn timed_park(&self) -> Option<&dyn TimedPark> {
        (self.barrier != Barrier::NoWatcher).then_some(self)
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
        let outcome = self.native.catch_panic(body);
        stall(500);
        outcome
    }

    fn resume_panic(&self, panic: Panic) -> ! {
        self.native.resume_panic(panic)
    }
}

// SAFETY: the barrier is the native platform's, and nothing here unwinds.
unsafe impl TimedPark for Hostile {
    /// Most sleeps end early, so that jobs are exposed while their owners are busy with them.
    fn park_for(&self, signal: &Signal, timeout: Duration) {
        stall(16);
        if one_in(2) {
            self.native_timed().park_for(signal, timeout / fastrand::u32(1..100));
        }
    }

    fn has_barrier(&self) -> bool {
        self.barrier == Barrier::Native && self.native_timed().has_barrier()
    }

    fn barrier(&self) -> bool {
        assert_eq!(self.barrier, Barrier::Native);
        stall(8);
        let is_issued = self.native_timed().barrier();
        stall(8);
        is_issued
    }
}
