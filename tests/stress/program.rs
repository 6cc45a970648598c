//! Random trees of parallel calls, each of which knows its result beforehand.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fastrand::Rng;
use granule::prelude::*;
use granule::{CancelToken, Schedule};

use crate::common::{Census, Planted, catch, dawdle, plant};
use crate::pools::AnyPool;

pub struct Program {
    step: Step,
    children: Vec<Program>,
    /// `None` if it panics.
    result: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Panic,
    /// A loop over this many cheap items.
    Count(u64),
    Sort(u64),
    // These give the sum of their children's results.
    Sum(Schedule),
    Collect,
    Consume,
    Scan,
    Join,
    Scope,
    InPlaceScope,
    Locked,
    /// On the pool with this number.
    Elsewhere(usize),
    // These catch their children's panics, and give 1.
    Cancel(usize),
    Find(usize),
}

pub struct World<'a> {
    pub pools: &'a [AnyPool],
    pub census: &'a Census,
}

impl Program {
    /// A program of about `size` calls.
    pub fn new(random: &mut Rng, size: usize, panics: bool) -> Self {
        Self::generate(random, size, panics, false)
    }

    fn generate(random: &mut Rng, size: usize, panics: bool, holds_lock: bool) -> Self {
        use Step::*;
        if size <= 1 {
            let most = 1 << random.u32(..14);
            let len = random.u64(..most);
            let (step, result) = match random.u32(..32) {
                0 if panics => (Panic, None),
                1 | 2 => (Sort(len), Some(len)),
                _ => (Count(len), Some((0..len).sum())),
            };
            return Self { step, children: Vec::new(), result };
        }
        let count = random.usize(2..=size.min(24));
        let schedule = random.choice([Schedule::Auto, Schedule::Static, Schedule::Dynamic]).unwrap();
        let [pool, stop] = [random.usize(..), random.usize(..count)];
        let steps = [
            Sum(schedule),
            Collect,
            Consume,
            Scan,
            Join,
            Scope,
            InPlaceScope,
            Locked,
            Elsewhere(pool),
            Cancel(stop),
            Find(stop),
        ];
        let step = match random.choice(steps).unwrap() {
            // All of the other pool's threads might be waiting for the lock.
            Elsewhere(_) if holds_lock => Join,
            step => step,
        };
        let child = |_| {
            let size = random.usize(..=(2 * size / count).min(size - 1));
            Self::generate(random, size, panics, holds_lock || matches!(step, Locked))
        };
        let children: Vec<_> = (0..count).map(child).collect();
        let result = match step {
            Cancel(_) | Find(_) => Some(1),
            _ => children.iter().map(|child| child.result).sum(),
        };
        Self { step, children, result }
    }

    /// Runs it, and checks how it ended.
    pub fn check(&self, world: &World<'_>) {
        assert_eq!(catch(|| self.run(world)), self.result.ok_or(Planted(0)), "{:?}", self.step);
    }

    fn run(&self, world: &World<'_>) -> u64 {
        let children = &self.children[..];
        let run = |child: &Self| child.run(world);
        let made = |child: &Self| world.census.make(child.run(world));
        match self.step {
            Step::Panic => plant(0),
            Step::Count(len) => (0..len).into_par_iter().map(dawdle).sum(),
            Step::Sort(len) => {
                let mut keys: Vec<_> = (0..len).map(|index| (index * 7919 % 101, index)).collect();
                keys.par_sort_by_key(|key| key.0);
                assert!(keys.is_sorted_by(|a, b| a < b));
                keys.len() as u64
            }
            Step::Sum(schedule) => children.par_iter().with_schedule(schedule).map(run).sum(),
            Step::Collect => {
                let results: Vec<_> = children.par_iter().map(made).collect();
                assert!(results.iter().zip(children).all(|(got, child)| Some(*got.value) == child.result));
                results.iter().map(|result| *result.value).sum()
            }
            Step::Consume => {
                let owned: Vec<_> = children.iter().map(|child| (child, world.census.make(0))).collect();
                let kept: Vec<_> = owned.into_par_iter().filter_map(|(child, _)| Some(made(child))).collect();
                kept.iter().map(|result| *result.value).sum()
            }
            Step::Scan => children.par_iter().map(run).prefix_scan(|| 0, |a, b| a + b)[children.len() - 1],
            Step::Join => Self::halves(children, world),
            Step::Scope => {
                let total = AtomicU64::new(0);
                granule::scope(|scope| Self::spawn_each(children, scope, world, &total));
                total.into_inner()
            }
            Step::InPlaceScope => {
                let total = AtomicU64::new(0);
                granule::in_place_scope(|scope| Self::spawn_each(children, scope, world, &total));
                total.into_inner()
            }
            Step::Locked => {
                // An item that waits for its inner work must not be handed a sibling, which wants its lock.
                let lock = Mutex::new(());
                let locked = |child| (lock.lock(), run(child)).1;
                children.par_iter().map(locked).sum()
            }
            Step::Elsewhere(pool) => {
                world.pools[pool % world.pools.len()].install(|| children.par_iter().map(run).sum())
            }
            Step::Cancel(at) => {
                let token = CancelToken::new();
                children.par_iter().enumerate().until_cancelled(&token).for_each(|(index, child)| {
                    if index == at {
                        token.cancel();
                    }
                    child.check(world);
                });
                u64::from(token.is_cancelled())
            }
            Step::Find(at) => {
                let is_found = |(index, child): (usize, &Self)| (child.check(world), index >= at).1;
                u64::from(children.par_iter().enumerate().position_first(is_found) == Some(at))
            }
        }
    }

    fn halves(programs: &[Self], world: &World<'_>) -> u64 {
        if let [only] = programs {
            return only.run(world);
        }
        let (left, right) = programs.split_at(programs.len().div_ceil(3));
        let half = |programs| world.census.make(Self::halves(programs, world));
        let (left, right) = granule::join(|| half(left), || half(right));
        *left.value + *right.value
    }

    /// Half of the tasks are spawned by another task.
    fn spawn_each<'a>(
        programs: &'a [Self],
        scope: &granule::Scope<'a>,
        world: &'a World<'_>,
        total: &'a AtomicU64,
    ) {
        let (now, later) = programs.split_at(programs.len().div_ceil(2));
        for program in now {
            let captured = world.census.make(0);
            scope.spawn(move |_| _ = total.fetch_add(program.run(world) + *{ captured }.value, Relaxed));
        }
        if !later.is_empty() {
            scope.spawn(move |scope| Self::spawn_each(later, scope, world, total));
        }
    }
}
