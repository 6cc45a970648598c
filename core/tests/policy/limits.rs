//! The order in which threads take a loop's items, and how many they take at once.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use granule_core::chunk::{Limits, Schedule};
use granule_core::iter::adapt::{Apply, Mapped};
use granule_core::iter::consume::{ForEach, Reduce, TryForEach};
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Consumer, Pipeline};
use granule_core::raw::{Options, RawPool};

use crate::fake::{Clock, MICROSECOND, MILLISECOND, Workers, is_sharing, pass, with_pool};

#[track_caller]
fn limited<'p>(pool: &'p RawPool<'p>, limits: Limits) -> CallSite<&'p RawPool<'p>> {
    CallSite::here(pool).with(Options { limits, ..Options::NONE })
}

/// Each four items in a row wait for each other, so a thread that started anywhere else would hang.
#[test]
fn items_start_in_order_under_the_dynamic_schedule_and_merge_in_order() {
    with_pool::<4>(Clock::EXACT, Workers::Present, |pool| {
        let rounds = [(); 10].map(|()| Barrier::new(4));
        let singleton = |index: usize| {
            rounds[index / 4].wait();
            vec![index]
        };
        let concatenate = Reduce(Vec::new, |a: Vec<_>, b| [a, b].concat());
        let call = limited(pool, Limits::scheduled(Schedule::Dynamic));
        assert_eq!(
            Mapped::new(RangeIter::from(0..40), Apply(singleton)).drive(call, concatenate),
            Vec::from_iter(0..40)
        );
    });
}

#[test]
fn a_helper_of_a_search_for_the_first_item_starts_near_the_front() {
    with_pool::<2>(Clock::EXACT, Workers::Present, |pool| {
        let (caller, helpers_first) = (thread::current().id(), AtomicUsize::new(usize::MAX));
        let item = |index| {
            pass(MICROSECOND);
            if thread::current().id() != caller {
                helpers_first.fetch_min(index, SeqCst);
            }
            while is_sharing() && helpers_first.load(SeqCst) == usize::MAX {
                thread::yield_now();
            }
        };
        RangeIter::from(0..100_000).drive(limited(pool, Limits::IN_ORDER), ForEach(item));
        assert!(helpers_first.into_inner() < 100);
    });
}

/// Two adjacent items among many trivial ones wait for each other, so a thread that claimed both would hang.
#[test]
fn a_maximum_length_bounds_what_a_thread_claims() {
    with_pool::<2>(Clock::EXACT, Workers::Present, |pool| {
        let (both, caller, has_helper) = (Barrier::new(2), thread::current().id(), AtomicUsize::new(0));
        let item = |index| {
            pass(20);
            has_helper.fetch_or(usize::from(thread::current().id() != caller), SeqCst);
            while is_sharing() && has_helper.load(SeqCst) == 0 {
                thread::yield_now();
            }
            if index == 3_000 || index == 3_001 {
                both.wait();
            }
        };
        RangeIter::from(0..20_000).drive(limited(pool, Limits::new(1, 1)), ForEach(item));
    });
}

#[test]
fn a_search_that_ends_soon_is_shared_only_once_it_has_run_for_a_while() {
    with_pool::<2>(Clock::EXACT, Workers::Asleep, |pool| {
        let items_inline = |last| {
            let inline = AtomicUsize::new(0);
            let item = |index| {
                inline.fetch_add(usize::from(!is_sharing()), SeqCst);
                pass(100);
                (index < last).then_some(())
            };
            pass(MILLISECOND);
            let _ = RangeIter::from(0..1_000_000).drive(CallSite::here(pool), TryForEach(item));
            inline.into_inner()
        };
        assert!(items_inline(100) < 100);
        assert_eq!([100, 100].map(items_inline), [101; 2]);
        assert!((360..2_000).contains(&items_inline(100_000)));
    });
}

/// Takes so many picoseconds for each item, and gives the length of its longest chunk in a shared loop.
struct LongestChunk(u64);

impl Consumer<usize> for LongestChunk {
    type Local = ();
    type Acc = usize;
    type Output = usize;

    fn start(&self, _: usize) -> usize {
        0
    }

    fn feed(&self, (): &mut (), longest: usize, items: impl Iterator<Item = usize>) -> usize {
        let len = items.size_hint().0;
        pass(len as u64 * self.0 / 1_000);
        if is_sharing() { longest.max(len) } else { longest }
    }

    fn finish(&self, (): &mut (), longest: usize) -> usize {
        longest
    }

    fn merge(&self, left: usize, right: usize) -> usize {
        left.max(right)
    }
}

/// A thread notices another's panic between two chunks.
#[test]
fn a_shared_loop_has_short_chunks_unless_its_items_are_cheap_enough_to_be_vectorised() {
    let longest = |picos| {
        let mut longest = 0;
        with_pool::<2>(Clock::EXACT, Workers::Absent, |pool| {
            longest = RangeIter::from(0..10_000_000).drive(CallSite::here(pool), LongestChunk(picos));
        });
        longest
    };
    assert_eq!([1_000, 2_000, 20_000].map(longest), [448, 192, 128]);
    assert!(longest(100) > 10_000);
}
