//! Every decision about speed, as functions of measurements. Nothing here can affect a result.
//!
//! Times are multiples of the platform's *hand-off*, 2 µs by default, so that they suit a microcontroller too.
//! The figures in brackets are for that default.

#![forbid(unsafe_code)]

mod crew;
mod kappa;
mod offers;
mod tuning;

pub(super) use self::crew::{Crew, Supply, filling_time, may_block, useful_threads};
pub(super) use self::kappa::{Kappa, KappaMeter};
pub(super) use self::offers::{
    FIRST_COAST, Tokens, WAKING_OFFERS, fork_allowance, fork_kappa, least_divided_work, least_forked_work,
    next_coast, overrun_threads,
};
pub(super) use self::tuning::{Tuning, keeps_up, narrow_allowance, next_wide};
use super::record::Proof;
use crate::chunk::{Pace, Rate};
use crate::platform::{Nanos, Timing};

/// Stands for the work of a loop that is shared before anything is known of it.
pub(super) const UNKNOWN_WORK: Nanos = Nanos::MAX;

/// Whether to share a loop that has never run. Timing one item first would hold up each other thread for an
/// eighth of its share or more.
#[inline]
pub(super) fn shares_unseen(timing: Timing, len: usize, threads: usize) -> bool {
    len <= 8 * threads || !timing.has_clock()
}

/// The piece to time after one of `items`, while nothing is known. An eighth at most, so that a loop that
/// turns dear midway is caught.
#[inline]
pub(super) fn next_probe(items: usize, len: usize) -> usize {
    items.saturating_mul(4).min(len.div_ceil(8))
}

/// Whether a lap is long enough to extrapolate from: a shorter one is mostly cache misses and clock [500 ns].
#[inline]
pub(super) fn is_evidence(timing: Timing, lap: Nanos) -> bool {
    lap >= timing.hand_off() / 4 && lap > timing.nanos(1)
}

/// The least time between readings of the clock in a loop that runs as predicted [8 µs].
#[inline]
pub(super) fn inline_piece(timing: Timing) -> Nanos {
    4 * timing.hand_off()
}

/// Whether a loop of `work`, which came `gap` after its thread's last, can run inline from now on without being
/// measured. If so: up to how much work, and on what proof. `burst` is how long the thread has been running loops
/// alone since its last pause.
#[inline]
pub(super) fn inline_terms(
    timing: Timing,
    kappa: Kappa,
    work: Nanos,
    gap: Nanos,
    burst: Nanos,
    prefers_inline: bool,
) -> Option<(Nanos, Proof)> {
    let longest_burst = kappa.asleep / 8;
    let after_pause =
        |pause| Proof { most_ticks: timing.ticks(longest_burst), least_pause: timing.ticks(pause) };
    // Beyond four hand-offs, measuring costs a hundredth [8 µs].
    let small = kappa.awake.max(if prefers_inline {
        work.saturating_add(work / 4).min(4 * timing.hand_off())
    } else {
        0
    });
    if work < small {
        // Twice that between readings cannot hide much work [4 µs].
        let allowed = 2 * small.max(timing.hand_off());
        let back_to_back = Proof { most_ticks: timing.ticks(allowed), least_pause: 0 };
        return Some((small, if gap < allowed / 2 { back_to_back } else { after_pause(allowed / 2) }));
    }
    // Workers fall asleep in such a pause, and this loop is far from worth waking them [40 µs].
    let most_work = (kappa.asleep / 2).min(20 * timing.hand_off());
    let follows_pause = !continues_streak(timing, gap) || burst < longest_burst;
    (work < most_work && follows_pause).then(|| (most_work, after_pause(longest_spin(timing))))
}

/// The longest that a lone idle worker spins: about what waking it would cost [20 µs].
#[inline]
fn longest_spin(timing: Timing) -> Nanos {
    10 * timing.hand_off()
}

/// Whether a worker would have stayed awake through `gap`.
#[inline]
pub(super) fn continues_streak(timing: Timing, gap: Nanos) -> bool {
    gap < longest_spin(timing)
}

/// How long a caller spins for its helpers' last chunks. Its wake-up would be on the critical path [60 µs].
#[inline]
pub(super) fn waiter_patience(timing: Timing) -> Nanos {
    30 * timing.hand_off()
}

/// How many polls in a row worker `index` leaves a vacancy to lower-numbered ones.
#[inline]
pub(super) fn deference(index: usize) -> usize {
    8 + index / 8
}

/// Whether items are so cheap that a scalar remainder after each chunk would show [8 ns].
#[inline]
pub(super) fn items_are_cheap(timing: Timing, rate: Rate) -> bool {
    rate.time_for(256) < timing.hand_off()
}

/// Chunks for a participant that has `worked` so far. They start near kappa, for balance, and lengthen in a
/// long loop, where claiming then costs a thousandth [2 to 20 µs].
#[inline]
pub(super) fn pace(timing: Timing, kappa: Kappa, rate: Rate, worked: Nanos) -> Pace {
    let target = (worked / 4).min(10 * timing.hand_off()).max(timing.hand_off()).max(kappa.awake);
    Pace::new(rate, target, kappa.awake / 2)
}

/// What is left of a loop of `predicted` work, where one of its `seats` sees `ahead` in its own lane. A lane that
/// is merely uneven says nothing of the others.
#[inline]
pub(super) fn work_left(predicted: Nanos, ahead: Nanos, seats: usize) -> Nanos {
    let if_alike = ahead.saturating_mul(seats as u64);
    if ahead / 2 >= predicted { if_alike } else { if_alike.min(predicted.max(ahead)) }
}

/// A site's estimate of its work, after a call. It rises at once, since a dear loop run inline loses much,
/// and falls by halves. Small changes are ignored, which keeps the record's cache line shared.
#[inline]
pub(super) fn next_work(old: Option<Nanos>, seen: Nanos) -> Nanos {
    match old {
        Some(old) if old.abs_diff(seen) <= old / 8 => old,
        Some(old) => seen.max(old / 2),
        None => seen,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lane_far_beyond_the_prediction_speaks_for_the_others() {
        assert_eq!([10, 40, 130, 200].map(|ahead| work_left(100, ahead, 4)), [40, 100, 130, 800]);
        assert_eq!(work_left(UNKNOWN_WORK, 130, 4), 520);
    }
}
