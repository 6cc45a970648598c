//! Predictions far beyond the largest task that was measured.

use granule::model::{HeapModel, Kind, Work};

use crate::support::*;

#[test]
fn a_noisy_last_row_does_not_bend_a_matrix_product() {
    let mut model = parse(std::fs::read(data("noisy-last-row.json")).unwrap());
    for side in [256.0_f64, 1024.0, 1900.0] {
        // The row before the last has 293 µs at a side of 128, and the last is 2.2 times too slow by that.
        let expected = 293.0 * (side / 128.0).powi(3);
        let tasks = [Work::new().with_flops(2.0 * side.powi(3)), Work::sized((12.0 * side * side) as u64)];
        for work in tasks {
            let ratio = model.predict(CPU, 1, &work).micros().unwrap() / expected;
            assert!((1.0..2.5).contains(&ratio), "{ratio} at {side}");
        }
    }
}

#[test]
fn a_row_that_is_off_moves_a_far_prediction_by_little_more_than_its_own_error() {
    let random = &mut fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let (exponent, step) = (0.5 + 2.0 * random.f64(), random.u32(1..4));
        let (rows, cost) = (random.u32(4..8), |size: u64| (size as f64).powf(exponent));
        let (wrong, factor) = (random.u32(..rows), random.choice([0.3, 3.0]).unwrap());
        // Growth up to linear is believed of the last row alone.
        let is_believed =
            exponent < 1.0 && (wrong == rows - 1 && factor > 1.0 || wrong == rows - 2 && factor < 1.0);
        let mut model = HeapModel::new(Kind::History);
        for row in 0..rows {
            let (size, factor) = (100 << (step * row), if row == wrong { factor } else { 1.0 });
            feed(&mut model, size, (0..10).map(|_| jitter(random, factor * cost(size), 0.02)));
        }
        let far = 50_000 << (step * (rows - 1));
        let ratio = micros(&mut model, far) / cost(far);
        let most = if is_believed { 4.0 * 500_f64.powf(1.0 - exponent) } else { 5.0 };
        assert!((0.2..most).contains(&ratio), "{ratio}: row {wrong} of {rows} times {factor}, n^{exponent}");
    }
}

#[test]
fn of_two_rows_a_noisy_last_one_is_believed_only_beyond_its_spread() {
    let mut model = model_of(Kind::History, &[1_000], |size| size);
    feed(&mut model, 2_000, [2_000.0, 6_000.0].repeat(5));
    let ratio = micros(&mut model, 1_000_000) / 1e6;
    assert!((1.0..20.0).contains(&ratio), "{ratio}");
}

#[test]
fn growth_that_emerges_from_an_overhead_is_followed() {
    for exponent in [1.0, 2.0] {
        let cost = |size: f64| 1.0 + (size / 1_000.0).powf(exponent);
        let mut model = model_of(Kind::History, &[10, 100, 1_000, 10_000], cost);
        let last_slope = (cost(10_000.0) / cost(1_000.0)).log10();
        assert_near(micros(&mut model, 100_000), cost(10_000.0) * 10_f64.powf(last_slope), 1e-9);
    }
}

#[test]
fn a_row_that_is_close_to_another_gives_no_slope_of_its_own() {
    let cost = |size: f64| size * size / 1e4;
    let mut model = model_of(Kind::History, &[1_000, 2_000], cost);
    feed(&mut model, 990, [cost(1_000.0); 10]);
    assert_near(micros(&mut model, 200_000), cost(200_000.0), 0.01);
}

#[test]
fn many_identical_samples_are_no_spike_though_one_calibrates() {
    let mut model = HeapModel::new(Kind::History);
    model.set_min_samples(1);
    for size in (0..8).map(|power| 100 << power) {
        feed(&mut model, size, [if size == 800 { 8_000.0 } else { size as f64 / 10.0 }; 20]);
    }
    assert_near(micros(&mut model, 801), 8_000.0, 0.05);
}
