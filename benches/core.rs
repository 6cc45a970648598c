//! The queue and chunking alone, on one thread: what the scheduler costs before any cache line moves.

use std::hint::black_box;

use criterion::Criterion;
use granule_core::chunk::{Blocks, ChunkSize, Limits, Rate, even_range};
use granule_core::queue::{AtomicRange, Epoch, Gate, Partition};

fn queue(criterion: &mut Criterion) {
    let (range, gate) = (AtomicRange::cleared(), Gate::drained());
    let partition = Partition::new(Epoch::CLEARED.next(|| ()), 4096, 2);
    let mut group = criterion.benchmark_group("queue");
    group.bench_function("fill and claim", |bencher| {
        bencher.iter(|| {
            range.fill(partition, black_box(0..2048));
            range.claim(partition, |left| Some(left.len() / 2))
        });
    });
    group.bench_function("steal a range by halves", |bencher| {
        bencher.iter(|| {
            range.clear();
            std::iter::from_fn(|| range.steal(black_box(partition), 1, 16, usize::MAX)).count()
        });
    });
    group.bench_function("open, enter and leave", |bencher| {
        bencher.iter(|| {
            gate.open(black_box(1));
            gate.enter() && gate.leave()
        });
    });
}

fn chunking(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("chunking");
    group.bench_function("blocks and an initial range", |bencher| {
        bencher.iter(|| {
            let blocks = Blocks::new(black_box(0..1_000_003), Limits::NONE, Partition::MAX_BLOCKS, true);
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

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    queue(&mut criterion);
    chunking(&mut criterion);
    criterion.final_summary();
}
