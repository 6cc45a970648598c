//! The shipped pool under loom: publishing, stealing, joining and sleeping. Under loom a pool has two slots,
//! a deque holds two jobs, an epoch wraps every second loop, and nobody spins. With no clock, every loop is shared.
//!
//!     RUSTFLAGS="--cfg loom" cargo test --release -p granule-core --features alloc --test loom

#![cfg(loom)]
#![cfg_attr(
    granule_small_policy,
    allow(dead_code, reason = "that policy has no watcher, and no exclusive indices")
)]

#[cfg(not(granule_small_policy))]
mod callers;
mod gate;
mod index_lock;
mod joins;
mod model;
mod tasks;
#[cfg(not(granule_small_policy))]
mod watcher;

use std::ops::Range;

use granule_core::iter::adapt::{Adapted, Apply, CancelToken, Mapped, UntilCancelled};
use granule_core::iter::consume::{ForEach, Reduce, TryForEach};
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Pipeline};
use granule_core::raw::{RawPool, scope};
use model::{Barrier, Cells, model, spawn};

fn for_each(pool: &RawPool<'_>, indices: Range<usize>, body: impl Fn(usize) + Sync) {
    RangeIter::from(indices).drive(CallSite::here(pool), ForEach(body));
}

/// Loom reports a race unless the caller's writes reach each item, and each item's reach the caller.
fn bump_each(pool: &RawPool<'_>, len: usize) {
    let cells = Cells::new(len);
    for_each(pool, 0..len, |index| cells.bump(index));
    cells.assert_all(1);
}

#[test]
fn publish_steal_and_join() {
    model(2, 3, |storage| bump_each(&storage.pool(), 4));
}

#[test]
fn two_thieves() {
    model(3, 1, |storage| bump_each(&storage.pool(), 5));
}

#[test]
fn a_slot_is_reused_across_an_epoch_wrap() {
    model(2, 1, |storage| (0..3).for_each(|_| bump_each(&storage.pool(), 2)));
}

#[test]
fn a_range_that_sat_out_a_whole_cycle_of_epochs_keeps_its_blocks() {
    model(3, 1, |storage| [3, 2, 3].into_iter().for_each(|len| bump_each(&storage.pool(), len)));
}

#[test]
fn partial_results_merge_in_order() {
    model(3, 1, |storage| {
        let singletons = Mapped::new(RangeIter::from(0..4), Apply(|index| vec![index]));
        let joined = singletons
            .drive(CallSite::here(&storage.pool()), Reduce(Vec::new, |a: Vec<_>, b| [a, b].concat()));
        assert_eq!(joined, [0, 1, 2, 3]);
    });
}

#[test]
fn a_failure_stops_the_loop_and_comes_back() {
    model(2, 2, |storage| {
        let fail_at_two = TryForEach(|index| if index == 2 { Err(index) } else { Ok(()) });
        assert_eq!(RangeIter::from(0..4).drive(CallSite::here(&storage.pool()), fail_at_two), Err(2));
    });
}

#[test]
fn a_helper_may_stop_a_loop_before_its_caller_has_run_anything() {
    model(2, 1, |storage| {
        let token = CancelToken::new();
        let items = Adapted::new(RangeIter::from(0..4), UntilCancelled(&token));
        items.drive(CallSite::here(&storage.pool()), ForEach(|_| token.cancel()));
        assert!(token.is_cancelled());
    });
}

/// Each item needs the other to start, so a lost wake-up is a deadlock.
fn meet(pool: &RawPool<'_>) {
    let barrier = Barrier::new(2);
    for_each(pool, 0..2, |_| barrier.pass());
}

#[test]
fn no_wake_of_a_worker_is_lost() {
    model(2, 2, |storage| (0..2).for_each(|_| meet(&storage.pool())));
}

#[test]
fn waking_spreads_to_every_worker() {
    model(4, 0, |storage| {
        let barrier = Barrier::new(4);
        for_each(&storage.pool(), 0..4, |_| barrier.pass());
    });
}

/// One worker ends a task and looks for work, while the other is parked. Only the start of the loop is explored, as
/// the whole would take too long.
#[test]
fn a_worker_that_enters_without_being_woken_is_not_counted_on_again() {
    model(3, 3, |storage| {
        loom::stop_exploring();
        let (pool, [task_starts, task_ends, items]) = (storage.pool(), [2, 2, 3].map(Barrier::new));
        scope(CallSite::here(&pool), |scope| {
            scope.spawn(|_| {
                task_starts.pass();
                task_ends.pass();
            });
            task_starts.pass();
            while pool.parked_workers() == 0 {
                loom::thread::yield_now();
            }
            task_ends.pass();
            loom::explore();
            for_each(&pool, 0..3, |index| {
                if index == 0 {
                    loom::stop_exploring();
                }
                items.pass();
            });
        });
        loom::explore();
    });
}

#[test]
fn a_sleeping_caller_is_woken_for_an_inner_loop() {
    model(2, 2, |storage| {
        let (pool, barrier) = (storage.pool(), Barrier::new(2));
        for_each(&pool, 0..2, |index| {
            barrier.pass();
            if index == 1 {
                meet(&pool);
            }
        });
    });
}

#[test]
fn a_waiting_thread_never_starts_an_outer_item() {
    model(2, 2, |storage| {
        let (pool, lock) = (storage.pool(), loom::sync::Mutex::new(()));
        for_each(&pool, 0..3, |index| {
            let _held = lock.lock().unwrap();
            if index == 0 {
                bump_each(&pool, 2);
            }
        });
    });
}

#[test]
fn two_callers_trade_slots() {
    model(2, 1, |storage| {
        let other = storage.clone();
        let second = spawn(move || bump_each(&other.pool(), 2));
        bump_each(&storage.pool(), 2);
        second.join().unwrap();
    });
}

#[test]
fn shutting_down_ends_a_worker_in_any_state() {
    model(2, 2, |storage| {
        bump_each(&storage.pool(), 2);
        storage.pool().shut_down();
    });
}
