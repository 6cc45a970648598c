//! The work that every peer is given, and its plain loops. `foreign/kernels.h` says the same in C.
//!
//! `sum` adds `u64`s, `saxpy` is on `f32`s, and `map` and `nested` have items of about 20 ns.

use std::slice;

pub const BINS: usize = 256;
/// The rounds of `mix` in an item of about 20 ns. Were it a variable, the inner loop's exit would be predicted in
/// some runs and not in others, which moves the time by half.
pub const ROUNDS: u64 = 24;

/// A kernel's operands, as C sees them. `words` and `x` have `len` elements; see `views` for the others.
#[repr(C)]
pub struct Args {
    pub len: usize,
    /// The length of a row, for the nested loop and the Mandelbrot set.
    pub row: usize,
    /// Rayon's `with_min_len`, when it is tuned by hand.
    pub min_len: usize,
    /// Whether results must land in `out` and `y`. Futhark allocates its own, and copies only then.
    pub keep: bool,
    pub words: *const u64,
    pub x: *const f32,
    pub y: *mut f32,
    pub out: *mut u64,
}

pub struct Views<'a> {
    pub words: &'a [u64],
    pub x: &'a [f32],
    pub y: &'a mut [f32],
    /// `len` elements.
    pub out: &'a mut [u64],
}

impl Args {
    #[inline(always)]
    pub fn views(&mut self) -> Views<'_> {
        // SAFETY: `Workload` makes every `Args`, from separate buffers of `len` elements that outlive it.
        unsafe {
            Views {
                words: slice::from_raw_parts(self.words, self.len),
                x: slice::from_raw_parts(self.x, self.len),
                y: slice::from_raw_parts_mut(self.y, self.len),
                out: slice::from_raw_parts_mut(self.out, self.len),
            }
        }
    }
}

/// A chain of dependent multiplications.
#[inline]
pub fn mix(mut value: u64, rounds: u64) -> u64 {
    for _ in 0..rounds {
        value = (value ^ value >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    }
    value
}

/// Work in proportion to `index`.
#[inline]
pub fn triangle_row(x: &[f32], index: usize) -> u64 {
    u64::from(x[..index].iter().fold(0.0, |sum, other| sum + other * x[index]).to_bits())
}

#[inline]
pub fn mandelbrot_row(y: usize, row: &mut [u64]) {
    let step = 2.0 / row.len() as f32;
    for (x, pixel) in row.iter_mut().enumerate() {
        let (c_re, c_im) = (x as f32 * step - 1.5, y as f32 * step - 1.25);
        let (mut re, mut im, mut depth) = (0.0_f32, 0.0_f32, 0);
        while depth < 100 && re * re + im * im <= 4.0 {
            (re, im, depth) = (re * re - im * im + c_re, 2.0 * re * im + c_im, depth + 1);
        }
        *pixel = depth;
    }
}

#[inline]
pub fn count_key(mut bins: Vec<u64>, key: &u64) -> Vec<u64> {
    bins[*key as usize % BINS] += 1;
    bins
}

#[inline]
pub fn add_bins(mut left: Vec<u64>, right: Vec<u64>) -> Vec<u64> {
    left.iter_mut().zip(right).for_each(|(left, right)| *left += right);
    left
}

pub type KernelFn = extern "C" fn(&mut Args);

/// Defines `KERNELS` from eight bodies, in the order of `Kernel`.
macro_rules! kernels {
    (|$args:ident, $views:pat_param| $($name:ident => $body:expr;)*) => {
        pub static KERNELS: [KernelFn; 8] = [$({
            #[allow(unused_variables, reason = "no kernel uses every operand")]
            extern "C" fn $name(args: &mut Args) {
                let $args = Sizes { row: args.row, min_len: args.min_len };
                let $views = args.views();
                $body;
            }
            $name
        }),*];
    };
}

#[derive(Clone, Copy)]
pub struct Sizes {
    pub row: usize,
    #[allow(dead_code, reason = "only rayon is tuned")]
    pub min_len: usize,
}

pub mod plain {
    use super::*;

    kernels! { |sizes, Views { words, x, y, out }|
        sum => out[0] = words.iter().sum();
        saxpy => y.iter_mut().zip(x).for_each(|(y, x)| *y += 1.5 * x);
        map => out.iter_mut().zip(words).for_each(|(out, word)| *out = mix(*word, ROUNDS));
        triangle => out[0] = (0..x.len()).map(|index| triangle_row(x, index)).sum();
        mandelbrot => out.chunks_mut(sizes.row).enumerate().for_each(|(y, row)| mandelbrot_row(y, row));
        nested => out.chunks_mut(sizes.row).zip(words.chunks(sizes.row)).for_each(|(out, words)| {
            out.iter_mut().zip(words).for_each(|(out, word)| *out = mix(*word, ROUNDS));
        });
        histogram => out[..BINS].copy_from_slice(&words.iter().fold(vec![0; BINS], count_key));
        varied => out.iter_mut().zip(words).for_each(|(out, rounds)| *out = mix(1, *rounds));
    }
}
