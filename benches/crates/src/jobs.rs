//! The jobs, each written as a user of its crate would write it.
//!
//! On one thread, a small job takes 1 to 20 µs, a medium one 100 to 500 µs and a large one over 5 ms, where the crate allows.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::hint::black_box;
use std::io::Cursor;
use std::iter::repeat_with;
use std::ops::Range;

use ark_poly::Polynomial;
use ark_poly::univariate::DensePolynomial;
use fastrand::Rng;
use image::{ImageFormat, Pixel, Rgb, RgbImage};
use ndarray::{Array2, Zip};
use p3_baby_bear::BabyBear;
use p3_dft::{Radix2DitParallel, TwoAdicSubgroupDft};
use p3_matrix::dense::RowMajorMatrix;
use rayon::prelude::*;

pub struct Job {
    pub name: &'static str,
    /// The small, medium and large size: 1 to 20 µs of one thread's work, 100 to 500 µs, and at least 5 ms.
    /// Where a crate cannot do so little through rayon, the size is the least that it can.
    pub sizes: [usize; 3],
    /// Generates the input of one size.
    pub prepare: fn(usize, &mut Rng) -> Call,
}

/// One call of a job, on its input.
pub type Call = Box<dyn Fn() -> Checksum + Send + Sync>;
/// Holds a call's result, so that it can be hashed after the clocks have stopped.
pub type Checksum = Box<dyn FnOnce() -> u64 + Send>;

pub const CRATES: &[Job] = &[
    Job { name: "blake3", sizes: [32 << 10, 1 << 20, 32 << 20], prepare: hash_bytes },
    Job { name: "ndarray", sizes: [32, 192, 1200], prepare: zip_arrays },
    Job { name: "image", sizes: [32, 192, 1200], prepare: mirror_in_gray },
    Job { name: "hashbrown", sizes: [1000, 20_000, 500_000], prepare: intersect_sets },
    Job { name: "ark-poly", sizes: [1 << 8, 1 << 13, 1 << 19], prepare: evaluate_polynomial },
    Job { name: "jpeg-decoder", sizes: [16, 160, 1024], prepare: decode_jpeg },
    Job { name: "oxipng", sizes: [1, 8, 128], prepare: optimize_png },
    Job { name: "jwalk", sizes: [0, 16, 800], prepare: walk_folders },
    Job { name: "p3-dft", sizes: [1 << 5, 1 << 9, 1 << 14], prepare: transform_columns },
    Job { name: "tokenizers", sizes: [129, 1024, 16_384], prepare: encode_lines },
];

/// Loops on rayon itself, which the geometric means leave out.
pub const LOOPS: &[Job] = &[
    Job { name: "last sixteenth", sizes: [100, 2500, 100_000], prepare: |steps, _| skewed(960..1024, steps) },
    Job { name: "first sixteenth", sizes: [100, 2500, 100_000], prepare: |steps, _| skewed(0..64, steps) },
    Job { name: "word count", sizes: [4, 300, 15_000], prepare: count_words },
];

/// Only `work` is timed. `canonical` turns its result into a value that is the same in every run.
fn call<T: Send + 'static, H: Hash + 'static>(
    work: impl Fn() -> T + Send + Sync + 'static,
    canonical: fn(T) -> H,
) -> Call {
    Box::new(move || {
        let result = black_box(work());
        Box::new(move || checksum(canonical(result)))
    })
}

pub fn checksum(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Gradients with a little noise, which compress about as well as a photograph.
fn picture(side: usize, rng: &mut Rng) -> RgbImage {
    RgbImage::from_fn(side as u32, side as u32, |x, y| Rgb([x, y, x + y].map(|n| (n + rng.u32(..8)) as u8)))
}

fn encoded(picture: RgbImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// Lines of 64 bytes: sixteen words of three letters from `a` to `h`.
fn lines(count: usize, rng: &mut Rng) -> Vec<String> {
    let line = || (1..=64).map(|at| if at % 4 == 0 { ' ' } else { rng.char('a'..='h') }).collect();
    repeat_with(line).take(count).collect()
}

fn hash_bytes(len: usize, rng: &mut Rng) -> Call {
    let mut bytes = vec![0; len];
    rng.fill(&mut bytes);
    call(move || blake3::Hasher::new().update_rayon(&bytes).finalize(), |hash| hash)
}

fn zip_arrays(side: usize, rng: &mut Rng) -> Call {
    let [a, b] = [(); 2].map(|()| Array2::from_shape_simple_fn((side, side), || rng.f32()));
    call(move || Zip::from(&a).and(&b).par_map_collect(|a, b| a.powf(*b)), |array| array.mapv(f32::to_bits))
}

fn mirror_in_gray(side: usize, rng: &mut Rng) -> Call {
    let source = picture(side, rng);
    let side = source.width();
    call(
        move || image::GrayImage::from_par_fn(side, side, |x, y| source[(side - 1 - x, y)].to_luma()),
        |gray| gray.into_raw(),
    )
}

fn intersect_sets(len: usize, rng: &mut Rng) -> Call {
    let [a, b] = [(); 2].map(|()| (0..len).map(|_| rng.usize(..2 * len)).collect::<hashbrown::HashSet<_>>());
    call(move || a.par_intersection(&b).sum::<usize>(), |sum| sum)
}

/// The scalar field of the curve BLS12-381.
#[derive(ark_ff::MontConfig)]
#[modulus = "52435875175126190479447740508185965837690552500527637822603658699938581184513"]
#[generator = "7"]
struct ScalarConfig;
type Scalar = ark_ff::Fp256<ark_ff::MontBackend<ScalarConfig, 4>>;

/// This crate's FFT would not do, as it stays off rayon up to 1,024 points.
fn evaluate_polynomial(len: usize, rng: &mut Rng) -> Call {
    let point = Scalar::from(rng.u128(..));
    let polynomial = DensePolynomial { coeffs: (0..len).map(|_| Scalar::from(rng.u128(..))).collect() };
    call(move || polynomial.evaluate(&point), |value| value)
}

fn decode_jpeg(side: usize, rng: &mut Rng) -> Call {
    let file = encoded(picture(side, rng), ImageFormat::Jpeg);
    call(move || jpeg_decoder::Decoder::new(&file[..]).decode().unwrap(), |pixels| pixels)
}

fn optimize_png(side: usize, rng: &mut Rng) -> Call {
    let file = encoded(picture(side, rng), ImageFormat::Png);
    let options = oxipng::Options::default();
    call(move || oxipng::optimize_from_memory(&file, &options).unwrap(), |file| file)
}

fn walk_folders(count: usize, rng: &mut Rng) -> Call {
    let root = tempfile::tempdir().unwrap();
    let mut folders = vec![root.path().to_owned()];
    for name in 0..count {
        folders.push(folders[rng.usize(..folders.len())].join(name.to_string()));
    }
    for folder in folders {
        std::fs::create_dir_all(&folder).unwrap();
        for name in ["a", "b", "c", "d"] {
            std::fs::write(folder.join(name), "").unwrap();
        }
    }
    let walk = move || jwalk::WalkDir::new(&root).sort(true).min_depth(1).into_iter();
    call(move || walk().map(|entry| entry.unwrap().file_name).collect::<Vec<_>>(), |names| names)
}

fn transform_columns(rows: usize, rng: &mut Rng) -> Call {
    let matrix = RowMajorMatrix::new((0..rows * 32).map(|_| BabyBear::new(rng.u32(..))).collect(), 32);
    let dft = Radix2DitParallel::default();
    call(move || dft.dft_batch(matrix.clone()), |matrix| matrix.inner.values)
}

/// This crate spawns tasks on a pool of its own, and only for a batch of over 8 KiB.
fn encode_lines(count: usize, rng: &mut Rng) -> Call {
    let merges: Vec<_> =
        ('a'..='h').flat_map(|a| ('a'..='h').map(move |b| [a, b].map(String::from))).collect();
    let tokens = "abcdefgh ".chars().map(String::from).chain(merges.iter().map(|pair| pair.concat()));
    let vocabulary: BTreeMap<_, _> = tokens.zip(0..).collect();
    let model =
        format!(r#"{{"type": "BPE", "byte_level": false, "vocab": {vocabulary:?}, "merges": {merges:?}}}"#);
    let tokenizer = tokenizers::from_str(&format!(r#"{{"version": "2.0", "model": {model}}}"#)).unwrap();
    let lines = lines(count, rng);
    call(
        move || tokenizer.encode(lines.clone(), &Default::default()).wait().unwrap(),
        |lines| lines.iter().flat_map(|line| line.ids()).copied().collect::<Vec<_>>(),
    )
}

/// A loop of 1,024 items, of which only those in `expensive` have any work.
fn skewed(expensive: Range<u32>, steps: usize) -> Call {
    let item = move |at: u32| {
        let steps = if expensive.contains(&at) { steps } else { 0 };
        (0..steps).fold(u64::from(at), |state, _| (state ^ state >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
            >> 32
    };
    call(move || (0..black_box(1024)).into_par_iter().map(&item).sum::<u64>(), |sum| sum)
}

fn count_words(count: usize, rng: &mut Rng) -> Call {
    type Counts = HashMap<&'static str, usize>;
    fn add(mut counts: Counts, (word, count): (&'static str, usize)) -> Counts {
        *counts.entry(word).or_default() += count;
        counts
    }
    // Leaked, since the result borrows from it.
    let lines: &[String] = lines(count, rng).leak();
    let words = move || lines.par_iter().flat_map_iter(|line| line.split_whitespace().map(|word| (word, 1)));
    call(
        move || words().fold(Counts::new, add).reduce(Counts::new, |a, b| b.into_iter().fold(a, add)),
        BTreeMap::from_iter,
    )
}
