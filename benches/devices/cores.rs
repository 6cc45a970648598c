//! Tasks whose implementation can use several cores.

use std::hint::black_box;
use std::thread;
use std::time::Instant;

use granule::ThreadPool;
use granule::devices::{Error, Kernel, ReadWrite, RuntimeBuilder};
use granule::prelude::*;
use granule::tensor::{Order, Tensor};

use crate::median;

/// The steps of each case, over all its tasks.
const STEPS: usize = 1 << 26;
/// A task's loop has so many parts.
const PARTS: usize = 64;

fn compute(steps: usize) {
    black_box((0..steps).fold(black_box(0.3_f32), |value, _| 3.7 * value * (1.0 - value)));
}

/// The same work as ever more tasks, with each kind of implementation.
pub fn compare(pool: &ThreadPool) -> Result<(), Error> {
    let new = Kernel::<(ReadWrite<u8>,), usize>::new;
    let kernels = [
        new("serial").cpu(|_, steps| compute(steps)),
        new("loop").cpu(|_, steps| (0..PARTS).into_par_iter().for_each(|_| compute(steps / PARTS))),
        new("threads").cpu_parallel(|_, steps, cores| {
            thread::scope(|threads| {
                (1..cores).for_each(|_| _ = threads.spawn(|| compute(steps / cores)));
                compute(steps / cores);
            });
        }),
    ];
    let kernels = kernels.map(|kernel| kernel.flops(|_, steps| steps as f64));
    let mut runtime = RuntimeBuilder::new().build(pool)?;
    println!("\nCores: ms on {} threads, by implementation", pool.current_num_threads());
    println!("{:>7} {:>7} {:>9} {:>9} {:>12}", "chains", "length", "serial", "loop", "own threads");
    for (chains, length) in [(1, 8), (3, 4), (64, 4), (4096, 1)] {
        let mut rounds = [[0.0; 3]; 5];
        for (kernel, millis) in rounds.iter_mut().flat_map(|round| kernels.iter().zip(round)) {
            let start = Instant::now();
            runtime.scope(|scope| {
                let chain = |_| Ok(scope.register_owned(Tensor::zeroed(&[], Order::C)?));
                let handles = (0..chains).map(chain).collect::<Result<Vec<_>, Error>>()?;
                let mut tasks = handles.iter().cycle().take(chains * length);
                tasks.try_for_each(|handle| scope.submit(kernel, (handle,), STEPS / (chains * length)))
            })?;
            *millis = start.elapsed().as_secs_f64() * 1e3;
        }
        let [serial, looped, own] = [0, 1, 2].map(|kind| median(rounds.map(|round| round[kind])));
        println!("{chains:>7} {length:>7} {serial:>9.1} {looped:>9.1} {own:>12.1}");
    }
    Ok(())
}
