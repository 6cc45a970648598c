//! How threads wait for a pool from outside it, and how long they leave its inbox to others.

use crate::platform::{Nanos, Timing};

/// A thread that runs unrelated work while it waits may hold a lock which that work wants. So it waits for longer than
/// nearly any chunk takes, and yet not so long that a program which needs it seems to hang.
const LONGEST_PATIENCE: Nanos = 400_000_000;

/// How long no job may be taken from the inbox before the pool is stalled, from what was `learned` if that is not 0.
pub(crate) fn patience(learned: usize) -> Nanos {
    match learned {
        _ if cfg!(loom) => 0,
        0 => LONGEST_PATIENCE,
        _ => learned as Nanos,
    }
}

/// What is learned from a wait that went on for so long `afterwards`, once the pool was found stalled. One that ended at once
/// was waiting for the inbox, and the next is then likely to as well.
pub(crate) fn next_patience(learned: usize, afterwards: Nanos) -> usize {
    afterwards.saturating_mul(4).max(patience(learned) / 4).min(LONGEST_PATIENCE) as usize
}

/// How long a thread spins before it parks, while another runs its call: about what parking would cost it [20 µs].
pub(crate) fn outside_spin_time(timing: Timing, has_spare_cpu: bool) -> Nanos {
    if has_spare_cpu { 10 * timing.hand_off() } else { 0 }
}

/// The most polls in that spin, which bounds it if the clock stands still. Each yields the CPU, which takes 100 ns or more on
/// an idle machine, and a time slice on a busy one.
pub(crate) const MAX_OUTSIDE_POLLS: u32 = 256;

/// The length of such a thread's next sleep. One that `is_watchful` sleeps as the watcher does. Any other is woken, unless
/// the pool has lost its threads, and need seldom look.
pub(crate) fn next_outside_period(timing: Timing, last: Nanos, is_watchful: bool) -> Nanos {
    let (shortest, longest) = (super::watch::shortest_period(timing), super::watch::longest_period(timing));
    if is_watchful { (2 * last).clamp(shortest, longest) } else { (2 * last).clamp(longest, 64 * longest) }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn patience_falls_only_while_stepping_in_ends_waits_at_once() {
        let mut learned = 0;
        let millis_after = |afterwards| {
            learned = next_patience(learned, afterwards);
            patience(learned) / 1_000_000
        };
        assert_eq!([1_000, 1_000, 1_000, 5_000_000, 1 << 40].map(millis_after), [100, 25, 6, 20, 400]);
    }
}
