//! Finds out whether a loop is as fast on fewer threads, by hill climbing, as .NET's thread pool does.
//!
//! Adding up threads' work cannot show that they slow each other, through memory bandwidth, a contended line or data
//! that moves between caches. So a site alternates between *wide* phases, which measure its time at full width, and
//! *narrow* ones, or *trials*, on half the threads or fewer, which last while they match that time. Whichever wins gets
//! phases four times longer, so the trials soon cost almost nothing.

use crate::platform::{Nanos, Timing};

/// A site's place in that cycle. It packs into one word, with 0 for the start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tuner {
    narrow: bool,
    /// Halvings in a narrow phase, less one.
    depth: u8,
    /// Narrow phases completed in a row if positive, failed in a row if negative.
    score: i8,
    /// Rises with narrow calls that fall behind, and falls with those that keep up.
    lateness: u8,
    /// Calls so far in this phase.
    calls: u16,
}

impl Tuner {
    pub(crate) const INITIAL: Self = Self { narrow: false, depth: 0, score: 0, lateness: 0, calls: 0 };

    const FIRST_PHASE: u16 = 8;
    /// Phases grow to `FIRST_PHASE` times four to this power.
    const MAX_SCORE: i8 = 4;
    /// Wide calls between successful narrow phases: enough for caches to settle.
    const REFRESH: u16 = 4;
    const DEEPEST: u8 = 11;
    /// A late call adds two. One is forgiven, as the first narrow call finds its data in other caches.
    const FAILING_LATENESS: u8 = 4;

    pub(crate) fn from_word(word: u32) -> Self {
        Self {
            narrow: word & 1 != 0,
            lateness: (word >> 1 & 7) as u8,
            depth: (word >> 4 & 15) as u8,
            score: (word >> 8) as i8,
            calls: (word >> 16) as u16,
        }
    }

    pub(crate) fn to_word(self) -> u32 {
        u32::from(self.narrow)
            | u32::from(self.lateness) << 1
            | u32::from(self.depth) << 4
            | u32::from(self.score.cast_unsigned()) << 8
            | u32::from(self.calls) << 16
    }

    /// How many times to halve the threads for the next call.
    pub(super) fn halvings(self) -> u32 {
        if self.narrow { u32::from(self.depth) + 1 } else { 0 }
    }

    /// The halvings that trials have shown to be harmless.
    pub(crate) fn settled_halvings(self) -> u8 {
        if self.score > 0 { self.depth + 1 } else { 0 }
    }

    /// Goes on from an earlier run's `settled_halvings`, as after some hundred calls. It begins with a few
    /// wide calls, as whatever made more threads slow in that run may have gone.
    pub(crate) fn resume(halvings: u8) -> Self {
        match halvings.checked_sub(1) {
            Some(depth) => Self { depth: depth.min(Self::DEEPEST), score: 2, ..Self::INITIAL },
            None => Self { score: -2, ..Self::INITIAL },
        }
    }

    /// Whether this narrow phase follows one that succeeded.
    pub(super) fn has_settled(self) -> bool {
        self.narrow && self.score > 0
    }

    /// Whether this narrow phase follows no other, or only one that overturned a success.
    pub(super) fn is_first_trial(self) -> bool {
        self.narrow && self.score == 0
    }

    fn phase_len(self) -> u16 {
        match (self.narrow, self.score) {
            (false, 1..) => Self::REFRESH,
            (true, ..=0) => Self::FIRST_PHASE,
            (_, score) => Self::FIRST_PHASE << (2 * score.unsigned_abs()),
        }
    }

    fn start_phase(self, narrow: bool) -> Self {
        Self { narrow, calls: 0, lateness: 0, ..self }
    }

    pub(super) fn after_wide_call(self) -> Self {
        let next = Self { calls: self.calls + 1, ..self };
        if next.calls >= self.phase_len() { self.start_phase(true) } else { next }
    }

    /// `can_halve` says whether the call still had threads to give up.
    pub(super) fn after_narrow_call(self, kept_up: bool, can_halve: bool) -> Self {
        let lateness = if kept_up { self.lateness.saturating_sub(1) } else { self.lateness + 2 };
        let next = Self { calls: self.calls + 1, lateness, ..self };
        if lateness >= Self::FAILING_LATENESS {
            self.after_failure()
        } else if next.calls >= self.phase_len() {
            let score = (self.score.max(0) + 1).min(Self::MAX_SCORE);
            let depth = (self.depth + u8::from(can_halve)).min(Self::DEEPEST);
            Self { score, depth, ..self }.start_phase(false)
        } else {
            next
        }
    }

    /// The narrow phase has clearly fallen behind.
    pub(super) fn after_failure(self) -> Self {
        match self.depth.checked_sub(1) {
            Some(depth) => Self { depth, ..self }.start_phase(true),
            None if self.score > 0 => Self { score: 0, ..self }.start_phase(false),
            None => Self { score: (self.score - 1).max(-Self::MAX_SCORE), ..self }.start_phase(false),
        }
    }
}

/// Whether a narrow call was within 3% of the time at full width.
pub(super) fn keeps_up(elapsed: Nanos, parallel_time: Option<Nanos>) -> bool {
    parallel_time.is_some_and(|parallel_time| elapsed <= parallel_time.saturating_add(parallel_time / 32))
}

/// A narrow call that looks like taking longer than this goes to full width at once, so a failed trial of a long loop
/// costs a fraction of one call. Short loops run on, since they need a whole call to warm their cache [60 µs].
pub(super) fn trial_allowance(timing: Timing, parallel_time: Option<Nanos>) -> Nanos {
    let with_margin = parallel_time.map_or(0, |time| time.saturating_add(time / 4));
    with_margin.max(30 * timing.hand_off())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of 20,000 calls that run at each number of halvings, when up to `harmless` keep up.
    fn shares(harmless: u32) -> [f64; 4] {
        let (mut tuner, mut shares) = (Tuner::INITIAL, [0.0; 4]);
        for _ in 0..20_000 {
            let halvings = tuner.halvings();
            shares[halvings as usize] += 1.0 / 20_000.0;
            tuner = match halvings {
                0 => tuner.after_wide_call(),
                _ => tuner.after_narrow_call(halvings <= harmless, halvings < 3),
            };
            assert_eq!(Tuner::from_word(tuner.to_word()), tuner);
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
    fn a_saved_verdict_is_tested_against_fresh_wide_calls() {
        let calls = core::iter::successors(Some(Tuner::resume(2)), |tuner| Some(tuner.after_wide_call()));
        assert!(calls.take(5).map(Tuner::halvings).eq([0, 0, 0, 0, 2]));
    }

    #[test]
    fn a_blank_word_is_the_start() {
        assert_eq!(Tuner::from_word(0), Tuner::INITIAL);
    }
}
