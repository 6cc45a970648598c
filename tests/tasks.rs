//! `join` and `scope`.

mod common;

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};
use std::thread;

use common::{
    Census, FOREVER, Meeting, Planted, catch, dawdle, numbers, on_each_pool, plant, pool, property,
};
use granule::prelude::*;
use granule::{Scope, current_num_threads, current_thread_index, join, scope};

/// Applies `leaf` to each value, in a tree whose shape follows the values.
fn tree<T: Send>(values: &[u64], leaf: &(impl Fn(u64) -> T + Sync)) -> Vec<T> {
    if values.len() < 2 {
        return values.iter().map(|&value| leaf(dawdle(value))).collect();
    }
    let (left, right) = values.split_at(1 + values[0] as usize * 31 % (values.len() - 1));
    let (mut left, right) = join(|| tree(left, leaf), || tree(right, leaf));
    left.extend(right);
    left
}

#[test]
fn a_recursion_of_any_shape_keeps_order() {
    property(40, |random| {
        let values = numbers(random);
        assert_eq!(tree(&values, &|value| value), values);
        let with_loops = tree(&values, &|value| (0..value % 40).into_par_iter().map(dawdle).count() as u64);
        assert!(with_loops.into_iter().eq(values.iter().map(|value| value % 40)));
        assert_eq!(
            values.par_chunks(99).flat_map_iter(|part| tree(part, &|value| value)).collect::<Vec<_>>(),
            values
        );
    });
}

#[test]
fn a_first_join_uses_two_threads_and_a_first_comb_uses_all() {
    let meeting = Meeting::default();
    pool(2).join(|| meeting.wait_for(2), || meeting.wait_for(2));

    fn comb(teeth: usize, tooth: &(impl Fn() + Sync)) {
        if teeth > 0 {
            join(|| comb(teeth - 1, tooth), tooth);
        }
    }
    let (meeting, teeth) = (Meeting::default(), AtomicUsize::new(0));
    let tooth = || {
        meeting.wait_for(4);
        teeth.fetch_add(1, Relaxed);
    };
    // More than a deque holds.
    pool(4).install(|| comb(600, &tooth));
    assert_eq!(teeth.into_inner(), 600);
}

#[test]
fn after_a_panic_in_a_join_every_half_has_run_and_the_first_panic_goes_on() {
    property(30, |random| {
        let (values, census, ran) = (numbers(random), Census::default(), AtomicUsize::new(0));
        let leaf = |value| {
            ran.fetch_add(1, Relaxed);
            if value > 990 { plant(value) } else { census.make(value) }
        };
        let first = values.iter().find(|&&value| value > 990).map(|&value| Planted(value));
        assert_eq!(catch(|| tree(&values, &leaf)).err(), first);
        assert_eq!(ran.into_inner(), values.len());
        census.assert_all_dropped();
    });
}

#[test]
fn a_lock_may_be_held_across_a_join_or_a_scope() {
    property(6, |random| {
        let (values, total) = (numbers(random), Mutex::new(0));
        let values = &values[..values.len().min(150)];
        tree(values, &|value| {
            let mut total = total.lock().unwrap();
            *total += tree(&[61, 122, value], &|value| value)[2];
            scope(|scope| (0..3).for_each(|_| scope.spawn(|_| _ = dawdle(61))));
        });
        assert_eq!(total.into_inner().unwrap(), values.iter().sum::<u64>());
    });
}

#[test]
fn tasks_spawn_tasks_from_joins_loops_and_other_threads() {
    fn branch<'scope>(outer: &Scope<'scope>, depth: u32, seed: u64, leaves: &'scope AtomicUsize) {
        let Some(depth) = depth.checked_sub(1) else {
            leaves.fetch_add(1, Relaxed);
            return;
        };
        let spawn =
            |side| outer.spawn(move |outer| branch(outer, depth, dawdle(seed * 7 + side) % 1_000, leaves));
        match seed % 9 {
            0 | 1 => _ = join(|| spawn(0), || spawn(1)),
            2 | 3 => (0..2).into_par_iter().for_each(spawn),
            4 => scope(|inner| (0..2).for_each(|side| inner.spawn(move |_| spawn(side)))),
            5 if depth > 4 => thread::scope(|threads| _ = threads.spawn(|| (0..2).for_each(spawn))),
            _ => (0..2).for_each(spawn),
        }
    }
    property(15, |random| {
        let leaves = AtomicUsize::new(0);
        scope(|scope| branch(scope, 8, random.u64(..1_000), &leaves));
        assert_eq!(leaves.into_inner(), 256);
    });
}

#[test]
fn a_scope_s_closure_may_wait_for_its_tasks_and_they_for_each_other() {
    let (pool, meeting) = (pool(4), Meeting::default());
    for _ in 0..20 {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| sender.send(7).unwrap());
            assert_eq!(receiver.recv_timeout(FOREVER), Ok(7));
        });
    }
    pool.scope(|scope| (0..4).for_each(|_| scope.spawn(|_| meeting.wait_for(4))));
}

#[test]
fn every_task_runs_despite_panics() {
    on_each_pool(|| {
        let (census, ran) = (Census::default(), AtomicUsize::new(0));
        let outcome = catch(|| {
            scope(|scope| {
                for item in census.make_all(&[5; 2_000]) {
                    let ran = &ran;
                    scope.spawn(move |_| {
                        if ran.fetch_add(1, Relaxed) % 500 == 0 {
                            plant(*item.value)
                        }
                    });
                }
                plant(5)
            })
        });
        assert_eq!((outcome.err(), ran.into_inner()), (Some(Planted(5)), 2_000));
        census.assert_all_dropped();
    });
}

#[test]
fn stack_use_follows_depth_and_not_the_number_of_tasks() {
    fn chain<'scope>(scope: &Scope<'scope>, left: usize, ran: &'scope AtomicUsize) {
        ran.fetch_add(1, Relaxed);
        if left > 0 {
            scope.spawn(move |scope| chain(scope, left - 1, ran));
        }
    }
    const STACK: usize = 192 << 10;
    let run = || {
        let (pool, ran) =
            (granule::ThreadPoolBuilder::new().num_threads(3).stack_size(STACK).build(), 0.into());
        pool.unwrap().install(|| {
            scope(|scope| chain(scope, 49_999, &ran));
            scope(|scope| (0..50_000).for_each(|_| scope.spawn(|scope| chain(scope, 0, &ran))));
            (0..20_000).into_par_iter().for_each(|_| _ = join(|| ran.fetch_add(1, Relaxed), || dawdle(61)));
        });
        ran.into_inner()
    };
    assert_eq!(thread::Builder::new().stack_size(STACK).spawn(run).unwrap().join().unwrap(), 120_000);
}

#[test]
fn more_callers_than_deques_join_and_spawn_at_once() {
    // Only where a pool has no threads of its own can more callers work at once than its size.
    let pool = granule::ThreadPoolBuilder::new()
        .num_threads(2)
        .host(|job| drop(thread::spawn(|| job.run())))
        .build()
        .unwrap();
    let (meeting, values) = (Meeting::default(), Vec::from_iter(0..300));
    let call = || {
        let ran = AtomicUsize::new(0);
        pool.scope(|scope| {
            meeting.wait_for(14);
            (0..10).for_each(|_| scope.spawn(|_| _ = ran.fetch_add(tree(&values, &drop).len(), Relaxed)));
        });
        assert_eq!(ran.into_inner(), 3_000);
    };
    thread::scope(|threads| (0..14).for_each(|_| _ = threads.spawn(call)));
}

#[test]
fn thread_indices_are_distinct_within_a_loop() {
    pool(4).install(|| {
        assert_eq!(current_thread_index(), Some(0));
        let meeting = Meeting::default();
        let index = |_| {
            meeting.wait_for(4);
            current_thread_index().unwrap()
        };
        assert_eq!(
            (0..4).into_par_iter().map(index).collect::<HashSet<_>>(),
            (0..current_num_threads()).collect()
        );
    });
}
