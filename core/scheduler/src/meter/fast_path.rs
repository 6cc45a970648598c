//! Runs a call that is known to be too small to share, without a meter. This is inlined into the user's code.
//!
//! In a pool with a watcher, a tiny loop reads no clock. If it turns expensive, the watcher finds it; and a call that a
//! tick merely interrupts has the next one measured, so the site's cost stays up to date.
//!
//! A small loop that usually follows a pause reads the clock once there, to see whether it still does.
//!
//! Any other call is timed from its start. A loop is checked against its `TimeBudget` after its first part and after its
//! last, and a call that cannot be divided only at its end.

use super::surprise::{learn_credit, learn_surprise};
use crate::cost::{CostEntry, Origin};
use crate::platform::{History, Nanos, Stamp};
use crate::policy::{self, Cost, Credit, TimeBudget};
use crate::state::ThreadContext;

/// A loop inside so many that are timed or shared takes the fast path, whatever it costs. That needs a fifth of the stack,
/// and the outer loops have work for the other threads already.
const MAX_SLOW_LOOPS: usize = 16;

/// One call on the fast path.
#[derive(Clone, Copy)]
pub struct FastPath<'a> {
    context: ThreadContext<'a>,
    entry: &'a CostEntry,
    len: usize,
    /// The reading at the call's start, if it is timed.
    pub(crate) start: Option<Stamp>,
}

impl<'a> FastPath<'a> {
    /// Begins a call of `len` items, at least 2, or returns `None` if it needs a meter.
    #[inline(always)]
    pub fn begin(context: ThreadContext<'a>, origin: Origin, len: usize) -> Option<Self> {
        let entry = context.costs().find(origin, len)?;
        let (budget, local) = (entry.budget(), context.local);
        if len >= budget.len_limit as usize {
            return None;
        }
        if budget.max_ticks == 0 || context.is_saturated() {
            return Some(Self { context, entry, len, start: None });
        }
        let now = context.now();
        is_within_burst(context, budget, now).then(|| {
            local.last_reading.set(now);
            Self { context, entry, len, start: Some(now) }
        })
    }

    /// The `part_len` of a loop of `len` items, if it may take this path without being timed.
    #[inline(always)]
    pub(crate) fn untimed_part_len(context: ThreadContext<'a>, origin: Origin, len: usize) -> Option<usize> {
        match (len >= 2).then(|| context.costs().find(origin, len)).flatten() {
            Some(entry)
                if len < entry.len_limit()
                    && (!entry.is_timed()
                        || context.is_saturated()
                        || begin_after_pause(context, entry, len)) =>
            {
                Some(entry.part_len())
            }
            _ if len < 2 => context.pool.tracer().is_none().then_some(1),
            _ if context.local.slow_loops.get() >= MAX_SLOW_LOOPS => deep_part_len(context, len),
            _ => None,
        }
    }

    /// How many items of a loop to run between two offers of the rest.
    #[inline(always)]
    pub(crate) fn part_len(self) -> usize {
        self.entry.part_len()
    }

    #[inline]
    pub(crate) fn cost(self) -> Cost {
        self.entry.cost()
    }

    /// After the first part of a loop: whether that took so long that the rest needs a meter.
    pub(crate) fn is_behind(self) -> bool {
        let is_late =
            |start: Stamp| self.context.now().0.wrapping_sub(start.0) >= self.entry.budget().max_ticks.into();
        self.start.is_some_and(is_late)
    }

    /// Ends a call that has run whole on this path. If it took too long, its site learns that.
    #[inline(always)]
    pub fn finish(self) {
        let Some(start) = self.start else { return };
        let (budget, now) = (self.entry.budget(), self.context.now());
        self.context.local.last_reading.set(now);
        // A budget for after a pause is meant for the start of a call.
        let max_ticks = u64::from(budget.max_ticks) * if budget.min_pause == 0 { 1 } else { 8 };
        let has_overrun = now.0.wrapping_sub(start.0) >= max_ticks;
        if has_overrun || self.entry.credit().is_wary() {
            self.learn(start, now, has_overrun);
        }
    }

    #[cold]
    fn learn(self, start: Stamp, now: Stamp, has_overrun: bool) {
        let work = self.context.pool.platform.timing().between(start, now);
        self.entry.update(|cost| {
            learn_credit(self.context, cost, self.len, work, work);
            if has_overrun {
                cost.learn_work(self.len, work);
            }
            if has_overrun || !cost.credit.is_wary() {
                cost.budget = TimeBudget::MEASURE_NEXT;
            }
        });
    }

    /// Ends the fast path of a loop whose job the watcher has marked, so that its next call is measured. If the job was
    /// public, the loop is a surprise, of which thieves have done `stolen_work`.
    pub(crate) fn interrupt(
        context: ThreadContext<'_>,
        origin: Origin,
        len: usize,
        stolen_work: Option<Nanos>,
    ) {
        let Some(entry) = context.costs().find(origin, len).filter(|_| len >= 2) else { return };
        entry.update(|cost| {
            (cost.budget, cost.credit) = (TimeBudget::MEASURE_NEXT, cost.credit.after_tick());
            if let Some(work) = stolen_work {
                learn_surprise(context, cost, work);
                cost.learn_work(len, work);
            }
        });
    }
}

/// Whether a call that begins `now` may stay on the fast path. One that usually follows a pause may not in a long burst,
/// which may deserve sharing.
#[inline(always)]
fn is_within_burst(ThreadContext { local, .. }: ThreadContext<'_>, budget: TimeBudget, now: Stamp) -> bool {
    if budget.min_pause == 0 {
        return true;
    }
    if now.0.wrapping_sub(local.last_reading.get().0).cast_signed() >= budget.min_pause.into() {
        local.history.set(History { burst_start: now, ..local.history.get() });
    }
    now.0.wrapping_sub(local.history.get().burst_start.0) < budget.max_ticks.into()
}

/// Begins a loop that usually follows a pause, on one reading of the clock. Returns false if it needs more, because the
/// pool has no watcher or the site is wary.
#[inline(never)]
fn begin_after_pause(context: ThreadContext<'_>, entry: &CostEntry, len: usize) -> bool {
    let cost = entry.cost();
    if cost.budget.min_pause == 0 || cost.credit.is_wary() || !context.pool.is_watched() {
        return false;
    }
    let now = context.now();
    let is_within_burst = is_within_burst(context, cost.budget, now);
    if is_within_burst {
        // The loop's own time must not count as a pause before the next.
        let ticks = context.pool.platform.timing().ticks(cost.work_for(len).unwrap_or(0));
        context.local.last_reading.set(Stamp(now.0.wrapping_add(ticks)));
    }
    is_within_burst
}

/// The `part_len` of a loop that is nested too deeply for a meter, if the pool can do without one.
#[cold]
fn deep_part_len(ThreadContext { pool, .. }: ThreadContext<'_>, len: usize) -> Option<usize> {
    (pool.tracer().is_none() && !pool.times_tiny_loops())
        .then(|| policy::longest_part(len, pool.threads(), Credit::NONE))
}
