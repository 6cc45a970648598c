//! Predictions for tasks that were not measured.

use granule::model::{Arch, Axis, Basis, HeapModel, Kind, SharedModel, Terms, Work};
use granule::raw::ExportFits;

use crate::support::*;

const SIZES: [u64; 7] = [256, 1 << 10, 1 << 12, 1 << 14, 1 << 16, 1 << 18, 1 << 20];

#[test]
fn a_prediction_says_what_it_rests_on_and_its_spread_grows_with_doubt() {
    for kind in CURVES {
        let (mut model, random) = (HeapModel::new(kind), &mut fastrand::Rng::with_seed(3));
        SIZES
            .iter()
            .for_each(|&size| feed(&mut model, size, (0..20).map(|_| jitter(random, size as f64, 0.1))));
        let mut at = |size| {
            let prediction = predict(&mut model, size);
            assert_near(prediction.micros().unwrap(), size as f64, 0.15);
            (prediction.basis(), prediction.spread().unwrap() / size as f64)
        };
        let [(a, measured), (b, between), (c, near), (d, far), (e, _)] =
            [1024, 2000, 1 << 21, 1 << 26, 100].map(&mut at);
        assert_eq!([a, b], [Basis::Measured, Basis::Interpolated]);
        assert_eq!([c, d, e], [Basis::Extrapolated; 3]);
        assert!(measured > 0.03 && between > 0.03 && between < near && near < far && far < 1.0, "{kind:?}");
    }
}

#[test]
fn one_size_says_nothing_of_others_and_two_do() {
    for kind in CURVES {
        let mut model = model_of(kind, &[1000], |size| size);
        assert_eq!(predict(&mut model, 1001).basis(), Basis::Unknown);
        feed(&mut model, 1050, [1050.0]);
        assert_near(micros(&mut model, 1020), 1020.0, 1e-9);
        assert_eq!(model.predict(Arch::cuda(0), 0, &Work::sized(1000)).basis(), Basis::Unknown);
        assert_eq!(model.predict(CPU, 1, &Work::sized(1000)).basis(), Basis::Unknown);
    }
}

#[test]
fn fault_12_the_curve_is_there_in_the_same_run_and_flat_data_is_flat() {
    let mut model = model_of(Kind::PowerPlusConstant, &SIZES[..3], |size| 50.0 + 0.01 * size);
    assert_near(micros(&mut model, 2000), 70.0, 1e-7);
    feed(&mut model, 1 << 20, [50.0 + 0.01 * f64::from(1 << 20); 10]);
    assert_eq!(predict(&mut model, 100_000).basis(), Basis::Interpolated);
    for kind in CURVES {
        assert_near(micros(&mut model_of(kind, &SIZES, |_| 50.0), 3000), 50.0, 1e-12);
    }
}

#[test]
fn fault_13_exact_data_is_recovered() {
    let random = &mut fastrand::Rng::with_seed(13);
    let starpus =
        [(0.05, 1.0, 100.0), (2.0, 1.0, 0.0), (0.02, 1.5, 0.0), (1e5, -1.0, 0.0), (1e4, -0.5, 30.0)];
    let others = (0..100).map(|_| (0.001 + random.f64(), 0.3 + 2.7 * random.f64(), 1000.0 * random.f64()));
    for (a, b, c) in starpus.into_iter().chain(others) {
        for sizes in [&SIZES[..], &[100, 200, 400, 800]] {
            let mut model = model_of(Kind::PowerPlusConstant, sizes, |size| a * size.powf(b) + c);
            let [fitted_a, fitted_b, fitted_c] = model.fitted(0).unwrap().power_plus_constant;
            assert_near(fitted_a, a, 1e-6);
            assert_near(fitted_b, b, 1e-6);
            assert!((fitted_c - c).abs() < 1e-6 * micros(&mut model, sizes[0]), "{fitted_c} for {a} {b} {c}");
            assert_near(micros(&mut model, 700), a * 700_f64.powf(b) + c, 1e-7);
        }
    }
}

#[test]
fn the_power_fit_is_starpus_on_its_own_samples() {
    let table = |text: &'static str| text.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
    let sound =
        ["exact_power", "exact_proportional", "exact_offset", "mostly_overhead", "decreasing", "noisy_power"];
    let references: Vec<_> = table(include_str!("data/regression.tsv"))
        .filter(|row| row[1] == "1.4.7" && sound.contains(&row[0]))
        .collect();
    assert_eq!(references.len(), sound.len());
    for reference in references {
        let mut model = HeapModel::new(Kind::Power);
        for sample in table(include_str!("data/regression_samples.tsv")).filter(|row| row[0] == reference[0])
        {
            feed(&mut model, sample[1].parse().unwrap(), [sample[2].parse().unwrap()]);
        }
        // StarPU averages logarithms, and we take the logarithm of each mean.
        let tolerance = if reference[0] == "noisy_power" { 0.01 } else { 1e-5 };
        let [alpha, beta] = model.fitted(0).unwrap().power;
        assert_near(alpha, reference[6].parse().unwrap(), tolerance);
        assert_near(beta, reference[7].parse().unwrap(), tolerance);
    }
}

#[test]
fn fault_14_extrapolation_is_limited_and_sizes_have_64_bits() {
    for kind in CURVES {
        let mut model = model_of(kind, &[1 << 32, 1 << 33, 1 << 35, 1 << 36], |size| size / 1e6);
        assert_near(micros(&mut model, 1 << 34), 2_f64.powi(34) / 1e6, 1e-7);
        let bases =
            [0, 1 << 22, 1 << 23, 1 << 45, 1 << 46, u64::MAX].map(|size| predict(&mut model, size).basis());
        let (known, unknown) = (Basis::Extrapolated, Basis::Unknown);
        assert_eq!(bases, [unknown, unknown, known, known, unknown, unknown]);
    }
}

#[test]
fn flops_predict_where_bytes_mislead() {
    let gemm = |[m, n, k]: [usize; 3]| {
        let buffers = Work::new().buffer::<f32>(&[m, k]).buffer::<f32>(&[k, n]).buffer::<f32>(&[m, n]);
        (buffers, 2.0 * (m * n * k) as f64)
    };
    for kind in CURVES {
        let mut model = HeapModel::new(kind);
        for (work, flops) in [[64; 3], [256; 3], [1024; 3]].map(gemm) {
            (0..10).for_each(|_| model.record(CPU, 0, &work.with_flops(flops), flops / 1e4).unwrap());
        }
        let (thin, flops) = gemm([512, 512, 4]);
        assert_near(model.predict(CPU, 0, &thin.with_flops(flops)).micros().unwrap(), flops / 1e4, 1e-7);
        assert!(model.predict(CPU, 0, &thin).micros().unwrap() > 10.0 * flops / 1e4);
    }
}

fn gemm_sample(random: &mut fastrand::Rng) -> (Work, f64) {
    let [m, n, k] = [(); 3].map(|()| f64::from(random.u32(8..256)));
    (Work::new().with_parameters(&[m, n, k]), 2.0 + 2e-4 * m * n * k + 1.5e-3 * m * n + 3e-4 * k * k)
}

#[test]
fn where_no_task_repeats_spikes_are_still_dropped_and_a_change_learnt() {
    for kind in CURVES.into_iter().chain([GEMM]) {
        let (mut model, random) = (HeapModel::new(kind), &mut fastrand::Rng::with_seed(5));
        let task = |random: &mut fastrand::Rng| match kind {
            Kind::Multiple(_) => gemm_sample(random),
            _ => [1e5 * 100_f64.powf(random.f64())].map(|size| (Work::sized(size as u64), size / 100.0))[0],
        };
        for (factor, count) in [(1.0, 40), (1.0, 10_000), (2.0, 1_500)] {
            for step in 0..count {
                let ((work, cost), spike) = (task(random), if step % 37 == 5 { 400.0 } else { 1.0 });
                model.record(CPU, 0, &work, jitter(random, cost * factor * spike, 0.05)).unwrap();
            }
            for (work, cost) in (0..50).map(|_| task(random)).filter(|&(_, cost)| cost > 50.0) {
                assert_near(model.predict(CPU, 0, &work).micros().unwrap(), cost * factor, 0.1);
            }
        }
        assert!(model.series()[0].rows().len() < 8192, "the rows grow without bound");
    }
}

#[test]
fn fault_15_multiple_regression_is_unknown_until_it_can_be_solved_and_then_exact() {
    let (mut model, random) = (HeapModel::new(GEMM), &mut fastrand::Rng::with_seed(15));
    model.set_min_samples(1);
    let (query, expected) = gemm_sample(random);
    for _ in 0..5 {
        assert_eq!(model.predict(CPU, 0, &query).basis(), Basis::Unknown);
        assert!(model.series().is_empty() || model.fits_to_export(0).coefficients.is_empty());
        let (work, cost) = gemm_sample(random);
        model.record(CPU, 0, &work, cost).unwrap();
    }
    assert_near(model.predict(CPU, 0, &query).micros().unwrap(), expected, 1e-9);
    let huge = Work::new().with_parameters(&[1000.0, 100.0, 100.0]);
    assert_eq!(model.predict(CPU, 0, &huge).basis(), Basis::Extrapolated);
    for unfitted in ["45/mlr_final.demo", "45/mlr_init.demo"] {
        let mut model = parse(std::fs::read(data(unfitted)).unwrap());
        assert_eq!(model.predict(CPU, 0, &query).basis(), Basis::Unknown);
    }
}

#[test]
fn a_parameter_that_never_varied_does_not_upset_the_others() {
    let mut model = HeapModel::new(Kind::Multiple(Terms::new(&[])));
    let work = |x| Work::new().with_parameters(&[64.0, x]);
    (1..20).map(f64::from).for_each(|x| model.record(CPU, 0, &work(x), 5.0 + 3.0 * x).unwrap());
    let prediction = model.predict(CPU, 0, &work(4.5));
    assert_eq!(prediction.basis(), Basis::Interpolated);
    assert_near(prediction.micros().unwrap(), 18.5, 1e-9);
}

#[test]
fn cost_functions_answer_at_once_and_learn_nothing() {
    let mut common = HeapModel::new(Kind::Common(|work| work.size() as f64));
    let mut at = |arch| common.predict(arch, 0, &Work::sized(1333)).micros().unwrap();
    assert_eq!([CPU, Arch::cores(4), Arch::cuda(2)].map(&mut at), [1333.0, 333.25, 100.0]);
    assert_near(at(Arch::opencl(0)), 1333.0 / 12.22, 1e-12);

    let mut per_arch =
        HeapModel::new(Kind::PerArch(
            |arch, number, _| if arch == CPU { 9.0 - number as f64 } else { f64::NAN },
        ));
    feed(&mut per_arch, 1, [1.0; 20]);
    assert_eq!((micros(&mut per_arch, 1), predict(&mut per_arch, 1).basis()), (9.0, Basis::Given));
    assert_eq!(per_arch.predict(Arch::cuda(0), 0, &Work::new()).basis(), Basis::Unknown);
    assert_eq!(per_arch.choose(CPU, 3, &Work::new()), 2);
}

#[test]
fn history_passes_through_its_rows_and_stays_between_them() {
    let random = &mut fastrand::Rng::with_seed(7);
    for _ in 0..50 {
        let mut model = HeapModel::new(Kind::History);
        let times = SIZES.map(|size| jitter(random, 500.0 + size as f64, 0.9));
        SIZES.into_iter().zip(times).for_each(|(size, time)| feed(&mut model, size, [time; 10]));
        for (&[left, right], &[a, b]) in SIZES.array_windows().zip(times.array_windows()) {
            assert_near(micros(&mut model, left + 1), a, 0.02);
            assert!((a.min(b)..=a.max(b)).contains(&micros(&mut model, random.u64(left..right))));
        }
    }
}

#[test]
fn the_coefficients_are_those_that_predict() {
    let check = |model: &HeapModel, axis, expected: &[f64]| {
        let found = SharedModel::new("op", model.clone()).coefficients(CPU, 0, axis).unwrap_or_default();
        assert_eq!(found.len(), expected.len());
        found.iter().zip(expected).for_each(|(&found, &expected)| assert_near(found, expected, 1e-6));
    };
    let mut model = HeapModel::new(Kind::PowerPlusConstant);
    for size in SIZES.repeat(2) {
        let flops = (size * size) as f64;
        model.record(CPU, 0, &Work::sized(size).with_flops(flops), 50.0 + 1e-4 * flops).unwrap();
    }
    check(&model, Axis::Size, &[1e-4, 2.0, 50.0]);
    check(&model, Axis::Flops, &[1e-4, 1.0, 50.0]);
    model.set_kind(Kind::History);
    check(&model, Axis::Size, &[]);

    let power = model_of(Kind::Power, &SIZES, |size| 3.0 * size.sqrt());
    check(&power, Axis::Size, &[3.0, 0.5, 0.0]);
    check(&power, Axis::Flops, &[]);

    let (mut multiple, random) = (HeapModel::new(GEMM), &mut fastrand::Rng::with_seed(1));
    check(&multiple, Axis::Size, &[]);
    (0..20)
        .map(|_| gemm_sample(random))
        .for_each(|(work, cost)| multiple.record(CPU, 0, &work, cost).unwrap());
    check(&multiple, Axis::Size, &[2.0, 2e-4, 1.5e-3, 3e-4]);
}

#[test]
fn a_footprint_alone_finds_its_best_measured_row() {
    let model = SharedModel::new("op", HeapModel::new(Kind::History));
    let [singles, doubles] = [Work::new().buffer::<f32>(&[960]), Work::new().buffer::<f64>(&[960])];
    for (work, count, micros) in [(singles, 12, 1.0), (doubles, 10, 2.0), (Work::sized(7), 10, 3.0)] {
        (0..count).for_each(|_| model.record(CPU, 0, &work, micros).unwrap());
    }
    let footprints = [doubles.footprint(), Work::sized(7).footprint(), 1];
    assert_eq!(
        footprints.map(|it| model.predict_footprint(CPU, 0, it).micros()),
        [Some(1.0), Some(3.0), None]
    );

    let mut imported = parse(std::fs::read(data("45/qsort_linear.demo")).unwrap());
    let footprint = Work::new().buffer::<i32>(&[1000]).footprint();
    assert_near(imported.predict_footprint(CPU, 0, footprint).micros().unwrap(), 110.1, 1e-3);
}
