//! Has a worker run the call of a thread that can get no index, while that thread waits.
//!
//! The call is a job on its caller's stack. The worker sets `is_done` and then wakes the caller, through a parker that
//! belongs to the pool, as the job may be gone by then.

use core::cell::UnsafeCell;
use core::mem;
use core::ptr::NonNull;

use crate::idle::{enqueue, run_on_worker, take_index, wait_outside, wake};
use crate::platform::{FloatMode, Panic, SignalMask};
use crate::queue::Parker;
use crate::state::{Job, JobHeader, LinkedJob, PoolLocator, ThreadContext};
use crate::sync::{AtomicBool, Ordering};
use crate::unwind::{AbortOnUnwind, Restore};

/// A call that any thread may make, with its own context.
pub(crate) type SendOp<'a> = &'a mut (dyn FnMut(ThreadContext<'_>) + Send);

/// Calls `op` on a thread that has an index in the pool: this one if it can get one, and otherwise a worker.
#[inline]
pub fn in_pool<R: Send>(pool: impl PoolLocator, op: impl FnOnce() -> R + Send) -> R {
    in_pool_with_context(pool, |_| op())
}

/// Like [`in_pool`]. Without a pool, `op` gets no context.
#[inline(always)]
pub fn in_pool_with_context<R: Send>(
    pool: impl PoolLocator,
    op: impl FnOnce(Option<ThreadContext<'_>>) -> R + Send,
) -> R {
    pool.with_context(|context| match context.map(|context| (context, take_index(context))) {
        Some((context, None)) => {
            let (mut op, mut result) = (Some(op), None);
            hand_over(context, &mut |context| result = op.take().map(|op| op(Some(context))));
            result.expect("the closure has run")
        }
        _index => op(context),
    })
}

#[repr(C)]
struct Call<'a> {
    job: UnsafeCell<LinkedJob>,
    /// The worker's until `is_done`.
    work: UnsafeCell<(SendOp<'a>, Result<(), Panic>)>,
    float_mode: FloatMode,
    signal_mask: SignalMask,
    parker: &'a Parker,
    is_done: AtomicBool,
}

/// Has a worker call `op`, waits for that, and carries its panic on. `take_index` must have failed.
#[cold]
pub(crate) fn hand_over(context: ThreadContext<'_>, op: SendOp<'_>) {
    let (pool, platform) = (context.pool, context.pool.platform);
    let inbox = pool.exclusive().expect("callers share an index where it is not exclusive");
    let spare = inbox.take_parker();
    let parker = &*spare;
    let call = Call {
        job: UnsafeCell::new(LinkedJob::new(JobHeader::new(None, run))),
        work: UnsafeCell::new((op, Ok(()))),
        float_mode: FloatMode::current(),
        signal_mask: SignalMask::for_call(platform, || true),
        parker,
        is_done: AtomicBool::new(false),
    };
    let guard = AbortOnUnwind;
    let job = NonNull::from(&call);
    if context.is_reserved() {
        run_on_worker(context, Some(Job(job.cast())));
    } else {
        let is_in_pool = context.local.held_index().is_some() || context.local.is_in_outer_region.get();
        let list = if is_in_pool { &inbox.from_pools } else { &inbox.from_outside };
        // SAFETY: a `Call` starts with its `LinkedJob`, and stays here until it is done.
        unsafe { enqueue(pool, inbox, list, job.cast()) };
    }
    // Acquire: pairs with `run`, publishing what the call did.
    wait_outside(context, parker, &|| call.is_done.load(Ordering::Acquire));
    mem::forget(guard);
    if let Err(panic) = call.work.into_inner().1 {
        platform.resume_panic(panic);
    }
}

/// # Safety
///
/// `job` points to a `Call` that this thread has taken, in the context's pool.
unsafe fn run(job: Job, context: ThreadContext<'_>) {
    let guard = AbortOnUnwind;
    // SAFETY: the caller waits until `is_done`, and leaves the work to us.
    let (call, (op, outcome)) = unsafe {
        let call = job.0.cast::<Call<'_>>().as_ref();
        (call, &mut *call.work.get())
    };
    let parker = call.parker;
    let _is_waited_for = Restore::set(&context.local.is_in_outer_region, true);
    *outcome = context.as_caller(call.float_mode, call.signal_mask, &mut || op(context));
    // Release: pairs with `hand_over`. This is the last permitted access to the call.
    call.is_done.store(true, Ordering::Release);
    wake(context.pool, parker);
    mem::forget(guard);
}
