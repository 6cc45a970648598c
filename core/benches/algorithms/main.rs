//! The core's algorithms alone, with no pool. Criterion's flags and filters work.
//!
//!     cargo bench -p granule-core [-- queue | chunk | regression | pack]

mod pack;
mod queue;

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use granule_core::chunk::{Blocks, ChunkSize, Limits, Rate, even_range};
use granule_core::model::raw::{Point, fit_multiple, fit_power, fit_power_plus_constant};
use granule_core::model::{Arch, InlineModel, Kind, Terms, Work};

fn chunk(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("chunk");
    group.bench_function("blocks and an initial range", |bencher| {
        bencher.iter(|| {
            let blocks = Blocks::new(black_box(0..1_000_003), Limits::NONE, black_box(8_191), true);
            blocks.indices(even_range(blocks.count(), black_box(6), black_box(4)))
        });
    });
    group.bench_function("chunk size and a claim", |bencher| {
        bencher.iter(|| {
            let measured = ChunkSize::new(black_box(Rate::new(900, 1_700)), 2_000, 1_000);
            black_box(ChunkSize::ONE_ITEM).towards(measured).claim(black_box(50_000))
        });
    });
}

/// Fits to 64 products of matrices, whose times are up to 10% off.
fn regression(criterion: &mut Criterion) {
    const GEMM: Terms = Terms::new(&[&[1, 1, 1], &[1, 1], &[0, 0, 2]]);
    let (mut random, mut model) = (fastrand::Rng::with_seed(1), InlineModel::<1, 64>::new(Kind::History));
    for _ in 0..64 {
        let [m, n, k] = [(); 3].map(|()| f64::from(random.u32(16..512)));
        let work = Work::sized((m * n * k) as u64).with_parameters(&[m, n, k]);
        model.record(Arch::CPU, 0, &work, (5.0 + 2e-4 * m * n * k) * (0.9 + random.f64() / 5.0)).unwrap();
    }
    let mut rows = model.series()[0].rows().to_vec();
    rows.sort_by_key(|row| row.work().size());
    let mut points: Vec<_> =
        rows.iter().map(|row| Point::new(row.work().size() as f64, row.micros().unwrap())).collect();

    let mut group = criterion.benchmark_group("regression");
    group.bench_function("power", |bencher| bencher.iter(|| fit_power(black_box(&points)).unwrap()));
    group.bench_function("power plus constant", |bencher| {
        bencher.iter(|| fit_power_plus_constant(black_box(&mut points)).unwrap());
    });
    group.bench_function("multiple", |bencher| {
        bencher.iter(|| fit_multiple(&GEMM, black_box(&rows).iter(), 10).unwrap());
    });
}

criterion_group!(algorithms, queue::queue, chunk, regression, pack::pack);
criterion_main!(algorithms);
