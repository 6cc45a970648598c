//! `map_with`, `fold_with` and their kin clone a value that is not `Sync`, and no thread waits for another's `Clone`.

mod common;

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use common::{Census, Counted, Meeting, Planted, catch, plant, pool};
use granule::Schedule;
use granule::prelude::*;
use granule::tensor::{Layout, View};

/// Calls a function within each `clone`. It takes `PADDING` bytes more, to put the spares on the heap.
struct Value<'a, const PADDING: usize = 0> {
    on_clone: &'a (dyn Fn() + Sync),
    census: &'a Census,
    _counted: Counted<'a>,
    /// Makes the type `!Sync`, and shows two threads in one value's `clone`.
    is_cloning: Cell<bool>,
    _padding: [u8; PADDING],
}

impl<'a, const PADDING: usize> Value<'a, PADDING> {
    fn new(census: &'a Census, on_clone: &'a (dyn Fn() + Sync)) -> Self {
        Self {
            on_clone,
            census,
            _counted: census.make(0),
            is_cloning: Cell::new(false),
            _padding: [0; PADDING],
        }
    }
}

impl<const PADDING: usize> Clone for Value<'_, PADDING> {
    fn clone(&self) -> Self {
        assert!(!self.is_cloning.replace(true), "two threads have one value");
        let outcome = catch(self.on_clone);
        self.is_cloning.set(false);
        outcome.unwrap_or_else(|Planted(value)| plant(value));
        Self::new(self.census, self.on_clone)
    }
}

/// One item for each of three threads.
fn three() -> impl IndexedParallelIterator<Item = u32> {
    (0..3).into_par_iter().with_schedule(Schedule::Static)
}

/// A loop that clones the value, and calls the function in each item.
type Form<const PADDING: usize> = fn(Value<'_, PADDING>, &(dyn Fn() + Sync));

fn forms<const PADDING: usize>() -> [Form<PADDING>; 11] {
    [
        |value, item| three().for_each_with(value, |_, _| item()),
        |value, item| three().fold_with(value, |value, _| (item(), value).1).for_each(drop),
        |value, item| three().try_fold_with(value, |value, _| Some((item(), value).1)).for_each(drop),
        |value, item| three().zip((0..3).into_par_iter().map_with(value, |_, _| item()).rev()).for_each(drop),
        |value, item| _ = three().map_with(value, |_, _| (item(), 1.0).1).sum::<f32>(),
        |value, item| three().map_with(value, |_, _| item()).reproducible().reduce(|| (), |(), ()| ()),
        |value, item| three().chain(three()).filter(|_| true).for_each_with(value, |_, _| item()),
        // The outer loop is shared, or only the inner one, or both with fewer outer items than threads.
        |value, item| three().flat_map(Some).for_each_with(value, |_, _| item()),
        |value, item| [()].into_par_iter().flat_map(|()| three()).for_each_with(value, |_, _| item()),
        |value, item| three().take(2).flat_map(|_| three()).for_each_with(value, |_, _| item()),
        |value, item| {
            let view = View::new(&[0_u8; 3], Layout::c(&[3]).unwrap()).unwrap();
            view.into_par_iter().with_schedule(Schedule::Static).for_each_with(value, |_, _| item());
        },
    ]
}

fn two_workers_clone_at_once<const PADDING: usize>() {
    for form in forms::<PADDING>() {
        let (census, caller, meeting) = (Census::default(), thread::current().id(), Meeting::default());
        // The two workers leave their `clone` only once both are in it. The caller waits in an item meanwhile.
        let on_clone = || {
            if thread::current().id() != caller {
                meeting.wait_for(3);
            }
        };
        pool(3).install(|| form(Value::new(&census, &on_clone), &|| meeting.wait_for(3)));
        census.assert_all_dropped();
    }
}

#[test]
fn threads_clone_at_once_with_spares_on_the_stack() {
    two_workers_clone_at_once::<0>();
}

#[test]
fn threads_clone_at_once_with_spares_on_the_heap() {
    two_workers_clone_at_once::<9_000>();
}

fn a_panic_in_each_clone<const PADDING: usize>() {
    let pool = pool(3);
    for form in forms::<PADDING>() {
        // Each form makes two spares and then at least one value to use.
        for failing in 0..3 {
            let (census, clones) = (Census::default(), AtomicUsize::new(0));
            let on_clone = || {
                if clones.fetch_add(1, Relaxed) == failing {
                    plant(7);
                }
            };
            assert_eq!(
                catch(|| pool.install(|| form(Value::new(&census, &on_clone), &|| ()))),
                Err(Planted(7))
            );
            census.assert_all_dropped();
        }
    }
}

#[test]
fn a_panic_in_a_clone_reaches_the_caller_and_leaks_nothing() {
    a_panic_in_each_clone::<0>();
    a_panic_in_each_clone::<9_000>();
}

#[test]
fn a_panic_in_making_a_spare_drops_the_loops_items() {
    let (census, on_clone) = (Census::default(), || plant(7));
    let items = census.make_all(&[1, 2, 3]).into_par_iter().with_schedule(Schedule::Static);
    let run = || items.for_each_with(Value::<0>::new(&census, &on_clone), |_, _| ());
    assert_eq!(catch(|| pool(3).install(run)), Err(Planted(7)));
    census.assert_all_dropped();
}

#[test]
fn a_loop_makes_spares_only_for_threads_that_may_come() {
    let (census, clones) = (Census::default(), AtomicUsize::new(0));
    let on_clone = || _ = clones.fetch_add(1, Relaxed);
    pool(16).install(|| three().for_each_with(Value::<0>::new(&census, &on_clone), |_, _| ()));
    // There are two spares, and one value for each thread that ran an item.
    assert!((3..=5).contains(&clones.load(Relaxed)), "{clones:?}");
}
