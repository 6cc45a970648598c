//! The shared words by which one thread stops the others.

use core::mem;

use crate::raw::{AtomicUsize, Flow, Ordering, RelaxedU32};

/// Says that the remaining items of some loops do not matter. It is relaxed: a thread that sees it late only runs a few
/// more items.
pub(crate) struct StopFlag(RelaxedU32);

impl StopFlag {
    #[inline]
    pub(crate) const fn new() -> Self {
        Self(RelaxedU32::new(0))
    }

    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        self.0.get() != 0
    }

    #[inline]
    pub(crate) fn set(&self) {
        self.0.set(1);
    }
}

/// The least index at which a range no longer matters.
///
/// Ranges do not overlap, so a range that starts after another lies wholly after it. A thread therefore compares only
/// its range's first index with this one. Accesses are `Relaxed` and have no partner: the index publishes no data, and
/// a thread that sees it late only runs a few more items.
pub(crate) struct StopIndex(AtomicUsize);

impl StopIndex {
    /// The greatest index that a range may have, as a greater one would be skipped from the start.
    pub(crate) const LAST: usize = usize::MAX - 1;

    #[inline]
    pub(crate) fn new() -> Self {
        Self(AtomicUsize::new(usize::MAX))
    }

    /// Whether the range at `index` is to stop. That at 0 stops only when all do.
    #[inline]
    pub(crate) fn skips(&self, index: usize) -> bool {
        index >= self.0.load(Ordering::Relaxed)
    }

    /// Calls `op` for the range at `index`. Then it stops the ranges that `flow` rules out, or all if `op` panicked.
    #[inline]
    pub(crate) fn run<R>(&self, index: usize, op: impl FnOnce() -> R, flow: impl FnOnce(&R) -> Flow) -> R {
        struct StopOnDrop<'a>(&'a StopIndex);
        impl Drop for StopOnDrop<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.lower_to(0);
            }
        }
        let unless_it_returns = StopOnDrop(self);
        let result = op();
        mem::forget(unless_it_returns);
        match flow(&result) {
            Flow::Continue => {}
            Flow::SkipLater => self.lower_to(index.saturating_add(1)),
            Flow::Stop => self.lower_to(0),
        }
        result
    }

    #[inline]
    fn lower_to(&self, index: usize) {
        // A range that was stopped reports that too, and need not write the word again.
        if !self.skips(index) {
            self.0.fetch_min(index, Ordering::Relaxed);
        }
    }
}
