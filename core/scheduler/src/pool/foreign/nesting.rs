//! When an operation's nested version runs.
//!
//! Futhark has miscompiled nested versions, so this must not be more eager than its scheduler. That asks for 5.1 µs
//! an item, on average over all of a site's calls, whatever their lengths. A record is no such average: it covers
//! one size, may be missing, and believes a single dear call.

#![forbid(unsafe_code)]

use crate::platform::{Nanos, Timing};
use crate::pool::policy::Kappa;
use crate::sync::RelaxedU32;

/// The least work in an item that is worth cutting up [6 µs].
fn dear_item(timing: Timing) -> Nanos {
    3 * timing.hand_off()
}

/// Whether a site's items have been dear on average. It holds how many dear items their work would have made, less
/// how many they were.
pub(super) struct History(RelaxedU32);

/// The bound on that balance, so that no past outweighs this many dear items [0.8 s]. A site of tiny calls also
/// stops writing to it then.
const MOST_BALANCE: i64 = 1 << 17;

impl History {
    pub(super) fn new() -> Self {
        Self(RelaxedU32::new(0))
    }

    #[inline]
    fn balance(&self) -> i64 {
        self.0.get().cast_signed().into()
    }

    #[inline]
    fn add(&self, dear_items: u64, len: usize) {
        let gain = dear_items.checked_signed_diff(len as u64).unwrap_or(-MOST_BALANCE);
        self.0.change(self.balance().saturating_add(gain).clamp(-MOST_BALANCE, MOST_BALANCE) as u32);
    }

    pub(super) fn note(&self, timing: Timing, len: usize, work: Nanos) {
        if timing.has_clock() {
            self.add(work / dear_item(timing), len);
        }
    }

    /// For a call that was too small to measure.
    #[inline]
    pub(super) fn note_small(&self, len: usize) {
        self.add(0, len);
    }

    /// Whether `len` items are worth cutting up, by the `work` expected of them and by the site's past.
    pub(super) fn favours_nested(&self, timing: Timing, kappa: Kappa, len: usize, work: Nanos) -> bool {
        self.balance() >= 0 && work / len as u64 >= kappa.awake.max(dear_item(timing))
    }
}
