//! Work whose parts wait for each other. Other work gets done without its helpers, and so hides a lost wake-up.

use std::thread;
use std::time::Duration;

use fastrand::Rng;
use granule::prelude::*;
use granule::{Schedule, Scope};
use granule_core::raw::HeapPool;
use granule_platform_std::Workers;

use crate::common::{Meeting, dawdle};
use crate::hostile::{CLOCKS, Hostile};

pub fn round(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let threads = random.usize(2..=7);
    let storage = HeapPool::new(Hostile::new(random.choice(CLOCKS).unwrap()), threads);
    let (workers, _) = Workers::start(storage, |_| thread::Builder::new());
    workers.pool().install(|| {
        for _ in 0..20 {
            // Some workers are then asleep, some spin, and some are between the two.
            (0..random.u64(..200)).into_par_iter().for_each(|index| _ = dawdle(index));
            pause(&mut random);
            let (meeting, size) = (&Meeting::default(), random.usize(2..=threads));
            let meet = || meeting.wait_for(size);
            match random.u32(..3) {
                0 => each(size, Schedule::Static, |_| meet()),
                1 => each(2, Schedule::Dynamic, |half| each((size + half) / 2, Schedule::Static, |_| meet())),
                _ => granule::scope(|scope| spawn_tree(scope, size, random.fork(), meeting, size)),
            }
        }
    });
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
