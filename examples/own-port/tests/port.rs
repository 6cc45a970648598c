use granule::embedded::store::{BLOCK_BYTES, Item, LoadedLoops, Store};
use granule::embedded::{CpuCount, DynamicPool, Pool, conformance::Suite, set_pool};
use granule::{Site, model::Report, prelude::*};
use own_port::{Banks, Malloc, Posix};
use std::{
    collections::HashSet,
    sync::{Mutex, Once},
    thread,
    time::Duration,
};

fn started_pool(threads: usize) -> Pool<'static> {
    let posix = Posix::new().unwrap();
    let pool = DynamicPool::new_in(posix, threads, 32, Malloc).unwrap().leak();
    pool.start(&posix, threads).unwrap();
    // Without `std`, `install` runs its loops inline until some pool has been set.
    static FIRST: Once = Once::new();
    FIRST.call_once(|| set_pool(pool));
    *pool
}

/// Runs loops until two threads share one. A helper with a name was not started by the port.
fn assert_helpers_are_the_ports() {
    let caller = thread::current().id();
    let shared = (0..1000).any(|_| {
        let threads = Mutex::new(HashSet::new());
        (0..32).into_par_iter().for_each(|_| {
            thread::sleep(Duration::from_millis(1));
            let current = thread::current();
            assert!(current.id() == caller || current.name().is_none(), "{current:?} is not the port's");
            threads.lock().unwrap().insert(current.id());
        });
        threads.into_inner().unwrap().len() > 1
    });
    assert!(shared, "no loop was shared");
}

/// The estimated cost of the only loop that `pool` has run.
fn work_ns(pool: Pool<'_>) -> u64 {
    let report = Report::new("test").pool(pool).to_string();
    report.split(r#""work_ns": "#).nth(1).unwrap().split(',').next().unwrap().parse().unwrap()
}

#[test]
fn a_pool_sized_at_run_time_conforms() {
    let threads = Posix::new().unwrap().cpu_count().get().min(7) + 1;
    let pool = started_pool(threads);
    assert_eq!(pool.threads(), threads);
    Suite::new(pool).run().unwrap();
    #[cfg(feature = "std")]
    Suite::new(pool).panics().unwrap();
    pool.shut_down();
}

#[test]
fn loops_run_on_the_ports_threads() {
    let pool = started_pool(3);
    pool.install(assert_helpers_are_the_ports);
    pool.shut_down();
}

#[test]
fn a_second_pool_starts_from_a_saved_cost() {
    static SITE: Site = Site::new("sleep");
    static LOADED: LoadedLoops<4> = LoadedLoops::new();
    let run = |pause| (0..8).into_par_iter().with_site(&SITE).for_each(|_| thread::sleep(pause));
    let mut memory = [[[0; BLOCK_BYTES]; 8]; 2];

    let first = started_pool(2);
    (0..20).for_each(|_| first.install(|| run(Duration::from_millis(2))));
    Store::new(Banks(&mut memory)).save([Item::pool(first)]).unwrap();

    let second = started_pool(2);
    assert_eq!(Store::new(Banks(&mut memory)).load_pool(second, &LOADED).unwrap(), 1);
    // A report lists a loaded cost only once its loop has run. This call does no work, so the cost that remains
    // is the saved one, which one call lowers by half at most. A slow machine can only raise it.
    second.install(|| run(Duration::ZERO));
    assert!(work_ns(second) >= work_ns(first) / 4);
    [first, second].iter().for_each(Pool::shut_down);
}

#[cfg(feature = "std")]
#[test]
fn a_thread_pool_runs_on_the_port() {
    let builder = granule::ThreadPoolBuilder::new().num_threads(3).thread_name(|i| format!("worker {i}"));
    let pool = builder.platform(Posix::new().unwrap()).build().unwrap();
    pool.install(assert_helpers_are_the_ports);
}
