//! Placement on simulated machines, by a fake clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use granule::ThreadPool;
use granule::devices::testing::{FakeClock, FakeTask};
use granule::devices::{Kernel, Link, Node, Read, ReadWrite, Runtime};
use granule::tensor::{Order, Tensor};

use crate::common;

type Step = Kernel<(Read<u8>, ReadWrite<u8>)>;

const KERNELS: [&str; 2] = ["a", "b"];

/// Chains of tasks, each of which updates its chain's data and reads another's, or else a constant.
#[derive(Clone, Copy, Debug)]
struct Workload {
    /// The microseconds of each kernel on the host and on two devices.
    costs: [[f64; 3]; 2],
    threads: usize,
    /// The microseconds to move one chain's data.
    transfer: f64,
    chains: usize,
    length: usize,
    /// Whether the kernels take turns along each chain, rather than each chain having one.
    alternates: bool,
    reads_neighbour: bool,
}

const BASE: Workload = Workload {
    costs: [[100.0, 10.0, 40.0], [100.0, 300.0, 150.0]],
    threads: 2,
    transfer: 5.0,
    chains: 24,
    length: 40,
    alternates: false,
    reads_neighbour: false,
};

fn machine(
    pool: &ThreadPool,
    devices: usize,
    workload: Workload,
    cost: impl Fn(FakeTask<'_>) -> f64 + Send + Sync + 'static,
) -> Runtime<'_> {
    let link = Link::new(workload.transfer / 2.0, 2.0 / workload.transfer);
    let clock = FakeClock { threads: workload.threads, link, cost: Box::new(cost) };
    crate::rig::by_clock(pool, devices, clock)
}

impl Workload {
    /// Its tasks' times vary by a tenth either way.
    fn machine(self, pool: &ThreadPool) -> Runtime<'_> {
        machine(pool, 2, self, move |FakeTask { kernel, node, now, .. }| {
            let noise = 0.9 + 0.2 * Rng::with_seed(now.to_bits()).f64();
            noise * self.costs[usize::from(kernel == KERNELS[1])][node.index()]
        })
    }

    /// The time that it takes, with each kernel on the node that `fixed` says.
    fn run(&self, runtime: &mut Runtime<'_>, kernels: &[Step; 2], fixed: Option<[Node; 2]>) -> f64 {
        let start = runtime.fake_micros();
        let mut data = vec![[0_u8]; self.chains];
        let outcome = runtime.scope(|scope| {
            let constant = scope.register_owned(Tensor::zeroed(&[1], Order::C)?);
            let layout = granule::tensor::Layout::c(&[1])?;
            let views = data.iter_mut().map(|byte| granule::tensor::ViewMut::new(byte, layout));
            let chains =
                views.map(|view| view.map(|view| scope.register(view))).collect::<Result<Vec<_>, _>>()?;
            for (step, chain) in
                (0..self.length).flat_map(|step| (0..self.chains).map(move |chain| (step, chain)))
            {
                let kernel = (chain + if self.alternates { step } else { 0 }) % 2;
                let input = if self.reads_neighbour { &chains[chain ^ 1] } else { &constant };
                match fixed {
                    Some(nodes) => {
                        scope.submit_on(nodes[kernel], &kernels[kernel], (input, &chains[chain]), ())?
                    }
                    None => scope.submit(&kernels[kernel], (input, &chains[chain]), ())?,
                }
            }
            Ok(())
        });
        outcome.unwrap();
        runtime.fake_micros() - start
    }

    /// The runtime's own placement over the best fixed one: from nothing, and once it has learned.
    fn ratios(self) -> [f64; 2] {
        let (pool, kernels) = (common::pool(1), kernels());
        let mut runtime = self.machine(&pool);
        let times = [(); 2].map(|()| self.run(&mut runtime, &kernels, None));
        let nodes: Vec<_> = runtime.nodes().collect();
        let assignments = nodes.iter().flat_map(|&a| nodes.iter().map(move |&b| [a, b]));
        let best =
            assignments.map(|fixed| self.run(&mut runtime, &kernels, Some(fixed))).fold(f64::MAX, f64::min);
        times.map(|time| time / best)
    }
}

fn kernels() -> [Step; 2] {
    KERNELS.map(|name| Step::new(name).cpu(|_, ()| ()))
}

#[test]
fn placement_is_within_a_tenth_of_the_best_fixed_assignment() {
    let single = Workload { chains: 1, length: 1000, alternates: true, ..BASE };
    let cases = [
        ("each kernel has its node", BASE),
        ("independent tasks", Workload { chains: 1000, length: 1, ..BASE }),
        (
            "one device is best at all",
            Workload { costs: [[400.0, 10.0, 900.0], [300.0, 20.0, 900.0]], ..BASE },
        ),
        (
            "devices are useless",
            Workload { costs: [[10.0, 200.0, 300.0]; 2], threads: 8, length: 400, ..BASE },
        ),
        ("moving costs more than it gains", Workload { chains: 1000, length: 1, transfer: 500.0, ..BASE }),
        ("a chain should hop", single),
        ("a chain should not hop", Workload { transfer: 200.0, ..single }),
        ("a chain should move once", Workload { costs: [[100.0, 50.0, 90.0]; 2], transfer: 300.0, ..single }),
        ("chains are coupled", Workload { reads_neighbour: true, alternates: true, transfer: 20.0, ..BASE }),
    ];
    for (name, workload) in cases {
        let [cold, warm] = workload.ratios();
        println!("{name}: {cold:.3} from nothing, then {warm:.3}");
        assert!(warm <= 1.1, "{name}: {warm}");
    }
}

#[test]
fn so_it_is_on_random_machines() {
    let mut worst: f64 = 0.0;
    for seed in 0..8 {
        let mut random = Rng::with_seed(seed);
        let mut between = |least: f64, most: f64| least * (most / least).powf(random.f64());
        let (costs, transfer) =
            ([(); 2].map(|()| [(); 3].map(|()| between(20.0, 600.0))), between(1.0, 200.0));
        let (chains, threads) = (2 << random.usize(..5), random.usize(1..5));
        let (alternates, reads_neighbour) = (random.bool(), random.bool());
        let workload =
            Workload { costs, threads, transfer, chains, length: 640 / chains, alternates, reads_neighbour };
        let [cold, warm] = workload.ratios();
        println!("seed {seed}: {cold:.3} from nothing, then {warm:.3}: {workload:?}");
        worst = worst.max(warm);
    }
    assert!(worst <= 1.1, "{worst}");
}

#[test]
fn a_device_that_once_gave_400_fold_outliers_gets_its_work_back() {
    let workload = Workload { chains: 8, length: 100, threads: 1, ..BASE };
    // The device's tasks that are slow: while it is calibrated, once later, and for a long spell.
    for outliers in [0..1, 0..6, 100..101, 100..103, 100..112] {
        let (pool, kernels, runs) = (common::pool(1), kernels(), Arc::new(AtomicUsize::new(0)));
        let (counter, slow) = (Arc::clone(&runs), outliers.clone());
        let mut runtime = machine(&pool, 1, workload, move |task| match task.node {
            Node::HOST => 100.0,
            _ if slow.contains(&counter.fetch_add(1, Ordering::Relaxed)) => 4000.0,
            _ => 10.0,
        });
        let all_on_the_device = 800.0 * 10.0;
        while runs.load(Ordering::Relaxed) < outliers.end {
            workload.run(&mut runtime, &kernels, None);
            assert!(runtime.fake_micros() < 1e7, "{outliers:?}: the device is never retried");
        }
        // A retry is due after 64 times the outlier at most, which is 6.4 rounds of one kernel on the host.
        let rounds =
            (0..8).position(|_| workload.run(&mut runtime, &kernels, None) <= 1.1 * all_on_the_device);
        println!("outliers {outliers:?}: back after {rounds:?} rounds of 800 tasks");
        assert!(rounds.is_some(), "{outliers:?}");
    }
}

#[test]
fn the_faster_cpu_implementation_is_found_and_a_change_is_followed() {
    let (pool, runs) = (common::pool(1), Arc::new([const { AtomicUsize::new(0) }; 3]));
    let (workload, counter) = (Workload { chains: 1, length: 2000, ..BASE }, Arc::clone(&runs));
    let mut runtime = machine(&pool, 0, workload, move |FakeTask { implementation, now, .. }| {
        counter[implementation].fetch_add(1, Ordering::Relaxed);
        [30.0, if now < 22_000.0 { 10.0 } else { 90.0 }, 20.0][implementation]
    });
    let kernels = KERNELS.map(|name| Step::new(name).cpu(|_, ()| ()).cpu(|_, ()| ()).cpu(|_, ()| ()));
    for best in [1, 2] {
        workload.run(&mut runtime, &kernels, None);
        let counts = runs.each_ref().map(|count| count.swap(0, Ordering::Relaxed));
        assert!(counts[best] > 1750, "{counts:?}");
    }
}
