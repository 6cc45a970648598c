//! Private jobs, and the watcher that exposes them. A job that nobody exposes is a deadlock, or a watcher that ticks until
//! loom gives up.

use std::sync::Arc;

use granule_core::iter::adapt::{Apply, Mapped};
use granule_core::iter::consume::Reduce;
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Pipeline};
use granule_core::raw::queue::{Deque, Fenced, Popped};
use granule_core::raw::{RawPool, join};

use crate::for_each;
use crate::model::{Barrier, Cells, Loom, check, end_timeouts, pass, spawn, watched_model};

/// Runs `owner` beside a thread that marks, exposes and steals. Each entry is the number of a cell, which its owner bumps
/// before it pushes the entry, and which whoever gets the entry bumps again.
fn beside_a_watcher(entries: usize, owner: fn(&Deque<2>, &Cells)) {
    check(4, move || {
        let shared = Arc::new((Deque::<2>::new(), Cells::new(entries)));
        let other = Arc::clone(&shared);
        let watcher = spawn(move || {
            let ((deque, cells), platform) = (&*other, &Loom::default());
            deque.mark(platform);
            deque.expose(platform, Fenced::now(|| false), || ());
            std::iter::from_fn(|| deque.steal(Some(platform), |_| true))
                .for_each(|entry| cells.bump(entry.addr()));
        });
        owner(&shared.0, &shared.1);
        watcher.join().unwrap();
        shared.1.assert_all(2);
    });
}

fn offer_during(deque: &Deque<2>, cells: &Cells, entry: usize, op: impl FnOnce()) {
    cells.bump(entry);
    let position = deque.push(std::ptr::without_provenance_mut(entry)).unwrap();
    op();
    if deque.pop_private(position) || deque.pop(Some(&Loom::default()), position) != Popped::Stolen {
        cells.bump(entry);
    }
}

#[test]
fn a_private_entry_is_taken_once_while_its_place_is_reused() {
    beside_a_watcher(2, |deque, cells| (0..2).for_each(|entry| offer_during(deque, cells, entry, || ())));
}

#[test]
fn so_are_nested_ones() {
    beside_a_watcher(2, |deque, cells| {
        offer_during(deque, cells, 0, || offer_during(deque, cells, 1, || ()))
    });
}

#[test]
fn so_is_one_in_a_marked_place_whose_push_only_a_later_pop_shows() {
    beside_a_watcher(3, |deque, cells| {
        offer_during(deque, cells, 0, || ());
        offer_during(deque, cells, 1, || offer_during(deque, cells, 2, || ()));
    });
}

#[test]
fn so_are_those_that_their_owner_publishes_meanwhile() {
    beside_a_watcher(2, |deque, cells| {
        offer_during(deque, cells, 0, || {
            deque.publish();
            offer_during(deque, cells, 1, || ());
        });
    });
}

/// Calls `site` with a function that takes `nanos`, so that it is learned, and then explores a call of it with `second`.
fn after_learning(nanos: u64, site: impl Fn(&(dyn Fn(usize) + Sync)), second: &(dyn Fn(usize) + Sync)) {
    loom::stop_exploring();
    site(&|_| pass(nanos));
    // The workers get to park.
    (0..2).for_each(|_| loom::thread::yield_now());
    loom::explore();
    site(second);
}

/// The watcher may be anywhere in stopping when the second call begins.
#[test]
fn the_items_of_a_tiny_loop_meet() {
    watched_model(2, 3, |storage| {
        let barrier = Barrier::new(2);
        after_learning(0, |item| for_each(&storage.pool(), 0..2, item), &|_| barrier.pass());
    });
}

#[test]
fn they_meet_once_the_watch_has_stopped() {
    watched_model(2, 2, |storage| {
        let barrier = Barrier::new(2);
        let site = |item: &(dyn Fn(usize) + Sync)| {
            (0..12).for_each(|_| loom::thread::yield_now());
            for_each(&storage.pool(), 0..2, item);
        };
        after_learning(0, site, &|_| barrier.pass());
    });
}

#[test]
fn a_rest_that_may_be_taken_at_any_part_is_merged_in_order() {
    watched_model(2, 2, |storage| {
        let cells = Cells::new(3);
        let site = |item: &(dyn Fn(usize) + Sync)| {
            let singleton = |index| {
                item(index);
                vec![index]
            };
            let concatenate = Reduce(Vec::new, |a: Vec<_>, b| [a, b].concat());
            let joined = Mapped::new(RangeIter::from(0..3), Apply(singleton))
                .drive(CallSite::here(&storage.pool()), concatenate);
            assert_eq!(joined, [0, 1, 2]);
        };
        after_learning(0, site, &|index| {
            cells.bump(index);
            (0..6).for_each(|_| loom::thread::yield_now());
        });
        cells.assert_all(1);
    });
}

fn comb(pool: &RawPool<'_>, leaves: usize, leaf: &(dyn Fn(usize) + Sync)) {
    match leaves {
        1 => leaf(0),
        _ => _ = join(CallSite::here(pool), || leaf(leaves - 1), || comb(pool, leaves - 1, leaf)),
    }
}

#[test]
fn the_halves_of_a_tiny_join_meet() {
    watched_model(2, 2, |storage| {
        let (barrier, cells) = (Barrier::new(2), Cells::new(2));
        after_learning(0, |leaf| comb(&storage.pool(), 2, leaf), &|index| {
            barrier.pass();
            cells.bump(index);
        });
        cells.assert_all(1);
    });
}

fn meet(barrier: &Barrier) {
    barrier.pass();
    end_timeouts();
}

/// The thief does not know that the call is a surprise, so it wakes nobody for its own job.
#[test]
fn a_watcher_that_takes_work_leaves_another_on_watch() {
    watched_model(3, 1, |storage| {
        let barrier = Barrier::new(3);
        after_learning(0, |leaf| comb(&storage.pool(), 3, leaf), &|_| meet(&barrier));
    });
}

#[test]
fn a_caller_that_waits_watches_while_no_worker_is_free() {
    watched_model(2, 1, |storage| {
        let [outer, inner] = [2, 2].map(Barrier::new);
        after_learning(0, |leaf| comb(&storage.pool(), 3, leaf), &|index| {
            if index > 0 {
                outer.pass();
            }
            if index < 2 {
                inner.pass();
            }
        });
    });
}

#[test]
fn a_helper_takes_the_sibling_of_a_loop_before_its_items() {
    watched_model(2, 2, |storage| {
        let (pool, is_done) = (storage.pool(), (loom::sync::Mutex::new(false), loom::sync::Condvar::new()));
        let wait_for_sibling = |_| {
            let mut done = is_done.0.lock().unwrap();
            while !*done {
                done = is_done.1.wait(done).unwrap();
            }
        };
        let sibling = || {
            *is_done.0.lock().unwrap() = true;
            is_done.1.notify_all();
            end_timeouts();
        };
        join(CallSite::here(&pool), || for_each(&pool, 0..2, wait_for_sibling), sibling);
    });
}

/// So much work is worth waking one thread for, but not two.
#[test]
fn a_narrow_loop_is_widened_for_items_that_meet() {
    watched_model(3, 1, |storage| {
        let (pool, barrier) = (storage.pool(), Barrier::new(3));
        let site = |item: &(dyn Fn(usize) + Sync)| for_each(&pool, 0..3, item);
        after_learning(26_000, site, &|index| {
            meet(&barrier);
            if index == 0 {
                loom::stop_exploring();
            }
        });
        loom::explore();
    });
}
