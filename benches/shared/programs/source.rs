// Three programs as a rayon user would write them, with no cutoff. Each library compiles this same file.

use std::hash::{DefaultHasher, Hasher};

use crate::programs::{Layer, Programs, Sparse};

pub static PROGRAMS: Programs = Programs { solve, hash, classify };

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.par_iter().zip(b.par_iter()).map(|(a, b)| a * b).sum()
}

/// Takes `steps` of conjugate gradients, and gives the norm of the solution so far.
fn solve(matrix: &Sparse, b: &[f64], steps: usize) -> f64 {
    let (mut x, mut product) = (vec![0.0; b.len()], vec![0.0; b.len()]);
    let (mut residual, mut direction, mut error) = (b.to_vec(), b.to_vec(), dot(b, b));
    for _ in 0..steps {
        product.par_iter_mut().zip(matrix.starts.par_windows(2)).for_each(|(product, row)| {
            let entries = &matrix.entries[row[0]..row[1]];
            *product = entries.iter().map(|&(column, value)| value * direction[column]).sum();
        });
        let step = error / dot(&direction, &product);
        x.par_iter_mut().zip(direction.par_iter()).for_each(|(x, direction)| *x += step * direction);
        residual.par_iter_mut().zip(product.par_iter()).for_each(|(left, product)| *left -= step * product);
        let before = std::mem::replace(&mut error, dot(&residual, &residual));
        let kept = error / before;
        direction.par_iter_mut().zip(residual.par_iter()).for_each(|(way, left)| *way = left + kept * *way);
    }
    dot(&x, &x).sqrt()
}

/// The root of a binary hash tree with leaves of 1 KiB.
fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    if bytes.len() <= 1024 {
        hasher.write(bytes);
    } else {
        let (left, right) = bytes.split_at(bytes.len().next_power_of_two() / 2);
        let (left, right) = join(|| hash(left), || hash(right));
        hasher.write_u64(left);
        hasher.write_u64(right);
    }
    hasher.finish()
}

/// The strongest output of a perceptron, for each input.
fn classify(layers: &[Layer], inputs: &[Vec<f32>]) -> Vec<usize> {
    let forward = |input: Vec<f32>, layer: &Layer| -> Vec<f32> {
        let neurons = layer.weights.par_chunks(input.len()).zip(layer.biases.par_iter());
        neurons.map(|(weights, bias)| (crate::programs::weigh(weights, &input) + bias).max(0.0)).collect()
    };
    let strongest = |input: &Vec<f32>| {
        let outputs = layers.iter().fold(input.clone(), forward);
        (0..outputs.len()).max_by(|&a, &b| outputs[a].total_cmp(&outputs[b])).unwrap_or(0)
    };
    inputs.par_iter().map(strongest).collect()
}
