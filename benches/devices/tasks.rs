//! The cases that both runtimes run.

use std::time::Instant;

use granule::devices::{Kernel, ReadWrite, Runtime};
use granule::tensor::{Order, Tensor};

use crate::factor::Cholesky;
use crate::{matrix, median};

pub const LINK_MICROS: f64 = 2.0;

pub trait Peer {
    /// Runs tasks that do nothing: each after the last has ended, if it `waits`; all on one value, if `chained`.
    fn empty(&mut self, count: usize, waits: bool, chained: bool);

    /// Runs a chain of tasks of `LINK_MICROS` each, which are submitted faster than they end.
    fn chain(&mut self, count: usize);

    fn cholesky(&mut self, matrix: &mut [f64], size: usize, tile: usize);
}

pub struct Granule<'pool> {
    runtime: Runtime<'pool>,
    empty: Kernel<()>,
    update: Kernel<(ReadWrite<i32>,)>,
    cholesky: Cholesky,
}

impl<'pool> Granule<'pool> {
    pub fn new(runtime: Runtime<'pool>) -> Self {
        let (empty, update) = (Kernel::new("empty").cpu(|_, ()| ()), Kernel::new("update").cpu(|_, ()| ()));
        Self { runtime, empty, update, cholesky: Cholesky::new() }
    }
}

impl Peer for Granule<'_> {
    fn empty(&mut self, count: usize, waits: bool, chained: bool) {
        let outcome = self.runtime.scope(|scope| {
            let cell = scope.register_owned(Tensor::zeroed(&[], Order::C)?);
            (0..count).try_for_each(|_| {
                if chained {
                    scope.submit(&self.update, (&cell,), ())
                } else {
                    scope.submit(&self.empty, (), ())
                }?;
                if waits { scope.wait() } else { Ok(()) }
            })
        });
        outcome.unwrap();
    }

    fn chain(&mut self, count: usize) {
        let link = Kernel::<(ReadWrite<i32>,)>::new("link").cpu(|_, ()| {
            let start = Instant::now();
            while start.elapsed().as_secs_f64() * 1e6 < LINK_MICROS {}
        });
        let outcome = self.runtime.scope(|scope| {
            let cell = scope.register_owned(Tensor::zeroed(&[], Order::C)?);
            (0..count).try_for_each(|_| scope.submit(&link, (&cell,), ()))
        });
        outcome.unwrap();
    }

    fn cholesky(&mut self, matrix: &mut [f64], size: usize, tile: usize) {
        self.cholesky.factor(&mut self.runtime, matrix, size, tile).unwrap();
    }
}

#[derive(Clone, Copy)]
pub enum Case {
    Empty {
        waits: bool,
        chained: bool,
    },
    Cholesky {
        size: usize,
        tile: usize,
    },
    /// The growth of peak memory over a million tasks.
    Memory,
}

/// Each with its unit, and the most that Granule's figure may be of StarPU's.
pub const CASES: [(&str, &str, Option<f64>, Case); 7] = [
    ("empty/async", "µs a task", Some(0.1), Case::Empty { waits: false, chained: false }),
    ("empty/sync", "µs a task", Some(0.1), Case::Empty { waits: true, chained: false }),
    ("empty/chain", "µs a task", Some(0.1), Case::Empty { waits: false, chained: true }),
    ("cholesky/32", "ms", Some(1.0 / 1.5), Case::Cholesky { size: 1920, tile: 32 }),
    ("cholesky/128", "ms", None, Case::Cholesky { size: 1920, tile: 128 }),
    ("cholesky/320", "ms", Some(1.0), Case::Cholesky { size: 2560, tile: 320 }),
    ("million", "MB more", None, Case::Memory),
];

fn seconds(op: impl FnOnce()) -> f64 {
    let start = Instant::now();
    op();
    start.elapsed().as_secs_f64()
}

/// The most megabytes that this process has had in memory, where Linux tells.
fn peak_memory() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    kilobytes.unwrap_or(f64::NAN) * 1024.0 / 1e6
}

impl Case {
    pub fn measure(self, peer: &mut dyn Peer) -> f64 {
        match self {
            Self::Empty { waits, chained } => {
                // The median of short batches, so that a preempted one does not count.
                let (count, start) = (if waits { 100 } else { 2_000 }, Instant::now());
                peer.empty(count, waits, chained);
                let batches = (0..15).take_while(|&batch| batch < 3 || start.elapsed().as_secs_f64() < 0.4);
                median(batches.map(|_| seconds(|| peer.empty(count, waits, chained)))) * 1e6 / count as f64
            }
            Self::Cholesky { size, tile } => {
                peer.cholesky(&mut matrix::generate(2 * tile).unwrap(), 2 * tile, tile);
                factor(peer, size, tile) * 1e3
            }
            Self::Memory => {
                let before = peak_memory();
                peer.chain(1_000_000);
                peak_memory() - before
            }
        }
    }
}

/// The seconds for a factorisation, which is checked.
fn factor(peer: &mut dyn Peer, size: usize, tile: usize) -> f64 {
    let mut matrix = matrix::generate(size).unwrap();
    let seconds = seconds(|| peer.cholesky(&mut matrix, size, tile));
    assert!(matrix::residual(&mut matrix, size) <= matrix::tolerance(size), "the factor is wrong");
    seconds
}
