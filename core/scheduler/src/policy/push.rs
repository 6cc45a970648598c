//! Which joins offer their second half, and which of those offers are public.
//!
//! A public job costs some tens of nanoseconds, so a recursion pays for it with *tokens*, which it earns at one a hand-off
//! [2 µs]. That bounds the cost at a few percent whatever the recursion's shape, as in heartbeat scheduling (Acar and
//! others, 2018) and its tokens in automatic parallelism management (Westrick and others, 2024).
//!
//! A recursion that is predicted to be long starts with the tokens for twice that time, and a site's first call with
//! all that it can hold. So only a site that is known to be small starts without publishing.
//!
//! While a recursion has plenty of tokens it publishes at every join. That spends them where they count: on the way down
//! into a subtree, whose first joins are its largest, or along a lopsided tree. A reserve is kept for when the thread
//! has no public job at all.
//!
//! Every other join makes a private offer, with one exception. In the deep levels of a recursion that has been measured
//! as *fine-grained*, joins only count down and run as plain calls between two *decisions*.

use super::call::{Plan, Thresholds};
use crate::platform::{Nanos, Stamp, Timing};

/// Each of a queue's oldest jobs, up to this many, gets a thread woken for it. They are nearly all of a balanced
/// recursion; for the further jobs of a lopsided one, thieves do the waking.
pub(crate) const WAKING_JOBS: usize = 4;

/// Enough tokens for the right-hand spine of a deep tree, where each job is popped again at once.
const RESERVE: u32 = 32;
/// Enough for the way down to the first leaf.
const SPINE: u32 = 16;
/// Enough to fill a queue.
const MAX_TOKENS: u32 = RESERVE + 512;

/// The countdown starts here and quadruples with each decision that pushes nothing, up to where decisions cost a
/// thousandth of even an empty recursion.
const FIRST_COUNTDOWN: u32 = 16;
const MAX_COUNTDOWN: u32 = 16_384;

/// Granularity is judged over at least so many joins, as the way down into a deep recursion is quick however long its
/// leaves are.
const WINDOW: u32 = 128;

/// In how many of its first levels a recursion asks for more parts. Each doubles them, from about four a thread up to 32,
/// for as long as a part is expected to take 25 hand-offs [50 µs].
/// At an eager site, the `wary_levels` stand for the work of the last surprise, which any call may repeat.
#[inline]
pub(crate) fn levels_with_more_parts(plan: Option<&Plan>, wary_levels: u8) -> i32 {
    let parts =
        plan.map_or(0, |plan| plan.work / (25 * plan.timing.hand_off()) / (4 * plan.width.threads as u64));
    parts.max(1).ilog2().max(wary_levels.into()).min(3) as i32
}

/// How far a recursion goes to get help. It only ever rises.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WakeMode {
    /// It is expected to end soon, and publishes nothing.
    Sequential,
    /// It publishes jobs for threads that are spinning.
    SpinningOnly,
    /// It wakes parked threads for them too.
    WakesParked,
}

/// A pool's clock, the kappas of a loop, and the time.
pub(crate) type Reading = (Timing, Thresholds, Stamp);

/// What one thread may still push in one recursion.
#[derive(Clone, Copy)]
pub(crate) struct PushBudget {
    mode: WakeMode,
    tokens: u32,
    countdown: u32,
    start: Stamp,
    /// The time up to which tokens have been earned.
    paid_until: Stamp,
    is_fine: bool,
    /// The joins since granularity was last judged, and when that was.
    window: (u32, Stamp),
}

impl PushBudget {
    /// The budget of an outermost join that begins at `start`, and is shared by `plan` if there is one. Its site says
    /// whether it `is_fine`.
    #[inline]
    pub(crate) fn new(start: Stamp, plan: Option<&Plan>, is_fine: bool) -> Self {
        let (mode, countdown, window) = (WakeMode::Sequential, FIRST_COUNTDOWN, (0, start));
        let mut budget = Self { mode, tokens: RESERVE, countdown, start, paid_until: start, is_fine, window };
        if let Some(plan) = plan {
            budget.mode = if plan.width.wakes { WakeMode::WakesParked } else { WakeMode::SpinningOnly };
            budget.earn(plan.timing, plan.work.saturating_mul(2));
        }
        budget
    }

    /// This budget at an eager site, whose first joins wake threads.
    #[inline]
    pub(crate) fn eager(self) -> Self {
        Self { mode: WakeMode::WakesParked, tokens: self.tokens.max(RESERVE + SPINE), ..self }
    }

    /// The budget of a thief that takes a job which was pushed under this one. It has at least enough for the job's
    /// left-hand spine, which costs less than the steal did. A recursion that was to have ended by now is a surprise.
    #[inline]
    pub(crate) fn for_thief(self, (timing, kappas, now): Reading) -> Self {
        let tokens = RESERVE + (self.tokens.saturating_sub(RESERVE) / 2).max(SPINE);
        let fresh = Self { tokens, mode: self.mode, ..Self::new(now, None, self.is_fine) };
        let is_surprise = !self.wakes() && self.is_worth_waking((timing, kappas, now));
        if is_surprise { Self { is_fine: false, ..fresh.eager() } } else { fresh }
    }

    #[inline]
    pub(crate) fn is_fine(&self) -> bool {
        self.is_fine
    }

    /// Judges whether the recent joins were fine-grained, if they were enough or slow enough to tell, or the recursion
    /// `has_ended`. An offer and its decision would cost more than a twentieth of such a join [1 µs].
    #[inline]
    pub(crate) fn judge(&mut self, timing: Timing, now: Stamp, has_ended: bool) {
        let (joins, since) = self.window;
        let allowed = |joins: u32| u64::from(joins) * (timing.hand_off() / 2);
        let elapsed = timing.between(since, now);
        if joins >= WINDOW || elapsed >= allowed(WINDOW) || has_ended && since.0 == self.start.0 {
            (self.is_fine, self.window) = (elapsed < allowed(joins), (0, now));
        }
    }

    #[inline]
    pub(crate) fn is_sequential(&self) -> bool {
        self.mode == WakeMode::Sequential
    }

    /// Whether a push should wake a thread.
    #[inline]
    pub(crate) fn wakes(&self) -> bool {
        self.mode == WakeMode::WakesParked
    }

    /// How long the recursion is known to have run.
    #[inline]
    pub(crate) fn elapsed(&self, timing: Timing) -> Nanos {
        timing.between(self.start, self.paid_until)
    }

    /// Decides whether to publish this join, and pays for that. Reading the clock takes as long as the rest of a join, so
    /// it is left out where it could not change the answer.
    pub(crate) fn spend(&mut self, has_public_job: impl Fn() -> bool, read: impl Fn() -> Reading) -> bool {
        if self.tokens <= RESERVE {
            let has_public_job = has_public_job();
            if has_public_job || self.tokens == 0 || !self.wakes() {
                let reading = read();
                self.judge(reading.0, reading.2, false);
                if has_public_job && self.wakes() && self.is_fine {
                    return false;
                }
                self.advance(reading);
            }
            if self.is_sequential() || self.tokens == 0 || has_public_job && self.tokens <= RESERVE {
                return false;
            }
        }
        self.tokens -= 1;
        true
    }

    /// How many joins run as plain calls after a decision, which is none unless they `may_be_plain`.
    #[inline]
    pub(crate) fn next_countdown(&mut self, may_be_plain: bool) -> u32 {
        let countdown = if may_be_plain { self.countdown } else { 0 };
        self.countdown = (4 * countdown).clamp(FIRST_COUNTDOWN, MAX_COUNTDOWN);
        self.window.0 = self.window.0.saturating_add(1 + countdown);
        countdown
    }

    /// After the first half of a join that pushed. The second may be as large, so it gets the tokens that the first
    /// earned.
    pub(crate) fn refill(&mut self, read: impl Fn() -> Reading) {
        if self.tokens <= RESERVE {
            self.advance(read());
        }
    }

    /// Earns tokens for the time up to `now`, and starts waking threads if the recursion has lasted long enough.
    #[inline]
    fn advance(&mut self, (timing, kappas, now): Reading) {
        if self.is_worth_waking((timing, kappas, now)) {
            self.mode = WakeMode::WakesParked;
        }
        let unpaid = timing.between(self.paid_until, now);
        // Without a clock, time is counted in decisions.
        if !self.is_sequential() && (unpaid >= timing.hand_off() || !timing.has_clock()) {
            self.paid_until = now;
            self.earn(timing, unpaid.max(timing.hand_off()));
        }
    }

    #[inline]
    fn is_worth_waking(&self, (timing, kappas, now): Reading) -> bool {
        timing.between(self.start, now) >= (kappas.parked / 2).max(2 * kappas.spinning)
    }

    #[inline]
    fn earn(&mut self, timing: Timing, time: Nanos) {
        self.tokens =
            (time / timing.hand_off()).saturating_add(self.tokens.into()).min(MAX_TOKENS.into()) as u32;
    }
}
