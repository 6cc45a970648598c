//! Warm loops allocate nothing. This is the only test in its program, as the count covers all threads.

mod common;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use common::{dawdle, pool};
use granule::prelude::*;

struct Counting;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

// SAFETY: it forwards to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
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
        let large = |_| [u64::from(all_started.wait().is_leader()); 512];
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
            let bins = || values.par_iter().fold(|| [0; 512], |bins, &value| [dawdle(value) + bins[0]; 512]);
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
}
