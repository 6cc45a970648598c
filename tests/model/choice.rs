//! Choosing among implementations.

use std::time::Duration;

use granule::ThreadPoolBuilder;
use granule::model::{HeapModel, Kind, Variants, Work};

use crate::support::*;

/// Makes `calls` calls, and counts those of each implementation.
fn call<const N: usize>(
    model: &mut HeapModel,
    size: u64,
    calls: usize,
    mut costs: impl FnMut() -> [f64; N],
) -> [usize; N] {
    let mut counts = [0; N];
    for _ in 0..calls {
        let chosen = model.choose(CPU, N, &Work::sized(size));
        model.record(CPU, chosen, &Work::sized(size), costs()[chosen]).unwrap();
        counts[chosen] += 1;
    }
    counts
}

/// Quadratic, n log n, and linear with a high start.
fn sorts(size: u64) -> [f64; 3] {
    let n = size as f64;
    [n * n / 8.0, 10.0 + n * n.log2(), 3000.0 + 4.0 * n]
}

#[test]
fn each_is_tried_enough_and_a_hopeless_one_only_twice() {
    let mut model = HeapModel::new(Kind::History);
    assert_eq!(call(&mut model, 1, 22, || [12.0, 10.0, 900.0]), [10, 10, 2]);
    assert_eq!(call(&mut model, 1, 30, || [12.0, 10.0, 900.0]), [0, 30, 0]);
}

#[test]
fn the_winner_changes_with_size_and_losers_cost_little() {
    let (mut model, random) = (HeapModel::new(Kind::History), &mut fastrand::Rng::with_seed(0));
    for (size, winner) in [(16, 0), (128, 1), (100_000, 2)] {
        let mut costs = || sorts(size).map(|cost| jitter(random, cost, 0.1));
        call(&mut model, size, 30, &mut costs);
        let counts = call(&mut model, size, 5_000, &mut costs);
        let spent: f64 = counts.iter().zip(sorts(size)).map(|(&count, cost)| count as f64 * cost).sum();
        assert!(spent < 1.04 * 5_000.0 * sorts(size)[winner], "{counts:?} at {size}");
        assert_eq!(model.fastest(CPU, 3, &Work::sized(size)), Some(winner));
    }
    assert_eq!(model.series()[0].rows().len(), 2, "the quadratic one was run on 100,000 items");
}

#[test]
fn a_loser_that_improves_and_a_winner_that_worsens_are_noticed_across_short_runs() {
    let mut model = HeapModel::new(Kind::History);
    call(&mut model, 1, 2_000, || [10.0, 20.0]);
    for (costs, winner) in [([10.0, 5.0], 1), ([10.0, 30.0], 0)] {
        for _ in 0..40 {
            model = reloaded(&model);
            call(&mut model, 1, 5, || costs);
        }
        assert_eq!(model.fastest(CPU, 2, &Work::sized(1)), Some(winner));
    }
}

/// A model whose file says that implementation 1 takes `micros` where implementation 0 takes 10.
fn saved_with(samples: [usize; 2], micros: f64) -> HeapModel {
    let mut model = HeapModel::new(Kind::History);
    feed(&mut model, 1, vec![10.0; samples[0]]);
    (0..samples[1]).for_each(|_| model.record(CPU, 1, &Work::sized(1), micros).unwrap());
    reloaded(&model)
}

#[test]
fn one_that_was_saved_400_times_too_slow_wins_within_hundreds_of_calls() {
    for samples in [[98, 2], [50, 50], [20_000, 10], [1_000, 1_000]] {
        for (runs, calls) in [(1, 530), (106, 5)] {
            let mut model = saved_with(samples, 400.0 * 9.0);
            for _ in 0..runs {
                call(&mut model, 1, calls, || [10.0, 9.0]);
                model = reloaded(&model);
            }
            assert_eq!(model.fastest(CPU, 2, &Work::sized(1)), Some(1), "{samples:?} in {runs} runs");
        }
    }
}

#[test]
fn a_retry_that_is_a_cold_start_is_soon_followed_by_another() {
    let mut model = saved_with([98, 2], 400.0 * 5.0);
    assert_eq!(call(&mut model, 1, 200, || [10.0, 30.0]), [199, 1]);
    call(&mut model, 1, 300, || [10.0, 5.0]);
    assert_eq!(model.fastest(CPU, 2, &Work::sized(1)), Some(1));
}

#[test]
fn one_that_is_400_times_slower_is_retried_early_once_a_run_and_three_times_in_all() {
    // The usual recheck comes once in these 40,000 calls.
    for (runs, expected) in [(1, 1 + 1), (400, 3 + 1)] {
        let (mut model, mut slow_calls) = (saved_with([98, 2], 4_000.0), 0);
        for _ in 0..runs {
            slow_calls += call(&mut model, 1, 40_000 / runs, || [10.0, 4_000.0])[1];
            model = reloaded(&model);
        }
        assert_eq!(slow_calls, expected);
    }
}

#[test]
fn a_cold_start_does_not_condemn_the_best() {
    let (mut model, mut calls) = (HeapModel::new(Kind::History), 0);
    let costs = || {
        calls += 1;
        [if calls == 1 { 4000.0 } else { 10.0 }, 15.0]
    };
    assert!(call(&mut model, 1, 100, costs)[0] >= 89);
}

#[test]
fn a_frozen_choice_never_changes_and_can_be_asked_for() {
    let mut model = HeapModel::new(Kind::History);
    [16, 128, 1024, 8192].into_iter().for_each(|size| _ = call(&mut model, size, 40, || sorts(size)));
    model.set_frozen(true);
    for (size, winner) in [(16, 0), (20, 0), (100, 1), (5000, 2)] {
        assert_eq!(model.fastest(CPU, 3, &Work::sized(size)), Some(winner));
        assert_eq!(call(&mut model, size, 1_000, || [1e6, 1e6, 1e6])[winner], 1_000);
    }
    let mut blank = HeapModel::new(Kind::History);
    blank.set_frozen(true);
    assert_eq!(call(&mut blank, 5, 50, || [9.0, 1.0]), [50, 0]);
}

#[test]
fn variants_time_their_calls_and_share_them_among_near_sizes() {
    let pool = ThreadPoolBuilder::new().num_threads(1).model_store(false).build().unwrap();
    let variants = Variants::new(pool.model("nap", Kind::History), 2);
    for size in 1_000..1_020 {
        variants.run(size, |variant| std::thread::sleep(Duration::from_millis(1 + variant as u64)));
    }
    let model = variants.model().snapshot();
    let rows: Vec<_> = model.series().iter().flat_map(|series| series.rows()).collect();
    assert_eq!(rows.iter().map(|row| row.work().size()).collect::<Vec<_>>(), [1024; 2]);
    assert_eq!(rows.iter().map(|row| row.samples()).sum::<u64>(), 20);
    assert!(rows[0].micros().unwrap() >= 1_000.0 && rows[1].micros().unwrap() >= 2_000.0);
    variants.model().set_frozen(true);
    for size in [0, 1, 1_000, usize::MAX] {
        assert_eq!(variants.run(size, |variant| variant), variants.choice(size));
    }
}
