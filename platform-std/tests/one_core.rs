//! Threads on one simulated core, which each keeps until it yields. An RTOS treats a task of high priority so, and a
//! wait that only spins then never ends.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

use granule_core::chunk::Schedule;
use granule_core::iter::adapt::Configured;
use granule_core::iter::consume::histogram;
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Limits, Options};
use granule_core::platform::conformance::Suite;
use granule_core::platform::{Local, Platform, Signal, Timing};
use granule_core::raw::{HeapPool, RawPool};
use granule_platform_std::StdPlatform;

/// Threads get the core in the order in which they asked for it.
#[derive(Default)]
struct Core {
    /// The next ticket to give out, and the ticket of the thread that runs.
    tickets: Mutex<(u64, u64)>,
    turn: Condvar,
}

thread_local! {
    static CORE: Cell<Option<&'static Core>> = const { Cell::new(None) };
}

impl Core {
    fn take(&'static self) {
        let mut tickets = self.tickets.lock().unwrap();
        let own = tickets.0;
        tickets.0 += 1;
        drop(self.turn.wait_while(tickets, |tickets| tickets.1 != own));
        CORE.set(Some(self));
    }

    fn leave(&self) {
        CORE.set(None);
        self.tickets.lock().unwrap().1 += 1;
        self.turn.notify_all();
    }

    fn run<R>(&'static self, op: impl FnOnce() -> R) -> R {
        self.take();
        let result = op();
        self.leave();
        result
    }
}

fn switch_threads() {
    if let Some(core) = CORE.get() {
        core.leave();
        core.take();
    }
}

/// Switches threads in each allocation, as if the thread had been preempted there.
struct Preempting;

#[global_allocator]
static ALLOCATOR: Preempting = Preempting;

// SAFETY: the memory is `System`'s.
unsafe impl GlobalAlloc for Preempting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        switch_threads();
        // SAFETY: the inner call has this function's contract, and gets its arguments unchanged.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the inner call has this function's contract, and gets its arguments unchanged.
        unsafe { System.dealloc(pointer, layout) }
    }
}

struct Port {
    std: StdPlatform,
    yield_now: fn(),
}

// SAFETY: the thread's state is `StdPlatform`'s, and nothing here unwinds.
unsafe impl Platform for Port {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: the inner call has this function's contract, and gets its arguments unchanged.
        unsafe { self.std.local() }
    }

    fn timing(&self) -> Timing {
        self.std.timing()
    }

    fn now(&self) -> u64 {
        self.std.now()
    }

    fn park(&self, _: &Signal) {
        switch_threads();
    }

    fn yield_now(&self) {
        (self.yield_now)();
    }
}

fn on_one_core<R>(yield_now: fn(), test: impl FnOnce(RawPool<'_>) -> R) -> R {
    let storage = HeapPool::new(Port { std: StdPlatform::new(), yield_now }, 4);
    let (pool, core): (_, &Core) = (storage.pool(), Box::leak(Box::default()));
    thread::scope(|threads| {
        (1..4).for_each(|index| _ = threads.spawn(move || core.run(|| pool.work(index))));
        while pool.parked_workers() < 3 {
            thread::yield_now();
        }
        let result = core.run(|| test(pool));
        pool.shut_down();
        result
    })
}

#[test]
fn a_port_that_yields_conforms() {
    assert_eq!(on_one_core(switch_threads, |pool| Suite::new(pool.into_pool()).run()), Ok(()));
}

#[test]
fn a_port_that_does_not_yield_is_caught() {
    let outcome = on_one_core(
        || {},
        |pool| Suite::new(pool.into_pool()).with_patience(Duration::from_millis(200)).run(),
    );
    assert!(outcome.unwrap_err().to_string().contains("`yield_now`"));
}

#[test]
fn a_histogram_ends_although_the_holder_of_its_lock_is_preempted() {
    let one_share_each = Options { limits: Limits::scheduled(Schedule::Static), ..Options::NONE };
    let keys = || Configured::new(RangeIter::from(0..8_usize), one_share_each);
    let all_are_right =
        |pool: RawPool<'_>| (0..50).all(|_| histogram(keys(), 8, CallSite::here(&pool)) == [1; 8]);
    assert!(on_one_core(switch_threads, all_are_right));
}
