//! Keeps a thread index to one thread at a time: its own worker, or a caller from outside the pool.
//!
//! The worker holds the lock while it takes and runs one piece of work. A caller holds it for its outermost call, and
//! the worker is then *displaced*, and parks.
//!
//! # Why no wake-up is lost
//!
//! A waker passes over a displaced worker. If it then lacks threads, it marks the lock as *wanted*. Marking and releasing
//! change one word. So either the waker finds the lock released, and wakes the worker; or the caller finds the mark, and
//! wakes threads for whatever work there is. Both have issued `fence_before_waking` after publishing or releasing.
//!
//! If that wakes the worker, the mark stays until the worker has had the lock, and keeps callers out. A caller that calls
//! again and again could otherwise keep the worker from ever running.

use crate::sync::AtomicU32;
use crate::sync::Ordering::{Acquire, Relaxed, Release};

/// Callers may take the lock.
const OPEN: u32 = 1;
/// A caller holds it.
const TAKEN: u32 = 2;
/// The worker holds it.
const WORKING: u32 = 4;
const WANTED: u32 = 8;
/// A caller holds it, and waits while the worker runs the jobs that are for it alone.
const DELEGATED: u32 = 16;

with_initial_values! {
    /// Each `Acquire` here pairs with the `Release` of the holder before, so that memory which a program keeps by thread
    /// index passes from one thread to the next.
    pub struct IndexLock {
        state: AtomicU32 = AtomicU32::new(0),
    }
}

impl IndexLock {
    /// Lets callers take it.
    pub fn open(&self) {
        self.state.fetch_or(OPEN, Relaxed);
    }

    #[inline]
    pub(crate) fn close(&self) {
        self.state.fetch_and(!OPEN, Relaxed);
    }

    pub(crate) fn is_open(&self) -> bool {
        self.state.load(Relaxed) & OPEN != 0
    }

    pub(crate) fn is_taken(&self) -> bool {
        self.state.load(Relaxed) & TAKEN != 0
    }

    /// For a caller.
    #[inline(always)]
    pub fn try_take(&self) -> bool {
        self.state.compare_exchange(OPEN, OPEN | TAKEN, Acquire, Relaxed).is_ok()
    }

    /// For the caller that has taken it. Returns whether the lock is wanted.
    #[inline(always)]
    pub fn release(&self) -> bool {
        self.state.fetch_sub(TAKEN, Release) & WANTED != 0
    }

    /// If another caller has taken the lock meanwhile, the mark is for that one, and stays.
    pub(crate) fn clear_wanted(&self) {
        self.update(|state| (state & TAKEN == 0).then_some(state & !WANTED));
    }

    /// For the worker, or a thread in the place of one that is absent. Returns false if it is displaced.
    pub fn try_work(&self) -> bool {
        self.update(|state| (state & (TAKEN | WORKING) == 0).then_some(state & !WANTED | WORKING))
            & (TAKEN | WORKING)
            == 0
    }

    /// For the caller that has taken it: lets `try_work_delegated` succeed, until `try_end_delegation` has.
    pub fn delegate(&self) {
        self.state.fetch_or(DELEGATED, Release);
    }

    /// For that caller. Returns false if the worker is running what was delegated.
    pub fn try_end_delegation(&self) -> bool {
        self.update(|state| (state & WORKING == 0).then_some(state & !DELEGATED)) & WORKING == 0
    }

    /// For the displaced worker. Returns whether it now has the lock.
    pub fn try_work_delegated(&self) -> bool {
        self.update(|state| (state & DELEGATED != 0).then_some(state | WORKING)) & DELEGATED != 0
    }

    /// Returns whether the work was delegated.
    pub fn end_work(&self) -> bool {
        self.state.fetch_sub(WORKING, Release) & DELEGATED != 0
    }

    /// Marks the lock as wanted, and returns true, if a caller has taken it. `fence_before_waking` must come first.
    pub(crate) fn want(&self) -> bool {
        self.update(|state| (state & (TAKEN | WANTED) == TAKEN).then_some(state | WANTED)) & TAKEN != 0
    }

    /// While no other thread uses the lock, as after `fork`: frees it, unless it `is_kept` by this one.
    pub(crate) fn reset(&self, is_kept: bool) {
        self.state.store(self.state.load(Relaxed) & OPEN | if is_kept { TAKEN } else { 0 }, Relaxed);
    }

    /// Returns the state before.
    fn update(&self, change: fn(u32) -> Option<u32>) -> u32 {
        let (Ok(before) | Err(before)) = self.state.fetch_update(Acquire, Relaxed, change);
        before
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_late_caller_does_not_clear_the_mark_of_the_next() {
        let lock = IndexLock::new();
        lock.open();
        assert!(lock.try_take() && lock.want() && lock.release());
        assert!(!lock.try_take() && lock.try_work());
        lock.end_work();
        assert!(lock.try_take() && lock.want());
        lock.clear_wanted();
        assert!(lock.release());
    }
}
