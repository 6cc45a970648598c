//! How many copies of a `map_with` value a loop makes, which depends on whether it is shared.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use granule_core::iter::adapt::{Apply, Clones, Flattened, Mapped, WithState, chain};
use granule_core::iter::consume::ForEach;
use granule_core::iter::source::RangeIter;
use granule_core::iter::{CallSite, Pipeline};

use crate::fake::{Clock, MILLISECOND, Workers, pass, with_pool};

struct CountsClones<'a>(&'a AtomicUsize);

impl Clone for CountsClones<'_> {
    fn clone(&self) -> Self {
        self.0.fetch_add(1, Relaxed);
        Self(self.0)
    }
}

/// The clones in one call of a known loop over `items`, each of which takes `nanos`. No helper comes.
fn clones_in<I: Pipeline>(items: fn() -> I, nanos: u64) -> usize {
    let clones = AtomicUsize::new(0);
    with_pool::<4>(Clock::EXACT, Workers::Absent, |pool| {
        for _ in 0..10 {
            clones.store(0, Relaxed);
            let value = Clones::of(CountsClones(&clones), |_| ());
            let map_with = Mapped::new(items(), WithState(value, |_: &mut _, _| pass(nanos)));
            map_with.drive(CallSite::here(pool), ForEach(drop));
        }
    });
    clones.into_inner()
}

fn range() -> impl Pipeline {
    RangeIter::from(0..4)
}

fn chained() -> impl Pipeline {
    chain(range(), range())
}

fn flattened() -> impl Pipeline {
    Flattened::new(Mapped::new(RangeIter::from(0..2), Apply(|_: usize| range())))
}

#[test]
fn a_tiny_loop_clones_once_for_each_inner_loop() {
    assert_eq!([clones_in(range, 1), clones_in(chained, 1), clones_in(flattened, 1)], [1, 2, 2]);
}

#[test]
fn a_shared_loop_adds_one_spare_for_each_other_thread() {
    let nanos = MILLISECOND;
    assert_eq!([clones_in(range, nanos), clones_in(chained, nanos), clones_in(flattened, nanos)], [4, 5, 5]);
}
