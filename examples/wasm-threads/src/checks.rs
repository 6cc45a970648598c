//! What `checks.mjs` calls. A failure panics, which is a trap.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use granule::embedded::conformance::Suite;
use granule::prelude::*;

#[unsafe(no_mangle)]
extern "C" fn check_the_port() {
    let pool = granule_platform_wasm::pool().expect("the loader has started the pool");
    Suite::new(*pool).run().unwrap();
    let mut lengths = [0; 16];
    granule::scope(|scope| {
        for (number, len) in lengths.iter_mut().enumerate() {
            scope.spawn(move |_| {
                *len = (0..number * 1_000).into_par_iter().map(|n| n.to_string()).collect::<Vec<_>>().len()
            });
        }
    });
    assert_eq!(lengths, std::array::from_fn(|number| number * 1_000));
}

/// Runs a loop that calls `work` on a worker, while its caller waits for that.
fn on_a_worker(work: fn()) {
    // Relaxed: it publishes nothing.
    let arrived = AtomicUsize::new(0);
    (0..2).into_par_iter().for_each(|_| {
        arrived.fetch_add(1, Relaxed);
        while arrived.load(Relaxed) < 2 {
            std::hint::spin_loop();
        }
        if granule::current_thread_index() != Some(0) {
            work();
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn panic_on_a_worker() {
    on_a_worker(|| panic!());
}

/// Takes a little more stack than the least `stackBytes`.
#[unsafe(no_mangle)]
extern "C" fn fill_a_workers_stack() {
    on_a_worker(|| _ = std::hint::black_box(&mut [0_u8; 80 << 10]));
}

/// Both loops call the same code for it, so that their times differ only by what Granule does.
#[inline(never)]
fn item(index: u32) -> u32 {
    (0..40).fold(index, |hash, _| (hash ^ hash >> 7).wrapping_mul(0x9e37_79b1)) >> 28
}

#[unsafe(no_mangle)]
extern "C" fn plain_sum(len: u32) -> u32 {
    (0..len).map(item).sum()
}

#[unsafe(no_mangle)]
extern "C" fn parallel_sum(len: u32) -> u32 {
    (0..len).into_par_iter().map(item).sum()
}
