//! `join`: two closures, of which the second may be run by another thread.
//!
//! A join offers its second half, runs the first, and then runs the second too unless a thief has taken it.

use core::cell::UnsafeCell;
use core::mem;

use super::recursion::{Inherited, Recursion, run_outermost};
use crate::cost::Origin;
use crate::offer::StackJob;
use crate::platform::{Panic, SignalMask};
use crate::queue::Popped;
use crate::state::{CallSite, Job, PoolLocator, QueueGuard, ThreadContext, skips_join};
use crate::sync::RelaxedU32;
use crate::unwind::AbortOnUnwind;

/// Calls `a` on a thread of the pool, and `b` on that or another, and returns both results.
#[inline(always)]
pub fn join<P, A, B, RA, RB>(call: CallSite<P>, a: A, b: B) -> (RA, RB)
where
    P: PoolLocator,
    A: FnOnce() -> RA + Send,
    B: FnOnce() -> RB + Send,
    RA: Send,
    RB: Send,
{
    if call.pool.skips_join() {
        call.pool.join_sequentially(a, b)
    } else {
        decide_and_join(call.pool, call.origin::<(A, B)>(), false, a, b)
    }
}

/// Like [`join`], for closures that wrap the user's, whose types are `Closures`. If they divide the items of a loop, a
/// profile lists that loop even inside another's recursion.
#[inline(always)]
pub fn join_as<Closures, RA: Send, RB: Send>(
    call: CallSite<impl PoolLocator>,
    is_loop: bool,
    a: impl FnOnce() -> RA + Send,
    b: impl FnOnce() -> RB + Send,
) -> (RA, RB) {
    let origin = call.origin::<Closures>();
    let is_traced = || call.pool.with_pool(|pool| pool.is_some_and(|pool| pool.tracer().is_some()));
    let is_apart = is_loop && is_traced();
    if !is_apart && call.pool.skips_join() {
        call.pool.join_sequentially(a, b)
    } else {
        decide_and_join(call.pool, origin, is_apart, a, b)
    }
}

type Body<'a> = &'a mut (dyn FnMut() + Send);

#[cold]
#[inline(never)]
fn decide_and_join<RA: Send, RB: Send>(
    pool: impl PoolLocator,
    origin: Origin,
    is_apart: bool,
    a: impl FnOnce() -> RA + Send,
    b: impl FnOnce() -> RB + Send,
) -> (RA, RB) {
    let (mut a, mut b, mut a_result, mut b_result) = (Some(a), Some(b), None, None);
    let a: Body<'_> = &mut || a_result = a.take().map(|a| a());
    let b: Body<'_> = &mut || b_result = b.take().map(|b| b());
    if is_apart {
        join_apart(pool, origin, a, b)
    } else {
        join_erased(pool, origin, a, b)
    }
    a_result.zip(b_result).expect("both halves have run")
}

/// This is not generic over the closures, so that each `join` in a program adds little code.
#[inline(never)]
fn join_erased(pool: impl PoolLocator, origin: Origin, a: Body<'_>, b: Body<'_>) {
    pool.with_context(|context| {
        // With `std`, `PoolLocator::skips_join` may have looked at another `Local` than the pool's.
        let context = context.filter(|context| !(cfg!(feature = "std") && skips_join(context.local)));
        let Some(context) = context else { return pool.join_sequentially(a, b).0 };
        Recursion::with_current(context, |recursion| match recursion {
            Some(recursion) => match recursion.decide() {
                Some((owner, is_public)) => offer_and_join(recursion, owner, is_public, a, b),
                None => pool.join_sequentially(a, b).0,
            },
            None => join_outermost(pool, context, origin, a, b),
        });
    });
}

/// Like `join_erased`, but starts a recursion of its own unless the thread's is of the same site.
#[cold]
#[inline(never)]
fn join_apart(pool: impl PoolLocator, origin: Origin, a: Body<'_>, b: Body<'_>) {
    pool.with_context(|context| {
        let Some(context) = context else { return join_erased(pool, origin, a, b) };
        Recursion::with_current(context, |recursion| {
            if recursion
                .is_some_and(|recursion| recursion.state.borrow().origin.address() == origin.address())
            {
                join_erased(pool, origin, a, b);
            } else {
                join_outermost(pool, context, origin, a, b);
            }
        });
    });
}

/// This is not inlined, so that each level of a recursion has a small frame.
#[inline(never)]
fn join_outermost(
    pool: impl PoolLocator,
    context: ThreadContext<'_>,
    origin: Origin,
    a: Body<'_>,
    b: Body<'_>,
) {
    run_outermost(context, origin, None, &mut |_| join_erased(pool, origin, a, b));
}

/// The second half of a join.
#[repr(C)]
struct Half<'a> {
    job: StackJob<'a>,
    inherited: Inherited,
    is_public: bool,
    /// The caller's `Local::join_countdown`.
    countdown: &'a RelaxedU32,
    /// The thief's if there is one, and otherwise the caller's.
    body: UnsafeCell<&'a mut (dyn FnMut() + Send)>,
}

impl<'a> Half<'a> {
    #[inline]
    fn new(
        recursion: &Recursion<'_>,
        owner: &QueueGuard<'a>,
        is_public: bool,
        body: &'a mut (dyn FnMut() + Send),
    ) -> Self {
        let (job, inherited) = (StackJob::new(owner, run_stolen), *recursion.state.borrow());
        Self {
            job,
            inherited,
            is_public,
            countdown: &owner.context.local.join_countdown,
            body: UnsafeCell::new(body),
        }
    }

    /// The signal mask for a thief, if the job was public from the start.
    #[inline]
    fn mask(&self) -> Option<SignalMask> {
        self.is_public.then_some(self.inherited.signal_mask)
    }
}

#[inline]
fn offer_and_join(
    recursion: &Recursion<'_>,
    owner: &QueueGuard<'_>,
    is_public: bool,
    a: &mut dyn FnMut(),
    b: &mut (dyn FnMut() + Send),
) {
    let (_level, guard) = (recursion.descend(), AbortOnUnwind);
    let mut half = Half::new(recursion, owner, is_public, b);
    // SAFETY: a `Half` starts with its `StackJob`, and is popped and waited for below before `guard` is forgotten.
    unsafe { half.job.push(&half) };
    if is_public {
        half.job.publish(half.inherited.budget.wakes());
    }
    let a_outcome = recursion.context.pool.platform.catch_panic(a);
    let popped = half.job.pop();
    if a_outcome.is_ok() && popped.is_none() {
        mem::forget(guard);
        return half.body.get_mut()();
    }
    finish_join(recursion, &half, guard, a_outcome, popped);
}

/// The rest of a join whose first half has panicked, or whose second half another thread has noticed.
#[cold]
#[inline]
fn finish_join(
    recursion: &Recursion<'_>,
    half: &Half<'_>,
    guard: AbortOnUnwind,
    a_outcome: Result<(), Panic>,
    popped: Option<Popped>,
) {
    let platform = recursion.context.pool.platform;
    // SAFETY: the job has been stolen.
    let stolen = (popped == Some(Popped::Stolen)).then(|| unsafe { half.job.wait(true) });
    mem::forget(guard);
    if popped.is_some() {
        recursion.after_first_half(stolen.is_some());
    }
    // SAFETY: the job has been popped, so the body is ours.
    let b_outcome =
        stolen.map_or_else(|| platform.catch_panic(unsafe { &mut **half.body.get() }), |done| done.outcome);
    a_outcome.and(b_outcome).unwrap_or_else(|panic| platform.resume_panic(panic));
}

/// # Safety
///
/// `job` points to a `Half` that this thread has taken from a queue of the context's pool.
#[inline]
unsafe fn run_stolen(job: Job, context: ThreadContext<'_>) {
    // SAFETY: the caller waits until the job is done, and leaves the body to us.
    let mask = unsafe { job.0.cast::<Half<'_>>().as_ref() }.mask();
    let mut run = || {
        // SAFETY: as above.
        let (half, body) = unsafe {
            let half = job.0.cast::<Half<'_>>().as_ref();
            (half, &mut *half.body.get())
        };
        // Ask the caller for another job, but only if it has none that is public, as that costs it a cache miss.
        if half.job.queue.deque.peek().is_none() {
            half.countdown.set(0);
        }
        let signal_mask = mask.unwrap_or_else(|| half.job.queue.signal_mask.get());
        Recursion::stolen(context, Inherited { signal_mask, ..half.inherited }, body);
    };
    // SAFETY: a `Half` starts with a `StackJob`, and the job is ours.
    unsafe { StackJob::run_stolen(job, context, mask, &mut run) }
}
