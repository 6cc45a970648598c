//! Criterion benches. Each call takes the next of 64 tasks in a random order, on the last of four series.

use std::hint::black_box;
use std::time::Duration;

use criterion::{BenchmarkGroup, Criterion, measurement::WallTime};
use granule::model::{Arch, HeapModel, Kind, SharedModel, Terms, Work};
use granule_core::model::raw::kind_name;

const TASKS: usize = 64;
const SERIES: usize = 4;
const GEMM: Terms = Terms::new(&[&[1, 1, 1], &[1, 1], &[0, 0, 2]]);

fn task(random: &mut fastrand::Rng) -> (Work, f64) {
    let [m, n, k] = [(); 3].map(|()| f64::from(random.u32(16..512)));
    (Work::sized((m * n * k) as u64).with_parameters(&[m, n, k]), 5.0 + 2e-4 * m * n * k)
}

/// Each with a time that is up to 10% off.
fn samples(tasks: &[(Work, f64)], count: usize) -> Vec<(Work, f64)> {
    let mut random = fastrand::Rng::with_seed(1);
    let sample = |_| (tasks[random.usize(..tasks.len())], 0.9 + random.f64() / 5.0);
    (0..count).map(sample).map(|((work, micros), noise)| (work, micros * noise)).collect()
}

fn trained(kind: Kind, tasks: &[(Work, f64)]) -> HeapModel {
    let mut model = HeapModel::new(kind);
    for (work, micros) in samples(tasks, 50 * tasks.len()) {
        (0..SERIES).for_each(|number| model.record(Arch::CPU, number, &work, micros).unwrap());
    }
    model
}

fn bench<R>(
    group: &mut BenchmarkGroup<'_, WallTime>,
    name: &str,
    tasks: &[(Work, f64)],
    mut call: impl FnMut(&Work, f64) -> R,
) {
    let (samples, mut next) = (samples(tasks, 4096), 0);
    group.bench_function(name, |bencher| {
        bencher.iter(|| {
            next = (next + 1) % 4096;
            call(black_box(&samples[next].0), samples[next].1)
        });
    });
}

pub fn run() {
    let quick = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600));
    let (mut criterion, random) =
        (quick.nresamples(2_000).configure_from_args(), &mut fastrand::Rng::with_seed(0));
    let [known, unknown] = [(); 2].map(|()| (0..TASKS).map(|_| task(random)).collect::<Vec<_>>());
    predictions(&mut criterion.benchmark_group("predict"), &known, &unknown);
    recording(&mut criterion.benchmark_group("sample"), &known, &unknown);
    criterion.final_summary();
}

fn predictions(group: &mut BenchmarkGroup<'_, WallTime>, known: &[(Work, f64)], unknown: &[(Work, f64)]) {
    let fitted = [Kind::History, Kind::Power, Kind::PowerPlusConstant, Kind::Multiple(GEMM)];
    for (name, kind, tasks) in [("measured", Kind::History, known)]
        .into_iter()
        .chain(fitted.map(|kind| (kind_name(&kind), kind, unknown)))
    {
        let mut model = trained(kind, known);
        assert!(tasks.iter().all(|(work, _)| model.predict(Arch::CPU, SERIES - 1, work).micros().is_some()));
        bench(group, name, tasks, |work, _| model.predict(Arch::CPU, SERIES - 1, work));
        let shared = SharedModel::new(name, model);
        bench(group, &format!("{name}, shared"), tasks, |work, _| {
            shared.predict(Arch::CPU, SERIES - 1, work)
        });
    }
}

fn recording(group: &mut BenchmarkGroup<'_, WallTime>, known: &[(Work, f64)], unknown: &[(Work, f64)]) {
    let mut model = trained(Kind::PowerPlusConstant, known);
    bench(group, "record", known, |work, micros| model.record(Arch::CPU, SERIES - 1, work, micros).unwrap());
    bench(group, "record, then predict from the refitted curve", known, |work, micros| {
        model.record(Arch::CPU, SERIES - 1, work, micros).unwrap();
        model.predict(Arch::CPU, SERIES - 1, black_box(&unknown[0].0))
    });
    bench(group, "choose among four", known, |work, _| model.choose(Arch::CPU, SERIES, work));
    let shared = SharedModel::new("shared", model);
    bench(group, "record, shared", known, |work, micros| {
        shared.record(Arch::CPU, SERIES - 1, work, micros).unwrap()
    });
}
