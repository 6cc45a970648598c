//! Tasks that no thread waits for. They go in the pool's inbox, and may outlive their spawner's call.

use alloc::boxed::Box;
use core::mem;
use core::ptr::NonNull;

use super::broadcast::{BroadcastContext, broadcast_tasks, send_to_workers};
use crate::idle::{enqueue, run_unrelated};
use crate::platform::{FloatMode, SignalMask};
use crate::state::{End, Inbox, Job, JobHeader, LinkedJob, RawPool, ThreadContext};
use crate::sync::Arc;
use crate::unwind::AbortOnUnwind;

/// Which of the tasks that a thread has spawned it starts first. Other threads always take the oldest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The newest, whose data is likely to be in its cache.
    Lifo,
    /// The oldest.
    Fifo,
}

#[repr(C)]
struct Task<Body> {
    job: LinkedJob,
    /// The spawner's.
    float_mode: FloatMode,
    signal_mask: SignalMask,
    body: Body,
}

/// A new job that calls `body`, and aborts if that panics.
fn new_task<Body>(pool: &RawPool<'_>, body: Body) -> NonNull<LinkedJob>
where
    Body: FnOnce(ThreadContext<'_>) + Send + 'static,
{
    /// # Safety
    ///
    /// `job` points to a `Task<Body>` made below, which this thread has taken.
    unsafe fn run<Body: FnOnce(ThreadContext<'_>)>(job: Job, context: ThreadContext<'_>) {
        let guard = AbortOnUnwind;
        // SAFETY: the task was leaked from a box, and is ours alone.
        let task = *unsafe { Box::from_raw(job.0.cast::<Task<Body>>().as_ptr()) };
        let mut body = Some(task.body);
        let call = &mut || body.take().map_or((), |body| body(context));
        if let Err(panic) = context.as_caller(task.float_mode, task.signal_mask, call) {
            context.pool.platform.resume_panic(panic);
        }
        mem::forget(guard);
    }
    let task = Task {
        job: LinkedJob::new(JobHeader::new(None, run::<Body>)),
        float_mode: FloatMode::current(),
        signal_mask: SignalMask::for_call(pool.platform, || true),
        body,
    };
    NonNull::from(Box::leak(Box::new(task))).cast()
}

#[inline]
fn inbox<'a>(pool: &RawPool<'a>) -> &'a Inbox {
    pool.inbox.expect("only a pool on the heap has detached tasks")
}

/// Queues a task on a pool that is on the heap. The process aborts if `body` panics.
pub fn spawn(pool: &RawPool<'_>, order: Order, body: impl FnOnce() + Send + 'static) {
    // SAFETY: the task is new.
    unsafe { push(pool, order, new_task(pool, |_| body())) }
}

/// # Safety
///
/// `task` has just come from `new_task`.
#[inline]
unsafe fn push(pool: &RawPool<'_>, order: Order, mut task: NonNull<LinkedJob>) {
    let (inbox, index) = (inbox(pool), pool.held_index());
    if let (Some(index), Order::Fifo) = (index, order) {
        // SAFETY: the task is ours, and lives until it has run.
        unsafe { inbox.mailboxes[index].in_order.push(pool.platform, task) };
        task = new_task(pool, move |context| {
            let in_order = &self::inbox(context.pool).mailboxes[index].in_order;
            run_unrelated(context, in_order.take(context.pool.platform, End::Oldest, None));
        });
    }
    let list = index.map_or(&inbox.from_outside, |index| &inbox.mailboxes[index].spawned);
    // SAFETY: as above.
    unsafe { enqueue(pool, inbox, list, task) };
}

/// Like [`spawn`], with one task for each worker, which that worker runs.
pub fn spawn_broadcast(pool: &RawPool<'_>, body: impl Fn(BroadcastContext<'_>) + Send + Sync + 'static) {
    let body = Arc::new(body);
    let tasks = broadcast_tasks(pool, |index, threads| {
        let body = Arc::clone(&body);
        Some(new_task(pool, move |_| body(BroadcastContext::new(index, threads))))
    });
    // SAFETY: the tasks are new, and live until they have run.
    unsafe { send_to_workers(pool, &tasks, &|task| push(pool, Order::Lifo, task)) };
}
