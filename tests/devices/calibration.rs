//! Measuring every implementation ahead of time, and what a slow device costs afterwards.

use granule::devices::testing::{FakeClock, FakeTask, Simulated};
use granule::devices::{Error, Kernel, Link, Node, Read, ReadWrite, Runtime};
use granule::model::{Arch, Basis, Calibration, Kind, Work};
use granule::tensor::{Order, Tensor};
use granule::{ThreadPool, ThreadPoolBuilder};

use crate::common;

type Update = Kernel<(ReadWrite<u8>,)>;
type TileKernel = Kernel<(Read<u8>, Read<u8>, ReadWrite<u8>)>;

fn machine(
    pool: &ThreadPool,
    threads: usize,
    devices: usize,
    cost: impl Fn(FakeTask<'_>) -> f64 + Send + Sync + 'static,
) -> Runtime<'_> {
    let clock = FakeClock { threads, link: Link::new(5.0, 1000.0), cost: Box::new(cost) };
    crate::rig::by_clock(pool, devices, clock)
}

fn chain(runtime: &mut Runtime<'_>, kernel: &Update, len: usize, tasks: usize) -> Result<(), Error> {
    runtime.scope(|scope| {
        let data = scope.register_owned(Tensor::zeroed(&[len], Order::C)?);
        (0..tasks).try_for_each(|_| scope.submit(kernel, (&data,), ()))
    })
}

#[test]
fn every_implementation_is_measured_at_every_size_and_only_a_guess_is_warned_of() {
    const SIZES: [usize; 7] = [1, 10, 100, 1000, 2000, 5000, 10_000];
    if !common::is_rerun() {
        let stderr = String::from_utf8(common::rerun(&[]).stderr).unwrap();
        return assert!(stderr.lines().count() == 1 && stderr.contains("size 77"), "{stderr}");
    }
    let folder = tempfile::tempdir().unwrap();
    let open = |mode| ThreadPoolBuilder::new().model_dir(folder.path()).calibration(mode).build().unwrap();
    let kernel =
        Update::new("update").cpu(|_, ()| ()).named("naïve").cpu_parallel(|_, (), _| ()).named("blocked");
    let cost = |task: FakeTask<'_>| [500.0, 5.0][task.implementation];
    let pool = open(Calibration::Learn);
    let (mut runtime, mut runs) = (machine(&pool, 3, 1, cost), 0);
    for expected in [7 * 50, 7 * 50 + 7] {
        runtime.calibrate(&SIZES, |runtime, &len| (runs += 1, chain(runtime, &kernel, len, 1)).1).unwrap();
        assert_eq!(runs, expected);
    }
    let (model, device) =
        (pool.model("update", Kind::History), runtime.info(runtime.nodes().last().unwrap()).arch());
    for (arch, number) in
        [(Arch::CPU, 0), (Arch::CPU, 1), (Arch::cores(2), 1), (Arch::cores(3), 1), (device, 0)]
    {
        let basis = |len| model.predict(arch, number, &Work::new().buffer::<u8>(&[len])).basis();
        assert_eq!(SIZES.map(basis), [Basis::Measured; 7], "{arch}");
        let snapshot = model.snapshot();
        let series = snapshot.series().iter().find(|it| (it.arch(), it.implementation()) == (arch, number));
        assert_eq!(series.unwrap().name(), Some(["naïve", "blocked"][number]));
    }
    drop(runtime);
    drop(pool);

    let pool = open(Calibration::Frozen);
    let mut runtime = machine(&pool, 3, 1, cost);
    SIZES.into_iter().chain([77, 78]).for_each(|len| chain(&mut runtime, &kernel, len, 5).unwrap());
}

#[test]
fn what_ordinary_runs_have_learned_is_not_tried_anew_guessed_or_saved_again() {
    if !common::is_rerun() {
        return assert_eq!(String::from_utf8(common::rerun(&[]).stderr).unwrap(), "");
    }
    let (folder, kernel) = (tempfile::tempdir().unwrap(), Update::new("update").cpu(|_, ()| ()));
    let run = |mode, devices| {
        let pool = ThreadPoolBuilder::new().model_dir(folder.path()).calibration(mode).build().unwrap();
        let mut runtime =
            machine(&pool, 4, devices, |task| if task.node == Node::HOST { 100.0 } else { 5000.0 });
        chain(&mut runtime, &kernel, 1, 20).unwrap();
        pool.model("update", Kind::History).predict(Arch::CPU, 0, &Work::new().buffer::<u8>(&[1])).samples()
    };
    let modes = [
        (Calibration::Learn, 1),
        (Calibration::Learn, 1),
        (Calibration::Frozen, 1),
        (Calibration::AsNeeded, 0),
    ];
    assert_eq!(modes.map(|(mode, devices)| run(mode, devices)), [18, 38, 38, 38]);
}

#[test]
fn calibration_ends_though_a_device_can_run_nothing() {
    let (pool, kernel) = (common::pool(1), Update::new("large").cpu(|_, ()| ()));
    let mut runtime =
        crate::rig::in_lockstep([Simulated { memory: 50, ..Simulated::default() }]).build(&pool).unwrap();
    runtime.calibrate(&[100], |runtime, &len| chain(runtime, &kernel, len, 1)).unwrap();
    assert!((10..20).contains(&runtime.stats().tasks(Node::HOST)));
}

#[test]
fn a_device_that_was_saved_400_times_too_slow_is_retried_within_hundreds_of_tasks() {
    let kernel = Update::new("update").cpu(|_, ()| ());
    // Each time that the device now takes, with its share of the first run's 1,000 tasks. One that is still slow
    // gets three early retries in all.
    for (micros, expected) in [(10.0, 600..1000), (40_000.0, 1..2)] {
        let folder = tempfile::tempdir().unwrap();
        let run = |micros: f64, calibrates: bool| {
            let pool = ThreadPoolBuilder::new().model_dir(folder.path()).build().unwrap();
            let mut runtime =
                machine(&pool, 1, 1, move |task| if task.node == Node::HOST { 100.0 } else { micros });
            match calibrates {
                true => runtime.calibrate(&[1], |runtime, &len| chain(runtime, &kernel, len, 1)).unwrap(),
                false => chain(&mut runtime, &kernel, 1, 1000).unwrap(),
            }
            runtime.stats().tasks(runtime.nodes().last().unwrap())
        };
        assert_eq!(run(40_000.0, true), 10);
        let first = run(micros, false);
        assert!(expected.contains(&first), "{first} tasks");
        let later: u64 = (0..15).map(|_| run(micros, false)).sum();
        assert!(if micros < 100.0 { later > 14_900 } else { later == 2 }, "{later} tasks");
    }
}

/// The tasks of a Cholesky factorisation of 8 by 8 tiles.
fn factor(runtime: &mut Runtime<'_>, kernels: &[TileKernel; 4]) {
    let outcome = runtime.scope(|scope| {
        let tile = || scope.register_owned(Tensor::zeroed(&[1], Order::C).unwrap());
        let (a, none) = ([(); 8].map(|()| [(); 8].map(|()| tile())), tile());
        for k in 0..8 {
            scope.submit(&kernels[0], (&none, &none, &a[k][k]), ())?;
            (k + 1..8).try_for_each(|i| scope.submit(&kernels[1], (&a[k][k], &none, &a[i][k]), ()))?;
            for (i, j) in (k + 1..8).flat_map(|i| (k + 1..=i).map(move |j| (i, j))) {
                scope.submit(&kernels[2 + usize::from(i != j)], (&a[i][k], &a[j][k], &a[i][j]), ())?;
            }
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_slow_device_costs_at_most_a_twentieth_once_it_is_known() {
    let kernels = ["1", "3", "4", "6"].map(|cost| Kernel::new(cost).cpu(|_, ()| ()));
    for (threads, slowness) in
        [1, 2, 16].into_iter().flat_map(|it| [3.0, 20.0, 100.0].map(|slowness| (it, slowness)))
    {
        let [alone, offered] = [0, 1].map(|devices| {
            let pool = common::pool(1);
            let mut runtime = machine(&pool, threads, devices, move |task| {
                100.0
                    * task.kernel.parse::<f64>().unwrap()
                    * if task.node == Node::HOST { 1.0 } else { slowness }
            });
            (0..3).for_each(|_| factor(&mut runtime, &kernels));
            let start = runtime.fake_micros();
            (0..40).for_each(|_| factor(&mut runtime, &kernels));
            runtime.fake_micros() - start
        });
        println!("{threads} threads, a device {slowness} times slower: {:.3}", offered / alone);
        assert!(offered <= 1.05 * alone, "{threads} threads, {slowness} times slower");
    }
}
