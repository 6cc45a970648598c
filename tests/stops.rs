//! After one thread has stopped a loop, another begins only a few more items, however long its chunk is.
//!
//! Each loop has two halves, which two threads each take as one chunk. One thread stops the loop at its first item. The
//! other waits within its own first item until the stopping thread drops the rest of its half, which it does only after
//! it has told the others. So no timing decides how many items begin.

mod common;

use std::ops::{Range, RangeInclusive};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use common::{Meeting, Planted, catch, plant, pool, property};
use granule::prelude::*;
use granule::tensor::{Layout, View};
use granule::{CancelToken, Schedule};

const HALF: usize = 100;
/// The items that a thread may begin between two checks for a stop.
const FEW: usize = 4;
const COPIES: usize = 10;

#[derive(Default)]
struct Race {
    /// The first index of the half that stops the loop.
    stopper: usize,
    panics: bool,
    both_begun: Meeting,
    stopped: Meeting,
    /// How many items of the other half have begun.
    begun: AtomicUsize,
}

struct Item<'a>(usize, &'a Race);

impl Drop for Item<'_> {
    fn drop(&mut self) {
        if self.0 == self.1.stopper + HALF - 1 {
            self.1.stopped.wait_for(1);
        }
    }
}

impl Race {
    fn part(&self, indices: Range<usize>) -> impl IndexedParallelIterator<Item = usize> {
        let items = Vec::from_iter(indices.map(|index| Item(index, self)));
        items.into_par_iter().with_min_len(HALF).with_schedule(Schedule::Static).map(|item| item.0)
    }

    fn whole(&self) -> impl IndexedParallelIterator<Item = usize> {
        self.part(0..2 * HALF)
    }

    fn stops(&self, index: usize) -> bool {
        self.both_begun.wait_for(2);
        if index == self.stopper {
            return if self.panics { plant(0) } else { true };
        }
        self.begun.fetch_add(1, Relaxed);
        self.stopped.wait_for(2);
        false
    }

    fn passes(&self, index: usize) -> Option<usize> {
        (!self.stops(index)).then_some(index)
    }
}

/// How many items of the other half begin in `form`, which says whether its result shows the stop.
fn begun(stopper: usize, panics: bool, form: impl Fn(&Race) -> bool + Sync) -> usize {
    let race = Race { stopper, panics, ..Race::default() };
    let outcome = pool(2).install(|| catch(|| form(&race)));
    assert_eq!(outcome, if panics { Err(Planted(0)) } else { Ok(true) });
    race.begun.into_inner()
}

#[track_caller]
fn assert_stops_all(form: impl Fn(&Race) -> bool + Sync) {
    assert_stops(1..=FEW, form);
}

/// `earlier` is how many items of the first half may begin when the second half stops the loop without a panic.
#[track_caller]
fn assert_stops(earlier: RangeInclusive<usize>, form: impl Fn(&Race) -> bool + Sync) {
    for (stopper, panics) in [(0, false), (0, true), (HALF, false), (HALF, true)] {
        let expected = if stopper == HALF && !panics { earlier.clone() } else { 1..=FEW };
        let begun = begun(stopper, panics, &form);
        assert!(expected.contains(&begun), "{begun} began, with a stop at {stopper}; by a panic: {panics}");
    }
}

#[track_caller]
fn assert_stops_only_later(earlier: usize, form: impl Fn(&Race) -> bool + Sync) {
    assert_stops(earlier..=earlier, form);
}

/// A loop that is one chunk.
fn copies(index: usize) -> impl IndexedParallelIterator<Item = usize> {
    [index; COPIES].into_par_iter().with_min_len(COPIES)
}

#[test]
fn a_failure_stops_every_thread_within_a_few_items() {
    assert_stops_all(|race| race.whole().try_for_each(|n| race.passes(n).map(drop)).is_none());
    assert_stops_all(|race| race.whole().map(|n| race.passes(n)).try_reduce(|| 0, |a, _| Some(a)).is_none());
    assert_stops_all(|race| race.whole().map(|n| race.passes(n)).collect::<Option<Vec<_>>>().is_none());
    assert_stops_all(|race| {
        race.whole().map(|n| race.passes(n).ok_or(())).collect::<Result<Vec<_>, _>>().is_err()
    });
    assert_stops_all(|race| race.whole().map(|n| race.passes(n)).while_some().count() == 1);
    assert_stops_only_later(HALF, |race| {
        race.whole().try_fold(|| 0, |_, n| race.passes(n)).collect::<Vec<_>>().contains(&None)
    });
}

#[test]
fn a_find_stops_every_thread_within_a_few_items() {
    assert_stops_all(|race| race.whole().any(|n| race.stops(n)));
    assert_stops_all(|race| !race.whole().all(|n| !race.stops(n)));
    assert_stops_all(|race| race.whole().find_any(|&n| race.stops(n)) == Some(race.stopper));
    assert_stops_all(|race| race.whole().position_any(|n| race.stops(n)) == Some(race.stopper));
    assert_stops_only_later(HALF, |race| race.whole().find_first(|&n| race.stops(n)) == Some(race.stopper));
    assert_stops_only_later(HALF, |race| {
        race.whole().position_first(|n| race.stops(n)) == Some(race.stopper)
    });
}

#[test]
fn a_token_stops_every_thread_even_before_a_filter_or_an_index() {
    let cancel = |race: &Race, token: &CancelToken, n| race.stops(n).then(|| token.cancel()).is_some();
    assert_stops_all(|race| {
        let token = &CancelToken::new();
        race.whole().filter(|&n| cancel(race, token, n)).cancellable(token, |items| items.count()).is_err()
    });
    assert_stops_all(|race| {
        let token = &CancelToken::new();
        let items = race.whole().map(|n| cancel(race, token, n)).enumerate();
        items.until_cancelled(token).map(|_| 1.0).sum::<f64>() == 2.0
    });
}

#[test]
fn a_stop_reaches_the_other_loops_of_a_chain_or_a_flat_map() {
    fn sides(race: &Race) -> impl ParallelIterator<Item = usize> {
        race.part(0..HALF).chain(race.part(HALF..2 * HALF))
    }
    assert_stops_all(|race| sides(race).any(|n| race.stops(n)));
    assert_stops_all(|race| race.whole().flat_map(copies).any(|n| race.stops(n)));
    assert_stops_all(|race| race.whole().flat_map_iter(|n| [n; COPIES]).any(|n| race.stops(n)));

    fn finds_first(race: &Race, items: impl ParallelIterator<Item = usize>) -> bool {
        items.find_first(|&n| race.stops(n)) == Some(race.stopper)
    }
    assert_stops_only_later(HALF, |race| finds_first(race, sides(race)));
    assert_stops_only_later(COPIES * HALF, |race| finds_first(race, race.whole().flat_map(copies)));
    assert_stops_only_later(COPIES * HALF, |race| {
        finds_first(race, race.whole().flat_map_iter(|n| [n; COPIES]))
    });
    assert_stops_only_later(COPIES * HALF, |race| finds_first(race, sides(race).flat_map(copies)));
    assert_stops_only_later(COPIES * COPIES * HALF, |race| {
        finds_first(race, race.whole().flat_map(copies).flat_map(copies))
    });
}

#[test]
fn a_later_find_never_hides_the_first_in_loops_without_a_length() {
    property(15, |random| {
        let (len, least) = (random.u64(1..60), random.u64(..6_000));
        let shared = |items: Range<u64>| items.into_par_iter().with_schedule(Schedule::Dynamic);
        let tens = |n: u64| shared(10 * n..10 * n + 10);
        let sides = || shared(0..len).filter(|_| true).chain(shared(len..60).filter(|_| true));
        let is_found = |n: &u64| common::dawdle(*n) >= least;
        assert_eq!(sides().flat_map(tens).flat_map(tens).find_first(is_found), Some(least));
        assert_eq!(sides().flat_map(|n| tens(n).flat_map(tens)).find_first(is_found), Some(least));
        assert_eq!(
            sides().flat_map(tens).flat_map_iter(|n| 10 * n..10 * n + 10).find_first(is_found),
            Some(least)
        );
    });
}

#[test]
fn a_stop_reaches_into_the_rows_of_a_tensor() {
    let (numbers, token, begun) = (Vec::from_iter(0..10_000), &CancelToken::new(), AtomicUsize::new(0));
    let view = View::new(&numbers, Layout::c(&[10, 1_000]).unwrap()).unwrap();
    // The filter passes nothing on, so no later stage sees the token.
    let cancels = |&&number: &&usize| {
        begun.fetch_add(1, Relaxed);
        if number == 4_321 {
            token.cancel();
        }
        false
    };
    assert_eq!(pool(1).install(|| view.par_iter().filter(cancels).until_cancelled(token).count()), 0);
    assert_eq!(begun.into_inner(), 4_322);
}
