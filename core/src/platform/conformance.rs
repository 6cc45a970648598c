//! Tests for a port. They need neither `std` nor an allocator, so they run on the device itself.
//!
//! ```
//! # mod granule { pub mod embedded { pub use granule_core::{platform::*, pool::StaticPool}; } }
//! use granule::embedded::conformance::Suite;
//! use granule::embedded::{Local, Platform, StaticPool};
//!
//! struct Unfinished;
//! // SAFETY: no thread has a `Local`.
//! unsafe impl Platform for Unfinished {
//!     unsafe fn local(&self) -> Option<&Local> {
//!         None
//!     }
//! }
//!
//! let storage = StaticPool::<_, 1>::new(Unfinished);
//! let failure = Suite::new(storage.pool()).run().unwrap_err();
//! assert_eq!(failure.to_string(), "`local` gives `None` outside an interrupt");
//! ```

// Everything here is `#[inline]` or generic, so that only programs which use it compile it.
#![forbid(unsafe_code)]

use core::ops::Range;
use core::time::Duration;
use core::{error, fmt};

use super::{Nanos, Platform, Stamp};
use crate::chunk::{Limits, Schedule};
use crate::iter::adapt::{Clones, Init};
use crate::iter::consume::{ForEach, Sum};
use crate::iter::source::RangeIter;
use crate::iter::{CallSite, Options, Pipeline, PoolLocator};
use crate::pool::Pool;
use crate::raw::{self, RawPool, ThreadContext};
use crate::raw::{AtomicUsize, Ordering::Relaxed};

/// What a port got wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure(&'static str);

impl fmt::Display for Failure {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

impl error::Error for Failure {}

#[inline]
fn ensure(holds: bool, otherwise: &'static str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure(otherwise)) }
}

/// The tests, on a pool whose workers have all been sent to [`Pool::work`] and which has nothing else to do.
/// Call them from a thread that is not one of those workers.
#[derive(Clone, Copy, Debug)]
pub struct Suite<'a> {
    pool: RawPool<'a>,
    patience: Nanos,
}

impl<'a> Suite<'a> {
    /// The tests for `pool` and its platform.
    pub const fn new(pool: Pool<'a>) -> Self {
        Self { pool: *RawPool::of(&pool), patience: 30_000_000_000 }
    }

    /// How long to wait for a worker before it counts as lost; by default 30 s. Without a clock this is a guess.
    #[inline]
    #[must_use]
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience: patience.as_nanos().try_into().unwrap_or(Nanos::MAX), ..self }
    }

    /// Tests what every port needs: its `Local`s, the clock's direction, atomics across cores, sleeping, waking and
    /// yielding, a timed sleep if there is one, and loops and `join` on all of that. If workers can be woken but the caller cannot, or a thread that
    /// waits keeps another from running, this may never return.
    ///
    /// Under an RTOS, give the workers priorities both above and below the caller's.
    ///
    /// # Errors
    ///
    /// The first fault that it finds, as do the other tests.
    #[inline]
    pub fn run(&self) -> Result<(), Failure> {
        self.own_state()?;
        self.clock_rises()?;
        self.workers_are_distinct()?;
        self.sleepers_wake()?;
        self.waiters_yield()?;
        self.watcher_wakes()?;
        self.results_are_right()
    }

    /// Compares the clock's rate with `reference`, an independent clock, over a tenth of a second.
    #[inline]
    pub fn clock_rate(&self, mut reference: impl FnMut() -> Duration) -> Result<(), Failure> {
        // Preemption can spoil any one try.
        let agrees = (0..5).any(|_| {
            let (start, mut timer, mut expected) = (reference(), self.timer(), Duration::ZERO);
            while expected < Duration::from_millis(100) {
                expected = reference().saturating_sub(start);
                timer.read();
            }
            Duration::from_nanos(timer.elapsed).abs_diff(expected) < expected / 10
        });
        ensure(agrees, "the clock is over 10% off: check the rate and the width in `timing`")
    }

    /// Call this from an interrupt handler, best of all one that has interrupted a loop.
    #[inline]
    pub fn in_interrupt(&self) -> Result<(), Failure> {
        ensure(self.pool.local_address().is_none(), "`local` gives an interrupt the state of a thread")?;
        self.results_are_right()
    }

    /// For platforms on which panics unwind: one on a worker must reach the loop's caller.
    #[cfg(feature = "std")]
    #[inline]
    pub fn panics(&self) -> Result<(), Failure> {
        use std::boxed::Box;
        use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

        let plant = || resume_unwind(Box::new(Failure("planted")));
        let caught = catch_unwind(AssertUnwindSafe(|| self.pool.platform().catch_panic(&mut || plant())));
        ensure(matches!(caught, Ok(Err(_))), "`catch_panic` does not catch a panic")?;
        let last = self.pool.threads() - 1;
        match catch_unwind(AssertUnwindSafe(|| {
            self.on_every_thread(&|index| _ = (index == last).then(plant))
        })) {
            Ok(met) => met.and(Err(Failure("a worker's panic was lost"))),
            Err(payload) => ensure(payload.is::<Failure>(), "`resume_panic` does not keep the payload"),
        }
    }

    #[inline]
    fn own_state(&self) -> Result<(), Failure> {
        let platform = self.pool.platform();
        let local = self.pool.local_address().ok_or(Failure("`local` gives `None` outside an interrupt"))?;
        ensure(self.pool.local_address() == Some(local), "`local` changes between calls")?;
        let mut calls = 0;
        let returned = platform.catch_panic(&mut || calls += 1).is_ok();
        ensure(returned && calls == 1, "`catch_panic` does not call its argument exactly once")
    }

    #[inline]
    fn clock_rises(&self) -> Result<(), Failure> {
        const STEPS: usize = 9;
        let (platform, timing) = (self.pool.platform(), self.pool.platform().timing());
        if !timing.has_clock() {
            return Ok(());
        }
        let (mut last, mut forwards) = (platform.now(), 0);
        for _ in 0..STEPS {
            let next = (0..1_u32 << 23).map(|_| platform.now()).find(|&now| now != last);
            let next = next.ok_or(Failure("`now` stands still: is the timer running?"))?;
            forwards += usize::from(
                timing.between(Stamp(last), Stamp(next)) >= timing.between(Stamp(next), Stamp(last)),
            );
            last = next;
        }
        // A long preemption looks like a step back on a narrow counter.
        ensure(forwards > STEPS / 2, "`now` counts down: give its complement")
    }

    #[inline]
    fn workers_are_distinct(&self) -> Result<(), Failure> {
        const ADDITIONS: usize = 10_000;
        let (indices, additions, threads) = (AtomicUsize::new(0), AtomicUsize::new(0), self.pool.threads());
        self.on_every_thread(&|index| {
            indices.fetch_add(index, Relaxed);
            (0..ADDITIONS).for_each(|_| _ = additions.fetch_add(1, Relaxed));
        })?;
        let none_lost = additions.load(Relaxed) == threads * ADDITIONS;
        ensure(none_lost, "an atomic addition was lost: the critical section must exclude other cores")?;
        ensure(indices.load(Relaxed) == (0..threads).sum(), "two threads have the same `Local`")
    }

    /// Wakes workers that are on their way to sleep and ones that have got there, and then has them wake the caller.
    #[inline]
    fn sleepers_wake(&self) -> Result<(), Failure> {
        let long_pause = self.long_pause();
        for round in 0..24 {
            let all_idle = || self.pool.parked_workers() == self.pool.threads() - 1;
            ensure(self.wait(self.patience, all_idle), "an idle worker does not go to sleep")?;
            self.wait(long_pause >> (round % 12), || false);
            self.on_every_thread(&|_| {})?;
        }
        self.on_every_thread(&|index| _ = self.wait(long_pause, || index == 0))
    }

    /// Has every thread wait for one value, while the thread that is cloning it has given up its core. They wait as for
    /// any of Granule's locks. A loop would have made spares, so this asks for the clones directly.
    #[inline]
    fn waiters_yield(&self) -> Result<(), Failure> {
        struct SlowToClone<'a, 'pool>(&'a Suite<'pool>);
        impl Clone for SlowToClone<'_, '_> {
            #[inline]
            fn clone(&self) -> Self {
                self.0.wait(self.0.long_pause(), || false);
                Self(self.0)
            }
        }
        let clones = Clones::of(SlowToClone(self), |failures| self.pool.back_off(failures));
        self.on_every_thread(&|_| _ = clones.make())
    }

    /// Has the first half of a `join` wait for the second, at a site that has been tiny so far. No thread is woken for that
    /// half, so only the watcher can find it.
    #[inline]
    fn watcher_wakes(&self) -> Result<(), Failure> {
        const TINY_CALLS: usize = 100;
        if !self.pool.is_watched() {
            return Ok(());
        }
        for call in 0..=TINY_CALLS {
            // Relaxed: it publishes nothing.
            let has_run = AtomicUsize::new(0);
            let wait = || call < TINY_CALLS || self.wait(self.patience, || has_run.load(Relaxed) != 0);
            if call == TINY_CALLS {
                self.wait(self.long_pause(), || false);
            }
            let (has_met, ()) = raw::join(CallSite::here(&self.pool), wait, || has_run.store(1, Relaxed));
            ensure(has_met, "no worker took a job: `park_for` does not return after its timeout")?;
        }
        Ok(())
    }

    /// Long enough for the other threads to stop spinning.
    #[inline]
    fn long_pause(&self) -> Nanos {
        let timing = self.pool.platform().timing();
        timing.hand_off() * if timing.has_clock() { 500 } else { 25 }
    }

    #[inline]
    fn results_are_right(&self) -> Result<(), Failure> {
        let sum = |range: Range<u32>| {
            RangeIter::from(range).drive(CallSite::here(&self.pool), Sum::<u32>::default())
        };
        let total = AtomicUsize::new(0);
        let row = |row: u32| {
            let (start, middle, end) = (row * 100, row * 100 + 30, row * 100 + 100);
            let (left, right) =
                raw::join(CallSite::here(&self.pool), || sum(start..middle), || sum(middle..end));
            total.fetch_add((left + right) as usize, Relaxed);
        };
        RangeIter::from(0..20).drive(CallSite::here(&self.pool), ForEach(row));
        ensure(total.load(Relaxed) == (0..2_000).sum(), "nested loops gave a wrong sum")
    }

    /// Calls `body` with each thread's index, once they are all in one loop.
    #[inline]
    fn on_every_thread(&self, body: &(dyn Fn(usize) + Sync)) -> Result<(), Failure> {
        // Relaxed: the counts publish nothing, and the end of the loop publishes them.
        let (present, gave_up, threads) = (AtomicUsize::new(0), AtomicUsize::new(0), self.pool.threads());
        let attend = |_| {
            present.fetch_add(1, Relaxed);
            if self.wait(self.patience, || present.load(Relaxed) == threads || gave_up.load(Relaxed) > 0) {
                body(self.pool.with_context(|context| context.map_or(0, ThreadContext::index)));
            } else {
                gave_up.fetch_add(1, Relaxed);
            }
        };
        let one_each = Options { limits: Limits::scheduled(Schedule::Static), ..Options::NONE };
        RangeIter::from(0..threads).drive(CallSite::here(&self.pool).with(one_each), ForEach(attend));
        ensure(
            gave_up.load(Relaxed) == 0,
            "a worker did not come: it is not in `work`, `unpark` missed it, or `yield_now` does not let it run",
        )
    }

    /// Whether `is_done` held within `patience`.
    #[inline]
    fn wait(&self, patience: Nanos, is_done: impl Fn() -> bool) -> bool {
        let (platform, mut timer, mut polls) = (self.pool.platform(), self.timer(), 0);
        let poll_time = if platform.timing().has_clock() { 0 } else { platform.timing().hand_off() / 20 };
        while !is_done() {
            if timer.read() + polls * poll_time > patience {
                return false;
            }
            platform.yield_now();
            polls += 1;
        }
        true
    }

    #[inline]
    fn timer(&self) -> Timer<'a> {
        let platform = self.pool.platform();
        Timer { platform, last: Stamp(platform.now()), elapsed: 0 }
    }
}

/// Adds up short laps, so that it can outlast the counter's period.
struct Timer<'a> {
    platform: &'a dyn Platform,
    last: Stamp,
    elapsed: Nanos,
}

impl Timer<'_> {
    #[inline]
    fn read(&mut self) -> Nanos {
        let now = Stamp(self.platform.now());
        self.elapsed += self.platform.timing().between(core::mem::replace(&mut self.last, now), now);
        self.elapsed
    }
}
