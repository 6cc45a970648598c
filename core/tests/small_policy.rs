//! The small policy's decisions, on a fake clock. `.ci/cross features` runs these on i686, as some depend on the size of a word.

#![cfg(all(granule_small_policy, target_pointer_width = "32", not(loom)))]

#[path = "policy/fake.rs"]
mod fake;

use std::time::Duration;

use fake::{Clock, MICROSECOND, MILLISECOND, Trace, Workers, run, with_pool};
use granule_core::platform::conformance::Suite;
use granule_core::raw::RawPool;

/// One site for each length.
fn uniform(pool: &RawPool<'_>, len: usize, nanos: u64) -> Trace {
    run(pool, len, &|_| nanos)
}

#[test]
fn a_tiny_loop_stays_inline_on_three_readings() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        assert_eq!(uniform(pool, 100, 1).inline, 100);
        assert_eq!(uniform(pool, 100, 1), Trace { inline: 100, readings: 3, wakes: 0 });
    });
}

#[test]
fn a_large_loop_is_shared_early_and_then_at_once() {
    with_pool::<2>(Clock::EXACT, Workers::Asleep, |pool| {
        let first = uniform(pool, 10_000, 20);
        assert!((1..100).contains(&first.inline) && first.wakes == 1, "{first:?}");
        assert_eq!(uniform(pool, 10_000, 20).inline, 0);
        assert_eq!(pool.learned().map(|entry| entry.cost(10_000).as_micros()).collect::<Vec<_>>(), [200]);
    });
}

#[test]
fn a_loop_that_turns_expensive_is_shared_in_that_call_and_inline_once_cheap_again() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        uniform(pool, 100, 1);
        assert!((1..=16).contains(&uniform(pool, 100, 10 * MICROSECOND).inline));
        assert_eq!((0..12).map(|_| uniform(pool, 100, 1).inline).max(), Some(100));
    });
}

#[test]
fn coarse_and_wrapping_clocks_still_tell_small_loops_from_large() {
    for clock in [Clock { nanos_per_tick: 31_250, bits: 24 }, Clock { nanos_per_tick: 100, bits: 16 }] {
        with_pool::<2>(Some(clock), Workers::Absent, |pool| {
            let inline_items =
                |len, nanos| (0..1_000).map(|_| uniform(pool, len, nanos).inline).sum::<usize>() / 1_000;
            assert!(inline_items(100, 1) >= 95);
            assert!(inline_items(1_000, 1_000) <= 50);
        });
    }
}

#[test]
fn times_saturate_and_the_loop_stays_shared() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        assert_eq!((0..3).map(|_| uniform(pool, 1_500, 100 * MILLISECOND).inline).min(), Some(0));
        assert!(pool.learned().all(|entry| (2..7).contains(&entry.cost(1_500).as_secs())));
    });
}

#[test]
fn without_a_clock_every_loop_is_shared_and_the_pool_conforms() {
    with_pool::<3>(None, Workers::Present, |pool| {
        (2..300).for_each(|len| assert_eq!(uniform(pool, len, 1).inline, 0));
        assert_eq!(pool.learned().count(), 0);
        Suite::new(pool.into_pool()).with_patience(Duration::from_secs(3_600)).run().unwrap();
    });
}
