//! `join`: two closures, of which the second may be run by another thread.
//!
//! A join that pushes its second half runs the first, and then tries to pop the second again. The queue's lock decides
//! between it and a thief. If it wins, it runs the second half itself. Otherwise it waits until the thief sets
//! `is_done`, and helps with the stolen half's own jobs meanwhile. The thief wakes it after setting the flag, through a
//! parker that belongs to the pool, as the job may be gone by then.

use core::cell::UnsafeCell;
use core::mem;
use core::ptr::{self, NonNull};

use super::recursion::{Inherited, Recursion};
use crate::cost::Origin;
use crate::idle::{Waking, wait_until, wake, wake_helpers};
use crate::meter::WorkTimer;
use crate::platform::{FloatMode, Nanos, Panic};
use crate::policy::WAKING_JOBS;
use crate::state::{CallSite, Job, JobHeader, PoolLocator, TaskNode, ThreadContext};
use crate::sync::{AtomicBool, Ordering, RelaxedU32};
use crate::unwind::{AbortOnUnwind, Restore};

/// Calls `a` on this thread, and `b` on this or another, and returns both results.
#[inline(always)]
pub fn join<P, A, B, RA, RB>(call: CallSite<P>, a: A, b: B) -> (RA, RB)
where
    P: PoolLocator,
    A: FnOnce() -> RA,
    B: FnOnce() -> RB + Send,
    RB: Send,
{
    if call.pool.skips_join() {
        call.pool.join_sequentially(a, b)
    } else {
        decide_and_join(call.pool, call.origin::<(A, B)>(), a, b)
    }
}

#[cold]
#[inline(never)]
fn decide_and_join<RA, RB: Send>(
    pool: impl PoolLocator,
    origin: Origin,
    a: impl FnOnce() -> RA,
    b: impl FnOnce() -> RB + Send,
) -> (RA, RB) {
    let (mut a, mut b, mut a_result, mut b_result) = (Some(a), Some(b), None, None);
    let a: &mut dyn FnMut() = &mut || a_result = a.take().map(|a| a());
    let b: &mut (dyn FnMut() + Send) = &mut || b_result = b.take().map(|b| b());
    join_erased(pool, origin, a, b);
    a_result.zip(b_result).expect("both halves have run")
}

/// This is not generic over the closures, so that each `join` in a program adds little code.
#[inline(never)]
fn join_erased(pool: impl PoolLocator, origin: Origin, a: &mut dyn FnMut(), b: &mut (dyn FnMut() + Send)) {
    pool.with_context(|context| match context {
        Some(context) => Recursion::current_or_new(context, origin, |recursion, is_first| {
            match recursion.decide(is_first) {
                Some(queue) => push_and_join(recursion, queue, a, b),
                None => _ = pool.join_sequentially(&mut *a, &mut *b),
            }
        }),
        None => _ = pool.join_sequentially(a, b),
    });
}

/// The second half of a join, on its caller's stack.
#[repr(C)]
struct StackJob<'a> {
    header: JobHeader,
    inherited: Inherited,
    float_mode: FloatMode,
    /// The caller's queue, and its `Local::join_countdown`.
    queue: usize,
    countdown: &'a RelaxedU32,
    /// The thief's from the steal until `is_done`, and otherwise the caller's.
    half: UnsafeCell<Half<'a>>,
    is_done: AtomicBool,
}

struct Half<'a> {
    body: &'a mut (dyn FnMut() + Send),
    outcome: Result<(), Panic>,
    work: Nanos,
}

fn push_and_join(recursion: &Recursion<'_>, queue: usize, a: &mut dyn FnMut(), b: &mut (dyn FnMut() + Send)) {
    let (context, pool) = (recursion.context, recursion.context.pool);
    let (platform, deque) = (pool.platform, pool.deque(queue));
    // The seed is the queue's number complemented, so that its bit in the mask seldom equals a loop's.
    let node = TaskNode::new(context.node(), !queue, &pool.job_queues[queue].parker);
    let job = StackJob {
        header: JobHeader::new(&node, run_stolen),
        inherited: *recursion.state.borrow(),
        float_mode: FloatMode::current(),
        queue,
        countdown: &context.local.join_countdown,
        half: UnsafeCell::new(Half { body: b, outcome: Ok(()), work: 0 }),
        is_done: AtomicBool::new(false),
    };
    // From the push, this stack frame must stay until the job has been popped or is done.
    let guard = AbortOnUnwind;
    let mark = deque.mark();
    // No task of an enclosing scope may be pushed above the job. Even waking can spawn one, by calling a host's
    // closure.
    let no_scope = Restore::set(&context.local.scope, ptr::null());
    let queued = pool.push_job(queue, Job(NonNull::from(&job).cast()), &node);
    if queued.is_some_and(|queued| queued <= WAKING_JOBS) && job.inherited.budget.wakes() {
        wake_helpers(pool, &|| 1, node.parent, Waking::Skip);
    }
    let a_outcome = platform.catch_panic(a);
    drop(no_scope);
    // Whatever `a` pushed has gone again, so this pops our job or nothing.
    let is_stolen = queued.is_some() && deque.pop(platform, mark).is_none();
    if is_stolen {
        wait_for_thief(recursion, &node, &job);
    }
    mem::forget(guard);

    // SAFETY: no thief has the job, or it is done.
    let half = unsafe { &mut *job.half.get() };
    recursion.after_first_half();
    if !is_stolen {
        half.outcome = platform.catch_panic(half.body);
    }
    if let Err(panic) = a_outcome.and(mem::replace(&mut half.outcome, Ok(()))) {
        platform.resume_panic(panic);
    }
}

#[inline(never)]
fn wait_for_thief(recursion: &Recursion<'_>, node: &TaskNode<'_>, job: &StackJob<'_>) {
    let mut timer = WorkTimer::start(recursion.context, recursion.context.pool.platform.timing());
    // Acquire: pairs with `run_stolen`, publishing the half's result.
    wait_until(recursion.context, node, || job.is_done.load(Ordering::Acquire));
    // SAFETY: the thief is done with the half.
    timer.parallel_lap(unsafe { (*job.half.get()).work });
    recursion.stolen_jobs.set(recursion.stolen_jobs.get() + 1);
}

/// # Safety
///
/// `job` points to a `StackJob` that this thread has taken from a queue of the context's pool.
unsafe fn run_stolen(job: Job, context: ThreadContext<'_>) {
    let (guard, pool) = (AbortOnUnwind, context.pool);
    // SAFETY: the job's caller waits until `is_done`, and leaves the half to us until then.
    let (node, job, half) = unsafe {
        let stack_job = job.0.cast::<StackJob<'_>>().as_ref();
        (job.node(), stack_job, &mut *stack_job.half.get())
    };
    let parker = &pool.job_queues[job.queue].parker;
    // Ask the caller for another job, but only if it has none queued, as that costs it a cache miss.
    if pool.deque(job.queue).peek().is_none() {
        job.countdown.set(0);
    }
    half.work = context.inside(node, None, || {
        Recursion::stolen(context, job.inherited, &mut || {
            half.outcome = job.float_mode.run(|| pool.platform.catch_panic(half.body));
        })
    });
    // Release: pairs with `wait_for_thief`. This is the last permitted access to the job.
    job.is_done.store(true, Ordering::Release);
    wake(pool, parker);
    mem::forget(guard);
}
