//! Finds out whether a loop is as fast on fewer threads.
//!
//! Adding up threads' work cannot show that they slow each other, through memory bandwidth, a contended line or
//! data that moves between caches. So a site alternates between *wide* phases, which measure its time at full
//! width, and *narrow* ones on half the threads or fewer, which last while they match that time. Whichever
//! wins gets phases four times longer, so the trials soon cost almost nothing.

use crate::platform::{Nanos, Timing};

/// A site's place in that cycle. It packs into one word, with 0 for the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::pool) struct Tuning {
    narrow: bool,
    /// Halvings in a narrow phase, less one.
    depth: u8,
    /// Narrow phases completed in a row if positive, failed in a row if negative.
    streak: i8,
    /// Rises with narrow calls that fall behind, and leaks away with those that keep up.
    strikes: u8,
    /// Calls so far in this phase.
    calls: u16,
}

impl Tuning {
    pub(in crate::pool) const INITIAL: Self =
        Self { narrow: false, depth: 0, streak: 0, strikes: 0, calls: 0 };

    const FIRST_PHASE: u16 = 8;
    /// Phases grow to `FIRST_PHASE` times four to this power.
    const LONGEST_STREAK: i8 = 4;
    /// Wide calls between successful narrow phases: enough for caches to settle.
    const REFRESH: u16 = 4;
    const DEEPEST: u8 = 11;
    /// A late call adds two. One is forgiven, as the first narrow call finds its data in other caches.
    const FAILING_STRIKES: u8 = 4;

    #[inline]
    pub(in crate::pool) fn from_word(word: u32) -> Self {
        Self {
            narrow: word & 1 != 0,
            strikes: (word >> 1 & 7) as u8,
            depth: (word >> 4 & 15) as u8,
            streak: (word >> 8) as i8,
            calls: (word >> 16) as u16,
        }
    }

    pub(in crate::pool) fn to_word(self) -> u32 {
        u32::from(self.narrow)
            | u32::from(self.strikes) << 1
            | u32::from(self.depth) << 4
            | u32::from(self.streak.cast_unsigned()) << 8
            | u32::from(self.calls) << 16
    }

    /// How many times to halve the threads for the next call.
    #[inline]
    pub(in crate::pool) fn halvings(self) -> u32 {
        if self.narrow { u32::from(self.depth) + 1 } else { 0 }
    }

    /// The halvings that trials have shown to be harmless.
    pub(in crate::pool) fn settled_halvings(self) -> u8 {
        if self.streak > 0 { self.depth + 1 } else { 0 }
    }

    /// Goes on from an earlier run's `settled_halvings`, as after some hundred calls.
    pub(in crate::pool) fn resume(halvings: u8) -> Self {
        match halvings.checked_sub(1) {
            Some(depth) => Self { narrow: true, depth: depth.min(Self::DEEPEST), streak: 2, ..Self::INITIAL },
            None => Self { streak: -2, ..Self::INITIAL },
        }
    }

    /// Whether this narrow phase follows one that succeeded.
    #[inline]
    pub(in crate::pool) fn has_settled(self) -> bool {
        self.narrow && self.streak > 0
    }

    /// Whether this narrow phase follows no other, or only one that overturned a success.
    #[inline]
    pub(in crate::pool) fn is_first_trial(self) -> bool {
        self.narrow && self.streak == 0
    }

    fn phase_len(self) -> u16 {
        match (self.narrow, self.streak) {
            (false, 1..) => Self::REFRESH,
            (true, ..=0) => Self::FIRST_PHASE,
            (_, streak) => Self::FIRST_PHASE << (2 * streak.unsigned_abs()),
        }
    }

    fn start_phase(self, narrow: bool) -> Self {
        Self { narrow, calls: 0, strikes: 0, ..self }
    }

    pub(in crate::pool) fn after_wide_call(self) -> Self {
        let next = Self { calls: self.calls + 1, ..self };
        if next.calls >= self.phase_len() { self.start_phase(true) } else { next }
    }

    /// `can_halve` says whether the call still had threads to give up.
    pub(in crate::pool) fn after_narrow_call(self, kept_up: bool, can_halve: bool) -> Self {
        let strikes = if kept_up { self.strikes.saturating_sub(1) } else { self.strikes + 2 };
        let next = Self { calls: self.calls + 1, strikes, ..self };
        if strikes >= Self::FAILING_STRIKES {
            self.after_failure()
        } else if next.calls >= self.phase_len() {
            let streak = (self.streak.max(0) + 1).min(Self::LONGEST_STREAK);
            let depth = (self.depth + u8::from(can_halve)).min(Self::DEEPEST);
            Self { streak, depth, ..self }.start_phase(false)
        } else {
            next
        }
    }

    /// The narrow phase has clearly fallen behind.
    pub(in crate::pool) fn after_failure(self) -> Self {
        match self.depth.checked_sub(1) {
            Some(depth) => Self { depth, ..self }.start_phase(true),
            None if self.streak > 0 => Self { streak: 0, ..self }.start_phase(false),
            None => Self { streak: (self.streak - 1).max(-Self::LONGEST_STREAK), ..self }.start_phase(false),
        }
    }
}

/// Whether a narrow call was within 3% of the time at full width.
pub(in crate::pool) fn keeps_up(elapsed: Nanos, wide: Option<Nanos>) -> bool {
    wide.is_some_and(|wide| elapsed <= wide.saturating_add(wide / 32))
}

/// A narrow call that looks like taking longer than this goes wide at once, so a failed trial of a long loop
/// costs a fraction of one call. Short loops run on, since they need a whole call to warm their cache [60 µs].
#[inline]
pub(in crate::pool) fn narrow_allowance(timing: Timing, wide: Option<Nanos>) -> Nanos {
    wide.map_or(0, |wide| wide.saturating_add(wide / 4)).max(30 * timing.hand_off())
}

/// The time at full width, after a call that took `elapsed`. It falls fast and rises slowly, so that a
/// preempted call does not make fewer threads look good.
pub(in crate::pool) fn next_wide(old: Option<Nanos>, elapsed: Nanos) -> Nanos {
    old.map_or(elapsed, |old| elapsed.min(old.saturating_add(old.div_ceil(8))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of 20,000 calls that run at each number of halvings, when up to `harmless` keep up.
    fn shares(harmless: u32) -> [f64; 4] {
        let (mut tuning, mut shares) = (Tuning::INITIAL, [0.0; 4]);
        for _ in 0..20_000 {
            let halvings = tuning.halvings();
            shares[halvings as usize] += 1.0 / 20_000.0;
            tuning = match halvings {
                0 => tuning.after_wide_call(),
                _ => tuning.after_narrow_call(halvings <= harmless, halvings < 3),
            };
            assert_eq!(Tuning::from_word(tuning.to_word()), tuning);
        }
        shares
    }

    #[test]
    fn settles_on_the_fewest_threads_that_keep_up() {
        for harmless in 0..4 {
            assert!(shares(harmless)[harmless as usize] > 0.99, "{harmless}: {:?}", shares(harmless));
        }
    }

    #[test]
    fn a_blank_word_is_the_start() {
        assert_eq!(Tuning::from_word(0), Tuning::INITIAL);
    }
}
