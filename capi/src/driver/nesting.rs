//! When an operation's nested version runs.
//!
//! Futhark has miscompiled nested versions, so this must not be more eager than its scheduler. That asks for 5.1 µs
//! an item, on average over all of a site's calls, whatever their lengths. A cost entry is no such average: it covers
//! one size, may be missing, and believes a single expensive call.

#![forbid(unsafe_code)]

use granule_core::platform::{Nanos, Timing};
use granule_core::raw::RelaxedU32;

/// The least work in an item that is worth dividing [6 µs].
fn expensive_item(timing: Timing) -> Nanos {
    3 * timing.hand_off()
}

/// Whether a site's items have been expensive on average. It holds how many expensive items their work would have made,
/// less how many they were.
pub(super) struct ItemHistory(RelaxedU32);

/// The bound on that balance, so that no past outweighs this many expensive items [0.8 s]. A site of tiny calls also
/// stops writing to it then.
const MOST_BALANCE: i64 = 1 << 17;

impl ItemHistory {
    pub(super) fn new() -> Self {
        Self(RelaxedU32::new(0))
    }

    #[inline]
    fn balance(&self) -> i64 {
        self.0.get().cast_signed().into()
    }

    #[inline]
    fn add(&self, expensive_items: u64, len: usize) {
        let gain = expensive_items.checked_signed_diff(len as u64).unwrap_or(-MOST_BALANCE);
        let balance = self.balance().saturating_add(gain).clamp(-MOST_BALANCE, MOST_BALANCE);
        self.0.change(self.0.get(), balance as u32);
    }

    pub(super) fn learn(&self, timing: Timing, len: usize, work: Nanos) {
        if timing.has_clock() {
            self.add(work / expensive_item(timing), len);
        }
    }

    /// For a call that was too small to measure.
    #[inline]
    pub(super) fn learn_tiny(&self, len: usize, has_nested: bool) {
        if has_nested {
            self.add(0, len);
        }
    }

    /// Whether `len` items are worth dividing, by the `work` expected of them and by the site's past.
    pub(super) fn favours_nested(&self, timing: Timing, min_work: Nanos, len: usize, work: Nanos) -> bool {
        self.balance() >= 0 && work / len as u64 >= min_work.max(expensive_item(timing))
    }
}
