//! Each case as a user would write it. Each library compiles this same file.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;

use super::library::*;
use crate::Settings;
use crate::extremes::timing::{added_nanos, mean_micros, over_plain, time};
use crate::extremes::{Case, Figure};
use crate::kernels::{ROUNDS, mix};
use crate::timing::median;

/// Each case is called inside a new pool, where rayon is fastest.
macro_rules! cases {
    ($($name:literal, [$($threads:literal),*], $figure:ident, $run:expr;)*) => {
        pub static CASES: &[Case] = &[$($(Case {
            name: $name,
            threads: $threads,
            figure: Figure::$figure,
            run: |settings| pool($threads, None).install(|| $run(settings)),
        },)*)*];
    };
}

cases! {
    "inner f32 sum of 3", [1, 2], AddedPerInnerLoop, inner_float_sum;
    "inner for_each of 3", [1, 2], AddedPerInnerLoop, inner_for_each;
    "inner sum of 10", [1, 2], AddedPerInnerLoop, inner_sum;
    "inner flat_map over 4", [1, 2], AddedPerInnerLoop, inner_flat_map;
    "find_first, 40% into 1000000", [2], OverPlain, find_first::<400_000>;
    "find_first, 90% into 1000000", [2], OverPlain, find_first::<900_000>;
    "search that ends at item 100, every 1 ms", [2, 8], Micros, short_search::<false>;
    "search that ends at item 100, every 1 ms", [2, 8], CpuMicros, short_search::<true>;
    "longest first, 32 jobs of 20 ms to 20 µs", [8], Micros, falling_jobs;
    "longest first, 4 jobs of 20 ms, 76 of 1 ms", [8], Micros, few_long_jobs;
    "32 items that wait 50 µs", [32], Micros, waiting_items::<32, 50>;
    "32 items that wait 100 µs", [32], Micros, waiting_items::<32, 100>;
    "256 items that wait 50 µs", [32], Micros, waiting_items::<256, 50>;
    "4096 items that wait 100 µs", [32], Micros, waiting_items::<4_096, 100>;
    "20000 small scope tasks", [64], Micros, scope_tasks;
    "join tree of 65536 leaves", [64], Micros, join_tree;
    "par_sort of 1000000, 10 swaps from sorted", [2], Micros, nearly_sorted::<10>;
    "par_sort of 1000000, 1000 swaps from sorted", [2], Micros, nearly_sorted::<1_000>;
    "a new pool for each call", [2, 8], Micros, pool_per_call;
    "25 sites x 12 lengths", [2], AddedPerLoop, many_sites::<25>;
    "250 sites x 12 lengths", [2], AddedPerLoop, many_sites::<250>;
    "stack for a level of integer sums of 100", [2], StackBytes, |_| stack(|item| items(100, item).sum());
    "stack for a level of f64 sums of 2", [2], StackBytes, |_| stack(|item| float_sum(2, item));
    "stack for a level of f64 sums of 100", [2], StackBytes, |_| stack(|item| float_sum(100, item));
    "stack for a level of collects of 100", [2], StackBytes, |_| stack(|item| items(100, item).collect::<Vec<_>>()[0]);
    "stack for a level of joins 3 µs apart", [2], StackBytes, |_| stack(slow_join);
}

/// The inner loops of each nest. The outer loop is parallel too, so a second thread can halve what they add.
const ROWS: usize = 20_000;

fn numbers(len: usize) -> Vec<u64> {
    (0..len as u64).collect()
}

fn inner_float_sum(settings: &Settings) -> f64 {
    // Small whole numbers add up exactly in any order.
    let values: Vec<f32> = (0..3 * ROWS).map(|index| (index % 16) as f32).collect();
    let width = black_box(3);
    added_nanos(
        settings,
        ROWS,
        || black_box(&values).chunks(width).map(|row| row.iter().sum::<f32>() as u32).sum::<u32>(),
        || black_box(&values).par_chunks(width).map(|row| row.par_iter().sum::<f32>() as u32).sum(),
    )
}

fn inner_for_each(settings: &Settings) -> f64 {
    let (values, width) = (numbers(3 * ROWS), black_box(3));
    let changed = |change: &dyn Fn(&mut [u64])| {
        let mut values = values.clone();
        change(&mut values);
        values
    };
    added_nanos(
        settings,
        ROWS,
        || changed(&|all| all.chunks_mut(width).for_each(|row| row.iter_mut().for_each(|x| *x += 1))),
        || changed(&|all| all.par_chunks_mut(width).for_each(|row| row.par_iter_mut().for_each(|x| *x += 1))),
    )
}

fn inner_sum(settings: &Settings) -> f64 {
    let (values, width) = (numbers(10 * ROWS), black_box(10));
    added_nanos(
        settings,
        ROWS,
        || black_box(&values).chunks(width).map(|row| row.iter().sum::<u64>()).sum::<u64>(),
        || black_box(&values).par_chunks(width).map(|row| row.par_iter().sum::<u64>()).sum(),
    )
}

fn inner_flat_map(settings: &Settings) -> f64 {
    let (values, width) = (numbers(4 * ROWS), black_box(4));
    added_nanos(
        settings,
        ROWS,
        || black_box(&values).chunks(width).flat_map(|row| row.iter()).sum::<u64>(),
        || black_box(&values).par_chunks(width).flat_map(|row| row.par_iter()).sum(),
    )
}

fn find_first<const AT: u64>(settings: &Settings) -> f64 {
    let (values, wanted) = (numbers(1_000_000), mix(AT, ROUNDS));
    let is_wanted = |value: &&u64| mix(**value, ROUNDS) == wanted;
    let plain = || black_box(&values).iter().find(is_wanted);
    over_plain(settings, plain, || black_box(&values).par_iter().find_first(is_wanted)).0
}

/// The CPU time includes the pause, in which workers that were woken for nothing spin.
fn short_search<const IS_CPU_TIME: bool>(settings: &Settings) -> f64 {
    let values = numbers(1_000_000);
    mean_micros(settings, || {
        let start = ProcessTime::now();
        let wall = time(true, || black_box(&values).par_iter().any(|&value| value >= 100));
        sleep(Duration::from_millis(1));
        if IS_CPU_TIME { start.elapsed() } else { wall }
    })
}

fn wait(micros: &u64) -> u64 {
    sleep(Duration::from_micros(*micros));
    *micros
}

fn queued(settings: &Settings, jobs: &[u64]) -> f64 {
    mean_micros(settings, || time(jobs.iter().sum::<u64>(), || as_queue(jobs).map(wait).sum()))
}

fn falling_jobs(settings: &Settings) -> f64 {
    queued(settings, &(1..=32).rev().map(|size| 20 * size * size).collect::<Vec<_>>())
}

fn few_long_jobs(settings: &Settings) -> f64 {
    queued(settings, &[vec![20_000; 4], vec![1_000; 76]].concat())
}

fn waiting_items<const LEN: usize, const MICROS: u64>(settings: &Settings) -> f64 {
    let waits = vec![MICROS; LEN];
    mean_micros(settings, || time(waits.iter().sum::<u64>(), || waits.par_iter().map(wait).sum()))
}

fn scope_tasks(settings: &Settings) -> f64 {
    let expected = (0..20_000).fold(0, |all, task| all ^ mix(task, ROUNDS));
    let run = || {
        let all = &AtomicU64::new(0);
        scope(|scope| {
            for task in 0..20_000 {
                scope.spawn(move |_| _ = all.fetch_xor(mix(task, ROUNDS), Relaxed));
            }
        });
        all.load(Relaxed)
    };
    mean_micros(settings, || time(expected, run))
}

fn join_tree(settings: &Settings) -> f64 {
    fn digest(values: &[u64]) -> u64 {
        if let [value] = values {
            return mix(*value, ROUNDS);
        }
        let (left, right) = values.split_at(values.len() / 2);
        let (left, right) = join(|| digest(left), || digest(right));
        left ^ right
    }
    let values = numbers(65_536);
    let expected = values.iter().fold(0, |all, value| all ^ mix(*value, ROUNDS));
    mean_micros(settings, || time(expected, || digest(black_box(&values))))
}

fn nearly_sorted<const SWAPS: usize>(settings: &Settings) -> f64 {
    let sorted = numbers(1_000_000);
    let mut values = sorted.clone();
    let mut random = fastrand::Rng::with_seed(1);
    mean_micros(settings, || {
        (0..SWAPS).for_each(|_| values.swap(random.usize(..sorted.len()), random.usize(..sorted.len())));
        let time = time((), || values.par_sort());
        assert!(values == sorted, "a wrong result");
        time
    })
}

fn pool_per_call(settings: &Settings) -> f64 {
    let values = numbers(1_000);
    let threads = current_num_threads();
    let call = || pool(threads, None).install(|| values.par_iter().sum());
    // A program that builds its pools does so from outside any pool.
    let measure = || mean_micros(settings, || time(values.iter().sum::<u64>(), call));
    std::thread::scope(|scope| scope.spawn(measure).join()).expect("the calling thread")
}

/// Granule keeps a cost for each site and each power of two in the length.
fn many_sites<const SITES: usize>(settings: &Settings) -> f64 {
    let values = numbers(2_048);
    let sites: Vec<_> = (0..SITES).map(named_sum).collect();
    let inputs = || (0..12).map(|power| black_box(&values[..1 << power]));
    added_nanos(
        settings,
        12 * SITES,
        || {
            inputs()
                .flat_map(|input| sites.iter().map(move |_| black_box(input).iter().sum::<u64>()))
                .sum::<u64>()
        },
        || inputs().flat_map(|input| sites.iter().map(move |sum| sum(black_box(input)))).sum(),
    )
}

type Item<'a> = &'a (dyn Fn() -> usize + Sync);

/// The bytes that each level of a deep recursion takes. `level` calls its item on this thread, and returns its result.
fn stack(level: fn(Item<'_>) -> usize) -> f64 {
    fn innermost_address(levels: usize, level: fn(Item<'_>) -> usize) -> usize {
        match levels.checked_sub(1) {
            Some(levels) => level(&|| innermost_address(levels, level)),
            None => std::ptr::from_ref(black_box(&levels)).addr(),
        }
    }
    let bytes = |_| innermost_address(100, level).abs_diff(innermost_address(300, level)) as f64 / 200.0;
    median((0..9).map(bytes).collect())
}

/// `first`, and then zeros.
fn items(len: usize, first: Item<'_>) -> impl ParallelIterator<Item = usize> {
    (0..len).into_par_iter().map(move |index| if index == 0 { first() } else { 0 })
}

fn float_sum(len: usize, first: Item<'_>) -> usize {
    items(len, first).map(|item| item as f64).sum::<f64>() as usize
}

/// Joins that come faster are mostly plain calls on Granule.
fn slow_join(first: Item<'_>) -> usize {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(3) {}
    join(first, || ()).0
}
