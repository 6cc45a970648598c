//! How large chunks are.

use super::call::Plan;
use crate::chunk::{ChunkSize, Rate};
use crate::platform::Nanos;

/// The chunk to time on the caller after one of `items`, while nothing is known of a loop of `len`. It is an eighth at
/// most, so that a loop that turns expensive midway is caught.
pub(super) fn next_probe(items: usize, len: usize) -> usize {
    items.saturating_mul(4).min(len.div_ceil(8))
}

/// The size for a thread that runs at `rate` and has `worked` so long in a parallel loop. Chunks start near kappa, for
/// balance, and lengthen in a long loop, where claiming then costs a thousandth [2 to 20 µs].
pub(super) fn chunk_size(plan: &Plan, rate: Rate, worked: Nanos) -> ChunkSize {
    let (hand_off, kappa) = (plan.timing.hand_off(), plan.thresholds.spinning);
    ChunkSize::new(rate, (worked / 4).min(10 * hand_off).max(hand_off).max(kappa), kappa / 2)
}

/// The size after a chunk of the size `last`.
pub(crate) fn next_chunk_size(plan: &Plan, last: ChunkSize, rate: Rate, worked: Nanos) -> ChunkSize {
    last.towards(chunk_size(plan, rate, worked))
}

/// Whether a thread with so much work `ahead` in its own range should look for more threads. Help that comes after the
/// range has been emptied is no use.
pub(crate) fn needs_help(plan: &Plan, ahead: Nanos) -> bool {
    ahead >= plan.thresholds.parked / 2
}
