//! Warm loops allocate nothing. This is the only test in its program, as there is one count for all the pool's threads.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use common::{dawdle, pool};
use granule::prelude::*;

struct Counting;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// It is false on the test harness's main thread, which may still be allocating when the test has begun.
    static IS_COUNTED: Cell<bool> = const { Cell::new(false) };
}

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(IS_COUNTED.get().into(), Relaxed);
        // SAFETY: the system allocator has the same contract as this function.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the system allocator has the same contract as this function.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations_in(op: impl FnOnce()) -> usize {
    let before = ALLOCATIONS.load(Relaxed);
    op();
    ALLOCATIONS.load(Relaxed) - before
}

fn halves(values: &[u64]) -> u64 {
    if let [value] = values {
        return dawdle(*value);
    }
    let (left, right) = values.split_at(values.len() / 2);
    let (left, right) = granule::join(|| halves(left), || halves(right));
    left + right
}

#[test]
fn warm_loops_allocate_nothing() {
    let (pool, all_started) = (pool(3), Barrier::new(3));
    let mut values: Vec<u64> = (0..20_000).collect();
    pool.install(|| {
        // Every thread has now started, and this loop slot has room for large accumulators.
        let large = |_| {
            IS_COUNTED.set(true);
            [u64::from(all_started.wait().is_leader()); 512]
        };
        assert_eq!(
            (0..3).into_par_iter().map(large).reduce(|| [0; 512], |a, b| a.map(|sum| sum + b[0]))[0],
            1
        );

        for len in [2, 100, 20_000].repeat(5) {
            let values = &mut values[..len];
            assert_eq!(0, allocations_in(|| values.par_iter_mut().for_each(|value| *value = dawdle(*value))));
            assert_eq!(
                0,
                allocations_in(|| _ = values.par_iter().map(|&value| dawdle(value) as f32).sum::<f32>())
            );
            // The schedule keeps this in the warm slot. A thread that stole the loop's rest would use one of its own.
            let items = || values.par_iter().with_schedule(granule::Schedule::Static);
            let bins = || items().fold(|| [0; 512], |bins, &value| [dawdle(value) + bins[0]; 512]);
            assert_eq!(0, allocations_in(|| _ = bins().reduce(|| [0; 512], |left, _| left)));
            assert_eq!(0, allocations_in(|| _ = halves(values)));
            assert_eq!(0, allocations_in(|| values.par_sort_unstable_by_key(|value| value * 7_919 % 1_009)));
            let nested = |part: &[u64]| part.par_iter().copied().map(dawdle).sum::<u64>();
            assert_eq!(0, allocations_in(|| _ = values.par_chunks(7_000).map(nested).sum::<u64>()));
            assert_eq!(
                1,
                allocations_in(|| drop(values.par_iter().copied().map(dawdle).collect::<Vec<_>>()))
            );
        }
    });
    assert!(pool.learned().iter().any(|entry| entry.threads() > 1), "no loop was shared");
    common::pool(1).install(inner_loops_allocate_nothing);
}

/// On one thread, as a shared `collect` has a vector for each range.
fn inner_loops_allocate_nothing() {
    let rows = vec![[1_u64, 2, 3, 4]; 4_000];
    let items = || rows.par_iter().flat_map(|&row| row);
    assert_eq!(0, allocations_in(|| items().for_each(drop)));
    assert_eq!(0, allocations_in(|| _ = items().map(|item| item as f64).sum::<f64>()));
    assert_eq!(0, allocations_in(|| _ = items().find_first(|&item| item == 0)));

    let collects: [&dyn Fn() -> usize; 8] = [
        &|| items().collect::<Vec<_>>().len(),
        &|| items().map(Some).collect::<Option<Vec<_>>>().unwrap().len(),
        &|| items().flat_map(|item| [item]).collect::<Vec<_>>().len(),
        &|| items().map(|item| (item, item)).unzip::<_, _, Vec<_>, Vec<_>>().0.len(),
        &|| 2 * items().partition::<Vec<_>, Vec<_>, _>(|&item| item < 3).0.len(),
        &|| rows.par_iter().flatten().collect::<Vec<_>>().len(),
        &|| rows.par_iter().flat_map(|row| row.par_iter().filter(|_| true)).collect::<Vec<_>>().len(),
        &|| rows.par_iter().flat_map(|row| row.par_chunks(2).flatten()).collect::<Vec<_>>().len(),
    ];
    for (form, collect) in collects.iter().enumerate() {
        // A vector doubles a dozen times on its way to this length.
        let allocations = allocations_in(|| assert_eq!(collect(), 4 * rows.len()));
        assert!(allocations < 40, "form {form} made {allocations} allocations");
    }
}
