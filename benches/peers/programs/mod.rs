//! Whole programs, whose loops of many sizes follow and contain each other: a sparse solver, a hash tree and a
//! neural network.

#![allow(clippy::duplicate_mod, reason = "each library compiles the same source")]

mod plain;

use std::hint::black_box;

use crate::Settings;
use crate::measure::{compare, emit, hot};

compiled_with!(on_one_thread, crate::programs::plain::*);
compiled_with!(on_granule, granule::{join, prelude::*});
compiled_with!(on_rayon, rayon::{join, prelude::*});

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

const SIDES: [usize; 4] = [16, 64, 256, 1024];
const KIBIBYTES: [usize; 4] = [4, 64, 1024, 65536];
const BATCHES: [usize; 3] = [1, 3, 256];

pub fn names() -> Vec<String> {
    let solvers = SIDES.iter().map(|side| format!("solver, grid of {side}²"));
    let trees = KIBIBYTES.iter().map(|size| format!("hash tree, {size} KiB"));
    solvers.chain(trees).chain(BATCHES.iter().map(|batch| format!("network, batch of {batch}"))).collect()
}

pub fn measure(peer: &Programs, settings: &Settings) {
    if settings.quick && settings.only.is_empty() {
        return;
    }
    let (mut names, mut random) = (names().into_iter(), fastrand::Rng::with_seed(1));
    let plain = &on_one_thread::source::PROGRAMS;
    let mut case = |run: &dyn Fn(&Programs) -> f64| {
        let name = names.next().expect("a name for each case");
        if settings.selects(&format!("programs {name}")) {
            // Float sums are grouped differently.
            assert!((run(peer) - run(plain)).abs() <= 1e-9 * run(plain), "{name} gave a wrong result");
            let sample = |is_plain| hot(|| _ = black_box(run(if is_plain { plain } else { peer })));
            let (ratio, nanos) = compare(settings.budget(), sample);
            emit(&name, ratio, nanos);
        }
    };
    for side in SIDES {
        let (matrix, b): (_, Vec<_>) =
            (Sparse::laplacian(side), (0..side * side).map(|_| random.f64()).collect());
        case(&|programs| (programs.solve)(&matrix, &b, 20));
    }
    for size in KIBIBYTES {
        let mut bytes = vec![0; size << 10];
        random.fill(&mut bytes);
        case(&|programs| (programs.hash)(&bytes) as f64);
    }
    let mut numbers = |len| (0..len).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
    let layers = [(784, 256), (256, 64), (64, 10)]
        .map(|(inputs, outputs)| Layer { weights: numbers(inputs * outputs), biases: numbers(outputs) });
    for batch in BATCHES {
        let inputs: Vec<_> = (0..batch).map(|_| numbers(784)).collect();
        case(&|programs| (programs.classify)(&layers, &inputs).iter().sum::<usize>() as f64);
    }
}
