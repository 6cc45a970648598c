//! Parks a thread without missing a wake-up.
//!
//! # States
//!
//! | State | Meaning | Left by |
//! |---|---|---|
//! | raised | The thread is running, or has been woken and soon will. | `park`, to lowered; `retire`, to absent |
//! | lowered | The thread is parked, or is about to be. | `unpark`, or the thread finding work, to raised |
//! | absent | A worker has no thread. It counts as parked. | `unpark`, to raised; the waker then requests a thread |
//!
//! # Why no wake-up is lost
//!
//! ```text
//! parking thread                           waker
//! 1. adds itself to a count of the parked  1. publishes work, or makes the awaited condition true
//! 2. lowers its signal                     2. fence(SeqCst), in `fence_before_waking`
//! 3. fence(SeqCst)                         3. reads the count, and stops if it is 0
//! 4. looks for work one last time          4. raises the signal, and calls `Platform::unpark`
//! 5. calls `Platform::park` until raised
//! ```
//!
//! The two fences are partners, and one of them comes first. If it is the waker's, the last look sees the work. If it
//! is the parking thread's, the waker sees the count and the lowered signal. That is why the other accesses here can be
//! `Relaxed`. It is the argument of Dekker's algorithm; rayon's and Go's schedulers also put their threads to sleep by
//! announcing, fencing and looking again.
//!
//! A parker may be unparked late, when its thread is already waiting for something else. That thread then looks around
//! and parks again.

use crate::platform::{Platform, Signal, Stamp};
use crate::sync::{AtomicU32, AtomicUsize, Ordering, RelaxedUsize, fence};

/// A third value of the signal. No thread is parked on it then, so a platform never sees it.
const ABSENT: u32 = 2;

with_initial_values! {
    /// Where one thread at a time parks. It starts as zeros, so that a static pool takes no flash, and needs
    /// `mark_running` before use.
    pub(crate) struct Parker {
        signal: Signal = Signal(AtomicU32::new(Signal::LOWERED)),
        /// The low word of the clock at the last `unpark`, until the woken thread resets it to 0.
        unparked_at: RelaxedUsize = RelaxedUsize::new(0),
    }
}

/// What `Parker::unpark` found.
pub(crate) enum Unparked {
    /// A parked thread, which is now waking.
    Thread,
    /// A worker without a thread, for which the waker must request one.
    Absent,
    /// A thread that was running already.
    Nobody,
}

/// The waker's fence. It comes after publishing work, and before looking for parked threads.
pub(crate) fn fence_before_waking() {
    fence(Ordering::SeqCst);
}

impl Parker {
    /// For the thread that will park here, before any waker can choose this parker. A new parker looks like a parked
    /// thread, and would use up a wake that another thread needs.
    pub(crate) fn mark_running(&self) {
        if !self.is_raised() {
            self.signal.0.swap(Signal::RAISED, Ordering::Relaxed);
        }
    }

    /// Calls `sleep` until the thread is unparked or that returns true, unless `last_look` finds something. The thread
    /// counts in `parked` until it runs again, so that callers do not plan on a thread that is still waking. Returns
    /// whether it was unparked.
    pub(crate) fn park(
        &self,
        parked: &AtomicUsize,
        last_look: impl FnOnce() -> bool,
        mut sleep: impl FnMut(&Signal) -> bool,
    ) -> bool {
        parked.fetch_add(1, Ordering::Relaxed);
        // The signal is always written by a swap, since loom does not order a plain store against a late waker's swap.
        self.signal.0.swap(Signal::LOWERED, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        let mut gets_up = last_look();
        while !gets_up && !self.signal.is_raised() {
            gets_up = sleep(&self.signal);
        }
        if gets_up {
            self.signal.0.swap(Signal::RAISED, Ordering::Relaxed);
        }
        parked.fetch_sub(1, Ordering::Relaxed);
        !gets_up
    }

    /// Like `park`, for a thread that leaves the pool instead. Returns false if it is still the worker, because
    /// `last_look` found something and nobody has requested another thread.
    pub(crate) fn retire(&self, parked: &AtomicUsize, last_look: impl FnOnce() -> bool) -> bool {
        parked.fetch_add(1, Ordering::Relaxed);
        self.set_absent();
        fence(Ordering::SeqCst);
        let stays = last_look() && self.signal.0.swap(Signal::RAISED, Ordering::Relaxed) == ABSENT;
        if stays {
            parked.fetch_sub(1, Ordering::Relaxed);
        }
        !stays
    }

    /// Marks a worker as having no thread. It must already count as parked.
    pub(crate) fn set_absent(&self) {
        self.signal.0.swap(ABSENT, Ordering::Relaxed);
    }

    pub(crate) fn is_absent(&self) -> bool {
        self.signal.0.load(Ordering::Relaxed) == ABSENT
    }

    /// Whether `unpark` would do nothing.
    pub(crate) fn is_raised(&self) -> bool {
        self.signal.0.load(Ordering::Relaxed) == Signal::RAISED
    }

    /// Whether the thread has been unparked but is not running yet. After a late `unpark` this wrongly stays true
    /// until the next wake-up, which can only make a waker wake one thread too many.
    pub(crate) fn is_waking(&self) -> bool {
        self.unparked_at.get() != 0 && self.is_raised()
    }

    /// Wakes the thread. [`fence_before_waking`] must come first.
    pub(crate) fn unpark(&self, platform: &dyn Platform, now: Stamp) -> Unparked {
        self.unparked_at.set(now.0 as usize);
        // Release: pairs with `Signal::is_raised`.
        match self.signal.0.swap(Signal::RAISED, Ordering::Release) {
            Signal::LOWERED => {
                platform.unpark(&self.signal);
                Unparked::Thread
            }
            ABSENT => Unparked::Absent,
            _ => Unparked::Nobody,
        }
    }

    /// For a thread that has just been woken: the low word of the clock when it was unparked.
    pub(crate) fn take_unpark_time(&self) -> usize {
        let time = self.unparked_at.get();
        self.unparked_at.set(0);
        time
    }
}
