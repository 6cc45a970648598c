//! Runs a loop on its caller in timed chunks, and shares the rest as soon as its meter has a plan for that.

use super::body::{Flow, LoopCursor};
use super::parallel::run_parallel;
use crate::chunk::{Schedule, take_front};
use crate::cost::Origin;
use crate::meter::Meter;
use crate::policy::{self, Kind, UNKNOWN_WORK};
use crate::state::{Counts, ThreadContext};

/// Finishes a loop.
#[inline(never)]
pub(super) fn run(context: Option<ThreadContext<'_>>, origin: Origin, cursor: &mut LoopCursor<'_>) {
    let Some(context) = context else { return run_untimed(cursor) };
    context.traced(origin, || {
        let (untimed_items, len) = (cursor.remaining.start, cursor.remaining.end);
        let is_auto = cursor.limits.schedule() == Schedule::Auto;
        if len < 2 || untimed_items == len || is_auto && Meter::is_needless(context, origin, len) {
            run_untimed(cursor);
            return ((), Counts::of_caller(items_run(context, cursor), false));
        }
        let mut meter = Meter::begin(context, origin, Kind::Loop, len, untimed_items);
        let is_stopped = run_metered(&mut meter, cursor);
        ((), meter.finish(is_stopped))
    });
}

/// Finishes a loop under `meter`, which may have a plan for it already. Returns whether the loop was stopped.
pub(super) fn run_metered(meter: &mut Meter<'_>, cursor: &mut LoopCursor<'_>) -> bool {
    let (limits, len) = (cursor.limits, cursor.remaining.end);
    let mut step = meter.planner.first_step(&meter.call, len, meter.context.pool.threads());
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
        let flow = run_chunks(cursor, step.chunk, &mut |items, left| {
            let lap = meter.lap();
            if left == 0 {
                return None;
            }
            step = meter.planner.next_step(&meter.call, len, items, lap, left);
            step.work.is_none_or(|work| meter.plan(limits, left, work) == 1).then_some(step.chunk)
        });
        if flow != Flow::Continue || cursor.remaining.start == len {
            meter.count(items_run(meter.context, cursor), 0);
            return flow != Flow::Continue;
        }
    }
}

fn run_untimed(cursor: &mut LoopCursor<'_>) {
    // An empty loop runs one empty chunk, which gives its result.
    let mut goes_on = cursor.remaining.start < cursor.remaining.end || cursor.remaining.end == 0;
    while goes_on {
        let flow = run_chunks(cursor, usize::MAX, &mut |_, _| None);
        goes_on = flow == Flow::Continue && cursor.remaining.start < cursor.remaining.end;
    }
}

/// Runs about `wanted` items on the caller, and goes on while `after_chunk` gives the length of another chunk. That is
/// told how many items ran, and how many are still to run.
fn run_chunks(
    cursor: &mut LoopCursor<'_>,
    wanted: usize,
    after_chunk: &mut dyn FnMut(usize, usize) -> Option<usize>,
) -> Flow {
    let (limits, remaining) = (cursor.limits, &mut *cursor.remaining);
    let first = take_front(remaining, limits.chunk_len(wanted, remaining.len()));
    let (mut items, mut last_flow) = (first.len(), Flow::Continue);
    let mut next = |flow| {
        last_flow = flow;
        let left = if flow == Flow::Continue { remaining.len() } else { 0 };
        items = limits.chunk_len(after_chunk(items, left)?, left);
        (left > 0 && !limits.folds_chunks_apart(remaining.end)).then(|| take_front(remaining, items))
    };
    // SAFETY: the chunks come from the front of `remaining`, which is unused and follows what the folder has run.
    unsafe { cursor.folder.run(first, &mut next) };
    last_flow
}

/// How many items come before the cursor, if a tracer wants to know.
fn items_run(context: ThreadContext<'_>, cursor: &LoopCursor<'_>) -> usize {
    context.pool.tracer().map_or(0, |_| cursor.body.items_in(0..cursor.remaining.start))
}
