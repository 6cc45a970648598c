//! Tasks that use several cores.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use granule::ThreadPool;
use granule::devices::testing::{FakeClock, FakeTask, Simulated};
use granule::devices::{Kernel, Link, Node, ReadWrite, Runtime, RuntimeBuilder};
use granule::model::{Arch, Kind, Work};
use granule::prelude::*;
use granule::tensor::{Order, Tensor};

use crate::common::{self, Meeting};

type Update = Kernel<(ReadWrite<u8>,)>;

/// Runs `chains` chains of `length` tasks.
fn run(runtime: &mut Runtime<'_>, kernel: &Update, chains: usize, length: usize) {
    let outcome = runtime.scope(|scope| {
        let tensors = (0..chains).map(|_| scope.register_owned(Tensor::zeroed(&[1], Order::C).unwrap()));
        let handles: Vec<_> = tensors.collect();
        handles
            .iter()
            .cycle()
            .take(chains * length)
            .try_for_each(|handle| scope.submit(kernel, (handle,), ()))
    });
    outcome.unwrap();
}

/// The time for the chains on a host of 16 threads, once they have been seen, and the median of the tasks' cores.
fn simulate(
    builder: RuntimeBuilder,
    cost: fn(FakeTask<'_>) -> f64,
    chains: usize,
    length: usize,
) -> (f64, usize) {
    let (pool, cores) = (common::pool(1), Arc::new(Mutex::new(Vec::new())));
    let seen = Arc::clone(&cores);
    let kernel = Update::new("moldable").cpu_parallel(move |_, (), cores| seen.lock().unwrap().push(cores));
    let clock = FakeClock { threads: 16, link: Link::new(0.1, 1000.0), cost: Box::new(cost) };
    let mut runtime = builder.fake_clock(clock).build(&pool).unwrap();
    run(&mut runtime, &kernel, chains, length);
    let start = runtime.fake_micros();
    cores.lock().unwrap().clear();
    run(&mut runtime, &kernel, chains, length);
    let mut cores = cores.lock().unwrap();
    cores.sort_unstable();
    (runtime.fake_micros() - start, cores[cores.len() / 2])
}

#[test]
fn a_few_large_tasks_fill_the_machine_and_many_take_a_core_each() {
    let cost = |task: FakeTask<'_>| 20.0 + 980.0 / task.cores as f64;
    // Each with the cores for a task that would be best.
    for (chains, length, best) in
        [(1, 3, 16), (1, 200, 16), (2, 100, 8), (4, 100, 4), (64, 20, 1), (1024, 1, 1)]
    {
        let (micros, cores) = simulate(RuntimeBuilder::new(), cost, chains, length);
        let least = (20.0 + 980.0 / best as f64) * (chains * length * best) as f64 / 16.0;
        println!("{chains} chains: {:.3} of the best time, on {cores} cores", micros / least);
        assert!(micros <= 1.25 * least && (cores == 1) == (best == 1), "{chains} chains");
    }
}

#[test]
fn cores_that_do_not_pay_are_not_taken() {
    let small = |task: FakeTask<'_>| 2.0 / task.cores as f64 + 3.0 * (task.cores - 1) as f64;
    let bound_by_memory = |task: FakeTask<'_>| 1000.0 / task.cores.min(4) as f64;
    assert_eq!(simulate(RuntimeBuilder::new(), small, 1, 500).1, 1);
    assert_eq!(simulate(RuntimeBuilder::new(), bound_by_memory, 1, 500).1, 4);
}

#[test]
fn all_cores_together_can_beat_a_device() {
    let cost = |task: FakeTask<'_>| if task.node == Node::HOST { 1600.0 / task.cores as f64 } else { 400.0 };
    let (micros, _) = simulate(RuntimeBuilder::new().simulated(Simulated::default()), cost, 1, 300);
    assert!(micros <= 1.1 * 300.0 * 100.0, "{micros}");
}

#[test]
fn running_tasks_never_have_more_cores_than_the_pool() {
    static BUSY: AtomicUsize = AtomicUsize::new(0);
    static WIDEST: AtomicUsize = AtomicUsize::new(0);
    let kernel = Update::new("sleeper").cpu_parallel(|_, (), cores| {
        assert!(BUSY.fetch_add(cores, Relaxed) + cores <= 6);
        WIDEST.fetch_max(cores, Relaxed);
        thread::sleep(Duration::from_micros(600 / cores as u64));
        BUSY.fetch_sub(cores, Relaxed);
    });
    let pool = common::pool(6);
    let mut runtime = RuntimeBuilder::new().build(&pool).unwrap();
    [1, 2, 3, 5, 40].into_iter().for_each(|chains| run(&mut runtime, &kernel, chains, 200 / chains));
    assert_eq!(WIDEST.load(Relaxed), 6);
}

#[test]
fn a_task_whose_loops_use_all_cores_keeps_no_other_from_starting() {
    static MEETINGS: std::sync::LazyLock<[Meeting; 3]> = std::sync::LazyLock::new(Default::default);
    let parallel = Kernel::<(), usize>::new("parallel").cpu(|(), round| {
        (0..2).into_par_iter().for_each(|_| {
            MEETINGS[round].wait_for(2);
            thread::sleep(Duration::from_millis(20));
        });
        // The second task waits for a short one, which the manual forbids, to show that both run at once.
        (round == 1).then(|| MEETINGS[2].wait_for(2));
    });
    let pool = common::pool(3);
    let outcome = RuntimeBuilder::new().build(&pool).unwrap().scope(|scope| {
        scope.submit(&parallel, (), 0).and_then(|()| scope.wait())?;
        scope.submit(&parallel, (), 1)?;
        thread::sleep(Duration::from_millis(10));
        scope.submit(&Kernel::<()>::new("short").cpu(|(), ()| MEETINGS[2].wait_for(2)), (), ())
    });
    outcome.unwrap();
}

#[test]
fn a_plain_implementation_gets_cores_only_if_its_loops_use_them() {
    let samples = |pool: &ThreadPool, kernel: Update, name| {
        run(&mut RuntimeBuilder::new().build(pool).unwrap(), &kernel, 1, 12);
        let model = pool.model(name, Kind::History);
        [1, 2].map(|cores| model.predict(Arch::cores(cores), 0, &Work::new().buffer::<u8>(&[1])).samples())
    };
    let pool = common::pool(2);
    let serial = Update::new("serial").cpu(|_, ()| thread::sleep(Duration::from_millis(1)));
    assert_eq!(samples(&pool, serial, "serial"), [12, 0]);
    let parallel = Update::new("parallel").cpu(|_, ()| {
        let meeting = Meeting::default();
        (0..2).into_par_iter().for_each(|_| {
            meeting.wait_for(2);
            thread::sleep(Duration::from_millis(20));
        });
    });
    let [one, two] = samples(&pool, parallel, "parallel");
    assert!(one > 0 && two > 0 && one + two == 12, "{one} and {two}");
}
