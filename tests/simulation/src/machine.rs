//! Cores as coroutines on virtual time. The one that is furthest behind runs next, so a run repeats exactly.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ptr;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use granule_core::platform::{Local, Platform, Signal, Timing};
use granule_core::raw::{HeapPool, RawPool};
use portable_atomic::{Access, WATCHER};
use rustc_hash::FxHashMap;

use crate::cache::{Lines, MOST_CORES};
use crate::costs::*;

/// A core that only hits its cache may run this far ahead, which saves most switches.
const LEAD: Time = 100 * NS;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cores {
    Alike,
    /// Every other core works four times slower.
    HalfSlow,
    /// Each core loses 100 µs at random moments, 5 ms apart on average.
    Preempted,
}

impl Cores {
    const PREEMPTION: Time = 100 * US;
    const MEAN_RESPITE: Time = 5 * MS;

    fn slowness(self, core: usize) -> Time {
        if self == Self::HalfSlow && core % 2 == 1 { 4 } else { 1 }
    }

    /// The ideal speed-up of `count` cores over the first.
    pub fn capacity(self, count: usize) -> f64 {
        (0..count).map(|core| 1.0 / self.slowness(core) as f64).sum()
    }

    fn respite(self, random: &mut fastrand::Rng) -> Time {
        if self == Self::Preempted { random.u64(..2 * Self::MEAN_RESPITE) } else { Time::MAX / 2 }
    }
}

struct Core {
    time: Time,
    preempted_at: Time,
    random: fastrand::Rng,
}

struct Machine {
    kind: Cores,
    cores: Vec<Core>,
    current: usize,
    ready: BinaryHeap<Reverse<(Time, usize)>>,
    /// By the address of their signal.
    parked: FxHashMap<usize, usize>,
    lines: Lines,
}

impl Machine {
    /// The running core's time, after the work that it has done and `cost` more.
    fn spend(&mut self, cost: Time) -> Time {
        let core = &mut self.cores[self.current];
        core.time += cost + WORK.take() * self.kind.slowness(self.current);
        while core.time >= core.preempted_at {
            core.time += Cores::PREEMPTION;
            core.preempted_at += Cores::PREEMPTION + self.kind.respite(&mut core.random);
        }
        core.time
    }

    /// Moves a core on to `time`. It cannot be preempted meanwhile.
    fn skip(&mut self, core: usize, time: Time) {
        let core = &mut self.cores[core];
        core.preempted_at += time - core.time;
        core.time = time;
    }

    fn is_ahead(&self, by: Time) -> bool {
        self.ready.peek().is_some_and(|Reverse((time, _))| time + by < self.cores[self.current].time)
    }
}

enum Pause {
    Ahead,
    Parked,
}

thread_local! {
    static MACHINE: RefCell<Option<Machine>> = const { RefCell::new(None) };
    /// What the running core has done since its time was last brought up to date.
    static WORK: Cell<Time> = const { Cell::new(0) };
    /// The running core's, both on its stack.
    static OWN: Cell<(*const Yielder<(), Pause>, *const Local)> = const { Cell::new((ptr::null(), ptr::null())) };
}

fn machine<R>(op: impl FnOnce(&mut Machine) -> R) -> R {
    MACHINE.with_borrow_mut(|machine| op(machine.as_mut().expect("a running simulation")))
}

fn pause(why: Pause) {
    let own = OWN.get();
    // SAFETY: only a running core gets here, and it has set the pointer.
    unsafe { &*own.0 }.suspend(why);
    OWN.set(own);
}

/// Passes time on the running core, and lets those catch up that are over `lead` behind.
fn spend(cost: Time, lead: Time) -> Time {
    let (now, is_ahead) = machine(|machine| (machine.spend(cost), machine.is_ahead(lead)));
    if is_ahead {
        pause(Pause::Ahead);
    }
    now
}

fn wait_until(time: Time) {
    machine(|machine| machine.skip(machine.current, time));
    spend(0, 0);
}

fn access(address: usize, access: Access) {
    let writes = access != Access::Load;
    spend(if matches!(access, Access::Load | Access::Store) { HIT } else { LOCKED }, LEAD);
    if access == Access::Fence || machine(|machine| machine.lines.at(address).serves(machine.current, writes))
    {
        return;
    }
    let now = spend(0, 0);
    let start = machine(|machine| machine.lines.at(address).request(now, writes));
    wait_until(start);
    machine(|machine| machine.lines.at(address).grant(machine.current, writes));
    wait_until(start + TRANSFER);
}

/// Has the running core do `work`, which takes a slow core longer.
#[inline]
pub fn work(work: Time) {
    WORK.set(WORK.get() + work);
}

pub fn now() -> Time {
    spend(0, LEAD)
}

struct Simulated;

// SAFETY: each core has its own `Local`, and no method unwinds unless the simulation is broken.
unsafe impl Platform for Simulated {
    unsafe fn local(&self) -> Option<&Local> {
        // SAFETY: it is at the bottom of the running core's stack.
        unsafe { OWN.get().1.as_ref() }
    }

    fn timing(&self) -> Timing {
        Timing::new(1_000_000_000, 64)
    }

    fn now(&self) -> u64 {
        spend(CLOCK, LEAD) / NS
    }

    fn park(&self, signal: &Signal) {
        if !signal.is_raised() {
            machine(|machine| machine.parked.insert(signal.as_ptr().addr(), machine.current));
            pause(Pause::Parked);
        }
    }

    fn unpark(&self, signal: &Signal) {
        let now = spend(0, 0);
        machine(|machine| {
            if let Some(core) = machine.parked.remove(&signal.as_ptr().addr()) {
                let since = machine.cores[core].time;
                let up = now + wake_latency(now.saturating_sub(since));
                machine.skip(core, up);
                machine.ready.push(Reverse((up, core)));
            }
        });
        spend(RING, LEAD);
    }

    fn relax(&self) {
        spend(PAUSE, LEAD);
    }
}

/// Runs `program` on the first of `count` cores, with a worker on each other.
pub fn simulate<R: 'static>(
    kind: Cores,
    count: usize,
    program: impl FnOnce(&RawPool<'_>) -> R + 'static,
) -> R {
    assert!(count <= MOST_CORES);
    let storage = std::rc::Rc::new(HeapPool::new(Simulated, count));
    let result = std::rc::Rc::new(Cell::new(None));
    let mut program = Some((program, result.clone()));
    let start = |index: usize| {
        let (storage, program) = (storage.clone(), program.take());
        Coroutine::with_stack(DefaultStack::new(1 << 20).expect("a stack"), move |yielder, ()| {
            let (local, pool) = (Local::new(), storage.pool());
            OWN.set((yielder, &raw const local));
            let Some((program, result)) = program else { return pool.work(index) };
            result.set(Some(pool.install(|| program(&pool))));
            pool.shut_down();
        })
    };
    let mut coroutines: Vec<_> = (0..count).map(start).collect();
    let core = |index: usize| {
        let mut random = fastrand::Rng::with_seed(index as u64);
        Core { time: 0, preempted_at: kind.respite(&mut random), random }
    };
    MACHINE.set(Some(Machine {
        kind,
        cores: (0..count).map(core).collect(),
        current: 0,
        ready: (0..count).map(|index| Reverse((0, index))).collect(),
        parked: FxHashMap::default(),
        lines: Lines::default(),
    }));
    let unwatched = WATCHER.replace(access);
    while let Some(Reverse((_, index))) = machine(|machine| machine.ready.pop()) {
        machine(|machine| machine.current = index);
        if let CoroutineResult::Yield(Pause::Ahead) = coroutines[index].resume(()) {
            machine(|machine| machine.ready.push(Reverse((machine.cores[index].time, index))));
        }
    }
    WATCHER.set(unwatched);
    OWN.set((ptr::null(), ptr::null()));
    assert!(coroutines.iter().all(Coroutine::done), "a core sleeps for good");
    result.take().expect("the program has ended")
}
