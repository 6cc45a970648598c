//! How many threads a recursion of joins gets.

use std::collections::HashSet;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use granule_core::iter::CallSite;
use granule_core::raw::{RawPool, join};

use crate::fake::{Clock, MICROSECOND, MILLISECOND, Workers, pass, run, with_pool};

fn tree(pool: &RawPool<'_>, depth: u32, leaf: &(dyn Fn() + Sync)) {
    match depth.checked_sub(1) {
        Some(depth) => _ = join(CallSite::here(pool), || tree(pool, depth, leaf), || tree(pool, depth, leaf)),
        None => leaf(),
    }
}

#[test]
fn a_small_recursion_that_turns_large_gets_every_thread_in_the_same_call() {
    with_pool::<8>(Clock::EXACT, Workers::Present, |pool| {
        (0..200).for_each(|_| tree(pool, 3, &|| pass(2 * MICROSECOND)));
        let seen = Mutex::new(HashSet::new());
        tree(pool, 15, &|| {
            pass(MILLISECOND);
            seen.lock().unwrap().insert(thread::current().id());
            if seen.lock().unwrap().len() < 8 {
                thread::sleep(Duration::from_millis(1));
            }
        });
        assert_eq!(seen.into_inner().unwrap().len(), 8);
    });
}

#[test]
fn a_join_does_not_hide_the_slow_tail_of_a_tiny_loop_in_it() {
    with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
        for call in 0..203 {
            let cost = |index| if call >= 200 && index >= 50 { 100 * MICROSECOND } else { 1 };
            join(CallSite::here(pool), || (), || run(pool, 100, &cost));
        }
        let inner = pool.learned().find(|entry| entry.lengths().contains(&100)).unwrap();
        assert!(inner.cost(100) > Duration::from_millis(1), "{inner:?}");
    });
}
