//! What each step of an index lock publishes. Inside the pool, other fences can hide a fault here.

use std::sync::Arc;

use granule_core::raw::queue::IndexLock;

use crate::model::{Cells, check, spawn};

/// Both sides get an open lock, and a cell that stands for the memory which is kept by its index.
fn with_worker(worker: fn(&IndexLock) -> bool, caller: fn(&IndexLock, &Cells)) {
    check(3, move || {
        let shared = Arc::new((IndexLock::new(), Cells::new(1)));
        shared.0.open();
        let other = Arc::clone(&shared);
        let thread = spawn(move || _ = worker(&other.0).then(|| (other.1.bump(0), other.0.end_work())));
        caller(&shared.0, &shared.1);
        thread.join().unwrap();
    });
}

#[test]
fn memory_passes_between_a_worker_and_a_caller() {
    with_worker(IndexLock::try_work, |lock, cell| {
        _ = lock.try_take().then(|| (cell.bump(0), lock.release()))
    });
}

#[test]
fn memory_goes_with_delegated_work_and_comes_back() {
    with_worker(IndexLock::try_work_delegated, |lock, cell| {
        assert!(lock.try_take());
        cell.bump(0);
        lock.delegate();
        lock.try_end_delegation().then(|| cell.bump(0));
    });
}
