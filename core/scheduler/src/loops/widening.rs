//! Gives every thread to a parallel loop whose caller is held up in one chunk.
//!
//! A loop may be shared among fewer threads than the pool has, or without waking any. Its participants add threads only
//! between chunks, which is too late if an item is far slower than predicted, or waits for another. So the caller of
//! such a loop offers a job that widens it, and renews the offer after each chunk.

use super::participant::ParallelLoop;
use crate::idle::wake_for_loop;
use crate::offer::StackJob;
use crate::platform::SignalMask;
use crate::queue::Popped;
use crate::state::{Job, QueueGuard, ThreadContext};
use crate::sync::Ordering;

#[repr(C)]
struct Widening<'a> {
    job: StackJob<'a>,
    parallel: &'a ParallelLoop<'a>,
}

/// Calls `op` while the job is on offer, and gives it a function to call after each chunk.
///
/// # Safety
///
/// This thread is the loop's caller, and has opened its gate. It must abort if `op` unwinds.
pub(super) unsafe fn with_offer(
    owner: &QueueGuard<'_>,
    parallel: &ParallelLoop<'_>,
    op: impl FnOnce(&mut dyn FnMut()),
) {
    let widening = Widening { job: StackJob::new(owner, run_stolen), parallel };
    // SAFETY: a `Widening` starts with its `StackJob`. It is popped and waited for below, as `op` does not unwind.
    let (push, mut is_stolen) = (|| _ = unsafe { widening.job.push(&widening) }, false);
    push();
    op(&mut || {
        is_stolen |= widening.job.pop() == Some(Popped::Stolen);
        if !is_stolen {
            push();
        }
    });
    if is_stolen || widening.job.pop() == Some(Popped::Stolen) {
        // SAFETY: the job has been stolen.
        unsafe { widening.job.wait(false) };
    }
}

/// # Safety
///
/// `job` points to a `Widening` that this thread has taken from a queue of the context's pool.
unsafe fn run_stolen(job: Job, context: ThreadContext<'_>) {
    let mut widen = || {
        // SAFETY: the caller waits until this has returned, before it closes the gate.
        let parallel = unsafe { job.0.cast::<Widening<'_>>().as_ref() }.parallel;
        let header = &context.pool.loop_slots[parallel.slot].header;
        // Relaxed: the fence of waking follows.
        header.wakes.store(true, Ordering::Relaxed);
        parallel.widen(header, parallel.plan.available.max_threads.min(parallel.blocks.count()));
        wake_for_loop(context.pool, header, parallel.node.parent);
    };
    // SAFETY: a `Widening` starts with a `StackJob`, and the job is ours.
    unsafe { StackJob::run_stolen(job, context, Some(SignalMask::NONE), &mut widen) }
}
