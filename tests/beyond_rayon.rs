//! Scans, histograms, reproducible reductions, schedules, cancellation and progress.

mod common;

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use common::{Meeting, dawdle, numbers, on_each_pool, pool, property};
use granule::prelude::*;
use granule::{CancelToken, Cancelled, Schedule, Site};

fn any_schedule(random: &mut fastrand::Rng) -> Schedule {
    [Schedule::Auto, Schedule::Static, Schedule::Dynamic][random.usize(..3)]
}

#[test]
fn a_scan_keeps_order() {
    // Composing affine maps is associative and does not commute.
    let compose =
        |a: &(u64, u64), b: &(u64, u64)| (a.0.wrapping_mul(b.0), a.1.wrapping_mul(b.0).wrapping_add(b.1));
    let running = |maps: &[(u64, u64)]| {
        let step = |total: &mut _, map| {
            *total = compose(total, map);
            Some(*total)
        };
        maps.iter().scan((1, 0), step).collect::<Vec<_>>()
    };
    property(40, |random| {
        let maps: Vec<_> = numbers(random).iter().map(|&n| (n | 1, n)).collect();
        let items = || maps.par_iter().map(|&(a, b)| (a, dawdle(b)));
        assert_eq!(
            items().with_schedule(any_schedule(random)).prefix_scan(|| (1, 0), compose),
            running(&maps)
        );
        let kept: Vec<_> = maps.iter().copied().filter(|map| map.1 > 500).collect();
        assert_eq!(items().filter(|map| map.1 > 500).prefix_scan(|| (1, 0), compose), running(&kept));
        assert_eq!(maps.par_chunks(9).flatten().copied().prefix_scan(|| (1, 0), compose), running(&maps));
    });
}

#[test]
fn a_histogram_counts_in_few_bins_and_in_many() {
    property(12, |random| {
        let values = numbers(random);
        for bins in [1, 1_000, 9_000, 100_000] {
            let key = |&n: &u64| dawdle(n) as usize * 99 % bins;
            let mut expected = vec![0; bins];
            values.iter().for_each(|n| expected[key(n)] += 1);
            assert!(
                values.par_iter().with_schedule(any_schedule(random)).map(key).histogram(bins) == expected
            );
        }
    });
    assert!((0..0).into_par_iter().histogram(0).is_empty());
}

#[test]
fn a_histogram_names_a_key_outside_it() {
    for bins in [5, 1 << 20] {
        let panic =
            std::panic::catch_unwind(|| pool(2).install(|| [0, bins].into_par_iter().histogram(bins)));
        let message = panic.unwrap_err().downcast::<String>().unwrap();
        assert_eq!(*message, format!("the key {bins} is outside a histogram of {bins} bins"));
    }
}

/// The results of `op`, on each pool and schedule and at several paces, which must all be the same.
fn only_result<R: Eq + std::hash::Hash + std::fmt::Debug + Send>(
    op: impl Fn(Schedule, u64) -> R + Sync,
) -> R {
    let (mut results, mut random) = (HashSet::new(), fastrand::Rng::with_seed(1));
    on_each_pool(|| results.extend((0..5).map(|_| op(any_schedule(&mut random), random.u64(..)))));
    assert_eq!(results.len(), 1, "{results:?}");
    results.into_iter().next().unwrap()
}

#[test]
fn a_reproducible_reduction_has_one_grouping() {
    // Not associative at all, so any other grouping gives another result.
    let mix = |a: u64, b: u64| (a.rotate_left(7) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    for len in [0, 1, 63, 1_000, 4_097] {
        only_result(|schedule, pace| {
            let items = || (0..len).into_par_iter().with_schedule(schedule).inspect(|n| _ = dawdle(n ^ pace));
            let large = |acc: [u64; 40], n| [mix(acc[0], n); 40];
            [
                items().reproducible().reduce(|| 1, mix),
                items().filter(|n| n % 3 > 0).reproducible().fold(|| 1, mix).reduce(|| 2, mix),
                items().fold(|| 1, mix).reproducible().reduce_with(mix).unwrap(),
                items().chain(items()).flat_map(|n| n..n + n % 3).reproducible().reduce(|| 1, mix),
                items().reproducible().fold(|| [1; 40], large).reduce(|| [2; 40], |a, b| large(a, b[0]))[0],
                items().map(|n| 1.0 + 1.0 / (n + 1) as f64).reproducible().product::<f64>().to_bits(),
            ]
        });
    }
    let runs = (0..1_000).into_par_iter().with_min_len(300).reproducible().fold(|| 0, |count, _| count + 1);
    assert_eq!(runs.collect::<Vec<_>>(), [300, 300, 300, 100]);
}

#[test]
fn a_float_sum_has_the_same_bits_after_any_adapter() {
    only_result(|schedule, pace| {
        let terms =
            || (1..3_000_u64).into_par_iter().with_schedule(schedule).inspect(|n| _ = dawdle(n ^ pace));
        let inverse = |n: u64| 1.0 / n as f32;
        [
            terms().filter(|n| n % 3 > 0).map(inverse).sum::<f32>(),
            terms().chain(terms().rev()).map(inverse).sum(),
            terms().flat_map(|n| n..n + n % 4).map(inverse).sum(),
            terms().flat_map_iter(|n| n..n + n % 4).map(inverse).sum(),
        ]
        .map(f32::to_bits)
    });
}

#[test]
fn a_static_schedule_gives_each_thread_one_even_range() {
    property(30, |random| {
        let (len, threads) = (random.usize(1..200), granule::current_num_threads());
        let items = (0..len).into_par_iter().with_schedule(Schedule::Static);
        let runs: Vec<usize> =
            items.fold(|| 0, |count, n| count + usize::from(dawdle(n as u64) < 200)).collect();
        let shares = threads.min(len);
        assert_eq!(
            runs,
            (0..shares).map(|share| len / shares + usize::from(share < len % shares)).collect::<Vec<_>>()
        );
    });
}

#[test]
fn an_explicit_schedule_shares_even_a_loop_that_was_tiny() {
    static SITE: Site = Site::new("tiny");
    for schedule in [Schedule::Static, Schedule::Dynamic] {
        pool(3).install(|| {
            let meeting = Meeting::default();
            (0..200).for_each(|_| (0..90).into_par_iter().with_site(&SITE).for_each(drop));
            (0..90)
                .into_par_iter()
                .with_site(&SITE)
                .with_schedule(schedule)
                .for_each(|_| meeting.wait_for(3));
        });
    }
}

#[test]
fn under_a_dynamic_schedule_a_stuck_item_holds_up_no_other() {
    let done = AtomicUsize::new(0);
    let body = |n| {
        while n == 20 && done.load(Relaxed) < 99 {
            thread::yield_now();
        }
        done.fetch_add(1, Relaxed);
    };
    pool(2).install(|| (0..100).into_par_iter().with_schedule(Schedule::Dynamic).for_each(body));
    assert_eq!(done.into_inner(), 100);
}

#[test]
fn a_token_ends_an_endless_loop_from_outside() {
    on_each_pool(|| {
        let (token, started) = (CancelToken::new(), AtomicBool::new(false));
        let items = || {
            (0..u64::MAX).into_par_iter().inspect(|_| started.store(true, Relaxed)).until_cancelled(&token)
        };
        let kept: Vec<u64> = thread::scope(|scope| {
            scope.spawn(|| {
                while !started.load(Relaxed) {
                    thread::yield_now();
                }
                token.cancel();
            });
            items().filter(|n| n % 1_000 == 0).collect()
        });
        assert!(kept.is_sorted() && token.is_cancelled());
        assert_eq!(items().count(), 0);
        assert_eq!(items().map(|_| 1.0).sum::<f32>(), 0.0);
    });
}

#[test]
fn a_cancellable_loop_gives_its_whole_result_or_says_that_it_was_cancelled() {
    property(20, |random| {
        let (values, last) = (numbers(random), random.u64(..2_000));
        let is_cancelled = values.contains(&last);
        let step = |token: &CancelToken, value: u64| {
            if dawdle(value) == last {
                token.cancel();
            }
            value
        };
        let token = &CancelToken::new();
        let all =
            values.par_iter().cancellable(token, |items| items.all(|&value| step(token, value) < 1_000));
        assert_eq!(all, if is_cancelled { Err(Cancelled) } else { Ok(true) });

        let token = &CancelToken::new();
        let collected: Result<Result<Vec<u64>, ()>, _> = values
            .par_iter()
            .cancellable(token, |items| items.map(|&value| Ok(step(token, value))).collect());
        assert_eq!(collected, if is_cancelled { Err(Cancelled) } else { Ok(Ok(values)) });
    });
}

#[test]
fn a_cancelled_float_sum_adds_exactly_the_items_that_got_through() {
    property(20, |random| {
        let (token, passed, last) = (CancelToken::new(), AtomicUsize::new(0), random.usize(..3_000));
        let count = |n| {
            if passed.fetch_add(1, Relaxed) == last {
                token.cancel();
            }
            f64::from(dawdle(n) == n)
        };
        let sum: f64 = (0..5_000).into_par_iter().until_cancelled(&token).map(count).sum();
        assert_eq!(sum, passed.into_inner() as f64);
    });
}

#[test]
fn progress_is_told_on_the_calling_thread_and_ends_at_the_total() {
    on_each_pool(|| {
        let (told, done, caller) =
            (Rc::new(RefCell::new(Vec::new())), AtomicUsize::new(0), thread::current().id());
        let report = |count| {
            assert_eq!(thread::current().id(), caller);
            assert!(count <= done.load(Relaxed));
            told.borrow_mut().push(count);
        };
        (0..200).into_par_iter().with_progress(report).for_each(|_| {
            // Several reporting intervals pass among the caller's own items.
            thread::sleep(std::time::Duration::from_millis(if thread::current().id() == caller {
                1
            } else {
                16
            }));
            done.fetch_add(1, Relaxed);
        });
        let told = told.borrow();
        assert!(told.is_sorted() && told.last() == Some(&200), "{told:?}");
        assert!(granule::current_num_threads() > 1 || told.iter().any(|count| (1..200).contains(count)));
    });
}

#[test]
fn progress_that_is_sent_away_is_not_told_there() {
    let told = Rc::new(RefCell::new(0));
    let items = (0..100).into_par_iter().with_progress(|_| *told.borrow_mut() += 1);
    assert_eq!(thread::scope(|scope| scope.spawn(|| items.count()).join().unwrap()), 100);
    assert_eq!(told.take(), 0);
}
