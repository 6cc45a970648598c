//! `set_pool` in a program that has `std`. It concerns the whole process, so this is one test.

use std::sync::Barrier;
use std::thread;

use granule::embedded::{DynamicPool, Local, Platform, Pool, StaticPool, StdPlatform, set_pool};
use granule::prelude::*;
use granule::{ThreadPoolBuilder, current_num_threads, current_thread_index};

struct Own;

// SAFETY: each thread has its own `Local`.
unsafe impl Platform for Own {
    unsafe fn local(&self) -> Option<&Local> {
        thread_local!(static LOCAL: &'static Local = Box::leak(Box::default()));
        Some(LOCAL.with(|local| *local))
    }

    fn yield_now(&self) {
        thread::yield_now();
    }
}

static STORAGE: StaticPool<Own, 2> = StaticPool::new(Own);
static POOL: Pool<'static> = STORAGE.pool();

fn threads_in_a_loop() -> Vec<usize> {
    (0..2).into_par_iter().map(|_| current_num_threads()).collect()
}

#[test]
fn the_pool_that_was_set_last_gets_every_loop_outside_an_install() {
    ThreadPoolBuilder::new().num_threads(5).build_global().unwrap();
    assert_eq!(threads_in_a_loop(), [5; 2]);

    let worker = thread::spawn(|| POOL.work(1));
    set_pool(&POOL);
    let both = Barrier::new(2);
    let mut indices: Vec<_> =
        (0..2).into_par_iter().map(|_| (both.wait(), current_thread_index()).1).collect();
    indices.sort();
    assert_eq!((indices, threads_in_a_loop()), (vec![Some(0), Some(1)], vec![2; 2]));
    assert_eq!(granule::ThreadPool::global().install(threads_in_a_loop), [5; 2]);

    // This platform shares its `Local`s with the global pool.
    let next = DynamicPool::new_in(StdPlatform::new(), 3, 8, granule::tensor::Global).unwrap().leak();
    (0..2).into_par_iter().for_each(|_| set_pool(next));
    assert_eq!((threads_in_a_loop(), POOL.install(threads_in_a_loop)), (vec![3; 2], vec![2; 2]));
    assert_eq!(granule::ThreadPool::global().install(threads_in_a_loop), [5; 2]);
    POOL.shut_down();
    worker.join().unwrap();
}
