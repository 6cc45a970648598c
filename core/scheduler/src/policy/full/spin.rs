//! How a thread without work spins.

use crate::platform::{Nanos, Timing};
use crate::policy::call::Calibration;

/// How often it polls the loop slots for each time that it polls the job queues and reads the clock.
pub(crate) const POLLS_PER_ROUND: u32 = 24;
/// The most polls before it parks, which bounds its spin if the clock stands still.
pub(crate) const MAX_POLLS: u32 = 1 << 14;

const MAX_SPIN_HALVINGS: usize = 4;

/// The longest that a lone idle worker spins: about what waking it would cost [20 µs].
pub(super) fn longest_spin(timing: Timing) -> Nanos {
    10 * timing.hand_off()
}

/// How long a thread spins, among `threads` that can run at once. With `None`, only `MAX_POLLS` bounds that.
///
/// A waiting caller spins for longest, as its own wake-up would be on the critical path [60 µs]. Workers spin for
/// longer in a larger pool, as waking them all again takes one wake for each level of a tree.
pub(crate) fn spin_time(
    calibration: &Calibration,
    timing: Timing,
    threads: usize,
    is_caller: bool,
) -> Option<Nanos> {
    let of_worker = (longest_spin(timing) * u64::from(threads.max(2).ilog2())) >> calibration.spin_halvings;
    Some(if is_caller { 3 * longest_spin(timing) } else { of_worker })
}

/// Learns that an outermost call is waking workers. A longer spin would have spared that only if it is back to back.
pub(super) fn learn_waking(calibration: &mut Calibration, is_back_to_back: bool) {
    let halvings = (calibration.spin_halvings + 1).min(MAX_SPIN_HALVINGS);
    calibration.spin_halvings = if is_back_to_back { 0 } else { halvings };
}

/// For how many polls in a row thread `index` leaves a loop's vacancy to threads with lower indices.
pub(crate) fn entry_delay(index: usize) -> usize {
    8 + index / 8
}
