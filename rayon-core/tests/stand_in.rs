//! What the stand-in adds to Granule's own pools. `.ci/checks/25-rayon` runs rayon's tests on it too.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, mpsc};
use std::{io, thread};

use rayon_core::{
    ThreadPool, ThreadPoolBuilder, Yield, current_thread_has_pending_tasks, current_thread_index, join,
    join_context, scope, spawn, spawn_fifo, yield_local, yield_now,
};

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

#[test]
fn callers_work_in_a_program_without_a_broadcast() {
    assert_eq!(pool(2).install(|| thread::current().id()), thread::current().id());
}

#[test]
fn both_front_ends_share_one_pool() {
    let index = || (current_thread_index(), granule::current_thread_index());
    assert_eq!(index(), (None, None));
    for (ours, theirs) in [granule::join(index, || ()).0, join(index, || ()).0] {
        assert!(ours.is_some() && ours == theirs);
    }
    assert_eq!(pool(7).install(granule::current_num_threads), 7);
    assert!(ThreadPoolBuilder::new().build_global().is_err());
}

#[test]
fn tasks_start_in_the_order_that_was_asked_for() {
    let (pool, (sender, receiver)) = (pool(1), mpsc::channel());
    let send = |number: u32| {
        let sender = sender.clone();
        move || sender.send(number).unwrap()
    };
    pool.scope_fifo(|scope| (0..1_000).for_each(|number| scope.spawn_fifo(move |_| send(number)())));
    assert!(receiver.try_iter().eq(0..1_000));
    pool.install(|| (0..1_000).for_each(|number| spawn_fifo(send(number))));
    assert!(receiver.iter().take(1_000).eq(0..1_000));
    pool.install(|| (0..1_000).for_each(|number| spawn(send(number))));
    assert!(receiver.iter().take(1_000).eq((0..1_000).rev()));
}

#[test]
fn a_thread_that_yields_runs_what_it_waits_for() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    let finish = || IS_DONE.store(true, SeqCst);
    for yield_once in [yield_now, yield_local] {
        let wait = || {
            assert_eq!((yield_once(), IS_DONE.swap(false, SeqCst)), (Some(Yield::Executed), true));
            assert_eq!((yield_once(), current_thread_has_pending_tasks()), (Some(Yield::Idle), Some(false)));
        };
        assert_eq!((yield_once(), current_thread_has_pending_tasks()), (None, None));
        pool(1).install(|| {
            spawn(finish);
            assert_eq!(current_thread_has_pending_tasks(), Some(true));
            wait();
            scope(|scope| (scope.spawn(|_| finish()), wait()));
            join(wait, finish);
        });
    }
}

#[test]
fn only_yield_now_takes_the_jobs_of_other_threads() {
    let (pool, (sender, receiver)) = (pool(1), mpsc::channel());
    pool.install(|| {
        thread::scope(|threads| _ = threads.spawn(|| pool.spawn(move || sender.send(()).unwrap())));
        assert_eq!([pool.yield_local(), pool.yield_now()], [Some(Yield::Idle), Some(Yield::Executed)]);
    });
    assert_eq!((receiver.try_recv(), pool.yield_now()), (Ok(()), None));
}

#[test]
fn a_half_has_migrated_only_if_another_thread_runs_it() {
    let both = Barrier::new(2);
    let meet = |context: rayon_core::FnContext| (both.wait(), context.migrated()).1;
    assert_eq!(pool(2).install(|| join_context(meet, meet)), (false, true));
    assert_eq!(pool(1).install(|| join_context(|a| a.migrated(), |b| b.migrated())), (false, false));
}

#[test]
fn a_spawn_handlers_error_ends_the_threads_that_it_has_started() {
    let mut threads = Vec::new();
    let builder = ThreadPoolBuilder::new().num_threads(5).thread_name(|index| format!("w{index}"));
    let built = builder.spawn_handler(|worker| match worker.name() {
        Some("w3") => Err(io::Error::other("no more")),
        _ => thread::Builder::new().spawn(|| worker.run()).map(|thread| threads.push(thread)),
    });
    assert_eq!(built.build().unwrap_err().to_string(), "no more");
    assert_eq!(threads.into_iter().map(|thread| thread.join().unwrap()).count(), 3);
}

#[test]
fn a_scoped_pool_runs_its_detached_tasks_before_it_returns() {
    static RAN: Mutex<Vec<u32>> = Mutex::new(Vec::new());
    let started = Mutex::new(Vec::new());
    let wrapper = |worker: rayon_core::ThreadBuilder| {
        started.lock().unwrap().push(worker.index());
        worker.run();
    };
    let spawn_twice = |pool: &ThreadPool| pool.spawn(|| spawn(|| RAN.lock().unwrap().push(1)));
    ThreadPoolBuilder::new().num_threads(3).build_scoped(wrapper, spawn_twice).unwrap();
    started.lock().unwrap().sort();
    assert_eq!((started.into_inner().unwrap(), RAN.lock().unwrap().clone()), (vec![0, 1, 2], vec![1]));
}

#[test]
fn the_current_thread_can_be_worker_0() {
    let adopt = || ThreadPoolBuilder::new().num_threads(3).use_current_thread().build();
    assert!(pool(1).install(adopt).is_err());
    let work = move || {
        let pool = adopt().unwrap();
        assert_eq!((pool.current_thread_index(), rayon_core::current_num_threads()), (Some(0), 3));
        assert!(adopt().is_err());
    };
    thread::spawn(work).join().unwrap();
}

#[test]
fn a_stalled_thread_runs_the_tasks_of_enclosing_scopes() {
    let (one, two) = (pool(1), pool(2));
    let (sender, receiver) = mpsc::channel();
    one.scope(|scope| {
        scope.spawn(move |_| sender.send(()).unwrap());
        two.install(move || receiver.recv().unwrap());
    });

    let ((sender, receiver), both) = (mpsc::channel(), &Barrier::new(2));
    two.scope(|scope| {
        let send = || (both.wait(), scope.spawn(move |_| sender.send(()).unwrap()));
        rayon_core::join(send, move || (both.wait(), receiver.recv().unwrap()));
    });
}
