//! The deque, `join`, `scope`, and workers whose threads are borrowed.

use std::sync::{Arc, Weak};

use granule_core::iter::CallSite;
use granule_core::raw::queue::Deque;
use granule_core::raw::{HeapPool, RawPool, ThreadSource, join, scope};

use crate::model::{Barrier, Cells, Loom, check, model, spawn};
use crate::{bump_each, meet};

#[test]
fn each_entry_of_a_deque_is_taken_once_while_its_cells_are_reused() {
    check(3, || {
        let shared = Arc::new((Deque::<2>::new(), Cells::new(4)));
        let thief = |attempts| {
            let shared = Arc::clone(&shared);
            spawn(move || {
                let steal = |_| shared.0.steal(Some(&Loom::default()), |_| true);
                (0..attempts).filter_map(steal).for_each(|entry| shared.1.bump(entry.addr()));
            })
        };
        let thieves = [thief(2), thief(1)];
        let ((deque, cells), start) = (&*shared, shared.0.end());
        let pop = || deque.pop_since(Some(&Loom::default()), start).map(|entry| cells.bump(entry.addr()));
        for entry in 0..4 {
            cells.bump(entry);
            match deque.push(std::ptr::without_provenance_mut(entry)) {
                Some(_) => _ = deque.publish(),
                None => cells.bump(entry),
            }
            if entry == 2 {
                pop();
            }
        }
        while pop().is_some() {}
        thieves.into_iter().for_each(|thief| thief.join().unwrap());
        cells.assert_all(2);
    });
}

fn comb(pool: &RawPool<'_>, cells: &Cells, teeth: usize) {
    match teeth {
        0 => cells.bump(0),
        _ => _ = join(CallSite::here(pool), || comb(pool, cells, teeth - 1), || cells.bump(teeth)),
    }
}

#[test]
fn joins_are_stolen_or_taken_back_or_find_the_deque_full() {
    model(2, 1, |storage| {
        let cells = Cells::new(4);
        comb(&storage.pool(), &cells, 3);
        cells.assert_all(1);
    });
}

#[test]
fn two_thieves_share_a_recursion() {
    model(3, 1, |storage| {
        let (pool, left, right) = (storage.pool(), Cells::new(2), Cells::new(2));
        join(CallSite::here(&pool), || comb(&pool, &left, 1), || comb(&pool, &right, 1));
        [left, right].iter().for_each(|cells| cells.assert_all(1));
    });
}

#[test]
fn no_wake_for_a_join_is_lost_nor_that_of_its_waiter() {
    model(2, 2, |storage| {
        let (pool, outer, inner) = (storage.pool(), Barrier::new(2), Barrier::new(2));
        let stolen = || {
            outer.pass();
            join(CallSite::here(&pool), || inner.pass(), || inner.pass());
        };
        join(CallSite::here(&pool), || outer.pass(), stolen);
    });
}

#[test]
fn a_waiting_thread_never_takes_a_job_from_outside_what_it_waits_for() {
    model(2, 1, |storage| {
        let (pool, lock) = (storage.pool(), loom::sync::Mutex::new(()));
        let hold_across_a_loop = || {
            let _held = lock.lock().unwrap();
            bump_each(&pool, 2);
        };
        join(CallSite::here(&pool), hold_across_a_loop, || drop(lock.lock()));
    });
}

#[test]
fn a_scope_waits_for_tasks_on_deques_and_overflowed_ones() {
    model(2, 1, |storage| {
        let cells = &Cells::new(4);
        scope(CallSite::here(&storage.pool()), |scope| {
            scope.spawn(|scope| {
                cells.bump(0);
                scope.spawn(|_| cells.bump(1));
            });
            (2..4).for_each(|task| scope.spawn(move |_| cells.bump(task)));
        });
        cells.assert_all(1);
    });
}

#[test]
fn a_scope_that_need_not_wait_still_sees_its_stolen_task() {
    model(2, 3, |storage| {
        let cells = Cells::new(1);
        scope(CallSite::here(&storage.pool()), |scope| scope.spawn(|_| cells.bump(0)));
        cells.assert_all(1);
    });
}

#[test]
fn two_callers_trade_queues() {
    // With no worker, nothing but the queue orders one caller after the other.
    check(2, || {
        let storage = Arc::new(HeapPool::new(Loom::default(), 2));
        let fork = |storage: &HeapPool| {
            // The inner job is taken back after the last fence.
            let cells = Cells::new(3);
            comb(&storage.pool(), &cells, 2);
            cells.assert_all(1);
        };
        let other = Arc::clone(&storage);
        let second = spawn(move || fork(&other));
        fork(&storage);
        second.join().unwrap();
    });
}

#[test]
fn no_wake_for_a_task_is_lost() {
    model(2, 2, |storage| {
        let barrier = Barrier::new(2);
        scope(CallSite::here(&storage.pool()), |scope| (0..2).for_each(|_| scope.spawn(|_| barrier.pass())));
    });
}

struct Source<F>(F);

impl<F: Fn(usize) + Send + Sync> ThreadSource for Source<F> {
    fn request(&self, index: usize) {
        self.0(index);
    }
}

/// Calls `test` with a pool whose one worker is absent, and with a function that joins the threads requested so far.
fn with_requested_worker(is_borrowed: bool, test: impl FnOnce(&Arc<HeapPool>, &dyn Fn())) {
    let requested = Arc::new(std::sync::Mutex::new(Vec::new()));
    let storage = Arc::new_cyclic(|this: &Weak<HeapPool>| {
        let (mut storage, this, requested) =
            (HeapPool::new(Loom::default(), 2), this.clone(), Arc::clone(&requested));
        storage.set_thread_source(Box::new(Source(move |index| {
            let storage = this.upgrade().unwrap();
            let thread = spawn(move || storage.pool().run_worker(index, is_borrowed));
            requested.lock().unwrap().push(thread);
        })));
        storage
    });
    storage.pool().detach_threads();
    test(&storage, &|| {
        let threads = std::mem::take(&mut *requested.lock().unwrap());
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn no_request_is_lost_while_a_borrowed_thread_retires() {
    check(2, || {
        with_requested_worker(true, |storage, join_all| {
            (0..2).for_each(|_| meet(&storage.pool()));
            join_all();
        });
    });
}

#[test]
fn a_pool_that_is_reopened_requests_the_worker_that_left() {
    check(2, || {
        with_requested_worker(false, |storage, join_all| {
            for _ in 0..2 {
                meet(&storage.pool());
                storage.pool().shut_down();
                join_all();
                assert_eq!(storage.pool().parked_workers(), 1);
                storage.pool().reopen();
            }
        });
    });
}
