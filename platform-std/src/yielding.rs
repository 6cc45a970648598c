//! Lets other threads run while this one waits for them.

use std::cell::Cell;
use std::thread;
use std::time::Duration;

use crate::clock::steady_time;

/// Yields; or sleeps for a moment, if this thread has been yielding over and over. Under a real-time policy, a yield
/// lets no thread of lower priority run, and a long wait should not keep a core busy.
pub(crate) fn yield_now() {
    const YIELDS_BEFORE_SLEEP: u32 = 32;
    /// Yields that are further apart than this belong to different waits.
    const GAP: Duration = Duration::from_micros(100);
    thread_local! {
        /// When this thread's last yield ended, and how many yields it has made in the current wait.
        static RECENT_YIELDS: Cell<(Duration, u32)> = const { Cell::new((Duration::ZERO, 0)) };
    }
    let (last, count) = RECENT_YIELDS.get();
    let count = if steady_time().saturating_sub(last) < GAP { count.saturating_add(1) } else { 0 };
    if count < YIELDS_BEFORE_SLEEP {
        thread::yield_now()
    } else {
        thread::sleep(GAP / 2)
    }
    RECENT_YIELDS.set((steady_time(), count));
}
