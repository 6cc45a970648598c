//! Work whose parts wait for each other. Other work gets done without its helpers, and so hides a lost wake-up.

use std::hint::black_box;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use granule::prelude::*;
use granule::{Schedule, Scope};
use granule_core::raw::{CallSite, HeapPool, Order, RawPool, broadcast, in_place_scope, in_pool, spawn};
use granule_platform_std::Workers;

use crate::common::{Meeting, dawdle};
use crate::hostile::{BARRIERS, Barrier, CLOCKS, Hostile};

pub fn round(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let threads = random.usize(2..=7);
    let barrier = random.choice(BARRIERS).unwrap();
    let mut storage = HeapPool::new(Hostile::new(random.choice(CLOCKS).unwrap(), barrier), threads);
    let is_exclusive = barrier != Barrier::NoWatcher && random.bool();
    if is_exclusive {
        storage.make_exclusive();
    }
    let (workers, _) = Workers::start(storage, |_| thread::Builder::new());
    if is_exclusive {
        callers_meet(&workers.pool(), &mut random);
    }
    in_pool(&workers.pool(), || {
        for _ in 0..20 {
            // Some workers are then asleep, some spin, and some are between the two.
            (0..random.u64(..200)).into_par_iter().for_each(|index| _ = dawdle(index));
            pause(&mut random);
            let (meeting, size) = (&Meeting::default(), random.usize(2..=threads));
            let meet = || meeting.wait_for(size);
            // Without a watcher, only the first three may wait for each other.
            match random.u32(..if barrier == Barrier::NoWatcher { 3 } else { 6 }) {
                0 => each(size, Schedule::Static, |_| meet()),
                1 => each(2, Schedule::Dynamic, |half| each((size + half) / 2, Schedule::Static, |_| meet())),
                2 => granule::scope(|scope| spawn_tree(scope, size, random.fork(), meeting, size)),
                3 => after_cheap_calls(&mut random, &meet, |item| each(size, Schedule::Auto, |_| item())),
                4 => after_cheap_calls(&mut random, &meet, |item| join_tree(size, item)),
                _ => after_cheap_calls(&mut random, &meet, |item| {
                    each(2, Schedule::Auto, |half| join_tree((size + half) / 2, item))
                }),
            }
        }
    });
}

/// Has calls from outside and detached tasks meet, while other callers take indices and give them back.
fn callers_meet(pool: &RawPool<'_>, random: &mut Rng) {
    let slots: Vec<_> = (0..pool.threads()).map(|_| Mutex::new(())).collect();
    let use_slot = &|| drop(slots[pool.held_index().unwrap()].try_lock().expect("the index is exclusive"));
    for _ in 0..10 {
        let (meeting, size) = (Arc::new(Meeting::default()), random.usize(2..=pool.threads()));
        thread::scope(|threads| {
            for _ in 0..random.usize(..4) {
                threads.spawn(|| (0..100).for_each(|_| in_pool(pool, use_slot)));
            }
            for member in 0..size {
                let meeting = Arc::clone(&meeting);
                let meet = move || meeting.wait_for(size);
                pause(random);
                match if member == 0 { 0 } else { random.u32(..3) } {
                    0 => _ = threads.spawn(|| in_pool(pool, meet)),
                    1 => {
                        _ = threads
                            .spawn(move || in_place_scope(CallSite::here(pool), |it| it.spawn(|_| meet())))
                    }
                    _ => spawn(pool, Order::Lifo, meet),
                }
            }
        });
    }
    if random.u32(..4) == 0 {
        assert!(broadcast(CallSite::here(pool), |context| context.index()).into_iter().eq(0..pool.threads()));
    }
}

/// Calls `site` some times with items that take little time, and then with `meet`.
fn after_cheap_calls(random: &mut Rng, meet: Item<'_>, site: impl Fn(Item<'_>)) {
    let (calls, steps) = (random.choice([0, 5, 40, 700]).unwrap(), random.choice([0, 0, 30, 300]).unwrap());
    (0..calls).for_each(|_| site(&|| (0..steps).for_each(|step| _ = black_box(step))));
    site(meet);
}

type Item<'a> = &'a (dyn Fn() + Sync);

fn join_tree(leaves: usize, leaf: Item<'_>) {
    if leaves == 1 {
        return leaf();
    }
    granule::join(|| join_tree(leaves / 2, leaf), || join_tree(leaves.div_ceil(2), leaf));
}

fn pause(random: &mut Rng) {
    if random.bool() {
        thread::sleep(Duration::from_micros(random.u64(..200)));
    }
}

fn each(len: usize, schedule: Schedule, body: impl Fn(usize) + Send + Sync) {
    (0..len).into_par_iter().with_schedule(schedule).for_each(body);
}

/// Spawns `tasks` in all, most of them from each other.
fn spawn_tree<'a>(scope: &Scope<'a>, tasks: usize, mut random: Rng, meeting: &'a Meeting, size: usize) {
    for subtree in [tasks / 2, tasks.div_ceil(2)].into_iter().filter(|&subtree| subtree > 0) {
        let mut random = random.fork();
        scope.spawn(move |scope| {
            pause(&mut random);
            spawn_tree(scope, subtree - 1, random, meeting, size);
            meeting.wait_for(size);
        });
    }
}
