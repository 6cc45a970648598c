//! Whole programs, whose loops of many sizes follow and contain each other: a sparse solver, a hash tree and a
//! neural network.

pub mod plain;

use std::hint::black_box;
use std::time::Duration;

use crate::timing::{compare, hot};

mod on_one_thread {
    use super::plain::*;
    include!("source.rs");
}

pub mod on_granule {
    use granule::{join, prelude::*};
    include!("source.rs");
}

pub mod on_rayon {
    use rayon::{join, prelude::*};
    include!("source.rs");
}

pub struct Programs {
    solve: fn(&Sparse, &[f64], usize) -> f64,
    hash: fn(&[u8]) -> u64,
    classify: fn(&[Layer], &[Vec<f32>]) -> Vec<usize>,
}

/// Compressed rows.
struct Sparse {
    starts: Vec<usize>,
    entries: Vec<(usize, f64)>,
}

impl Sparse {
    /// The five-point Laplacian of a square grid.
    fn laplacian(side: usize) -> Self {
        let mut matrix = Self { starts: vec![0], entries: Vec::new() };
        for row in 0..side * side {
            let (x, y) = (row % side, row / side);
            let around = [(x, y.wrapping_sub(1)), (x.wrapping_sub(1), y), (x + 1, y), (x, y + 1)];
            let inside = around.into_iter().filter(|&(x, y)| x < side && y < side);
            matrix.entries.extend(inside.map(|(x, y)| (y * side + x, -1.0)).chain([(row, 4.0)]));
            matrix.starts.push(matrix.entries.len());
        }
        matrix
    }
}

struct Layer {
    weights: Vec<f32>,
    biases: Vec<f32>,
}

/// A dot product in eight lanes, so that it vectorises.
#[inline(never)]
fn weigh(weights: &[f32], inputs: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    for (weights, inputs) in weights.as_chunks::<8>().0.iter().zip(inputs.as_chunks::<8>().0) {
        (0..8).for_each(|lane| sums[lane] += weights[lane] * inputs[lane]);
    }
    sums.iter().sum()
}

/// One program at one size.
#[derive(Clone, Copy)]
pub enum Case {
    Solver { side: usize },
    HashTree { kibibytes: usize },
    Network { batch: usize },
}

impl Case {
    pub fn all() -> impl Iterator<Item = Self> {
        let solvers = [16, 64, 256, 1024].map(|side| Self::Solver { side });
        let trees = [4, 64, 1024, 65536].map(|kibibytes| Self::HashTree { kibibytes });
        solvers.into_iter().chain(trees).chain([1, 3, 256].map(|batch| Self::Network { batch }))
    }

    pub fn name(self) -> String {
        match self {
            Self::Solver { side } => format!("solver, grid of {side}²"),
            Self::HashTree { kibibytes } => format!("hash tree, {kibibytes} KiB"),
            Self::Network { batch } => format!("network, batch of {batch}"),
        }
    }

    /// Checks the result on `peer`. Returns its time over the plain program's, and the plain program's nanoseconds.
    pub fn measure(self, peer: &Programs, budget: Duration) -> (f64, f64) {
        let (run, plain) = (self.prepare(), &on_one_thread::PROGRAMS);
        let expected = run(plain);
        // Float sums are grouped differently.
        assert!((run(peer) - expected).abs() <= 1e-9 * expected, "{} gave a wrong result", self.name());
        compare(budget, |is_plain| hot(|| _ = black_box(run(if is_plain { plain } else { peer }))))
    }

    /// Makes the input, and returns what runs the program on it.
    fn prepare(self) -> Box<dyn Fn(&Programs) -> f64> {
        let mut random = fastrand::Rng::with_seed(1);
        match self {
            Self::Solver { side } => {
                let matrix = Sparse::laplacian(side);
                let b: Vec<_> = (0..side * side).map(|_| random.f64()).collect();
                Box::new(move |programs| (programs.solve)(&matrix, &b, 20))
            }
            Self::HashTree { kibibytes } => {
                let mut bytes = vec![0; kibibytes << 10];
                random.fill(&mut bytes);
                Box::new(move |programs| (programs.hash)(&bytes) as f64)
            }
            Self::Network { batch } => {
                let mut numbers = |len| (0..len).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
                let layers = [(784, 256), (256, 64), (64, 10)].map(|(inputs, outputs)| Layer {
                    weights: numbers(inputs * outputs),
                    biases: numbers(outputs),
                });
                let inputs: Vec<_> = (0..batch).map(|_| numbers(784)).collect();
                Box::new(move |programs| (programs.classify)(&layers, &inputs).iter().sum::<usize>() as f64)
            }
        }
    }
}
