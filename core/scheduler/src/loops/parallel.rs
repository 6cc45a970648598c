//! The caller's side of a parallel loop.
//!
//! 1. The caller takes a free loop slot, and builds a `ParallelLoop` on its own stack.
//! 2. It takes atomic range 0, writes the slot's header, and opens the slot's `Gate`. From then on, idle threads can
//!    enter.
//! 3. If the plan says so, it wakes parked threads.
//! 4. It works like any helper. That includes stealing the ranges of threads that have not come, so it never waits for
//!    a thread that has not entered.
//! 5. It closes the gate, and waits until the gate is drained. Meanwhile it helps with work that was started within
//!    this loop. The last helper to leave wakes it, if it has parked.
//! 6. It takes the merged result or the first panic, and frees the slot.

use core::{mem, ptr};

use super::body::LoopCursor;
use super::participant::{ParallelLoop, Participant};
use super::results::PartialResults;
use super::widening;
use crate::chunk::{Blocks, Rate, Schedule};
use crate::idle::{enable_stealing, take_queue, wait_until, wake_for_loop};
use crate::meter::Meter;
use crate::platform::{FloatMode, Nanos};
use crate::policy::{self, Availability, IfWatches, Outcome, Plan};
use crate::queue::{FirstPanic, Partition};
use crate::state::{JobHeader, SlotGuard, SlotHeader, TaskNode, ThreadContext};
use crate::sync::{AtomicUsize, CachePadded, Ordering};
use crate::unwind::AbortOnUnwind;

/// Runs the rest of a loop with other threads' help. Returns `None`, having done nothing, if no slot is free or there
/// is no room for two threads' partial results.
pub(super) fn run_parallel(meter: &Meter<'_>, cursor: &mut LoopCursor<'_>, plan: &Plan) -> Option<Outcome> {
    let (pool, body, layout) = (meter.context.pool, cursor.body, cursor.body.result_layout());
    let (slot, panic, mut outcome) = (SlotGuard::take(meter.context)?, FirstPanic::none(), None);
    let mut with_memory = |memory: &mut _| {
        let results = layout.map(|layout| CachePadded(PartialResults::new(pool.platform, layout, memory)));
        let results = results.as_deref();
        if results.is_none_or(|results| results.max_threads() > 1) {
            // SAFETY: the table is made for this body, if it needs one.
            unsafe {
                outcome = Some(share_and_wait(meter, cursor, plan, &slot, results, &panic));
                results.inspect(|results| cursor.folder.gather(results));
            }
        }
    };
    let bytes = layout.map_or(0, |layout| PartialResults::bytes_for(layout, plan.available.max_threads));
    body.while_shared(pool.threads(), &mut || slot.slot.scratch.with(bytes, &mut with_memory));
    drop(slot);
    if outcome.as_ref()?.is_stopped {
        if let Some(panic) = panic.take(pool.platform) {
            pool.platform.resume_panic(panic);
        }
        // Partial results that are not merged stay with their threads, and a helper may have stopped the loop before
        // the caller ran anything. The caller needs one to conclude with.
        if layout.is_none() {
            // SAFETY: an empty chunk holds no index.
            unsafe { cursor.folder.run(0..0, &mut |_| None) };
        }
    }
    outcome
}

/// Publishes the loop in `slot`, takes part in it, and waits for its helpers.
///
/// # Safety
///
/// `results` is made for the body's `result_layout`, and is `None` only if that is.
unsafe fn share_and_wait(
    meter: &Meter<'_>,
    cursor: &mut LoopCursor<'_>,
    plan: &Plan,
    slot: &SlotGuard<'_>,
    results: Option<&PartialResults<'_>>,
    panic: &FirstPanic,
) -> Outcome {
    let (context, header, indices) = (meter.context, &*slot.slot.header, cursor.remaining.clone());
    let max_threads = results.map_or(usize::MAX, PartialResults::max_threads).min(plan.available.max_threads);
    let (first_chunk_size, items_are_cheap) = policy::first_chunk_size(plan, indices.len());
    let blocks = match cursor.limits.schedule() {
        Schedule::Static => Blocks::even(indices.clone(), max_threads),
        _ => Blocks::new(indices.clone(), cursor.limits, Partition::MAX_BLOCKS, items_are_cheap),
    };
    let width = plan.width.threads.min(max_threads).min(blocks.count());
    let is_in_order = policy::IS_FULL && cursor.limits.is_in_order();
    let node = TaskNode::of_slot(context.node(), slot.number, &header.parker);
    let parallel = ParallelLoop {
        job: JobHeader::new(Some(&node), super::participant::help),
        node: &node,
        slot: slot.number,
        body: cursor.body,
        results,
        origin: meter.origin,
        plan: Plan { available: Availability { max_threads, ..plan.available }, ..*plan },
        blocks,
        partition: Partition::new(
            slot.next_epoch(context),
            blocks.count(),
            if is_in_order { 1 } else { width },
        ),
        is_in_order,
        limits: cursor.limits,
        folds_chunks_apart: cursor.limits.folds_chunks_apart(indices.end),
        first_chunk_size,
        longest_claim: IfWatches::new(|| {
            Some(policy::longest_claim(plan, indices.len()).min(cursor.limits.max_len()))
        }),
        longest_chunk: IfWatches::new(|| {
            let rate = Rate::new(indices.len(), plan.work);
            cursor.body.may_unwind().then(|| policy::longest_chunk(plan.timing, rate))
        }),
        stolen: IfWatches::new(|| cursor.stolen()),
        float_mode: FloatMode::current(),
        signal_mask: meter.signal_mask(Some(plan)),
        caller_index: context.index(),
        width: AtomicUsize::new(width),
        stop_at: AtomicUsize::new(usize::MAX),
        panic,
    };
    // From here the loop's participants own every index, and this stack frame must stay until they have all left.
    cursor.remaining.start = indices.end;
    let guard = AbortOnUnwind;
    let mut participant = Participant::new(context, &parallel);
    participant.take_first_range(indices.start);

    header.job.store(ptr::from_ref(&parallel).cast_mut().cast(), Ordering::Relaxed);
    if policy::IS_FULL {
        header.body_address.set(ptr::from_ref(cursor.body).addr());
    }
    header.ancestor_mask.store(node.ancestor_mask, Ordering::Relaxed);
    header.helpers_work.set(0);
    header.width.set(width);
    // The flag is in a cache line of its own, which stays shared unless it is written.
    if header.wakes.load(Ordering::Relaxed) != plan.width.wakes {
        header.wakes.store(plan.width.wakes, Ordering::Relaxed);
    }
    if policy::WATCHES {
        publish_older_jobs(context, header);
    }
    header.gate.open(width - 1);
    let woke = plan.width.wakes && wake_for_loop(context.pool, header, node.parent);

    let has_every_thread = plan.width.wakes && width == max_threads.min(blocks.count());
    if policy::WATCHES
        && !has_every_thread
        && let Some(owner) = take_queue(context)
    {
        // SAFETY: this is the caller, the gate is open, and `guard` is alive.
        unsafe {
            widening::with_offer(&owner, &parallel, |renew| {
                participant.run(Some(cursor.folder), IfWatches::new(|| Some(renew)))
            });
        }
    } else {
        participant.run(Some(cursor.folder), IfWatches::NONE);
    }
    header.gate.close();
    wait_until(context, &node, || header.gate.is_drained());
    mem::forget(guard);

    meter.count(participant.items, participant.steals);
    Outcome {
        items: indices.len(),
        work: participant.work.saturating_add(header.helpers_work.get() as Nanos),
        threads: parallel.width() - header.gate.unfilled(),
        woke,
        grew: parallel.width() > width,
        is_stopped: parallel.stop_at.load(Ordering::Relaxed) != usize::MAX,
    }
}

/// The loop's items may wait for the sibling of a `join` or loop that encloses it. If every thread came to help with
/// them, none would be left for that. The sibling is also likely to be the larger job.
fn publish_older_jobs(context: ThreadContext<'_>, header: &SlotHeader) {
    let queue = context.job_queue().filter(|queue| !queue.deque.is_empty());
    if let Some(queue) = queue {
        enable_stealing(context.pool);
        queue.publish(context.node());
    }
    let queue = queue.map_or(ptr::null_mut(), |queue| ptr::from_ref(queue).cast_mut().cast());
    if header.older_jobs.load(Ordering::Relaxed) != queue {
        header.older_jobs.store(queue, Ordering::Relaxed);
    }
}
