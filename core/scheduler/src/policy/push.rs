//! Which joins push their second half on a job queue.
//!
//! Pushing costs some tens of nanoseconds, so a recursion pays for it with *tokens*, which it earns at one a hand-off
//! [2 µs]. That bounds the cost at a few percent whatever the recursion's shape, as in heartbeat scheduling (Acar and
//! others, 2018) and its tokens in automatic parallelism management (Westrick and others, 2024).
//!
//! A recursion that is predicted to be long starts with the tokens for twice that time, and a site's first call with
//! all that it can hold. So only a site that is known to be small starts without pushing.
//!
//! While a recursion has plenty of tokens it pushes at every join. That spends them where they count: on the way down
//! into a subtree, whose first joins are its largest, or along a lopsided tree. A reserve is kept for when the thread
//! has no job queued at all. Between two *decisions*, joins only count down and run as plain calls.

use super::call::{Plan, Thresholds};
use crate::platform::{Nanos, Stamp, Timing};

/// Each of a queue's oldest jobs, up to this many, gets a thread woken for it. They are nearly all of a balanced
/// recursion; for the further jobs of a lopsided one, thieves do the waking.
pub(crate) const WAKING_JOBS: usize = 4;

/// Enough tokens for the right-hand spine of a deep tree, where each job is popped again at once.
const RESERVE: u32 = 32;
/// Enough to fill a queue.
const MAX_TOKENS: u32 = RESERVE + 512;

/// The countdown starts here and quadruples with each decision that pushes nothing, up to where decisions cost a
/// thousandth of even an empty recursion.
const FIRST_COUNTDOWN: u32 = 4;
const MAX_COUNTDOWN: u32 = 16_384;

/// How far a recursion goes to get help. It only ever rises.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WakeMode {
    /// It is expected to end soon, and pushes nothing.
    Sequential,
    /// It pushes jobs for threads that are spinning.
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
}

impl PushBudget {
    /// The budget of an outermost join that begins at `start`, and is shared by `plan` if there is one.
    #[inline]
    pub(crate) fn new(start: Stamp, plan: Option<&Plan>) -> Self {
        let (mode, countdown) = (WakeMode::Sequential, FIRST_COUNTDOWN);
        let mut budget = Self { mode, tokens: RESERVE, countdown, start, paid_until: start };
        if let Some(plan) = plan {
            budget.mode = if plan.width.wakes { WakeMode::WakesParked } else { WakeMode::SpinningOnly };
            budget.earn(plan.timing, plan.work.saturating_mul(2));
        }
        budget
    }

    /// The budget of a thief that `start`s a job pushed under this one. It has at least enough for the job's left-hand
    /// spine, which costs less than the steal did.
    pub(crate) fn for_thief(self, start: Stamp) -> Self {
        let tokens = RESERVE + (self.tokens.saturating_sub(RESERVE) / 2).max(RESERVE / 2);
        Self { tokens, countdown: FIRST_COUNTDOWN, start, paid_until: start, ..self }
    }

    pub(crate) fn is_sequential(&self) -> bool {
        self.mode == WakeMode::Sequential
    }

    /// Whether a push should wake a thread.
    pub(crate) fn wakes(&self) -> bool {
        self.mode == WakeMode::WakesParked
    }

    /// How long the recursion is known to have run.
    pub(crate) fn elapsed(&self, timing: Timing) -> Nanos {
        timing.between(self.start, self.paid_until)
    }

    /// Decides whether to push this join, and pays for that. It calls each closure only if it needs the answer.
    pub(crate) fn spend(&mut self, has_queued_job: impl Fn() -> bool, read: impl Fn() -> Reading) -> bool {
        if self.tokens <= RESERVE {
            let has_queued_job = has_queued_job();
            if has_queued_job && self.wakes() {
                return false;
            }
            if !self.wakes() || self.tokens == 0 {
                self.advance(read());
            }
            if self.is_sequential() || self.tokens == 0 || has_queued_job && self.tokens <= RESERVE {
                return false;
            }
        }
        self.tokens -= 1;
        true
    }

    /// How many joins run as plain calls after a decision.
    pub(crate) fn next_countdown(&mut self, has_pushed: bool) -> u32 {
        let countdown = if has_pushed { 0 } else { self.countdown };
        self.countdown = (4 * countdown).clamp(FIRST_COUNTDOWN, MAX_COUNTDOWN);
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
    fn advance(&mut self, (timing, kappas, now): Reading) {
        if timing.between(self.start, now) >= (kappas.parked / 2).max(2 * kappas.spinning) {
            self.mode = WakeMode::WakesParked;
        }
        let unpaid = timing.between(self.paid_until, now);
        // Without a clock, time is counted in decisions.
        if !self.is_sequential() && (unpaid >= timing.hand_off() || !timing.has_clock()) {
            self.paid_until = now;
            self.earn(timing, unpaid.max(timing.hand_off()));
        }
    }

    fn earn(&mut self, timing: Timing, time: Nanos) {
        self.tokens =
            (time / timing.hand_off()).saturating_add(self.tokens.into()).min(MAX_TOKENS.into()) as u32;
    }
}
