//! Callers that take a worker's index or hand over, and the jobs in the inbox. Where sleeps do not time out, a lost wake-up
//! is a deadlock.

use std::sync::Arc;

use granule_core::iter::CallSite;
use granule_core::raw::{HeapPool, Order, broadcast, in_place_scope, in_pool, spawn as spawn_detached};

use crate::model::{Barrier, Cells, end_timeouts, exclusive_model, spawn};

/// Has `calls` made on each of two threads. Loom reports a race unless the pool orders them all, and each call's own memory
/// goes to whichever thread runs it and comes back.
fn call_from_two_threads(storage: &Arc<HeapPool>, calls: u32) {
    end_timeouts();
    let (storage, by_index) = (Arc::clone(storage), Arc::new(Cells::new(1)));
    let call = move || {
        let own = Cells::new(1);
        for _ in 0..calls {
            own.bump(0);
            in_pool(&storage.pool(), || (own.bump(0), by_index.bump(0)));
        }
        own.assert_all(2 * calls);
    };
    let other = spawn(call.clone());
    call();
    other.join().unwrap();
}

#[test]
fn an_index_passes_between_callers_and_its_worker() {
    exclusive_model(1, 2, |storage| call_from_two_threads(storage, 1));
}

#[test]
fn a_caller_may_come_back_while_its_index_is_wanted() {
    exclusive_model(1, 1, |storage| call_from_two_threads(storage, 2));
}

#[test]
fn callers_that_hand_over_reuse_each_others_parkers() {
    exclusive_model(1, 1, |storage| {
        storage.pool().close_to_callers();
        call_from_two_threads(storage, 1);
    });
}

#[test]
fn a_task_runs_once_its_spawner_has_given_the_only_index_back() {
    exclusive_model(1, 3, |storage| {
        end_timeouts();
        let (pool, shared) = (storage.pool(), Arc::new((Barrier::new(2), Cells::new(1))));
        let task = Arc::clone(&shared);
        in_pool(&pool, || {
            spawn_detached(&pool, Order::Lifo, move || (task.1.bump(0), task.0.pass()).1);
            shared.1.bump(0);
        });
        shared.0.pass();
    });
}

#[test]
fn a_displaced_worker_passes_its_wake_up_on() {
    exclusive_model(2, 1, |storage| {
        end_timeouts();
        let (other, barrier) = (Arc::clone(storage), Arc::new(Barrier::new(2)));
        let task = Arc::clone(&barrier);
        let spawner = spawn(move || spawn_detached(&other.pool(), Order::Lifo, move || task.pass()));
        in_pool(&storage.pool(), || barrier.pass());
        spawner.join().unwrap();
    });
}

#[test]
fn an_in_place_scope_leaves_its_task_to_the_worker() {
    exclusive_model(1, 2, |storage| {
        end_timeouts();
        let (barrier, cells) = (Barrier::new(2), Cells::new(1));
        in_place_scope(CallSite::here(&storage.pool()), |scope| {
            scope.spawn(|_| (barrier.pass(), cells.bump(0)).1);
            barrier.pass();
        });
        cells.assert_all(1);
    });
}

/// The caller works on the first broadcast, and waits for the second with a reserved index. It delegates both.
#[test]
fn a_caller_that_broadcasts_shares_its_index_with_the_worker_in_turn() {
    exclusive_model(1, 2, |storage| {
        let (pool, cells) = (storage.pool(), Cells::new(1));
        in_pool(&pool, || {
            for _ in 0..2 {
                cells.bump(0);
                broadcast(CallSite::here(&pool), |_| cells.bump(0));
            }
            cells.assert_all(4);
        });
    });
}
