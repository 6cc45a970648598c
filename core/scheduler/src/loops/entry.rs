//! The start of every loop, and the whole of a tiny one. This is inlined into the user's code.
//!
//! What a tiny loop adds to a plain one is finding its site, reading the floating-point mode, and offering its rest before each
//! of its parts. From outside the pool it also takes a thread index and a job queue, with three atomic operations.

use super::adaptive;
use super::body::{Flow, Folder, LoopBody, LoopCursor, Remaining};
use super::rest::{LaterResult, Rest, RestGuard, Runner};
use crate::chunk::Limits;
use crate::cost::Origin;
use crate::idle::{take_index, take_queue};
use crate::meter::{FastPath, Meter};
use crate::policy::{self, IfWatches};
use crate::queue::Popped;
use crate::state::{CallSite, PoolLocator, QueueGuard, ThreadContext};
use crate::unwind::after_dropping;

/// Runs a loop.
///
/// # Safety
///
/// The body's indices are `0..len`, and none has been used.
#[inline(always)]
pub unsafe fn run<P: PoolLocator, B: LoopBody>(call: CallSite<P>, body: &B, len: usize) -> B::Output {
    // SAFETY: the contract is the same.
    unsafe { run_as::<B, P, B>(call, body, len) }
}

/// Like [`run`], with the site of a body of the type `Name`. A loop that always has a name passes `()`, so that firmware does not
/// hold the name of its body's type.
///
/// # Safety
///
/// As `run`.
#[inline]
pub unsafe fn run_as<Name, P: PoolLocator, B: LoopBody>(
    call: CallSite<P>,
    body: &B,
    len: usize,
) -> B::Output {
    // SAFETY: our own contract says that these are unused.
    let mut remaining = unsafe { Remaining::new(body, 0..len) };
    let (origin, limits) = (call.origin::<Name>(), call.options.limits);
    if !policy::HAS_FAST_PATH {
        let drive = |cursor: &mut LoopCursor<'_>| locate_and_run(call.pool, origin, cursor);
        // SAFETY: nothing has run yet.
        return unsafe { finish(remaining, Folder::fresh(body), &LaterResult::none(), limits, drive) };
    }
    call.pool.with_context(move |context| {
        if let Some(context) = context
            && limits.allow_fast_path(len)
            && let Some(part_len) = FastPath::untimed_part_len(context, origin, len)
            && let Some(_index) = take_index(context)
            && let Some(owner) = take_queue(context)
        {
            remaining.take(len);
            // SAFETY: the indices have just been given up.
            return unsafe { run_fast(&owner, part_len, body, (origin, limits, len)) };
        }
        // SAFETY: nothing has run yet.
        unsafe { run_slow(context, origin, limits, remaining) }
    })
}

/// Runs a loop that is known to be tiny in a few parts, and offers the rest during each.
///
/// # Safety
///
/// The body's indices are `0..len`, none has been used, and nothing else owns them.
#[inline(always)]
unsafe fn run_fast<B: LoopBody>(
    owner: &QueueGuard<'_>,
    part_len: usize,
    body: &B,
    (origin, limits, len): (Origin, Limits, usize),
) -> B::Output {
    let (deque, later) = (&owner.queue.deque, LaterResult::none());
    let (mut local, mut end) = (B::Local::default(), limits.part_len(part_len, len));
    // SAFETY: the place is for this body, and outlives the job.
    let rest = unsafe { Rest::new(owner, body, (origin, limits, len), Runner::Caller(later.place())) };
    // SAFETY: the offer is given up or finished below, and has the indices after the first part, if there can be any.
    let (offer, position) = unsafe {
        let offer = RestGuard::new(&rest);
        let position = (len >= 2).then(|| offer.push(end)).flatten();
        (offer, position)
    };
    let (first, mut last_flow, mut has_ended) = (0..end, Flow::Continue, false);
    let next = |flow| {
        last_flow = flow;
        if position.is_some_and(|position| !deque.pop_private(position)) {
            return None;
        }
        if flow != Flow::Continue || end == len {
            rest.job.set_popped();
            has_ended = true;
            return None;
        }
        let part = end..end + limits.part_len(part_len, len - end);
        end = part.end;
        rest.start.set(end);
        position.inspect(|&position| deque.push_again(position));
        Some(part)
    };
    // SAFETY: each part leaves the offer's indices while the job is off the queue.
    let whole = unsafe { body.run(&mut local, first, next) };
    if !has_ended {
        // The variables are moved and not borrowed, so that they can stay in registers until here.
        let folder = Folder { body, local, partial: Some(whole) };
        // SAFETY: the folder has run every part.
        return unsafe { run_interrupted(offer, last_flow, folder, &later) };
    }
    // SAFETY: the job has been popped, and its indices are unused.
    drop(unsafe { Remaining::new(body, offer.into_indices()) });
    let output = body.conclude(&mut local, whole);
    after_dropping(local, output)
}

/// Runs a loop outside the fast path.
///
/// # Safety
///
/// `remaining` has all of the loop's indices.
#[inline(never)]
unsafe fn run_slow<B: LoopBody>(
    context: Option<ThreadContext<'_>>,
    origin: Origin,
    limits: Limits,
    remaining: Remaining<'_, B>,
) -> B::Output {
    let (folder, drive) =
        (Folder::fresh(remaining.body), |cursor: &mut LoopCursor<'_>| adaptive::run(context, origin, cursor));
    // SAFETY: nothing has run yet.
    unsafe { finish(remaining, folder, &LaterResult::none(), limits, drive) }
}

/// # Safety
///
/// As `resume`, for this folder. `later` is the place of the offer's job.
#[cold]
#[inline(never)]
unsafe fn run_interrupted<B: LoopBody>(
    offer: RestGuard<'_>,
    flow: Flow,
    folder: Folder<'_, B>,
    later: &LaterResult<B::Partial>,
) -> B::Output {
    // SAFETY: the range is empty, and our own contract covers the rest.
    unsafe {
        finish(Remaining::new(folder.body, 0..0), folder, later, Limits::NONE, |cursor| {
            resume(offer, flow, cursor)
        })
    }
}

/// Finishes a loop whose fast path has been interrupted after a part that gave `flow`.
///
/// # Safety
///
/// As `RestGuard::finish`, for the cursor's folder. The cursor has no indices.
#[cold]
#[inline(never)]
unsafe fn resume(offer: RestGuard<'_>, flow: Flow, cursor: &mut LoopCursor<'_>) {
    let (context, origin, limits) = offer.call();
    // SAFETY: our own contract says so.
    let finished = unsafe { offer.finish(cursor.folder, flow) };
    (*cursor.remaining, cursor.limits) = (finished.left, limits);
    if let Some(popped) = finished.popped {
        FastPath::interrupt(
            context,
            origin,
            cursor.remaining.end,
            (popped != Popped::Private).then(|| finished.stolen.map_or(0, |(_, work)| work)),
        );
    }
    if !finished.is_stopped && cursor.remaining.start < cursor.remaining.end {
        adaptive::run(Some(context), origin, cursor);
    }
}

/// Runs one of the loops of a call that has its own `meter`. It is shared at once if the meter has a plan.
///
/// # Safety
///
/// The body's indices are `0..len`, and none has been used. The meter was begun with this thread's current context.
pub unsafe fn run_metered<B: LoopBody>(meter: &mut Meter<'_>, body: &B, len: usize) -> B::Output {
    let drive = |cursor: &mut LoopCursor<'_>| _ = adaptive::run_metered(meter, cursor);
    // SAFETY: our own contract says that the indices are unused, and the folder has run nothing.
    unsafe {
        finish(Remaining::new(body, 0..len), Folder::fresh(body), &LaterResult::none(), Limits::NONE, drive)
    }
}

/// Has `drive` run the rest of a loop, and returns the loop's result.
///
/// # Safety
///
/// `remaining` has all of the loop's unused indices, and `folder` has run all those before them, for the same body.
#[inline(always)]
unsafe fn finish<B: LoopBody>(
    mut remaining: Remaining<'_, B>,
    mut folder: Folder<'_, B>,
    later: &LaterResult<B::Partial>,
    limits: Limits,
    drive: impl FnOnce(&mut LoopCursor<'_>),
) -> B::Output {
    let (body, runner) = (folder.body, IfWatches::new(|| Some(Runner::Caller(later.place()))));
    drive(&mut LoopCursor { body, folder: &mut folder, remaining: &mut remaining.indices, limits, runner });
    drop(remaining);
    let output = body.conclude(&mut folder.local, folder.partial.take().expect("every loop has a range"));
    after_dropping(folder, output)
}

/// This is not inlined, so that firmware has the code that finds the pool only once.
#[inline(never)]
fn locate_and_run(pool: impl PoolLocator, origin: Origin, cursor: &mut LoopCursor<'_>) {
    pool.with_context(|context| adaptive::run(context, origin, cursor));
}
