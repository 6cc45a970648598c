//! Threads that call a pool from outside: their indices, the pool's size as a limit, and handing calls over.

mod common;

use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use common::{Census, FOREVER, Meeting, Planted, catch, dawdle, is_rerun, plant, pool, rerun};
use granule::prelude::*;
use granule::{ThreadPool, ThreadPoolBuilder, current_num_threads, current_thread_index, join, scope};

/// Has so many threads call `call` at once.
fn on_callers(callers: usize, call: impl Fn() + Sync) {
    thread::scope(|threads| (0..callers).for_each(|_| _ = threads.spawn(&call)));
}

/// Calls `item` from each kind of parallel call, and on the current pool.
fn in_each_kind_of_call(item: &(dyn Fn() + Sync)) {
    for len in [1, 3, 200] {
        let items = || (0..len).into_par_iter().inspect(|_| item());
        items().for_each(drop);
        assert!(items().collect::<Vec<_>>().into_iter().eq(0..len));
        assert_eq!(items().map(|_| 0.5).sum::<f64>(), f64::from(len) / 2.0);
        assert_eq!(items().find_first(|&index| index == len - 1), Some(len - 1));
        assert_eq!(items().fold(|| 0, |count, _| count + 1).inspect(|_| item()).sum::<i32>(), len);
        assert_eq!(items().fold(|| 0.0, |sum, _| sum + 1.0).inspect(|_| item()).sum::<f64>(), f64::from(len));
        let add = |a, b| (item(), a + b).1;
        assert_eq!(items().chain(items()).map(|_| 1).reduce(|| 0, add), 2 * len);
        assert_eq!(items().map(|_| 1).reproducible().reduce(|| 0, add), len);
        assert_eq!(items().map(|_| 1).prefix_scan(|| 0, |a, b| add(*a, *b)).last(), Some(&len));
        assert_eq!(items().map(|_| 0).histogram(1), [len as usize]);
    }
    Vec::from_iter((0..100).rev()).par_sort_by(|a, b| (item(), a.cmp(b)).1);
    Vec::from_iter((0..100).rev()).par_sort_unstable_by(|a, b| (item(), a.cmp(b)).1);
    join(item, item);
    scope(|scope| (item(), scope.spawn(|_| item())));
    granule::in_place_scope(|scope| scope.spawn(|_| item()));
}

#[test]
fn an_index_belongs_to_one_thread_at_a_time() {
    if !is_rerun() {
        return ["1", "2", "5"].into_iter().for_each(|threads| _ = rerun(&[("RAYON_NUM_THREADS", threads)]));
    }
    assert_eq!(current_thread_index(), None);
    assert_eq!(current_num_threads().to_string(), std::env::var("RAYON_NUM_THREADS").unwrap());
    let slots: Vec<_> = (0..current_num_threads()).map(|_| Mutex::new(())).collect();
    let item = || {
        let index = current_thread_index().expect("an item has an index");
        let _slot = slots[index].try_lock().expect("no other thread has the index");
        dawdle(black_box(7));
        assert_eq!(join(current_thread_index, || ()).0, Some(index));
    };
    on_callers(6, || {
        (0..10).for_each(|_| in_each_kind_of_call(&item));
        assert_eq!(current_thread_index(), None);
    });
}

#[test]
fn a_pool_runs_no_more_than_its_size_at_once() {
    for threads in [1, 2, 3] {
        let (pool, running, most) = (pool(threads), AtomicUsize::new(0), AtomicUsize::new(0));
        let job = || {
            most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            thread::sleep(Duration::from_micros(200));
            running.fetch_sub(1, SeqCst);
        };
        on_callers(32, || {
            pool.install(job);
            pool.install(|| (0..4).into_par_iter().for_each(|_| job()));
            pool.in_place_scope(|scope| scope.spawn(|_| job()));
        });
        assert!(most.into_inner() <= threads);
    }
}

#[test]
fn as_many_callers_as_threads_work_on_their_own_threads() {
    let (pool, meeting) = (pool(4), Meeting::default());
    on_callers(4, || {
        let caller = thread::current().id();
        assert_eq!(pool.install(|| (meeting.wait_for(4), thread::current().id()).1), caller);
    });
}

#[test]
fn a_caller_that_calls_again_and_again_does_not_keep_others_out() {
    let (pool, has_ended) = (pool(1), AtomicBool::new(false));
    thread::scope(|threads| {
        threads.spawn(|| {
            while !has_ended.load(SeqCst) {
                pool.install(|| thread::sleep(Duration::from_micros(200)));
            }
        });
        (0..100).for_each(|_| pool.install(|| ()));
        has_ended.store(true, SeqCst);
    });
}

thread_local!(static IS_SET_UP: Cell<bool> = const { Cell::new(false) });

fn deep(levels: u32) -> u32 {
    let frame = black_box([1_u8; 4096]);
    levels.checked_sub(1).map_or(0, |levels| deep(levels) + u32::from(black_box(&frame)[7]))
}

#[test]
fn names_stacks_and_handlers_hold_for_all_of_a_pools_work() {
    type Check = fn() -> bool;
    let settings: [(_, Check); 3] = [
        (ThreadPoolBuilder::new().thread_name(|index| format!("w{index}")), || {
            thread::current().name() == Some(&format!("w{}", current_thread_index().unwrap()))
        }),
        (ThreadPoolBuilder::new().start_handler(|_| IS_SET_UP.set(true)), || IS_SET_UP.get()),
        (ThreadPoolBuilder::new().stack_size(64 << 20), || deep(2_000) == 2_000),
    ];
    for (threads, (builder, holds)) in (1..).zip(settings) {
        let pool = builder.num_threads(threads).build().unwrap();
        assert_eq!(
            (pool.install(holds), pool.join(holds, holds), pool.scope(|_| holds())),
            (true, (true, true), true)
        );
        pool.in_place_scope(|scope| scope.spawn(|_| assert!(holds())));
    }
}

#[test]
fn the_global_pools_handlers_hold_for_each_kind_of_call() {
    if !is_rerun() {
        return drop(rerun(&[]));
    }
    ThreadPoolBuilder::new().start_handler(|_| IS_SET_UP.set(true)).build_global().unwrap();
    (0..100).for_each(|_| in_each_kind_of_call(&|| assert!(IS_SET_UP.get())));
}

#[test]
fn a_variable_has_every_caller_hand_over() {
    if !is_rerun() {
        return drop(rerun(&[("GRANULE_HAND_OVER", "1")]));
    }
    thread_local!(static BUFFER: RefCell<u32> = const { RefCell::new(0) });
    BUFFER.with_borrow_mut(|_| in_each_kind_of_call(&|| BUFFER.with_borrow_mut(|count| *count += 1)));

    let census = Census::default();
    let items = census.make_all(&Vec::from_iter(0..500)).into_par_iter();
    let keep = |item: common::Counted<'_>| if *item.value == 300 { plant(300) } else { *item.value };
    assert_eq!(catch(|| items.map(keep).collect::<Vec<_>>()), Err(Planted(300)));
    census.assert_all_dropped();
}

#[test]
fn pools_of_one_may_call_each_other() {
    fn back_and_forth(pools: [&ThreadPool; 2], calls: u32) -> u32 {
        calls
            .checked_sub(1)
            .map_or(0, |calls| pools[0].install(|| 1 + back_and_forth([pools[1], pools[0]], calls)))
    }
    let (first, second) = (pool(1), pool(1));
    thread::scope(|threads| {
        for pools in [[&first, &second], [&second, &first]] {
            threads.spawn(move || (0..20).for_each(|_| assert_eq!(back_and_forth(pools, 5), 5)));
        }
    });
}

#[test]
fn a_thread_keeps_its_index_through_a_pool_on_a_hosts_threads() {
    let (own, hosted) = (pool(1), ThreadPoolBuilder::new().num_threads(2).host(drop).build().unwrap());
    let caller = thread::current().id();
    assert_eq!(own.install(|| hosted.install(|| own.install(|| thread::current().id()))), caller);
}

#[test]
fn a_hosts_thread_may_call_the_pool_whose_only_index_waits_for_it() {
    let hosted = ThreadPoolBuilder::new().num_threads(2).host(|job| _ = thread::spawn(|| job.run())).build();
    let (own, hosted, meeting) = (pool(1), hosted.unwrap(), Meeting::default());
    let half = || (meeting.wait_for(2), own.install(|| 1)).1;
    assert_eq!(own.install(|| hosted.join(half, half)), (1, 1));
}

#[test]
fn work_may_wait_for_another_caller_while_its_own_caller_waits_for_it() {
    for hands_over in [false, true] {
        let builder = ThreadPoolBuilder::new().num_threads(2);
        let pool = if hands_over { builder.stack_size(1 << 20) } else { builder }.build().unwrap();
        let others: [&(dyn Fn() + Sync); 3] = [
            &|| on_callers(1, || pool.install(|| ())),
            &|| on_callers(1, || pool.in_place_scope(|scope| scope.spawn(|_| ()))),
            &|| {
                let (sender, receiver) = mpsc::channel();
                granule::spawn(move || sender.send(()).unwrap());
                receiver.recv_timeout(FOREVER).unwrap();
            },
        ];
        for other in others.iter().cycle().take(30) {
            let both = Barrier::new(2);
            pool.join(|| _ = both.wait(), || (both.wait(), other()));
        }
    }
}

#[test]
fn every_caller_works_where_the_pool_has_no_threads_of_its_own() {
    if !is_rerun() {
        return drop(rerun(&[]));
    }
    granule::forbid_global_pool().unwrap();
    let hosted = ThreadPoolBuilder::new().num_threads(2).host(drop).build().unwrap();
    for pool in [ThreadPool::global(), &hosted] {
        let meeting = Meeting::default();
        let item = |_| assert_eq!((meeting.wait_for(8), current_thread_index()).1, Some(0));
        on_callers(8, || pool.install(|| (0..1).into_par_iter().for_each(item)));
    }
}

#[test]
fn callers_work_in_turn_once_a_pool_is_shut_down() {
    let pool = ThreadPoolBuilder::new().num_threads(1).stack_size(1 << 20).build().unwrap();
    pool.shut_down();
    let alone = Mutex::new(0);
    on_callers(4, || (0..20).for_each(|_| pool.install(|| *alone.try_lock().unwrap() += 1)));
    assert_eq!((alone.into_inner().unwrap(), pool.broadcast(|context| context.index())), (80, vec![0]));
}
