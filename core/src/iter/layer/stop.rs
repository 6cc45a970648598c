//! A flag that stops loops.

use core::mem;

use crate::raw::RelaxedU32;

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

    /// Calls `op`, and then sets the flag if `op` panicked or if `goes_on` is false for its result.
    #[inline]
    pub(crate) fn set_unless<R>(&self, op: impl FnOnce() -> R, goes_on: impl FnOnce(&R) -> bool) -> R {
        struct SetOnDrop<'a>(&'a StopFlag);
        impl Drop for SetOnDrop<'_> {
            fn drop(&mut self) {
                self.0.set();
            }
        }
        let guard = SetOnDrop(self);
        let result = op();
        if goes_on(&result) {
            mem::forget(guard);
        }
        result
    }
}
