//! The two-level form's choice of version and of threads, on a fake clock.

use std::num::NonZeroUsize;
use std::sync::{Barrier, LazyLock};

use granule_core::raw::RawPool;

use self::fake::{Clock, MICROSECOND, MILLISECOND, Workers, pass, with_pool};
use super::{Operation, Schedule, SiteState, Version, prepare};

#[expect(dead_code, reason = "the scheduler's own tests use the rest")]
#[path = "../../../core/tests/policy/fake.rs"]
mod fake;

macro_rules! site {
    () => {{
        static SITE: LazyLock<SiteState> = LazyLock::new(|| SiteState::new("site"));
        &*SITE
    }};
}

fn operation(site: &'static SiteState, len: usize, schedule: Schedule) -> Operation {
    Operation { site, len, schedule, max_subtasks: NonZeroUsize::MAX, has_nested: false, reproducible: false }
}

/// Runs `len` items of `nanos` each.
fn is_nested(pool: &RawPool<'_>, site: &'static SiteState, len: usize, nanos: u64) -> bool {
    let operation = Operation { has_nested: true, ..operation(site, len, Schedule::Static) };
    let mut chosen = None;
    prepare(pool, operation, |version, plan| {
        chosen = Some(version);
        plan.execute(len, |range, _, _| {
            pass(range.len() as u64 * nanos);
            0
        })
    });
    chosen == Some(Version::Nested)
}

fn with_eight_threads(test: impl FnOnce(&RawPool<'_>)) {
    with_pool::<8>(Clock::EXACT, Workers::Absent, test);
}

#[test]
fn nested_versions_need_idle_threads_and_items_that_are_expensive_or_untimed() {
    with_eight_threads(|pool| {
        let (expensive, cheap) = (site!(), site!());
        assert!(is_nested(pool, cheap, 3, 5_100) && !is_nested(pool, cheap, 3, 5_100));
        for (len, expected) in [(1, true), (1, true), (7, true), (8, false), (0, false), (4, true)] {
            assert_eq!(is_nested(pool, expensive, len, MILLISECOND), expected, "{len}");
        }
    });
}

#[test]
fn items_that_were_cheap_at_one_length_are_not_untimed_at_another() {
    with_eight_threads(|pool| {
        // A single item shares its cost entry with two and three.
        for (site, first, second) in [(site!(), 1_000, 3), (site!(), 3, 4), (site!(), 2, 1)] {
            is_nested(pool, site, first, 4 * MICROSECOND);
            assert!(!is_nested(pool, site, second, 4 * MICROSECOND), "{first}, then {second}");
        }
    });
}

#[test]
fn one_slow_call_does_not_outweigh_many_tiny_ones() {
    with_eight_threads(|pool| {
        let site = site!();
        (0..1_000).for_each(|_| _ = is_nested(pool, site, 2, 10));
        for _ in 0..3 {
            assert!(!is_nested(pool, site, 2, MILLISECOND));
        }
    });
}

#[test]
fn a_second_of_expensive_items_outweighs_any_past() {
    with_eight_threads(|pool| {
        let site = site!();
        is_nested(pool, site, 1 << 30, 1);
        assert_eq!((0..20).position(|_| is_nested(pool, site, 1, 100 * MILLISECOND)), Some(8));
    });
}

#[test]
fn no_schedule_or_history_gives_more_subtasks_than_the_limit() {
    // Tiny calls around an expensive one make a site split calls that it does not share.
    const ITEM_NANOS: [u64; 8] = [0, 0, 0, 0, 10 * MICROSECOND, 0, 0, 0];
    with_eight_threads(|pool| {
        for schedule in [Schedule::Static, Schedule::Coarse, Schedule::PerThread] {
            for (limit, reproducible) in [(1, false), (3, false), (7, false), (1, true), (3, true)] {
                let site = Box::leak(Box::new(SiteState::new("limited")));
                let max_subtasks = NonZeroUsize::new(limit).unwrap();
                let operation = Operation { max_subtasks, reproducible, ..operation(site, 10_000, schedule) };
                let counts = ITEM_NANOS.map(|nanos| {
                    let mut count = 0;
                    prepare(pool, operation, |_, plan| {
                        count = plan.subtasks;
                        plan.execute(operation.len, |range, _, _| {
                            pass(range.len() as u64 * nanos);
                            0
                        })
                    });
                    count
                });
                let most = if reproducible && schedule == Schedule::PerThread { 1 } else { limit };
                assert_eq!(counts.iter().max(), Some(&most), "{schedule:?}, {reproducible}: {counts:?}");
            }
        }
    });
}

/// Which of 200 calls ran on one thread of two, when that takes a millisecond and both take `shared_nanos`.
fn calls_on_one_thread(site: &'static SiteState, shared_nanos: u64) -> Vec<usize> {
    let operation = operation(site, 1_000, Schedule::PerThread);
    let mut calls = Vec::new();
    with_pool::<2>(Clock::EXACT, Workers::Present, |pool| {
        for call in 0..200 {
            prepare(pool, operation, |_, plan| {
                let (is_alone, all) = (plan.subtasks == 1, Barrier::new(plan.subtasks));
                calls.extend(is_alone.then_some(call));
                plan.execute(operation.len, |_, _, _| {
                    all.wait();
                    pass(if is_alone { MILLISECOND } else { shared_nanos });
                    0
                })
            });
        }
    });
    calls
}

#[test]
fn an_operation_whose_threads_slow_each_other_settles_on_one() {
    let calls = calls_on_one_thread(site!(), 2 * MILLISECOND);
    assert!(calls.len() >= 140, "{calls:?}");
}

#[test]
fn an_operation_that_scales_is_seldom_tried_on_one_thread() {
    assert_eq!(calls_on_one_thread(site!(), MILLISECOND / 2), [40, 169]);
}
