//! Counts the callers that keep a CPU busy with a loop of their own. A helper that has to share a CPU with one of
//! them gains nothing, and when it is preempted it holds up its loop.

#![forbid(unsafe_code)]

use super::ThreadContext;

/// Counts its thread until it drops.
pub(super) struct Presence<'a>(ThreadContext<'a>);

impl<'a> ThreadContext<'a> {
    /// `None` if this thread is counted already, or is inside shared work.
    #[inline]
    pub(super) fn count_in(self) -> Option<Presence<'a>> {
        (self.frame().is_null() && !self.local.is_counted.replace(true)).then(|| {
            self.pool.shared.callers.add(1);
            Presence(self)
        })
    }

    /// How many other callers are counted.
    #[inline]
    pub(super) fn rivals(self) -> usize {
        let own = self.local.is_counted.get() || !self.frame().is_null();
        self.pool.shared.callers.get().saturating_sub(own.into())
    }
}

impl Drop for Presence<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.local.is_counted.set(false);
        // The count starts afresh after a `fork`.
        self.0.pool.shared.callers.saturating_sub(1);
    }
}
