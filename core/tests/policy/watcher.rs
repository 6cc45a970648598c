//! What a pool with a watcher does about calls that are longer than predicted. The tests say when it ticks.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use granule_core::raw::RawPool;

use crate::fake::timer::{settle, tick};
use crate::fake::{Clock, MICROSECOND, MILLISECOND, Trace, WAKE_COST, Workers, pass, run, with_pool};

const LEN: usize = 64;

/// One site, whose item 0 calls `first` and whose other items take `nanos`. Also says which items other threads ran.
fn call(pool: &RawPool<'_>, nanos: u64, first: &(dyn Fn(&AtomicBool) + Sync)) -> (Trace, Vec<usize>) {
    let (caller, taken, is_last_done) =
        (thread::current().id(), Mutex::new(Vec::new()), AtomicBool::new(false));
    let trace = run(pool, LEN, &|index| {
        if thread::current().id() != caller {
            taken.lock().unwrap().push(index);
        } else if index == 0 {
            first(&is_last_done);
        }
        is_last_done.fetch_or(index == LEN - 1, SeqCst);
        nanos
    });
    (trace, taken.into_inner().unwrap())
}

fn cheap(pool: &RawPool<'_>) -> Trace {
    call(pool, 1, &|_| ()).0
}

/// A pool whose site is known to be tiny, and whose watcher has yet to tick.
fn with_tiny_site(test: impl FnOnce(&RawPool<'_>)) {
    with_pool::<2>(Clock::EXACT, Workers::Watching, |pool| {
        settle();
        (0..3).for_each(|_| _ = cheap(pool));
        settle();
        test(pool);
    });
}

/// Holds the caller in its first item until the watcher has ticked twice and finished the loop.
fn surprise(pool: &RawPool<'_>) -> Vec<usize> {
    let hold = |is_last_done: &AtomicBool| {
        tick();
        tick();
        while !is_last_done.load(SeqCst) {
            thread::yield_now();
        }
    };
    call(pool, MILLISECOND, &hold).1
}

const UNTIMED: Trace = Trace { inline: LEN, readings: 0, wakes: 0 };

#[test]
fn a_tiny_loop_reads_no_clock_and_wakes_nobody_whatever_the_pause() {
    with_tiny_site(|pool| {
        for pause in [0, 30 * MICROSECOND, MILLISECOND] {
            pass(pause);
            assert_eq!(cheap(pool), UNTIMED);
        }
    });
}

#[test]
fn a_small_loop_after_pauses_reads_the_clock_once_and_is_shared_in_a_burst() {
    with_pool::<2>(Clock::EXACT, Workers::Watching, |pool| {
        let small_after = |pause| {
            settle();
            pass(pause);
            call(pool, 400, &|_| ()).0
        };
        (0..4).for_each(|_| _ = small_after(MILLISECOND));
        assert_eq!(small_after(MILLISECOND), Trace { readings: 1, ..UNTIMED });
        assert!((0..10).any(|_| small_after(0).wakes > 0));
    });
}

#[test]
fn the_watcher_takes_all_but_the_part_that_holds_the_caller_up() {
    with_tiny_site(|pool| {
        let mut taken = surprise(pool);
        taken.sort_unstable();
        assert_eq!(taken, Vec::from_iter(LEN / 4..LEN));
    });
}

#[test]
fn a_call_that_one_tick_finds_is_left_alone_and_the_next_is_measured() {
    with_tiny_site(|pool| {
        let (trace, taken) = call(pool, 1, &|_| {
            tick();
            settle();
        });
        assert_eq!((trace.inline, trace.wakes, taken.len()), (LEN, 0, 0));
        assert!(cheap(pool).readings > 0);
        assert_eq!(cheap(pool), UNTIMED);
    });
}

#[test]
fn a_surprised_site_wakes_a_thread_for_tiny_calls_for_a_while() {
    with_tiny_site(|pool| {
        surprise(pool);
        let after_pause = || {
            settle();
            pass(MILLISECOND);
            cheap(pool)
        };
        // By now the estimate has fallen back.
        (0..40).for_each(|_| _ = after_pause());
        assert_eq!(after_pause().wakes, 1);
        (0..600).for_each(|_| _ = cheap(pool));
        assert_eq!(after_pause(), UNTIMED);
    });
}

#[test]
fn slow_wakes_do_not_keep_a_site_eager() {
    with_tiny_site(|pool| {
        surprise(pool);
        WAKE_COST.set(10 * MILLISECOND);
        let small_after_pause = || {
            settle();
            pass(MILLISECOND);
            call(pool, 400, &|_| ()).0
        };
        let eager_calls = (0..500).position(|_| small_after_pause().wakes == 0);
        assert!(matches!(eager_calls, Some(40..)), "{eager_calls:?}");
    });
}

#[test]
fn the_period_grows_while_the_pool_is_in_use_and_the_watch_stops_once_it_is_not() {
    with_tiny_site(|pool| {
        let periods = [(); 9].map(|()| {
            settle();
            cheap(pool);
            tick().unwrap().as_micros()
        });
        assert_eq!(periods, [100, 200, 400, 800, 1_600, 3_200, 6_400, 12_800, 12_800]);
        assert_eq!(std::iter::from_fn(tick).count(), 4);
        assert_eq!([cheap(pool).wakes, cheap(pool).wakes], [1, 0]);
    });
}

/// A loop takes several times the stack while it is timed.
#[test]
fn only_the_outer_levels_of_a_deep_recursion_through_loops_are_timed() {
    fn nest(pool: &RawPool<'_>, levels: usize, innermost: &(dyn Fn() + Sync)) -> Trace {
        run(pool, 2, &|index| {
            match (index, levels) {
                (0, 0) => innermost(),
                (0, _) => _ = nest(pool, levels - 1, innermost),
                _ => {}
            }
            0
        })
    }
    with_pool::<2>(Clock::EXACT, Workers::Watching, |pool| {
        let after_pause = |levels, innermost: &(dyn Fn() + Sync)| {
            pass(MILLISECOND);
            nest(pool, levels, innermost).readings
        };
        let small = || pass(5 * MICROSECOND);
        (0..3).for_each(|_| _ = after_pause(0, &small));
        settle();
        // A surprise makes the site eager and then wary, and its loops are timed throughout.
        after_pause(0, &|| {
            tick();
            tick();
            settle();
        });
        (0..9).for_each(|_| _ = after_pause(100, &small));
        // By now it is only wary. Timing a loop takes three readings.
        assert_eq!(after_pause(100, &small), 3 * 16);
    });
}
