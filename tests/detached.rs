//! Detached tasks, in-place scopes and broadcasts.

mod common;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::thread;

use common::{FOREVER, Meeting, Planted, catch, plant, pool};
use granule::prelude::*;
use granule::{ThreadPoolBuilder, broadcast, current_thread_index, spawn};

#[test]
fn detached_tasks_get_every_thread_wherever_they_were_spawned() {
    for threads in [1, 2, 5] {
        let pool = pool(threads);
        for is_inside in [false, true, false, true] {
            let ((sender, receiver), meeting) = (mpsc::channel(), Arc::new(Meeting::default()));
            for _ in 0..threads {
                let (sender, meeting) = (sender.clone(), Arc::clone(&meeting));
                let task =
                    move || sender.send((meeting.wait_for(threads), current_thread_index()).1).unwrap();
                if is_inside { pool.install(|| spawn(task)) } else { pool.spawn(task) }
            }
            let mut indices: Vec<_> = (0..threads).map(|_| receiver.recv_timeout(FOREVER).unwrap()).collect();
            indices.sort();
            assert!(indices.into_iter().eq((0..threads).map(Some)));
        }
    }
}

#[test]
fn tasks_outlive_their_pool_whose_threads_then_end() {
    let ((start, started), (sender, receiver)) = (mpsc::channel(), mpsc::channel());
    let exits = sender.clone();
    let pool = ThreadPoolBuilder::new().num_threads(2).exit_handler(move |_| exits.send("exit").unwrap());
    pool.build().unwrap().spawn(move || {
        started.recv_timeout(FOREVER).unwrap();
        spawn(move || sender.send("task").unwrap());
    });
    start.send(()).unwrap();
    assert_eq!(Vec::from_iter(receiver), ["task", "exit", "exit"]);
}

#[test]
fn no_task_is_lost_for_want_of_a_thread() {
    let hosted = |threads| ThreadPoolBuilder::new().num_threads(threads);
    let pools = [
        pool(1),
        pool(3),
        hosted(1).host(drop).build().unwrap(),
        hosted(3).host(drop).build().unwrap(),
        hosted(3).host(|job| _ = thread::spawn(|| job.run())).build().unwrap(),
        hosted(2).stack_size(usize::MAX / 4).build().unwrap(),
    ];
    for pool in pools {
        let (sender, receiver) = mpsc::channel();
        for task in 0..200 {
            let sender = sender.clone();
            pool.spawn(move || sender.send(task).unwrap());
            if task == 100 {
                pool.shut_down();
            }
        }
        assert_eq!((0..200).map(|_| receiver.recv_timeout(FOREVER).unwrap()).sum::<u32>(), 19_900);
    }
}

#[test]
fn a_panic_with_no_caller_goes_to_the_handler() {
    let (sender, receiver) = mpsc::channel();
    let builder = ThreadPoolBuilder::new().num_threads(1).start_handler(|_| plant(1));
    let pool = builder.panic_handler(move |panic| sender.send(*panic.downcast().unwrap()).unwrap()).build();
    pool.unwrap().spawn(|| plant(2));
    assert_eq!(Vec::<Planted>::from_iter(receiver), [Planted(1), Planted(2)]);
}

#[test]
fn an_in_place_scope_may_wait_for_as_many_tasks_as_threads() {
    for threads in [1, 3] {
        let (pool, not_send) = (pool(threads), Rc::new(()));
        for _ in 0..200 {
            let meeting = Meeting::default();
            pool.in_place_scope(|scope| {
                (0..threads).for_each(|_| scope.spawn(|_| meeting.wait_for(threads + 1)));
                meeting.wait_for(threads + 1);
                assert_eq!((current_thread_index(), Rc::strong_count(&not_send)), (None, 1));
            });
        }
    }
}

#[test]
fn all_later_work_sees_what_a_broadcast_has_set() {
    thread_local!(static INDEX: Cell<Option<usize>> = const { Cell::new(None) });
    let set = |context: granule::BroadcastContext<'_>| INDEX.replace(Some(context.index()));
    let check = || (0..2_000).into_par_iter().for_each(|_| assert_eq!(INDEX.get(), current_thread_index()));
    for threads in [1, 2, 4] {
        let [outside, inside] = [(); 2].map(|()| pool(threads));
        assert_eq!(outside.broadcast(set), vec![None; threads]);
        inside.install(|| (broadcast(set), check(), check()));
        for pool in [outside, inside] {
            pool.install(check);
            assert!(pool.broadcast(set).into_iter().eq((0..threads).map(Some)));
        }
    }
}

#[test]
fn items_may_broadcast() {
    for threads in [1, 2, 4] {
        let count = |_| broadcast(|context| context.num_threads()).len();
        assert_eq!(pool(threads).install(|| (0..20).into_par_iter().map(count).sum::<usize>()), 20 * threads);
    }
}

#[test]
fn a_broadcast_runs_everywhere_before_its_panic_goes_on() {
    let (pool, meeting) = (pool(3), Meeting::default());
    assert_eq!(
        catch(|| pool.broadcast(|_| {
            meeting.wait_for(3);
            plant(4)
        })),
        Err(Planted(4))
    );
}

#[test]
fn workers_begin_concurrent_broadcasts_in_one_order() {
    let pool = pool(4);
    let call = || {
        for _ in 0..300 {
            let meeting = Meeting::default();
            pool.broadcast(|_| meeting.wait_for(4));
        }
    };
    thread::scope(|threads| (0..3).for_each(|_| _ = threads.spawn(call)));
}

#[test]
fn a_pool_that_is_shut_down_runs_what_is_spawned_or_broadcast_from_inside() {
    for threads in [1, 3] {
        let (pool, (sender, receiver)) = (pool(threads), mpsc::channel());
        pool.shut_down();
        pool.install(|| spawn(move || sender.send(()).unwrap()));
        assert_eq!(receiver.try_recv(), Ok(()));
        let (other, (sender, receiver)) = (common::pool(threads), mpsc::channel());
        other.shut_down();
        other.install(|| spawn(move || sender.send(broadcast(|_| ()).len()).unwrap()));
        assert_eq!(receiver.try_recv(), Ok(threads));
        let count = || broadcast(|_| ()).len();
        let then_loop = || (count(), granule::join(count, || (0..9).into_par_iter().count()));
        assert_eq!(pool.install(then_loop), (threads, (threads, 9)));
        assert_eq!(pool.broadcast(|_| count()), vec![threads; threads]);
        let live = common::pool(1);
        assert_eq!(live.install(|| pool.install(|| live.install(count))), 1);
    }
}

#[test]
fn tasks_may_shut_their_pool_down_together() {
    let (pool, meeting, (sender, receiver)) =
        (Arc::new(pool(2)), Arc::new(Meeting::default()), mpsc::channel());
    for _ in 0..2 {
        let (own, meeting, sender) = (Arc::clone(&pool), Arc::clone(&meeting), sender.clone());
        pool.spawn(move || {
            meeting.wait_for(2);
            own.shut_down();
            sender.send(()).unwrap();
        });
    }
    (0..2).for_each(|_| receiver.recv_timeout(FOREVER).unwrap());
}

#[test]
fn a_start_handler_spawns_on_its_own_pool() {
    let (sender, receiver) = mpsc::channel();
    let report = move |_| {
        let sender = sender.clone();
        spawn(move || sender.send(granule::current_num_threads()).unwrap());
    };
    let _pool = ThreadPoolBuilder::new().num_threads(7).start_handler(report).build().unwrap();
    (0..7).for_each(|_| assert_eq!(receiver.recv_timeout(FOREVER), Ok(7)));
}
