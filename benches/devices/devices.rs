//! The cases that need a device.

use std::time::Instant;

use granule::ThreadPool;
use granule::devices::{Error, Grid, Kernel, Node, Pod, ReadWrite, Runtime, RuntimeBuilder};
use granule::tensor::{Layout, Order, Tensor, ViewMut};

use crate::factor::Cholesky;
use crate::{matrix, median};

const ELEMENTS: usize = 8 << 20;
const ROUNDS: usize = 9;

/// One of the functions in `kernels.cl`.
fn kernel<V: Pod>(function: &str, grid: fn([&[usize]; 1], V) -> Grid) -> Kernel<(ReadWrite<f32>,), V> {
    const SOURCE: &str = include_str!("kernels.cl");
    // SAFETY: each function takes one vector and the value that it is given here, and stays within the vector.
    unsafe { Kernel::new(function).opencl(SOURCE, function, grid).cuda(SOURCE, function, grid) }
}

/// Strided transfers of 32 MiB of `f32`, each paired with a dense one. Rows are padded by 16 elements at most.
pub fn transfers(runtime: &mut Runtime<'_>, device: Node) -> Result<(), Error> {
    let touch = kernel("touch", |_, ()| Grid::new([1]));
    let (mut dense, mut padded) = (vec![1.0; ELEMENTS], vec![1.0; 2 * ELEMENTS]);

    println!("\nTransfers: GB/s and the share of dense (target: 0.5, from 64 bytes)");
    println!("{:>10} {:>8} {:>6} {:>8} {:>6}", "row bytes", "to", "share", "from", "share");
    for row in [4, 16, 32, 64, 256, 4096] {
        let layout = Layout::new(&[ELEMENTS / row, row], &[(row + row.min(16)) as isize, 1])?;
        let rounds = runtime.scope(|scope| {
            let dense = scope.register(ViewMut::new(&mut dense, Layout::c(&[ELEMENTS])?)?);
            let handles = [dense, scope.register(ViewMut::new(&mut padded, layout)?)];
            let mut rounds = [[[0.0; 2]; 2]; ROUNDS];
            for (handle, times) in rounds.iter_mut().flat_map(|round| handles.iter().zip(round)) {
                drop(handle.acquire_mut()?);
                for (time, node) in times.iter_mut().zip([device, Node::HOST]) {
                    let start = Instant::now();
                    handle.fetch(node)?;
                    *time = start.elapsed().as_secs_f64();
                    if node == device {
                        scope.submit_on(device, &touch, (handle,), ()).and_then(|()| scope.wait())?;
                    }
                }
            }
            Ok(rounds)
        })?;
        print!("{:>10}", 4 * row);
        for way in 0..2 {
            let speed = median(rounds.map(|[_, strided]| 4e-9 * ELEMENTS as f64 / strided[way]));
            print!(" {speed:>8.2} {:>6.2}", median(rounds.map(|[dense, strided]| dense[way] / strided[way])));
        }
        println!();
    }
    Ok(())
}

/// The microseconds of each of `count` tasks on one vector, which are waited for one at a time.
fn launches<V: Pod>(
    runtime: &mut Runtime<'_>,
    device: Node,
    (kernel, value): (&Kernel<(ReadWrite<f32>,), V>, V),
    len: usize,
    count: usize,
) -> Result<Vec<f64>, Error> {
    runtime.scope(|scope| {
        let vector = scope.register_owned(Tensor::zeroed(&[len], Order::C)?);
        vector.fetch(device)?;
        let time = |_| {
            let start = Instant::now();
            scope.submit_on(device, kernel, (&vector,), value).and_then(|()| scope.wait())?;
            Ok(start.elapsed().as_secs_f64() * 1e6)
        };
        (0..count).map(time).collect()
    })
}

/// `Grid::new` beside groups of 256, for a round length and others that few numbers divide.
pub fn grids(runtime: &mut Runtime<'_>, device: Node) -> Result<(), Error> {
    let open = kernel("scale", |[x], ()| Grid::new([x[0]]));
    let fixed = kernel("scale", |[x], ()| Grid::grouped([x[0]], [256]));
    println!("\nGrids: µs\n{:>10} {:>11} {:>9} {:>9}", "length", "open, first", "open", "grouped");
    for len in [4_000_000, 4_000_037, 4_000_002] {
        let open = launches(runtime, device, (&open, ()), len, 21)?;
        let fixed = launches(runtime, device, (&fixed, ()), len, 21)?;
        println!("{len:>10} {:>11.0} {:>9.0} {:>9.0}", open[0], median(open.clone()), median(fixed));
    }
    Ok(())
}

/// The seconds of processor time that this process has had, where Linux tells. It counts in hundredths.
fn processor_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ').skip(11).take(2);
    fields.filter_map(|ticks| ticks.parse::<f64>().ok()).reduce(|a, b| a + b).unwrap_or(f64::NAN) / 100.0
}

/// How long a task takes from its submission to its end, and how many cores are busy meanwhile.
pub fn waits(runtime: &mut Runtime<'_>, device: Node) -> Result<(), Error> {
    let iterate = kernel("iterate", |_, _: i32| Grid::new([1]));
    println!("\nWaiting for one task at a time\n{:>10} {:>9} {:>11}", "steps", "µs", "busy cores");
    for (steps, count) in [(0, 5000), (50_000, 1000), (2_000_000, 50)] {
        launches(runtime, device, (&iterate, steps), 1, 1)?;
        let (start, before) = (Instant::now(), processor_seconds());
        let micros = median(launches(runtime, device, (&iterate, steps), 1, count)?);
        println!(
            "{steps:>10} {micros:>9.1} {:>11.2}",
            (processor_seconds() - before) / start.elapsed().as_secs_f64()
        );
    }
    Ok(())
}

/// The example's factorisation with and without the devices, in turns, after each runtime has done it once. Trials
/// of a slow device are rare, so the figures are means.
pub fn placement(pool: &ThreadPool, size: usize, tile: usize, rounds: usize) -> Result<(), Error> {
    let all = || RuntimeBuilder::new().available_devices();
    let mut runtimes =
        [RuntimeBuilder::new().build(pool)?, all().build(pool)?, all().cpu_tasks(false).build(pool)?];
    let (cholesky, original) = (Cholesky::new(), matrix::generate(size).expect("the matrix fits in memory"));
    let mut factor = |runtime: usize, is_checked: bool| -> Result<f64, Error> {
        let (mut matrix, start) = (original.clone(), Instant::now());
        cholesky.factor(&mut runtimes[runtime], &mut matrix, size, tile)?;
        let seconds = start.elapsed().as_secs_f64();
        assert!(
            !is_checked || matrix::residual(&mut matrix, size) <= matrix::tolerance(size),
            "the factor is wrong"
        );
        Ok(seconds)
    };
    let mut seconds = [0.0; 3];
    (0..2).try_for_each(|runtime| factor(runtime, true).map(drop))?;
    for runtime in (0..rounds).flat_map(|round| [round % 2, 1 - round % 2]) {
        seconds[runtime] += factor(runtime, false)? / rounds as f64;
    }
    // This comes last, so that the model which the runtimes share has no more samples of the devices than it would.
    seconds[2] = factor(2, true).and_then(|_| factor(2, false))?;
    let [cpu, both, devices] = seconds.map(|seconds| (size as f64).powi(3) / 3e9 / seconds);
    println!("{size:>10} {tile:>6} {cpu:>9.1} {devices:>9.1} {both:>9.1} {:>9.3}", cpu / both);
    Ok(())
}
