//! The two queues, on one thread and with a second that competes for their entries.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Instant;

use criterion::Criterion;
use granule_core::queue::{Deque, RangeQueue};

pub fn queue(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("queue");
    let mut deque = Deque::<64>::new();
    let (mut owner, stealer) = deque.split(thread::yield_now);
    group.bench_function("deque: push and pop", |bencher| {
        bencher.iter(|| (owner.push(black_box(1)), owner.pop()))
    });
    group.bench_function("deque: push and steal", |bencher| {
        bencher.iter(|| (owner.push(black_box(1)), stealer.steal()));
    });
    group.bench_function("deque: push and pop, under contention", |bencher| {
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    stealer.steal().map_or_else(spin_loop, drop);
                }
            });
            bencher.iter(|| (owner.push(black_box(1)), owner.pop()));
            is_done.store(true, Relaxed);
        });
    });

    group.bench_function("ranges: steal 4,096 indices by halves", |bencher| {
        bencher.iter(|| drain(&RangeQueue::new(black_box(8_192)), 0, usize::MAX));
    });
    for (name, threads) in [("ranges: claim an index", 1), ("ranges: claim an index, under contention", 2)] {
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|claims| {
                let (queue, start) = (&RangeQueue::new(claims as usize), Instant::now());
                thread::scope(|scope| {
                    (0..threads).for_each(|number| _ = scope.spawn(move || drain(queue, number, 1)))
                });
                start.elapsed()
            });
        });
    }
}

fn drain(queue: &RangeQueue<2>, number: usize, at_once: usize) -> usize {
    let mut claimer = queue.claimer(number).unwrap();
    std::iter::from_fn(|| claimer.claim(at_once)).map(black_box).count()
}
