//! Runs a call that is known to be too small to share, and reads the clock just often enough to notice when it no
//! longer is. This is inlined into the user's code.
//!
//! When calls come back to back, one reading is enough. It follows the first eighth of the loop, and is compared with
//! the thread's last reading: if the gap is within the site's `TimeBudget`, the loop is still tiny. The rest of the
//! loop is not timed, but the next meter on this thread invalidates the budget if it finds a long gap.
//!
//! After a pause the gap would prove nothing. So a call that usually follows one reads the clock at its start and its
//! end as well.

use crate::chunk::{Limits, eighth};
use crate::cost::{CostEntry, Origin};
use crate::platform::{History, Nanos, Stamp, Timing};
use crate::policy::{self, TimeBudget};
use crate::state::{PoolLocator, ThreadContext};

/// One call on the fast path.
pub struct FastPath<'a> {
    /// `None` once no more readings are due.
    check: Option<Check<'a>>,
    /// Whether the first chunk was too slow, so that the rest of the loop is still to be run, with a meter.
    pub(crate) has_overrun: bool,
}

#[derive(Clone, Copy)]
struct Check<'a> {
    context: ThreadContext<'a>,
    entry: &'a CostEntry,
    budget: TimeBudget,
    /// The reading before the call.
    before: u64,
    /// Whether that was taken at the call's start.
    is_from_start: bool,
    is_past_first_chunk: bool,
}

/// A call of one chunk that overran its budget.
pub enum Overrun {
    /// It was timed from its start, and took so long.
    Own(Nanos),
    /// It and the pause before it took so long together.
    WithPause(Nanos),
}

impl<'a> FastPath<'a> {
    const UNCHECKED: Self = Self { check: None, has_overrun: false };

    /// Begins a call of `len` items, or returns `None` if it needs a meter. With `from_start`, it is timed from its
    /// start even if it comes back to back.
    #[inline(always)]
    pub fn begin(
        pool: impl PoolLocator,
        context: Option<ThreadContext<'a>>,
        origin: Origin,
        len: usize,
        from_start: bool,
    ) -> Option<Self> {
        let Some(context) = context else { return Some(Self::UNCHECKED) };
        if len < 2 {
            return context.pool.tracer().is_none().then_some(Self::UNCHECKED);
        }
        let (entry, local) = (context.costs().find(origin, len)?, context.local);
        let budget = entry.budget();
        if len >= budget.len_limit as usize {
            return None;
        }
        if context.is_saturated() {
            return Some(Self::UNCHECKED);
        }
        // This is read before the body runs, as inner loops replace it.
        let Stamp(mut before) = local.last_reading.get();
        let is_from_start = from_start || budget.min_pause != 0;
        if is_from_start {
            let now = pool.now(context);
            if now.wrapping_sub(before) >= budget.min_pause.into() {
                local.history.set(History { burst_start: Stamp(now), ..local.history.get() });
            }
            // A long burst may deserve sharing, and an untimed loop before this one may be the cause of the pause. A
            // meter looks into both.
            let burst = now.wrapping_sub(local.history.get().burst_start.0);
            if burst >= budget.max_ticks.into() || local.untimed_entry.get() != 0 {
                return None;
            }
            local.last_reading.set(Stamp(now));
            before = now;
        }
        let check = Check { context, entry, budget, before, is_from_start, is_past_first_chunk: false };
        Some(Self { check: Some(check), has_overrun: false })
    }

    /// The reading before the call, unless the call is not timed.
    pub(crate) fn start(&self) -> Option<Stamp> {
        self.check.map(|check| Stamp(check.before))
    }

    #[inline(always)]
    pub(crate) fn first_chunk(&self, limits: Limits, len: usize) -> usize {
        if self.check.is_some() { limits.chunk_len(eighth(len), len) } else { len }
    }

    /// After a chunk of a loop: whether to run all the rest as a second chunk.
    #[inline(always)]
    pub(crate) fn continues(&mut self, pool: impl PoolLocator) -> bool {
        let Some(check) = self.check.take() else { return false };
        let (local, now) = (check.context.local, pool.now(check.context));
        let ticks = now.wrapping_sub(check.before);
        if !check.is_past_first_chunk && ticks >= check.budget.max_ticks.into() {
            self.has_overrun = true;
            return false;
        }
        local.last_reading.set(Stamp(now));
        if check.is_past_first_chunk {
            if ticks / 8 >= check.budget.max_ticks.into() {
                check.entry.end_fast_path(TimeBudget::INVALID);
            }
            return false;
        }
        if check.is_from_start {
            self.check = Some(Check { is_past_first_chunk: true, ..check });
        } else {
            local.untimed_entry.set(core::ptr::from_ref(check.entry).addr());
        }
        true
    }

    /// Ends a call of `len` items that could not be divided, and so has run as one chunk.
    #[inline(always)]
    pub fn finish_whole(self, pool: impl PoolLocator, len: usize) -> Option<Overrun> {
        let check = self.check?;
        let (local, now) = (check.context.local, Stamp(pool.now(check.context)));
        // A budget for after a pause is meant for the first eighth of a call.
        let max_ticks = u64::from(check.budget.max_ticks) * if check.budget.min_pause == 0 { 1 } else { 8 };
        if now.0.wrapping_sub(check.before) >= max_ticks {
            return Some(check.overrun(len, now));
        }
        local.last_reading.set(now);
        local.untimed_entry.set(0);
        None
    }
}

impl Check<'_> {
    #[cold]
    fn overrun(self, len: usize, now: Stamp) -> Overrun {
        let timing = self.context.pool.platform.timing();
        replace_last_reading(self.context, timing, now);
        let nanos = timing.between(Stamp(self.before), now);
        self.entry.end_fast_path(TimeBudget::NONE);
        if !self.is_from_start {
            return Overrun::WithPause(nanos);
        }
        self.entry.update(|cost| cost.learn_work(len, nanos));
        Overrun::Own(nanos)
    }
}

/// Makes `now` the thread's last reading of the clock, and returns the time since the one before. If that time holds
/// the untimed part of a loop, and would have been worth waking a thread for, the loop's budget is invalidated.
pub(super) fn replace_last_reading(context: ThreadContext<'_>, timing: Timing, now: Stamp) -> Nanos {
    let gap = timing.between(context.local.last_reading.replace(now), now);
    if policy::HAS_FAST_PATH
        && let Some(entry) = context.costs().at(context.local.untimed_entry.replace(0))
        && !context.pool.thresholds(timing).is_negligible(gap)
    {
        entry.end_fast_path(TimeBudget::INVALID);
    }
    gap
}
