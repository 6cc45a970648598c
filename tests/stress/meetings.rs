//! Work whose parts wait for each other. Other work gets done without its helpers, and so hides a lost wake-up.

use std::hint::black_box;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use granule::prelude::*;
use granule::{Schedule, Scope};
use granule_core::raw::HeapPool;
use granule_platform_std::Workers;

use crate::common::{Meeting, dawdle};
use crate::hostile::{BARRIERS, Barrier, CLOCKS, Hostile};

pub fn round(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let threads = random.usize(2..=7);
    let barrier = random.choice(BARRIERS).unwrap();
    let storage = HeapPool::new(Hostile::new(random.choice(CLOCKS).unwrap(), barrier), threads);
    let (workers, _) = Workers::start(storage, |_| thread::Builder::new());
    workers.pool().install(|| {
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
