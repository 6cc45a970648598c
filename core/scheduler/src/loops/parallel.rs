//! The caller's side of a parallel loop.
//!
//! 1. The caller takes a free loop slot, and builds a `ParallelLoop` on its own stack.
//! 2. It takes range 0, writes the slot's header, and opens the slot's `JoinGate`. From then on, idle threads can enter.
//! 3. If the plan says so, it wakes parked threads.
//! 4. It works like any helper. That includes stealing the ranges of threads that have not come, so it never waits for a
//!    thread that has not entered.
//! 5. It closes the gate, and waits until the gate is drained. Meanwhile it helps with work that was started within this
//!    loop. The last helper to leave wakes it, if it has parked.
//! 6. It takes the merged result or the first panic, and frees the slot.

use core::mem;
use core::ptr;

use super::body::{Flow, LoopCursor};
use super::results::PartialResults;
use super::worker::{LoopWorker, ParallelLoop};
use crate::chunk::{Blocks, Schedule};
use crate::idle::{Waking, wait_until, wake_helpers};
use crate::meter::Meter;
use crate::platform::{FloatMode, Nanos, Panic};
use crate::policy::{self, Availability, Outcome, Plan};
use crate::queue::{FirstPanic, Partition};
use crate::state::{Counts, JobHeader, SlotGuard, TaskNode};
use crate::sync::{AtomicUsize, CachePadded, Ordering};
use crate::unwind::AbortOnUnwind;

/// Runs the rest of a loop with other threads' help. Returns `None`, having done nothing, if no slot is free or there is
/// no room for two threads' partial results.
#[inline(never)]
pub(super) fn run_parallel(
    meter: &mut Meter<'_>,
    cursor: &mut LoopCursor<'_>,
    plan: &Plan,
) -> Option<(Flow, Counts)> {
    let (pool, body, layout) = (meter.context.pool, cursor.body, cursor.body.result_layout());
    let slot = SlotGuard::take(meter.context)?;
    let (mut max_threads, mut ended) = (plan.available.max_threads, None);
    body.while_shared(pool.threads(), &mut || {
        let Some(layout) = layout else {
            // SAFETY: the body needs no table.
            return ended = Some(unsafe { publish(meter, cursor, plan, &slot, max_threads, None) });
        };
        slot.scratch().with(PartialResults::bytes_for(layout, max_threads), &mut |memory| {
            let results = CachePadded(PartialResults::new(pool.platform, layout, memory));
            max_threads = max_threads.min(results.max_threads());
            if max_threads > 1 {
                // SAFETY: the table is made for this body, and has room for that many threads.
                unsafe {
                    ended = Some(publish(meter, cursor, plan, &slot, max_threads, Some(&results)));
                    cursor.folder.gather(&results);
                }
            }
        });
    });
    drop(slot);
    let (flow, counts) = ended?.unwrap_or_else(|panic| pool.platform.resume_panic(panic));
    // Partial results that are not merged stay with their threads, and a helper may have stopped the loop before the caller
    // ran anything. The caller needs one to conclude with.
    if flow != Flow::Continue && layout.is_none() {
        // SAFETY: an empty chunk holds no index.
        unsafe { cursor.folder.run(0..0, &mut |_| None) };
    }
    Some((flow, counts))
}

/// # Safety
///
/// `results` is made for the body's `result_layout`, if it has one, and has room for `max_threads`.
unsafe fn publish(
    meter: &mut Meter<'_>,
    cursor: &mut LoopCursor<'_>,
    plan: &Plan,
    slot: &SlotGuard<'_>,
    max_threads: usize,
    results: Option<&PartialResults<'_>>,
) -> Result<(Flow, Counts), Panic> {
    let (context, header, indices) = (meter.context, &*slot.slot.header, cursor.remaining.clone());
    let (first_chunk_size, items_are_cheap) = policy::first_chunk_size(plan, indices.len());
    let blocks = match cursor.limits.schedule() {
        Schedule::Static => Blocks::even(indices.clone(), max_threads),
        _ => Blocks::new(indices.clone(), cursor.limits, Partition::MAX_BLOCKS, items_are_cheap),
    };
    let width = plan.width.threads.min(max_threads).min(blocks.count());
    let node = TaskNode::new(context.node(), slot.number, &header.parker);
    let parallel = ParallelLoop {
        job: JobHeader::new(&node, super::worker::help),
        node: &node,
        slot: slot.number,
        body: cursor.body,
        results,
        origin: meter.origin,
        plan: Plan { available: Availability { max_threads, ..plan.available }, ..*plan },
        blocks,
        partition: Partition::new(slot.next_epoch(context), blocks.count(), width),
        limits: cursor.limits,
        ends_range_at_each_chunk: cursor.limits.ends_range_at_each_chunk(indices.end),
        first_chunk_size,
        float_mode: FloatMode::current(),
        signal_mask: meter.signal_mask(plan),
        caller_index: context.index(),
        width: AtomicUsize::new(width),
        stop_at: AtomicUsize::new(usize::MAX),
        panic: FirstPanic::none(),
    };
    // From here the loop's workers own every index, and this stack frame must stay until they have all left.
    cursor.remaining.start = indices.end;
    let guard = AbortOnUnwind;
    let mut worker = LoopWorker::new(context, &parallel);
    worker.take_first_range(indices.start);

    header.job.store(ptr::from_ref(&parallel).cast_mut().cast(), Ordering::Relaxed);
    header.body_address.set(ptr::from_ref(cursor.body).addr());
    header.ancestor_mask.store(node.ancestor_mask, Ordering::Relaxed);
    header.helpers_work.set(0);
    header.width.set(width);
    // The flag is in a cache line of its own, which stays shared unless it is written.
    if header.wakes.load(Ordering::Relaxed) != plan.width.wakes {
        header.wakes.store(plan.width.wakes, Ordering::Relaxed);
    }
    header.gate.open(width - 1);
    let woke = plan.width.wakes
        && wake_helpers(context.pool, || header.gate.vacancies(), node.parent, Waking::Count);

    worker.run(Some(cursor.folder));
    header.gate.close();
    wait_until(context, &node, || header.gate.is_drained());
    mem::forget(guard);

    let is_stopped = parallel.stop_at.load(Ordering::Relaxed) != usize::MAX;
    if is_stopped && let Some(panic) = parallel.panic.take(context.pool.platform) {
        return Err(panic);
    }
    let work = worker.work.saturating_add(header.helpers_work.get() as Nanos);
    let (threads, grew) = (parallel.width() - header.gate.unfilled(), parallel.width() > width);
    meter.parallel_lap(cursor.limits, &Outcome { items: indices.len(), work, threads, woke, grew });
    worker.count(0..indices.start);
    let counts = Counts { steals: worker.steals, ..Counts::of_caller(worker.items, threads > 1) };
    Ok((if is_stopped { Flow::Stop } else { Flow::Continue }, counts))
}
