//! Whether time and memory grow as the job does, up to ten times the other benchmarks' largest sizes.
//!
//!     cargo bench --features devices --bench scale [-- NAME...]
//!
//! Time should grow tenfold, 11.4-fold for a sort, and 32-fold for Cholesky. The samples are not paired, so they move by a
//! third between runs. It needs 4 GB of memory.

#[path = "../examples/cholesky/factor.rs"]
mod factor;
#[path = "../examples/cholesky/matrix.rs"]
#[expect(dead_code, reason = "the devices benchmark checks the factor")]
mod matrix;
#[path = "../examples/cholesky/tiles.rs"]
mod tiles;

use std::hint::black_box;
use std::time::Instant;

use granule::devices::{Kernel, ReadWrite, RuntimeBuilder};
use granule::model::{Arch, Format, HeapModel, Kind, ModelFile, Work};
use granule::prelude::*;
use granule::tensor::{self, Layout, Order, Tensor, View};
use granule::{ThreadPool, join};
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// The medians of some calls.
struct Cost {
    seconds: f64,
    /// The most that the heap grew in one.
    bytes: usize,
}

/// Calls `op` on a fresh `input` each time. Making and dropping that is not counted.
fn cost<I, R>(mut input: impl FnMut() -> I, mut op: impl FnMut(&mut I) -> R) -> Cost {
    let mut costs = [(); 5].map(|()| {
        let mut input = input();
        HEAP.reset_peak_usage();
        let (before, start) = (HEAP.current_usage(), Instant::now());
        let _result = black_box(op(&mut input));
        (start.elapsed().as_secs_f64(), HEAP.peak_usage().saturating_sub(before))
    });
    costs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let seconds = costs[2].0;
    costs.sort_by_key(|cost| cost.1);
    Cost { seconds, bytes: costs[2].1 }
}

fn numbers(len: usize) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(0);
    (0..len).map(|_| random.u64(..1 << 32)).collect()
}

fn reading<R>(len: usize, op: impl Fn(&[u64]) -> R) -> Cost {
    let numbers = numbers(len);
    cost(|| (), |()| op(&numbers))
}

fn tree(nodes: usize) -> usize {
    if nodes < 2 {
        return black_box(nodes);
    }
    let (left, right) = join(|| tree(nodes / 2), || tree(nodes - 1 - nodes / 2));
    left + 1 + right
}

fn nested(numbers: &[u64]) -> u64 {
    numbers.par_chunks(20_000).map(|row| row.par_iter().map(|number| number.isqrt()).sum::<u64>()).sum()
}

fn pack(shape: [usize; 2], strides: [isize; 2]) -> Cost {
    let source = vec![1.0_f32; shape[0] * shape[1] * 2];
    let view = View::new(&source, Layout::new(&shape, &strides).unwrap()).unwrap();
    let mut packed = vec![2.0; view.packed_len()];
    cost(|| (), |()| tensor::pack(&view, Order::C, &mut packed).unwrap())
}

fn load(rows: usize) -> Cost {
    let mut model = HeapModel::new(Kind::History);
    model.set_min_samples(2);
    for len in (1..=rows).flat_map(|len| [len, len]) {
        model.record(Arch::CPU, 0, &Work::new().buffer::<f32>(&[len]), len as f64).unwrap();
    }
    assert_eq!(model.series()[0].rows().len(), rows);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, ModelFile::new("large", model).to_text(Format::Granule).unwrap()).unwrap();
    cost(|| (), |()| ModelFile::read(file.path()).unwrap())
}

fn chain(tasks: usize) -> Cost {
    let link = Kernel::<(ReadWrite<i32>,)>::new("link").cpu(|_, ()| ());
    cost(
        || RuntimeBuilder::new().build(ThreadPool::global()).unwrap(),
        |runtime| {
            let outcome = runtime.scope(|scope| {
                let cell = scope.register_owned(Tensor::zeroed(&[], Order::C)?);
                (0..tasks).try_for_each(|_| scope.submit(&link, (&cell,), ()))
            });
            outcome.unwrap();
        },
    )
}

/// Of a matrix of about `elements`, so its work grows with their number to the power 1.5.
fn cholesky(elements: usize, tile: usize) -> Cost {
    let (cholesky, size) = (factor::Cholesky::new(), elements.isqrt());
    cost(
        || (RuntimeBuilder::new().build(ThreadPool::global()).unwrap(), matrix::generate(size).unwrap()),
        |(runtime, matrix)| cholesky.factor(runtime, matrix, size, tile).unwrap(),
    )
}

/// A name, the smaller size, and the cost at any size.
type Case = (&'static str, usize, fn(usize) -> Cost);

const CASES: [Case; 14] = [
    ("sum", 10_000_000, |len| reading(len, |numbers| numbers.par_iter().sum::<u64>())),
    ("nested", 1_280_000, |len| reading(len, nested)),
    ("histogram", 1_000_000, |len| {
        reading(len, |numbers| numbers.par_iter().map(|&number| number as usize % 256).histogram(256))
    }),
    ("filter", 10_000_000, |len| {
        reading(len, |numbers| {
            numbers.par_iter().copied().filter(|number| number % 2 == 0).collect::<Vec<_>>()
        })
    }),
    ("scan", 10_000_000, |len| {
        reading(len, |numbers| numbers.par_iter().copied().prefix_scan(|| 0, |a, b| a + b))
    }),
    ("sort", 10_000_000, |len| cost(|| numbers(len), |numbers| numbers.par_sort())),
    ("sort_unstable", 10_000_000, |len| cost(|| numbers(len), |numbers| numbers.par_sort_unstable())),
    ("join", 262_143, |nodes| cost(|| (), |()| tree(nodes))),
    ("pack rows of 4", 1 << 25, |len| pack([len / 4, 4], [8, 1])),
    ("pack transposed", 1 << 25, |len| pack([len / 5_792, 5_792], [1, (len / 5_792).cast_signed()])),
    // A file holds a million rows at most.
    ("load a model", 100_000, load),
    ("chained tasks", 1_000_000, chain),
    ("cholesky/32", 1_920 * 1_920, |elements| cholesky(elements, 32)),
    ("cholesky/320", 2_560 * 2_560, |elements| cholesky(elements, 320)),
];

fn main() {
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    println!(
        "{:<16}{:>10}{:>10}{:>14}{:>12}{:>14}",
        "case", "size", "ms", "times, at 10×", "heap, kB", "at 10×"
    );
    for (name, size, case) in CASES {
        if names.is_empty() || names.iter().any(|wanted| name.contains(wanted)) {
            let (small, large) = (case(size), case(10 * size));
            let (millis, growth) = (small.seconds * 1e3, large.seconds / small.seconds);
            let [small, large] = [small, large].map(|cost| cost.bytes.div_ceil(1_000));
            println!("{name:<16}{size:>10}{millis:>10.1}{growth:>14.1}{small:>12}{large:>14}");
        }
    }
}
