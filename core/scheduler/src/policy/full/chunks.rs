//! How large the chunks of a parallel loop are.

use crate::chunk::{ChunkSize, Rate, part_of};
use crate::platform::{Nanos, Timing};
use crate::policy::call::{Plan, UNKNOWN_WORK};

/// The size of the first chunks when `len` items are shared by `plan`. Also says whether the items are so cheap that a
/// scalar remainder after each chunk would show [8 ns].
pub(crate) fn first_chunk_size(plan: &Plan, len: usize) -> (ChunkSize, bool) {
    if plan.work == UNKNOWN_WORK {
        return (ChunkSize::ONE_ITEM, false);
    }
    let rate = Rate::new(len, plan.work);
    (chunk_size(plan, rate, 0), rate.time_for(256) < plan.timing.hand_off())
}

/// The size after a chunk of the size `last`, for a thread that ran it at `rate` and has `worked` so long in this loop.
pub(crate) fn next_chunk_size(plan: &Plan, last: ChunkSize, rate: Rate, worked: Nanos) -> ChunkSize {
    last.towards(chunk_size(plan, rate, worked))
}

/// Chunks start near kappa, for balance, and lengthen in a long loop, where claiming then costs a thousandth [2 to 20
/// µs].
fn chunk_size(plan: &Plan, rate: Rate, worked: Nanos) -> ChunkSize {
    let (hand_off, kappa) = (plan.timing.hand_off(), plan.thresholds.spinning);
    ChunkSize::new(rate, (worked / 4).min(10 * hand_off).max(hand_off).max(kappa), kappa / 2)
}

/// The most items to run on the caller before trying `plan` again, after the pool had no slot for the `left` items. It
/// may have one again long before an eighth of a large loop has run.
pub(crate) fn items_before_retry(plan: &Plan, left: usize) -> usize {
    if plan.work == UNKNOWN_WORK { left } else { Rate::new(left, plan.work).items_in(plan.thresholds.parked) }
}

/// The most items that a thread claims at once, when `len` are shared by `plan`.
///
/// Chunks are sized by the items that have run, and the next ones may be far more expensive. So a loop is also cut into
/// as many claims as its predicted work can pay for [one in 4 µs], and into two for each of its threads. Those that it
/// might get later count too, if that costs a tenth or less [250 ns].
pub(crate) fn longest_claim(plan: &Plan, len: usize) -> usize {
    let (most_threads, hand_off) = (plan.available.max_threads as u64, plan.timing.hand_off());
    if len as u64 <= 2 * most_threads {
        return 1;
    }
    let threads = plan.width.threads as u64;
    let least = if plan.is_wary {
        16 * threads
    } else {
        (2 * threads).max((2 * most_threads).min(plan.work / (hand_off / 8)))
    };
    part_of(len, (plan.work / (2 * hand_off)).min(256 * threads).max(least) as usize)
}

/// The most items in a chunk of a body that may panic, at `rate`.
///
/// A thread notices another's panic only between chunks, and its next items may be far more expensive than the last. So
/// chunks are as short as a few percent of their time can pay for [500 ns]. Items that take under two cycles are
/// likely to be vectorised, and keep their long chunks [0.5 ns]. A multiple of 64 leaves no scalar remainder.
pub(crate) fn longest_chunk(timing: Timing, rate: Rate) -> usize {
    match rate.items_in(timing.hand_off() / 4) {
        items @ ..1_024 => items.max(128) & !63,
        _ => usize::MAX,
    }
}

/// Whether to go on without reading the clock after a chunk of `items`, which makes so many `untimed` ones. Chunks may be
/// far shorter than their `size`, and then up to 16 are timed together.
pub(crate) fn skips_lap(size: ChunkSize, untimed: usize, items: usize) -> bool {
    untimed.saturating_add(items) <= size.full() && untimed / 16 < items
}
