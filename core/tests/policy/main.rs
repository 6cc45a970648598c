//! The scheduler's decisions, on a fake clock.

#![cfg(not(any(loom, granule_small_policy)))]

mod clones;
mod fake;
mod joins;
mod limits;
mod watcher;

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fake::{Clock, MICROSECOND, MILLISECOND, Trace, Workers, is_sharing, pass, run, with_pool};
use granule_core::chunk::{Limits, Schedule};
use granule_core::iter::consume::ForEach;
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Consumer, Pipeline};
use granule_core::raw::{Kind, Meter, Options, PoolLocator, RawPool};

/// One site for each length.
fn uniform(pool: &RawPool<'_>, len: usize, nanos: u64) -> Trace {
    run(pool, len, &|_| nanos)
}

/// Calls `call` with each of 0 to `calls - 1`, and returns the last trace.
fn last_of(calls: usize, call: impl FnMut(usize) -> Trace) -> Trace {
    (0..calls).map(call).reduce(|_, last| last).unwrap()
}

#[test]
fn without_a_watcher_a_tiny_loop_runs_inline_on_three_readings() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        assert_eq!(uniform(pool, 100, 1).inline, 100);
        assert_eq!(last_of(200, |_| uniform(pool, 100, 1)), Trace { inline: 100, readings: 3, wakes: 0 });
    });
}

#[test]
fn a_small_loop_after_pauses_runs_inline_on_three_readings() {
    with_pool::<2>(Clock::EXACT, Workers::Asleep, |pool| {
        for nanos in [1, 200] {
            let after_pause = |_| {
                pass(MILLISECOND);
                uniform(pool, 100, nanos)
            };
            assert_eq!(last_of(5, after_pause), Trace { inline: 100, readings: 3, wakes: 0 });
        }
    });
}

#[test]
fn so_does_each_of_a_few_that_follow_a_pause_together() {
    with_pool::<2>(Clock::EXACT, Workers::Asleep, |pool| {
        let burst = || {
            pass(MILLISECOND);
            [(); 3].map(|()| uniform(pool, 150, 20))
        };
        (0..3).for_each(|_| _ = burst());
        assert_eq!(burst(), [(); 3].map(|()| Trace { inline: 150, readings: 3, wakes: 0 }));
    });
}

#[test]
fn an_unknown_loop_is_shared_early_and_then_at_once() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        assert!((1..100).contains(&uniform(pool, 10_000, 20).inline));
        assert_eq!(uniform(pool, 10_000, 20).inline, 0);
        let entry = pool.learned().next().unwrap();
        assert!(
            entry.cost(10_000).abs_diff(Duration::from_micros(200)) < Duration::from_micros(2),
            "{entry:?}"
        );
    });
}

#[test]
fn a_few_unknown_items_are_shared_before_any_runs() {
    with_pool::<2>(Clock::EXACT, Workers::Asleep, |pool| {
        let trace = uniform(pool, 2, MILLISECOND);
        assert_eq!((trace.inline, trace.wakes), (0, 1));
    });
}

#[test]
fn a_loop_that_has_proved_tiny_is_reported_as_inline() {
    with_pool::<2>(Clock::EXACT, Workers::Present, |pool| {
        // The first call of so few items is shared at once.
        let both = Barrier::new(2);
        run(pool, 2, &|_| u64::from(both.wait().is_leader()));
        assert_eq!(pool.learned().next().unwrap().threads(), 1);
    });
}

#[test]
fn a_tiny_loop_that_turns_expensive_is_shared_in_the_same_call() {
    for pause in [0, MILLISECOND] {
        with_pool::<2>(Clock::EXACT, Workers::Asleep, |pool| {
            let trace = last_of(201, |call| {
                pass(pause);
                uniform(pool, 100, if call < 200 { 1 } else { 100 * MICROSECOND })
            });
            assert!(trace.inline <= 33 && trace.wakes == 1, "{trace:?}");
        });
    }
}

#[test]
fn a_expensive_second_half_is_shared_in_the_next_call() {
    for (pause, other_loop_between) in [(0, false), (0, true), (MILLISECOND, false)] {
        with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
            let trace = last_of(202, |call| {
                pass(pause);
                if other_loop_between {
                    uniform(pool, 50, 1);
                }
                run(pool, 100, &|index| if call >= 200 && index >= 50 { 100 * MICROSECOND } else { 1 })
            });
            assert!(trace.inline <= 66, "{pause}, {other_loop_between}: {trace:?}");
        });
    }
}

#[test]
fn an_estimate_rises_at_once_and_falls_by_halves() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        let cost_after = |nanos| {
            uniform(pool, 128, nanos);
            pool.learned().next().unwrap().cost(128).as_nanos() / 128
        };
        assert_eq!([100, 8_000, 1, 1].map(cost_after), [100, 8_000, 4_000, 2_000]);
        assert_eq!(last_of(2_000, |_| uniform(pool, 128, 1)), Trace { inline: 128, readings: 3, wakes: 0 });
    });
}

#[test]
fn each_size_of_a_loop_has_its_own_cost() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        // Rows of a square: an item's cost grows with the length.
        let inline = |side: usize| uniform(pool, side, side as u64).inline;
        assert_eq!([2_048, 32, 2_048, 32].map(inline)[2..], [0, 32]);
    });
}

#[test]
fn parked_workers_are_left_alone_for_sparse_medium_loops() {
    with_pool::<2>(Clock::EXACT, Workers::Asleep, |pool| {
        for _ in 0..100 {
            pass(MILLISECOND);
            let trace = uniform(pool, 2_500, 20);
            assert_eq!((trace.inline, trace.wakes), (2_500, 0));
        }
    });
}

#[test]
fn parked_workers_are_woken_once_back_to_back_loops_have_run_up_enough_debt() {
    with_pool::<2>(Clock::EXACT, Workers::Asleep, |pool| {
        // Each call loses 4 of its 10 µs, and a wake is taken to cost 36.
        let first_wake = (0..100).position(|_| uniform(pool, 500, 20).wakes > 0);
        assert!(matches!(first_wake, Some(8..=12)), "{first_wake:?}");
    });
}

#[test]
fn a_short_loop_wakes_no_more_threads_than_there_are_cpus() {
    with_pool::<8>(Clock::EXACT, Workers::Asleep, |pool| {
        pool.set_cpus(2.try_into().unwrap());
        assert_eq!(uniform(pool, 10_000, 20).wakes, 1);
        assert_eq!(uniform(pool, 100, MILLISECOND).wakes, 6);
    });
}

#[test]
fn items_that_may_be_waiting_get_more_threads_than_there_are_cpus() {
    with_pool::<4>(Clock::EXACT, Workers::Asleep, |pool| {
        pool.set_cpus(2.try_into().unwrap());
        assert_eq!(uniform(pool, 100, 50 * MICROSECOND).wakes, 3);
    });
}

#[test]
fn a_short_loop_leaves_other_callers_their_cpus() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        pool.set_cpus(2.try_into().unwrap());
        let (inside, done) = (Barrier::new(2), Barrier::new(2));
        let hold_the_last_item = |index| {
            if index == 9_999 {
                inside.wait();
                done.wait();
            }
            20
        };
        let inline_beside_another_caller = std::thread::scope(|scope| {
            scope.spawn(|| run(pool, 10_000, &hold_the_last_item));
            inside.wait();
            let inline =
                [uniform(pool, 10_000, 20), uniform(pool, 100, MILLISECOND)].map(|trace| trace.inline);
            done.wait();
            inline
        });
        assert!(matches!(inline_beside_another_caller, [10_000, 0..2]), "{inline_beside_another_caller:?}");
        assert_eq!(uniform(pool, 10_000, 20).inline, 0);
    });
}

#[test]
fn a_loop_that_stopped_early_is_not_taken_for_a_cheap_one() {
    use granule_core::iter::consume::TryForEach;
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        let items_inline = |last| {
            let inline = AtomicUsize::new(0);
            let body = |index| {
                inline.fetch_add(usize::from(!is_sharing()), Relaxed);
                pass(MICROSECOND);
                (index < last).then_some(())
            };
            let _ = RangeIter::from(0..100_000).drive(CallSite::here(pool), TryForEach(body));
            inline.into_inner()
        };
        (0..20).for_each(|_| assert_eq!(items_inline(0), 1));
        assert!(items_inline(100_000) < 100);
    });
}

#[test]
fn an_outer_loop_is_charged_all_its_inner_loops_work() {
    with_pool::<3>(Clock::EXACT, Workers::Present, |pool| {
        let all_three = Barrier::new(3);
        let inner_item = |_| {
            all_three.wait();
            MILLISECOND
        };
        run(pool, 2, &|index| if index == 0 { run(pool, 3, &inner_item).inline as u64 } else { 0 });
        let outer = pool.learned().min_by_key(|entry| entry.location().column()).unwrap();
        assert_eq!(outer.cost(2), Duration::from_millis(3));
    });
}

#[test]
fn small_inner_loops_stay_inline_while_the_outer_loop_fills_the_pool() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        assert_eq!(last_of(2, |_| uniform(pool, 500, 20)).inline, 0);
        let traces = std::sync::Mutex::new(Vec::new());
        run(pool, 8, &|_| {
            let trace = uniform(pool, 500, 20);
            traces.lock().unwrap().push(trace);
            0
        });
        assert_eq!(traces.into_inner().unwrap()[0], Trace { inline: 500, readings: 0, wakes: 0 });
    });
}

#[test]
fn a_large_loop_that_finds_no_slot_tries_again_every_few_items() {
    /// Calls `op` once, inside `depth` published loops.
    fn within_loops(pool: &RawPool<'_>, depth: usize, op: &(dyn Fn() + Sync)) {
        let Some(depth) = depth.checked_sub(1) else { return op() };
        run(pool, 2, &|index| {
            (
                if index == 0 {
                    within_loops(pool, depth, op)
                },
                0,
            )
                .1
        });
    }
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        uniform(pool, 8_000, 10 * MICROSECOND);
        within_loops(pool, 4, &|| {
            let trace = uniform(pool, 8_000, 10 * MICROSECOND);
            assert!(trace.inline == 8_000 && (500..2_100).contains(&trace.readings), "{trace:?}");
        });
    });
}

#[test]
fn a_loop_that_sharing_slows_settles_inline() {
    with_pool::<2>(Clock::EXACT, Workers::Present, |pool| {
        let both = Barrier::new(2);
        let contended = |_| {
            if !is_sharing() {
                return 10 * MICROSECOND;
            }
            both.wait();
            50 * MICROSECOND
        };
        let inline_calls = (0..300).filter(|_| run(pool, 2, &contended).inline == 2).count();
        assert!(inline_calls > 270, "{inline_calls}");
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
fn without_a_clock_every_loop_is_shared() {
    with_pool::<2>(None, Workers::Absent, |pool| {
        assert_eq!(last_of(3, |_| uniform(pool, 1_000, 1)).inline, 0);
        assert_eq!(pool.learned().count(), 0);
    });
}

#[test]
fn a_parked_caller_is_woken_for_a_loop_two_levels_within_its_own() {
    fn both(pool: &RawPool<'_>, item: impl Fn(usize) + Sync) {
        let options = Options { limits: Limits::scheduled(Schedule::Static), ..Options::NONE };
        RangeIter::from(0..2).drive(CallSite::here(pool).with(options), ForEach(item));
    }
    // The pool is new, so the middle loop's slot has never had a thread parked in it.
    with_pool::<3>(None, Workers::Present, |pool| {
        let (all_busy, all_three) = (Barrier::new(2), Barrier::new(3));
        let middle_item = |index| {
            if index == 0 {
                all_three.wait();
                return;
            }
            all_busy.wait();
            // The test passes without this pause too, but the caller may then not have parked yet.
            std::thread::sleep(Duration::from_millis(50));
            both(pool, |_| _ = all_three.wait());
        };
        both(pool, |index| if index == 0 { _ = all_busy.wait() } else { both(pool, middle_item) });
    });
}

#[test]
fn a_context_keeps_to_its_own_pool_inside_another() {
    with_pool::<1>(Clock::EXACT, Workers::Absent, |outer| {
        outer.with_context(|context| {
            with_pool::<1>(Clock::EXACT, Workers::Absent, |inner| {
                let origin = CallSite::here(outer).origin::<()>();
                Meter::begin(context.unwrap(), origin, Kind::Loop, 64, 0).finish(false);
                assert_eq!((outer.learned().count(), inner.learned().count()), (1, 0));
            });
        });
    });
}

/// Checks that chunks follow each other, without visiting their items.
struct Tiling;

impl Consumer<usize> for Tiling {
    type Local = ();
    type Acc = (usize, usize);
    type Output = (usize, usize);

    fn start(&self, position: usize) -> Self::Acc {
        (position, position)
    }

    fn feed(
        &self,
        (): &mut (),
        (start, end): Self::Acc,
        mut items: impl Iterator<Item = usize>,
    ) -> Self::Acc {
        let len = items.size_hint().0;
        assert_eq!(items.next(), Some(end));
        (start, end + len)
    }

    fn finish(&self, (): &mut (), span: Self::Acc) -> Self::Acc {
        span
    }

    fn merge(&self, left: Self::Acc, right: Self::Acc) -> Self::Acc {
        assert_eq!(left.1, right.0);
        (left.0, right.1)
    }
}

#[test]
fn chunks_tile_the_longest_loops() {
    with_pool::<4>(None, Workers::Present, |pool| {
        for len in [u32::MAX as usize, (u32::MAX as usize).saturating_add(12_345), usize::MAX] {
            assert_eq!(RangeIter::from(0..len).drive(CallSite::here(pool), Tiling), (0, len));
        }
    });
}
