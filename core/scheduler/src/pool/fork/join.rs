//! `join`: two closures, of which the second may be offered to other threads.

use core::cell::UnsafeCell;
use core::mem;
use core::ptr::{self, NonNull};

use super::Header;
use super::session::{Session, Terms};
use crate::platform::{FloatMode, Nanos, Panic};
use crate::pool::frame::Frame;
use crate::pool::local::Restore;
use crate::pool::policy::WAKING_OFFERS;
use crate::pool::publish::AbortOnUnwind;
use crate::pool::site::Origin;
use crate::pool::sleep::{self, Bell};
use crate::pool::{CallSite, PoolLocator, ThreadContext, helper};
use crate::queue::Deque;
use crate::sync::{AtomicBool, Ordering, RelaxedU32};

/// Calls `a` on this thread, and `b` on this or another, and returns both results.
#[inline(always)]
pub fn join<H, A, B, RA, RB>(call: CallSite<H>, a: A, b: B) -> (RA, RB)
where
    H: PoolLocator,
    A: FnOnce() -> RA,
    B: FnOnce() -> RB + Send,
    RB: Send,
{
    if call.pool.skips_join() {
        call.pool.join_sequentially(a, b)
    } else {
        look_and_join(call.pool, call.origin::<(A, B)>(), a, b)
    }
}

#[cold]
#[inline(never)]
fn look_and_join<RA, RB: Send>(
    handle: impl PoolLocator,
    origin: Origin,
    a: impl FnOnce() -> RA,
    b: impl FnOnce() -> RB + Send,
) -> (RA, RB) {
    let (mut a, mut b, mut a_result, mut b_result) = (Some(a), Some(b), None, None);
    let a: &mut dyn FnMut() = &mut || a_result = a.take().map(|a| a());
    let b: &mut (dyn FnMut() + Send) = &mut || b_result = b.take().map(|b| b());
    join_erased(handle, origin, a, b);
    a_result.zip(b_result).expect("both halves have run")
}

/// Not generic over the closures, so that each `join` in a program adds little code.
#[inline(never)]
fn join_erased(handle: impl PoolLocator, origin: Origin, a: &mut dyn FnMut(), b: &mut (dyn FnMut() + Send)) {
    handle.with_context(|context| match context {
        Some(context) => Session::ensure(context, origin, |session, is_first| match session.look(is_first) {
            Some(desk) => offer(session, desk, a, b),
            None => _ = handle.join_sequentially(a, b),
        }),
        None => _ = handle.join_sequentially(a, b),
    });
}

/// The second half of a join, on its caller's stack.
#[repr(C)]
struct Offered<'a> {
    header: Header,
    frame: Frame,
    origin: Origin,
    terms: Terms<'a>,
    float_mode: FloatMode,
    /// The caller's.
    fuel: &'a RelaxedU32,
    deque: Deque<'a>,
    bell: &'a Bell,
    /// The thief's, from the steal until `done`; otherwise the caller's.
    half: UnsafeCell<Half<'a>>,
    done: AtomicBool,
}

struct Half<'a> {
    body: &'a mut (dyn FnMut() + Send),
    outcome: Result<(), Panic>,
    work: Nanos,
}

fn offer(session: &Session<'_>, desk: usize, a: &mut dyn FnMut(), b: &mut (dyn FnMut() + Send)) {
    let (context, pool) = (session.context, session.context.pool);
    let (platform, deque, bell) = (pool.platform, pool.deque(desk), &*pool.desks[desk].bell);
    let mut job = Offered {
        header: Header { frame: ptr::null(), run_stolen },
        // SAFETY: the frame ends with this function, and the bell is the pool's.
        frame: unsafe { Frame::new(context, usize::MAX - desk, bell) },
        origin: session.origin,
        terms: session.terms(),
        float_mode: FloatMode::current(),
        fuel: &context.local.forking.fuel,
        deque,
        bell,
        half: UnsafeCell::new(Half { body: b, outcome: Ok(()), work: 0 }),
        done: AtomicBool::new(false),
    };
    job.header.frame = &raw const job.frame;
    let job = &job;

    // From the push, this stack frame must stay until the job is taken back or done.
    let guard = AbortOnUnwind;
    let mark = deque.mark();
    // Before recruiting, which may call a host's closure, which may spawn.
    let no_tasks_above = Restore::set(&context.local.forking.scope, ptr::null());
    let waiting = pool.push_job(desk, ptr::from_ref(job).cast_mut().cast(), &job.frame);
    if waiting.is_some_and(|waiting| waiting <= WAKING_OFFERS) && session.wakes() {
        sleep::recruit_thieves(pool, || 1, job.frame.parent());
    }
    let a_outcome = platform.catch_panic(a);
    drop(no_tasks_above);
    // Whatever `a` put on the deque has gone again, so this pops our job or nothing.
    let is_stolen = waiting.is_some() && deque.pop(platform, mark).is_none();
    if is_stolen {
        wait_for_thief(session, job);
    }
    mem::forget(guard);

    // SAFETY: no thief has the job, or it is done.
    let half = unsafe { &mut *job.half.get() };
    session.after_first_half();
    if !is_stolen {
        half.outcome = platform.catch_panic(half.body);
    }
    if let Err(panic) = a_outcome.and(mem::replace(&mut half.outcome, Ok(()))) {
        platform.resume_panic(panic);
    }
}

#[inline(never)]
fn wait_for_thief(session: &Session<'_>, job: &Offered<'_>) {
    let mut watch = session.stopwatch();
    // Acquire: pairs with `run_stolen`, publishing the half's result.
    helper::wait(session.context, &job.frame, job.bell, || job.done.load(Ordering::Acquire));
    // SAFETY: the thief is done.
    watch.settle(unsafe { (*job.half.get()).work });
    session.helped.set(session.helped.get() + 1);
}

/// # Safety
///
/// `job` heads an `Offered` that this thread has taken from a deque of the context's pool.
unsafe fn run_stolen(job: NonNull<Header>, context: ThreadContext<'_>) {
    let guard = AbortOnUnwind;
    // SAFETY: its caller waits until `done`, and leaves the half to us. The bell is the pool's, so it lasts.
    let (job, half) = unsafe {
        let job = job.cast::<Offered<'_>>().as_ref();
        (job, &mut *job.half.get())
    };
    let bell = job.bell;
    // Asking for another job costs its owner a cache miss.
    if job.deque.glimpse().is_none() {
        job.fuel.set(0);
    }
    job.frame.thief.set(context.index() + 1);
    half.work = context.inside(&job.frame, None, || {
        Session::stolen(context, job.origin, job.terms, &mut || {
            half.outcome = job.float_mode.run(|| context.pool.platform.catch_panic(half.body));
        })
    });
    // Release: pairs with `wait_for_thief`. This is the last permitted access to the job.
    job.done.store(true, Ordering::Release);
    sleep::before_ringing();
    bell.ring(context.pool);
    mem::forget(guard);
}
