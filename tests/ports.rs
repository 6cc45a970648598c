//! Pools on a platform of the user's own, in a program that has `std`.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::panic::catch_unwind;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;
use std::{future, io, task, thread};

use futures::executor::LocalPool;
use futures::task::LocalSpawnExt;
use granule::embedded::*;
use granule::prelude::*;
use granule::tensor::Global;
use granule::{Schedule, ThreadPool, ThreadPoolBuilder, current_num_threads, current_thread_index};

/// A system with three CPUs, which refuses threads from `refuses_from` on. Each number has its own `Local`s.
#[derive(Default)]
struct Own<const NUMBER: usize> {
    std: StdPlatform,
    refuses_from: Option<usize>,
    /// How many threads it has started and not joined.
    threads: Arc<AtomicUsize>,
}

// SAFETY: each thread has its own `Local`, and the other methods are `StdPlatform`'s.
unsafe impl<const NUMBER: usize> Platform for Own<NUMBER> {
    unsafe fn local(&self) -> Option<&Local> {
        thread_local!(static LOCALS: &'static [Local; 2] = Box::leak(Box::default()));
        Some(&LOCALS.with(|locals| *locals)[NUMBER])
    }

    fn timing(&self) -> Timing {
        self.std.timing()
    }

    fn now(&self) -> u64 {
        self.std.now()
    }

    fn park(&self, signal: &Signal) {
        self.std.park(signal);
    }

    fn unpark(&self, signal: &Signal) {
        self.std.unpark(signal);
    }

    fn yield_now(&self) {
        self.std.yield_now();
    }
}

impl<const NUMBER: usize> Threads for Own<NUMBER> {
    type Thread = thread::JoinHandle<()>;
    type Error = io::Error;

    fn spawn(
        &self,
        request: &ThreadRequest<'_>,
        main: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self::Thread> {
        if self.refuses_from == Some(request.index) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.threads.fetch_add(1, SeqCst);
        thread::Builder::new().name(format!("own-{}", request.index)).spawn(main)
    }

    fn join(&self, thread: Self::Thread) {
        thread.join().unwrap();
        self.threads.fetch_sub(1, SeqCst);
    }
}

impl<const NUMBER: usize> CpuCount for Own<NUMBER> {
    fn cpu_count(&self) -> NonZeroUsize {
        NonZeroUsize::new(3).unwrap()
    }
}

impl<const NUMBER: usize> ThreadUsage for Own<NUMBER> {
    fn thread_usage(&self) -> Option<Usage> {
        thread_local!(static READINGS: Cell<u64> = const { Cell::new(0) });
        Some(Usage::new(Duration::from_secs(READINGS.replace(READINGS.get() + 1)), Duration::ZERO))
    }
}

fn pool_with_room<const NUMBER: usize>(threads: usize) -> &'static Pool<'static> {
    DynamicPool::new_in(Own::<NUMBER>::default(), threads, 32, Global).unwrap().leak()
}

fn started<const NUMBER: usize>(threads: usize) -> &'static Pool<'static> {
    let pool = pool_with_room::<NUMBER>(8);
    pool.start(&Own::<NUMBER>::default(), threads).unwrap();
    pool
}

/// Calls `op` once on each thread of the current pool, all at the same time.
fn on_each_thread<R: Send + Ord>(op: impl Fn() -> R + Sync) -> BTreeSet<R> {
    let (all, results) = (Barrier::new(current_num_threads()), Mutex::new(BTreeSet::new()));
    (0..current_num_threads()).into_par_iter().with_schedule(Schedule::Static).for_each(|_| {
        all.wait();
        let result = op();
        results.lock().unwrap().insert(result);
    });
    results.into_inner().unwrap()
}

fn own_threads() -> usize {
    on_each_thread(|| thread::current().name().filter(|name| name.starts_with("own-")).map(String::from))
        .iter()
        .flatten()
        .count()
}

#[test]
fn loops_inside_install_run_on_that_pool_and_are_learned_there() {
    let pool = started::<0>(0);
    pool.install(|| {
        assert_eq!(own_threads(), 2);
        let seen = on_each_thread(|| (current_thread_index(), current_num_threads()));
        assert!(seen.into_iter().eq((0..3).map(|index| (Some(index), 3))));
    });
    assert!(pool.learned().any(|learned| learned.location().file() == file!()));
    pool.shut_down();
}

#[test]
fn joins_scopes_and_panics_work_there() {
    fn count(depth: u32) -> u32 {
        let (left, right) =
            if depth == 0 { (1, 0) } else { granule::join(|| count(depth - 1), || count(depth - 1)) };
        left + right
    }
    let pool = started::<0>(2);
    pool.install(|| {
        assert_eq!(count(16), 1 << 16);
        let both = Barrier::new(2);
        granule::scope(|scope| (0..2).for_each(|_| scope.spawn(|_| _ = both.wait())));
        let panic =
            catch_unwind(|| on_each_thread(|| assert_eq!(current_thread_index(), Some(0), "on a worker")));
        assert!(panic.unwrap_err().downcast_ref::<String>().unwrap().contains("on a worker"));
    });
    pool.shut_down();
}

#[test]
fn the_innermost_install_wins_among_pools_of_any_kind() {
    let (first, second, third) = (started::<0>(5), started::<0>(6), started::<1>(7));
    let shares_std = DynamicPool::new_in(StdPlatform::new(), 9, 1, Global).unwrap();
    let (native, global) = (ThreadPoolBuilder::new().num_threads(10).build().unwrap(), ThreadPool::global());
    type Op<'a> = &'a (dyn Fn() + Sync);
    let shares_std = shares_std.pool();
    type Install<'a> = &'a (dyn Fn(Op<'_>) + Sync);
    let installs: [(usize, Install<'_>); _] = [
        (5, &|op| first.install(op)),
        (6, &|op| second.install(op)),
        (7, &|op| third.install(op)),
        (9, &|op| shares_std.install(op)),
        (10, &|op| native.install(op)),
        (global.current_num_threads(), &|op| global.install(op)),
    ];
    let check = |inner: Op<'_>| {
        for (threads, install) in installs {
            install(&|| {
                inner();
                assert_eq!(granule::join(current_num_threads, current_num_threads), (threads, threads));
            });
        }
    };
    check(&|| check(&|| check(&|| ())));
    assert_eq!((current_num_threads(), current_thread_index()), (global.current_num_threads(), None));
    [first, second, third].into_iter().for_each(Pool::shut_down);
}

#[test]
fn a_pool_goes_on_with_the_threads_that_were_not_refused() {
    let pool = pool_with_room::<0>(8);
    let refusal = pool.start(&Own::<0> { refuses_from: Some(3), ..Own::default() }, 100).unwrap_err();
    assert_eq!(
        (refusal.kind(), pool.threads(), pool.install(own_threads)),
        (io::ErrorKind::WouldBlock, 3, 2)
    );
    pool.shut_down();
}

#[test]
fn a_thread_pool_takes_its_threads_cpus_usage_and_files_from_the_port() {
    struct Named(PathBuf);
    impl Files for Named {
        fn cache_dir(&self) -> Option<PathBuf> {
            Some(self.0.clone())
        }

        fn processor(&self) -> Option<String> {
            Some("Abacus".into())
        }
    }
    let (own, cache) = (Own::<0>::default(), tempfile::tempdir().unwrap());
    let threads = Arc::clone(&own.threads);
    let builder =
        ThreadPoolBuilder::new().platform(own).model_files(Named(cache.path().into())).model_store(true);
    let pool = builder.build().unwrap();
    pool.profiler().start();
    assert_eq!((pool.current_num_threads(), pool.install(own_threads), threads.load(SeqCst)), (3, 2, 2));
    assert_eq!(pool.broadcast(|context| context.index()), [0, 1, 2]);
    let workers = pool.profiler().report().workers;
    assert!(workers.iter().any(|worker| worker.user_time >= Some(Duration::from_secs(1))), "{workers:?}");

    let folder = pool.store().unwrap().path().to_owned();
    drop(pool);
    assert_eq!(threads.load(SeqCst), 0);
    assert!(
        folder.starts_with(cache.path()) && folder.to_str().unwrap().contains("abacus") && folder.is_dir()
    );
}

#[test]
fn a_lent_thread_helps_with_loops_and_runs_its_other_tasks_between_them() {
    let (pool, turns) = (pool_with_room::<0>(2), Arc::new(AtomicUsize::new(0)));
    let (counted, ready) = (Arc::clone(&turns), Arc::new(Barrier::new(2)));
    let has_begun = Arc::clone(&ready);
    let executor = thread::spawn(move || {
        // A future that is dropped leaves its index to the next.
        let mut first = Box::pin(pool.lend(1));
        assert!(first.as_mut().poll(&mut task::Context::from_waker(task::Waker::noop())).is_pending());
        drop(first);
        has_begun.wait();
        let mut tasks = LocalPool::new();
        let other = future::poll_fn(move |task| {
            counted.fetch_add(1, SeqCst);
            task.waker().wake_by_ref();
            task::Poll::Pending
        });
        tasks.spawner().spawn_local(other).unwrap();
        let (worker, handle) = futures::FutureExt::remote_handle(pool.lend(1));
        tasks.spawner().spawn_local(worker).unwrap();
        tasks.run_until(handle);
    });
    ready.wait();
    let turns_at_loop = || pool.install(|| on_each_thread(|| turns.load(SeqCst))).pop_first().unwrap();
    let turns: Vec<_> = (0..200).map(|_| turns_at_loop()).collect();
    assert!(turns.is_sorted_by(|earlier, later| earlier < later), "{turns:?}");
    pool.shut_down();
    executor.join().unwrap();
}

/// On a busy machine each yield costs a time slice, so thousands of them look like a hang.
#[test]
fn a_caller_that_hands_over_yields_only_a_few_times_if_the_clock_stands_still() {
    thread_local!(static YIELDS: Cell<usize> = const { Cell::new(0) });
    static HAS_SPUN: AtomicBool = AtomicBool::new(false);
    struct Stopped(StdPlatform);

    // SAFETY: the `Local` is `StdPlatform`'s, and nothing here unwinds.
    unsafe impl Platform for Stopped {
        unsafe fn local(&self) -> Option<&Local> {
            // SAFETY: the contract is the same.
            unsafe { self.0.local() }
        }

        fn timing(&self) -> Timing {
            self.0.timing()
        }

        fn now(&self) -> u64 {
            7
        }

        fn park(&self, signal: &Signal) {
            self.0.park(signal);
        }

        fn unpark(&self, signal: &Signal) {
            self.0.unpark(signal);
        }

        fn relax_when_crowded(&self) {
            YIELDS.set(YIELDS.get() + 1);
        }

        /// Without a timed sleep, the caller calls this once it has stopped spinning.
        fn yield_now(&self) {
            HAS_SPUN.fetch_or(YIELDS.get() > 0, SeqCst);
            thread::yield_now();
        }
    }

    let mut storage = granule_core::raw::HeapPool::new(Stopped(StdPlatform::default()), 1);
    storage.make_exclusive();
    let (workers, _) = granule_platform_std::Workers::start(storage, |_| thread::Builder::new());
    let pool = workers.pool();
    pool.set_cpus(NonZeroUsize::new(2).unwrap());
    let yields = thread::scope(|threads| {
        let second_caller = granule_core::raw::in_pool(&pool, || {
            let caller = threads.spawn(|| (granule_core::raw::in_pool(&pool, || ()), YIELDS.get()).1);
            while !HAS_SPUN.load(SeqCst) {
                thread::yield_now();
            }
            caller
        });
        second_caller.join().unwrap()
    });
    assert!(yields < 1_000, "{yields}");
}
