//! Broadcasts. They have a program of their own, since in one that contains any, all callers hand over.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use rayon_core::{ThreadPoolBuilder, Yield, broadcast, join, spawn_broadcast, yield_local, yield_now};

#[test]
fn the_first_broadcast_finds_all_that_was_left_in_thread_locals() {
    thread_local!(static COUNT: Cell<u32> = const { Cell::new(0) });
    let count = || COUNT.set(COUNT.get() + 1);
    let pool = ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    (0..100).for_each(|_| _ = pool.install(|| join(count, count)));
    assert_eq!(pool.broadcast(|_| COUNT.get()).iter().sum::<u32>(), 200);
}

#[test]
fn both_front_ends_reach_the_same_threads() {
    let threads = |_: rayon_core::BroadcastContext<'_>| thread::current().id();
    assert_eq!(broadcast(threads), granule::broadcast(threads));
}

#[test]
fn a_thread_that_yields_runs_its_broadcast() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    for yield_once in [yield_now, yield_local] {
        ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| {
            spawn_broadcast(|_| IS_DONE.store(true, SeqCst));
            assert_eq!((yield_once(), IS_DONE.swap(false, SeqCst)), (Some(Yield::Executed), true));
        });
    }
}

#[test]
fn an_adopted_thread_runs_the_broadcast_of_worker_0() {
    let work = || {
        let _pool = ThreadPoolBuilder::new().num_threads(3).use_current_thread().build().unwrap();
        assert_eq!(broadcast(|_| thread::current().id())[0], thread::current().id());
    };
    thread::spawn(work).join().unwrap();
}
