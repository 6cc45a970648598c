//! Work that waits for its sibling ends, whatever its site has seen. A failure here is a hang, which `Meeting` ends
//! where it is used.

mod common;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use common::{Census, Meeting, Planted, catch, plant, pool};
use granule::prelude::*;
use granule::{join, scope};

/// Calls `call` many times with a function that takes a while or no time. Between those, it calls it with one that waits
/// until so many `threads` have called it. The runs are of each size that the scheduler treats differently, and outlast
/// a site's eagerness and its trials of fewer threads.
fn now_and_then(threads: usize, call: impl Fn(&(dyn Fn() + Sync))) {
    for (calls, micros) in
        [(0, 0), (1, 0), (9, 0), (50, 0), (3_000, 0), (342, 3), (600, 3), (200, 25), (0, 0)]
    {
        let spin = || {
            let start = Instant::now();
            while start.elapsed() < Duration::from_micros(micros) {}
        };
        (0..calls).for_each(|_| call(&spin));
        let meeting = Meeting::default();
        call(&|| meeting.wait_for(threads));
    }
}

fn tree(leaves: usize, leaf: &(dyn Fn() + Sync)) {
    if leaves == 1 {
        return leaf();
    }
    join(|| tree(leaves / 2, leaf), || tree(leaves - leaves / 2, leaf));
}

#[test]
fn a_producer_and_a_consumer_in_one_join() {
    for (capacity, every) in [(4, 1), (64, 1_000)] {
        pool(2).install(|| {
            for round in 1..=3_000 {
                let ((send, receive), items) =
                    (mpsc::sync_channel(capacity), if round % every == 0 { 100 } else { 8 });
                let produce = move || (0..items).for_each(|item| send.send(item).unwrap());
                assert_eq!(join(produce, move || receive.iter().count()).1, items);
            }
        });
    }
}

#[test]
fn the_halves_of_a_deep_join_meet_after_a_pause_in_a_fine_grained_recursion() {
    fn call(pause: &(dyn Fn() + Sync), leaf: &(dyn Fn() + Sync)) {
        let first_half = || {
            pause();
            join(|| join(leaf, leaf), || ());
        };
        join(first_half, || ());
    }
    pool(2).install(|| {
        (0..20_000).for_each(|_| call(&|| (), &|| ()));
        let meeting = Meeting::default();
        call(&|| thread::sleep(Duration::from_millis(1)), &|| meeting.wait_for(2));
    });
}

#[test]
fn a_waiting_caller_takes_a_half_while_the_worker_that_it_displaces_is_the_watcher() {
    let (pool, spawned) = (pool(2), Arc::new(Barrier::new(2)));
    // While this task keeps one worker busy, the other runs its second half, parks and becomes the watcher.
    let task = Arc::clone(&spawned);
    pool.spawn(move || _ = join(|| (0..2).for_each(|_| _ = task.wait()), || ()));
    spawned.wait();
    thread::sleep(Duration::from_millis(20));
    let stolen = Meeting::default();
    let first_half = || {
        spawned.wait();
        stolen.wait_for(2);
    };
    let second_half = || {
        stolen.wait_for(2);
        now_and_then(2, |leaf| _ = join(leaf, leaf));
    };
    pool.install(|| join(first_half, second_half));
}

#[test]
fn a_producer_that_is_a_loop() {
    for threads in [2, 4] {
        pool(threads).install(|| {
            for round in 0..600 {
                let ((send, receive), items) =
                    (mpsc::sync_channel(4), if round % 100 > 90 { 1_000 } else { 3 });
                let produce = move || (0..items).into_par_iter().for_each(|item| send.send(item).unwrap());
                assert_eq!(join(produce, move || receive.iter().count()).1, items);
            }
        });
    }
}

/// Calls `op` inside so many shared loops, whose other items have ended.
fn within_loops(depth: usize, op: &(dyn Fn() + Sync)) {
    let Some(depth) = depth.checked_sub(1) else { return op() };
    let item = |index| (index == 0).then(|| within_loops(depth, op));
    (0..2).into_par_iter().with_schedule(granule::Schedule::Static).for_each(|index| _ = item(index));
}

#[test]
fn items_meet_while_every_loop_slot_is_in_use() {
    for threads in [3, 4, 7] {
        let meet_in_order = |meet: &(dyn Fn() + Sync)| {
            let states = AtomicUsize::new(0);
            let items = (0..threads).into_par_iter().inspect(|_| meet());
            let items: Vec<_> = items.map_init(|| states.fetch_add(1, SeqCst), |_, index| index).collect();
            assert!(items.into_iter().eq(0..threads) && states.into_inner() <= threads);
        };
        pool(threads).install(|| within_loops(16, &|| now_and_then(threads, meet_in_order)));
    }
}

#[test]
fn a_rest_that_finds_no_loop_slot_is_taken_once() {
    let slow_loop = || {
        let states = AtomicUsize::new(0);
        let item = |_: &mut _, _| thread::sleep(Duration::from_millis(1));
        (0..200).into_par_iter().for_each_init(|| states.fetch_add(1, SeqCst), item);
        assert!(states.into_inner() <= 2);
    };
    pool(2).install(|| within_loops(8, &slow_loop));
}

#[test]
fn one_item_for_each_thread() {
    for threads in [2, 3, 8] {
        pool(threads).install(|| {
            let items = || (0..threads).into_par_iter();
            now_and_then(threads, |meet| items().for_each(|_| meet()));
            now_and_then(threads, |meet| items().with_max_len(1).for_each(|_| meet()));
            now_and_then(threads, |meet| {
                assert_eq!(items().inspect(|_| meet()).map(|_| 0.5).sum::<f64>(), threads as f64 / 2.0)
            });
            now_and_then(threads, |meet| {
                assert!(items().inspect(|_| meet()).collect::<Vec<_>>().into_iter().eq(0..threads))
            });
        });
    }
}

#[test]
fn items_that_meet_at_every_call_outlast_the_trials_of_fewer_threads() {
    for threads in [2, 4] {
        pool(threads).install(|| {
            for _ in 0..1_000 {
                let meeting = Meeting::default();
                (0..threads).into_par_iter().for_each(|_| meeting.wait_for(threads));
            }
        });
    }
}

#[test]
fn one_leaf_for_each_thread() {
    for threads in [2, 5, 8] {
        pool(threads).install(|| now_and_then(threads, |meet| tree(threads, meet)));
    }
}

#[test]
fn siblings_in_nested_work() {
    pool(4).install(|| {
        let pair = |meet: &(dyn Fn() + Sync)| (0..2).into_par_iter().for_each(|_| meet());
        now_and_then(4, |meet| (0..2).into_par_iter().for_each(|_| pair(meet)));
        now_and_then(4, |meet| (0..2).into_par_iter().for_each(|_| tree(2, meet)));
        now_and_then(4, |meet| _ = join(|| pair(meet), || pair(meet)));
        now_and_then(4, |meet| scope(|scope| (0..2).for_each(|_| scope.spawn(|_| pair(meet)))));
    });
}

#[test]
fn a_join_after_a_fine_grained_recursion() {
    let after_tree = |meet: &(dyn Fn() + Sync)| {
        tree(512, &|| ());
        join(meet, meet);
    };
    pool(2).install(|| now_and_then(2, |meet| _ = join(|| (), || after_tree(meet))));
}

#[test]
fn a_waiting_caller_takes_the_job_when_no_worker_is_free() {
    pool(2).install(|| {
        let caller = thread::current().id();
        now_and_then(2, |meet| {
            let both = Meeting::default();
            (0..2).into_par_iter().with_schedule(granule::Schedule::Static).for_each(|_| {
                both.wait_for(2);
                if thread::current().id() != caller {
                    join(meet, meet);
                }
            });
        });
    });
}

#[test]
fn siblings_on_many_callers() {
    let pool = pool(2);
    // The halves need both threads, so only one caller's meet at a time. The others hold an index, or wait for one.
    thread::scope(|callers| {
        let meeting = callers.spawn(|| now_and_then(2, |meet| pool.install(|| tree(2, meet))));
        while !meeting.is_finished() {
            let others = [(); 12].map(|()| callers.spawn(|| pool.join(thread::yield_now, thread::yield_now)));
            others.into_iter().for_each(|other| _ = other.join().unwrap());
        }
    });
}

#[test]
fn a_caller_whose_rest_is_taken_makes_its_state_once() {
    pool(2).install(|| {
        now_and_then(2, |meet| {
            let states = AtomicUsize::new(0);
            (0..64).into_par_iter().for_each_init(
                || states.fetch_add(1, SeqCst),
                |_, index| match index {
                    0 | 63 => meet(),
                    _ => thread::yield_now(),
                },
            );
            assert!(states.into_inner() <= 2);
        });
    });
}

#[test]
fn a_panic_on_either_side_of_a_taken_rest_drops_each_item_once() {
    pool(2).install(|| {
        for panicking in [0, 63, 0, 63] {
            let census = Census::default();
            let call = |meeting: Option<&Meeting>| {
                let items = Vec::from_iter((0..64).map(|index| (index, census.make(index))));
                let visit = |&(index, _): &_| {
                    if let Some(meeting) = meeting.filter(|_| index == 0 || index == 63) {
                        meeting.wait_for(2);
                        if index == panicking {
                            plant(index)
                        }
                    }
                };
                catch(|| items.into_par_iter().inspect(visit).collect::<Vec<_>>().len())
            };
            (0..3_000).for_each(|_| assert_eq!(call(None), Ok(64)));
            assert_eq!(call(Some(&Meeting::default())), Err(Planted(panicking)));
            census.assert_all_dropped();
        }
    });
}
