//! Being a good guest: the global pool, hooks, a host's threads and shutdown. The modules add `fork`, signals and
//! affinity.

#[cfg(target_os = "linux")]
mod affinity;
#[path = "../common/mod.rs"]
mod common;
#[cfg(unix)]
mod fork;
#[cfg(unix)]
mod signals;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use common::{Meeting, Planted, catch, dawdle, is_rerun, plant, rerun};
use granule::prelude::*;
use granule::{Schedule, Scope, ThreadPool, ThreadPoolBuilder, current_num_threads};

/// The names of `threads` threads that work on one loop at once.
fn meet(threads: usize) -> BTreeSet<String> {
    let meeting = Meeting::default();
    let name = |_| {
        meeting.wait_for(threads);
        thread::current().name().unwrap_or_default().to_owned()
    };
    (0..threads).into_par_iter().with_schedule(Schedule::Static).map(name).collect()
}

fn slow_sum() -> u64 {
    (0..10_000).into_par_iter().map(dawdle).sum()
}

type Log = Arc<Mutex<BTreeSet<(&'static str, usize)>>>;

fn logging(threads: usize) -> (ThreadPoolBuilder, Log) {
    let log = Log::default();
    let hook = |event| {
        let log = Arc::clone(&log);
        move |index| assert!(log.lock().unwrap().insert((event, index)))
    };
    (
        ThreadPoolBuilder::new().num_threads(threads).start_handler(hook("start")).exit_handler(hook("exit")),
        log,
    )
}

#[test]
fn hooks_run_once_on_each_worker_and_shutdown_joins_them() {
    let (builder, log) = logging(3);
    let pool = builder.thread_name(|index| format!("w{index}\0!")).build().unwrap();
    assert_eq!(pool.install(|| meet(3)), ["w0", "w1", "w2"].map(String::from).into());
    let each_worker = |event| (0..3).map(move |index| (event, index));
    assert_eq!(*log.lock().unwrap(), each_worker("start").collect());
    pool.shut_down();
    assert_eq!(*log.lock().unwrap(), each_worker("start").chain(each_worker("exit")).collect());
    assert_eq!(pool.install(slow_sum), 49_995_000);
}

#[test]
fn hooks_see_their_own_pool_and_start_no_other() {
    if !is_rerun() {
        return drop(rerun(&[]));
    }
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let log = Arc::clone(&seen);
    let hook =
        move |_| _ = log.lock().unwrap().insert((granule::current_thread_index(), current_num_threads()));
    drop(ThreadPoolBuilder::new().num_threads(3).start_handler(hook.clone()).exit_handler(hook).build());
    assert_eq!(*seen.lock().unwrap(), [(Some(0), 3), (Some(1), 3), (Some(2), 3)].into());
    assert_eq!(granule::current_thread_index(), None);
    granule::forbid_global_pool().unwrap();
}

#[test]
fn a_worker_whose_hook_panics_still_works() {
    let pool = ThreadPoolBuilder::new().num_threads(2).start_handler(|_| plant(0)).exit_handler(|_| plant(0));
    assert_eq!(pool.build().unwrap().install(|| meet(2)).len(), 2);
}

/// Panics with a payload whose drop does the same.
fn panic_for_ever() {
    struct Mine;
    impl Drop for Mine {
        fn drop(&mut self) {
            panic_for_ever();
        }
    }
    std::panic::resume_unwind(Box::new(Mine));
}

#[test]
fn a_hook_s_payload_may_panic_too() {
    let builder = ThreadPoolBuilder::new().num_threads(2);
    let builder = builder.start_handler(|_| panic_for_ever()).exit_handler(|_| panic_for_ever());
    assert_eq!(builder.build().unwrap().install(|| meet(2)).len(), 2);
}

#[test]
fn a_host_s_payload_may_panic_too() {
    let asked = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&asked);
    let host = move |_| {
        count.fetch_add(1, Relaxed);
        panic_for_ever();
    };
    let pool = ThreadPoolBuilder::new().num_threads(2).host(host).build().unwrap();
    let items = (0..100).into_par_iter().with_schedule(Schedule::Static);
    assert_eq!((pool.install(|| items.sum::<u32>()), asked.load(Relaxed)), (4_950, 1));
}

#[test]
fn shutting_down_from_inside_a_loop_does_not_deadlock() {
    let (builder, log) = logging(3);
    let (pool, meeting) = (builder.build().unwrap(), Meeting::default());
    pool.install(|| {
        (0..3).into_par_iter().for_each(|_| {
            meeting.wait_for(3);
            common::pool(1).install(|| pool.shut_down());
        });
    });
    drop(pool);
    assert_eq!(log.lock().unwrap().len(), 6);
}

#[test]
fn the_global_pool_is_built_once_and_can_be_shut_down() {
    if !is_rerun() {
        return drop(rerun(&[("GRANULE_NUM_THREADS", "2")]));
    }
    let (builder, log) = logging(5);
    builder.build_global().unwrap();
    assert_eq!((current_num_threads(), meet(5).len()), (5, 5));
    let error = ThreadPoolBuilder::new().build_global().unwrap_err();
    assert!(error.to_string().starts_with("the global pool has already been used"));
    ThreadPool::global().shut_down();
    assert_eq!(log.lock().unwrap().len(), 10);
}

#[test]
fn the_global_pool_starts_its_threads_again_after_each_shutdown() {
    if !is_rerun() {
        return drop(rerun(&[]));
    }
    static LIVE: AtomicUsize = AtomicUsize::new(0);
    let builder = ThreadPoolBuilder::new().num_threads(3).start_handler(|_| _ = LIVE.fetch_add(1, Relaxed));
    builder.exit_handler(|_| _ = LIVE.fetch_sub(1, Relaxed)).build_global().unwrap();
    let use_all_threads = || {
        assert_eq!((meet(3).len(), LIVE.load(Relaxed)), (3, 3));
        ThreadPool::global().shut_down();
        assert_eq!(LIVE.load(Relaxed), 0);
    };
    (0..20).for_each(|_| use_all_threads());

    // No worker is lost or doubled by shutdowns that race with loops and with each other.
    let churn = || {
        for _ in 0..100 {
            assert_eq!((0..100).into_par_iter().with_schedule(Schedule::Static).sum::<u32>(), 4_950);
            ThreadPool::global().shut_down();
        }
    };
    thread::scope(|threads| (0..3).for_each(|_| _ = threads.spawn(churn)));
    use_all_threads();
}

#[test]
fn threads_that_a_host_never_gave_are_not_counted_on() {
    let run_two = |_, job: &(dyn Fn() + Sync)| {
        thread::scope(|scope| {
            scope.spawn(job);
            job();
        });
    };
    let meet_after_pauses = || {
        for _ in 0..3 {
            assert_eq!(meet(2).len(), 2);
            thread::sleep(std::time::Duration::from_millis(5));
        }
    };
    ThreadPoolBuilder::new().num_threads(8).run_on_host(run_two, meet_after_pauses).unwrap();
}

#[test]
fn a_host_may_spawn_a_task_while_a_join_asks_it_for_a_thread() {
    thread_local! {
        static SCOPE: Cell<Option<*const Scope<'static>>> = const { Cell::new(None) };
    }
    static TASKS: AtomicUsize = AtomicUsize::new(0);
    let spawn_once = |_refused| {
        if let Some(scope) = SCOPE.take() {
            // SAFETY: it is set only while the scope's closure runs.
            unsafe { &*scope }.spawn(|_| _ = TASKS.fetch_add(1, Relaxed));
        }
    };
    let pool = ThreadPoolBuilder::new().num_threads(2).host(spawn_once).build().unwrap();
    pool.scope(|scope| {
        SCOPE.set(Some(scope));
        assert_eq!(granule::join(|| 1, || 2), (1, 2));
        assert!(SCOPE.take().is_none(), "the host was not asked");
    });
    assert_eq!(TASKS.load(Relaxed), 1);
}

#[test]
fn a_forbidden_global_pool_leaves_loops_on_their_callers() {
    if !is_rerun() {
        return drop(rerun(&[("GRANULE_NUM_THREADS", "4")]));
    }
    granule::forbid_global_pool().unwrap();
    assert_eq!((current_num_threads(), slow_sum()), (1, 49_995_000));
    assert!(ThreadPoolBuilder::new().build_global().is_err());
    assert_eq!(common::pool(2).install(|| meet(2)).len(), 2);
}

fn rayon_pool(threads: usize) -> Arc<rayon::ThreadPool> {
    Arc::new(
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|n| format!("host{n}"))
            .build()
            .unwrap(),
    )
}

#[test]
fn a_host_s_threads_are_borrowed_and_given_back() {
    let (host, (builder, log)) = (rayon_pool(2), logging(3));
    let spawner = Arc::clone(&host);
    let pool = builder.host(move |job| spawner.spawn(|| job.run())).build().unwrap();
    for _ in 0..30 {
        assert!(pool.install(|| meet(3)).is_superset(&["host0".into(), "host1".into()].into()));
        // This needs both of the host's threads.
        assert_eq!(host.broadcast(|_| pool.install(slow_sum)), [49_995_000; 2]);
    }
    assert!(log.lock().unwrap().is_empty(), "it started threads of its own");
}

#[test]
fn loops_finish_whatever_a_host_does_with_its_jobs() {
    let (asked, kept) = (Arc::new(AtomicUsize::new(0)), Arc::new(Mutex::new(Vec::new())));
    let (count, keep) = (Arc::clone(&asked), Arc::clone(&kept));
    let host = move |job: granule::HostJob| match count.fetch_add(1, Relaxed) {
        0 => drop(job),
        1 => plant(0),
        2 => job.run(),
        _ => keep.lock().unwrap().push(job),
    };
    let pool = ThreadPoolBuilder::new().num_threads(2).host(host).build().unwrap();
    for _ in 0..6 {
        let items = (0..100).into_par_iter().with_schedule(Schedule::Static);
        assert_eq!(pool.install(|| items.sum::<u32>()), 4_950);
    }
    assert_eq!(asked.load(Relaxed), 4, "each refusal is followed by a new request, and a queued job by none");
    drop(pool);
    kept.lock().unwrap().pop().unwrap().run();
}

#[test]
fn a_host_that_only_runs_n_closures_serves_too() {
    let (host, builder) = (rayon_pool(3), || ThreadPoolBuilder::new().num_threads(3));
    let at_once =
        |count, job: &(dyn Fn() + Sync)| host.scope(|scope| (0..count).for_each(|_| scope.spawn(|_| job())));
    let names = builder().run_on_host(at_once, || meet(3)).unwrap();
    assert_eq!(names, ["host0", "host1", "host2"].map(String::from).into());
    assert_eq!(catch(|| builder().run_on_host(at_once, || plant(1))).err(), Some(Planted(1)));
    assert_eq!(
        builder().run_on_host(|count, job| (0..count).for_each(|_| job()), slow_sum).unwrap(),
        49_995_000
    );
    assert_eq!(builder().run_on_host(|_, _| {}, slow_sum).unwrap(), 49_995_000);
}
