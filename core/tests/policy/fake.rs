//! A platform whose time passes only when a loop's body says so, and which notes what the pool does.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use granule_core::iter::consume::ForEach;
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Pipeline};
use granule_core::platform::{Local, Panic, Platform, Signal, TimedPark, Timing};
use granule_core::pool::StaticPool;
use granule_core::raw::RawPool;

use self::timer::Timer;

#[allow(dead_code, reason = "only the tests of the watcher drive it")]
#[path = "timer.rs"]
pub mod timer;

pub const MICROSECOND: u64 = 1_000;
pub const MILLISECOND: u64 = 1_000_000;

thread_local! {
    static LOCAL: Local = const { Local::new() };
    /// Each thread has its own time, in nanoseconds.
    static NOW: Cell<u64> = const { Cell::new(MILLISECOND) };
    static READINGS: Cell<usize> = const { Cell::new(0) };
    static SHARING: Cell<bool> = const { Cell::new(false) };
    static WAKES: Cell<usize> = const { Cell::new(0) };
    /// The time that passes when this thread wakes another.
    pub static WAKE_COST: Cell<u64> = const { Cell::new(0) };
}

pub fn pass(nanos: u64) {
    NOW.set(NOW.get() + nanos);
}

/// Whether this thread is working in a published loop.
pub fn is_sharing() -> bool {
    SHARING.get()
}

#[derive(Clone, Copy)]
pub struct Clock {
    pub nanos_per_tick: u64,
    pub bits: u32,
}

impl Clock {
    pub const EXACT: Option<Self> = Some(Self { nanos_per_tick: 1, bits: 64 });
}

#[derive(Clone, Copy, PartialEq)]
pub enum Workers {
    /// The pool takes them to be awake, but they never come.
    Absent,
    /// They sleep until the test ends, however they are woken.
    Asleep,
    Present,
    /// They are present, and the platform has a timed sleep that only `timer::tick` ends.
    Watching,
}

struct Fake<'a> {
    clock: Option<Clock>,
    held_asleep: &'a AtomicBool,
    parked: &'a AtomicUsize,
    timer: Option<Arc<Timer>>,
}

// SAFETY: each thread has its own `LOCAL`, and the tests' bodies do not panic in shared loops.
unsafe impl Platform for Fake<'_> {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: the value lasts as long as this thread, which a `&Local` cannot leave.
        Some(unsafe { &*LOCAL.with(std::ptr::from_ref) })
    }

    fn timing(&self) -> Timing {
        self.clock
            .map_or(Timing::NO_CLOCK, |clock| Timing::new(1_000_000_000 / clock.nanos_per_tick, clock.bits))
    }

    fn now(&self) -> u64 {
        READINGS.set(READINGS.get() + 1);
        self.clock.map_or(0, |clock| (NOW.get() / clock.nanos_per_tick) & (u64::MAX >> (64 - clock.bits)))
    }

    fn timed_park(&self) -> Option<&dyn TimedPark> {
        self.timer.as_deref().map(|timer| timer as _)
    }

    fn park(&self, signal: &Signal) {
        if let Some(timer) = &self.timer {
            return timer.sleep(signal, None);
        }
        self.parked.fetch_add(1, SeqCst);
        thread::yield_now();
        while self.held_asleep.load(SeqCst) {
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn unpark(&self, signal: &Signal) {
        WAKES.set(WAKES.get() + 1);
        pass(WAKE_COST.get());
        self.timer.iter().for_each(|timer| timer.wake(signal));
    }

    fn catch_panic(&self, body: &mut dyn FnMut()) -> Result<(), Panic> {
        let outer = SHARING.replace(true);
        body();
        SHARING.set(outer);
        Ok(())
    }
}

/// Runs `test` on a new pool of `THREADS`.
pub fn with_pool<const THREADS: usize>(
    clock: Option<Clock>,
    workers: Workers,
    test: impl FnOnce(&RawPool<'_>),
) {
    struct Release<'a>(&'a RawPool<'a>, &'a AtomicBool);
    impl Drop for Release<'_> {
        fn drop(&mut self) {
            self.0.shut_down();
            self.1.store(false, SeqCst);
        }
    }
    let (held_asleep, parked) = (AtomicBool::new(workers == Workers::Asleep), AtomicUsize::new(0));
    let timer = (workers == Workers::Watching).then(Timer::for_this_thread);
    let storage =
        StaticPool::<_, THREADS>::new(Fake { clock, held_asleep: &held_asleep, parked: &parked, timer });
    let pool = *RawPool::of(&storage.pool());
    thread::scope(|scope| {
        let _release = Release(&pool, &held_asleep);
        for index in (1..THREADS).filter(|_| workers != Workers::Absent) {
            scope.spawn(move || pool.work(index));
        }
        while workers == Workers::Asleep && parked.load(SeqCst) < THREADS - 1 {
            thread::yield_now();
        }
        pool.install(|| test(&pool));
    });
}

/// What one call did, as its caller saw it.
#[derive(Debug, Default, PartialEq)]
pub struct Trace {
    /// The items that ran before the loop was published; all of them if it never was.
    pub inline: usize,
    pub readings: usize,
    pub wakes: usize,
}

/// Runs a loop whose item `i` takes `cost(i)` nanoseconds. Each line that calls this is a site.
#[track_caller]
pub fn run(pool: &RawPool<'_>, len: usize, cost: &(dyn Fn(usize) -> u64 + Sync)) -> Trace {
    let (inline, ran) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let (readings, wakes, outer) = (READINGS.get(), WAKES.get(), SHARING.replace(false));
    let body = |index| {
        inline.fetch_add(usize::from(!is_sharing()), SeqCst);
        ran.fetch_add(1, SeqCst);
        pass(cost(index));
    };
    RangeIter::from(0..len).drive(CallSite::here(pool), ForEach(body));
    SHARING.set(outer);
    assert_eq!(ran.into_inner(), len);
    Trace { inline: inline.into_inner(), readings: READINGS.get() - readings, wakes: WAKES.get() - wakes }
}
