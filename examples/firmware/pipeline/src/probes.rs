//! Facts about a target that each program prints, for `.ci/cross` to compare.

use core::fmt::{self, Write};
use core::hint::black_box;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use granule::Schedule;
use granule::prelude::*;

use crate::plain::pairwise;

/// Prints the bits of two sums whose terms are far apart in size, so that any other grouping rounds differently.
///
/// # Panics
///
/// If the sums do not follow their documented tree.
pub fn float_sums(out: &mut dyn Write) -> fmt::Result {
    const TERMS: usize = 10_007;
    let term = |index: usize| {
        let hash = (index as u32).wrapping_mul(0x9e37_79b9);
        f64::from(hash.cast_signed()) / f64::from((hash % 1_000 + 1) << (hash % 19))
    };
    let narrow: f32 = (0..TERMS).into_par_iter().map(|index| term(index) as f32).sum();
    let wide: f64 = (0..TERMS).into_par_iter().map(term).sum();
    assert!(narrow == pairwise(0..TERMS, &|index| term(index) as f32) && wide == pairwise(0..TERMS, &term));
    assert!(wide != (0..TERMS).map(term).sum::<f64>(), "these terms do not show the order of additions");
    writeln!(out, "float sums: {:08x} {:016x}", narrow.to_bits(), wide.to_bits())
}

/// Prints the stack between a call and its body, on the calling thread. Loops are shared if there are workers.
pub fn stack_per_level(out: &mut dyn Write) -> fmt::Result {
    let items = || (0..4_u8).into_par_iter().with_schedule(Schedule::Static);
    let for_each = depth(&|mark| items().for_each(|_| _ = mark()));
    let sum = depth(&|mark| _ = black_box(items().map(|_| u32::from(mark())).sum::<u32>()));
    // A short float sum keeps no large state, so it would understate what a float sum can take.
    let many_items = || (0..128_u8).into_par_iter().with_schedule(Schedule::Static);
    let float_sum = depth(&|mark| _ = black_box(many_items().map(|_| f32::from(mark())).sum::<f32>()));
    let join = depth(&|mark| _ = granule::join(mark, || {}));
    writeln!(out, "stack bytes a level: for_each {for_each}, sum {sum}, f32 sum {float_sum}, join {join}")
}

type Mark<'a> = &'a (dyn Fn() -> u8 + Sync);

#[inline(never)]
fn depth(call: &dyn Fn(Mark<'_>)) -> usize {
    // Relaxed: only this thread uses it.
    let deepest = AtomicUsize::new(usize::MAX);
    let mark = || {
        if granule::current_thread_index() == Some(0) {
            deepest.store(deepest.load(Relaxed).min(stack_position()), Relaxed);
        }
        0
    };
    black_box(call)(&mark);
    stack_position() - deepest.load(Relaxed)
}

#[inline(never)]
fn stack_position() -> usize {
    let marker = 0_u8;
    black_box(&raw const marker).addr()
}
