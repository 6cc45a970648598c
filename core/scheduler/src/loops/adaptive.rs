//! Runs a loop on its caller in timed chunks, and shares the rest as soon as its meter has a plan for that.

use super::body::LoopCursor;
use super::chunks::{OfferOptions, Offers, run_chunks};
use super::parallel::run_parallel;
use crate::chunk::Schedule;
use crate::cost::Origin;
use crate::idle::take_queue;
use crate::meter::{FastPath, Meter};
use crate::policy::{self, IfWatches, Kind, UNKNOWN_WORK};
use crate::state::{Counts, Role, ThreadContext};
use crate::unwind::Restore;

/// Finishes a loop.
#[inline(never)]
pub(super) fn run(context: Option<ThreadContext<'_>>, origin: Origin, cursor: &mut LoopCursor<'_>) {
    let Some(context) = context else { return run_untimed(Offers::NONE, cursor) };
    #[cfg(feature = "alloc")]
    let Some(_index) = crate::idle::take_index(context) else {
        return super::handed_over::run(context, origin, cursor);
    };
    let slow_loops = &context.local.slow_loops;
    let _depth = policy::HAS_FAST_PATH.then(|| Restore::set(slow_loops, slow_loops.get() + 1));
    if policy::HAS_FAST_PATH && run_timed_fast(context, origin, cursor) {
        return;
    }
    let (untimed_items, len) = (cursor.remaining.start, cursor.remaining.end);
    context.traced(origin, || {
        if len < 2 || cursor.limits.schedule() == Schedule::Auto && Meter::is_needless(context, origin, len) {
            let owner = IfWatches::new(|| (len >= 2).then(|| take_queue(context))?);
            run_untimed(Offers::new(|| Some(OfferOptions::private(owner.get()?, origin))), cursor);
            return ((), Counts::of_caller(cursor.items_in(context, 0..cursor.remaining.start), false));
        }
        let mut meter = Meter::begin(context, origin, Kind::Loop, len, untimed_items);
        meter.count(cursor.items_in(context, 0..untimed_items), 0);
        let is_stopped = run_metered(&mut meter, cursor);
        ((), meter.finish(is_stopped))
    });
}

/// Runs a loop on the timed fast path, if it may take that and for as long as it keeps pace. Returns whether it has ended.
fn run_timed_fast(context: ThreadContext<'_>, origin: Origin, cursor: &mut LoopCursor<'_>) -> bool {
    let (limits, len) = (cursor.limits, cursor.remaining.end);
    let may_be_tiny = cursor.remaining.start == 0 && len >= 2 && limits.allow_fast_path(len);
    let Some(fast_path) = may_be_tiny.then(|| FastPath::begin(context, origin, len)).flatten() else {
        return false;
    };
    let (owner, part_len, mut is_first) = (take_queue(context), fast_path.part_len(), true);
    let offers = Offers::new(|| Some(OfferOptions::private(owner.as_ref()?, origin)));
    let mut next = |_, _| (!(core::mem::take(&mut is_first) && fast_path.is_behind())).then_some(part_len);
    let has_ended =
        run_chunks(offers, cursor, part_len, &mut next).is_stopped || cursor.remaining.start == len;
    if has_ended {
        fast_path.finish();
    }
    has_ended
}

/// Finishes the rest of another thread's loop, and returns whether it was stopped. That thread learns from it.
pub(super) fn run_stolen(context: ThreadContext<'_>, origin: Origin, cursor: &mut LoopCursor<'_>) -> bool {
    context.traced(origin, || {
        let mut meter =
            Meter::begin(context, origin, Kind::Loop, cursor.remaining.end, cursor.remaining.start);
        meter.plan(cursor.limits, cursor.remaining.len(), UNKNOWN_WORK);
        let is_stopped = run_metered(&mut meter, cursor);
        (is_stopped, Counts { role: Role::Helper, ..meter.counts() })
    })
}

/// Finishes a loop under `meter`, which may have a plan for it already. Returns whether the loop was stopped.
pub(super) fn run_metered(meter: &mut Meter<'_>, cursor: &mut LoopCursor<'_>) -> bool {
    let (limits, len) = (cursor.limits, cursor.remaining.end);
    let owner = IfWatches::new(|| take_queue(meter.context));
    let mut step = meter.planner.first_step(&meter.call, len);
    let is_explicit = limits.schedule() != Schedule::Auto;
    if let Some(work) = step.work.or(is_explicit.then_some(UNKNOWN_WORK)).filter(|_| meter.plan.is_none()) {
        meter.plan(limits, cursor.remaining.len(), work);
    }
    loop {
        if let Some(plan) = &meter.plan {
            if let Some(outcome) = run_parallel(meter, cursor, plan) {
                meter.parallel_lap(limits, &outcome);
                return outcome.is_stopped;
            }
            step.chunk = step.chunk.min(policy::items_before_retry(plan, cursor.remaining.len()));
            meter.plan = None;
        }
        let offers = Offers::new(|| {
            Some(OfferOptions {
                owner: owner.get()?,
                origin: meter.origin,
                credit: meter.call.credit,
                is_eager: meter.is_eager(),
            })
        });
        let start = cursor.remaining.start;
        let ran = run_chunks(offers, cursor, step.chunk, &mut |items, left| {
            let lap = meter.lap();
            if left == 0 {
                return None;
            }
            step = meter.planner.next_step(&meter.call, len, items, lap, left);
            step.work.is_none_or(|work| meter.plan(limits, left, work) == 1).then_some(step.chunk)
        });
        meter.count(
            cursor
                .items_in(meter.context, start..ran.stolen.map_or(cursor.remaining.start, |(from, _)| from)),
            0,
        );
        if ran.stolen.is_some() {
            meter.stolen_lap();
        }
        if ran.is_stopped || cursor.remaining.start == len {
            return ran.is_stopped;
        }
    }
}

fn run_untimed(offers: Offers<'_>, cursor: &mut LoopCursor<'_>) {
    // An empty loop runs one empty chunk, which gives its result.
    let mut goes_on = cursor.remaining.start < cursor.remaining.end || cursor.remaining.end == 0;
    while goes_on {
        let ran = run_chunks(offers, cursor, usize::MAX, &mut |_, _| policy::WATCHES.then_some(usize::MAX));
        goes_on = !ran.is_stopped && cursor.remaining.start < cursor.remaining.end;
    }
}
