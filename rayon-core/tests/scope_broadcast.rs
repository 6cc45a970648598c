//! A program whose only broadcast is a scope's. That too must make all callers hand over.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use rayon_core::{join, scope_fifo};

#[test]
fn it_finds_all_that_was_left_in_thread_locals() {
    thread_local!(static COUNT: Cell<u32> = const { Cell::new(0) });
    let count = || COUNT.set(COUNT.get() + 1);
    (0..100).for_each(|_| _ = join(count, count));
    let total = AtomicU32::new(0);
    scope_fifo(|scope| scope.spawn_broadcast(|_, _| _ = total.fetch_add(COUNT.get(), SeqCst)));
    assert_eq!(total.into_inner(), 200);
}
