//! The start of every loop, and the whole of a tiny one. This is inlined into the user's code.

use super::adaptive;
use super::body::{Flow, Folder, LoopBody, LoopCursor, Remaining};
use crate::chunk::{Limits, Schedule};
use crate::cost::Origin;
use crate::meter::{FastPath, Meter};
use crate::policy;
use crate::state::{CallSite, PoolLocator};
use crate::unwind::after_dropping;

/// Runs a loop.
///
/// # Safety
///
/// The body's indices are `0..len`, and none has been used.
#[inline]
pub unsafe fn run<P: PoolLocator, B: LoopBody>(call: CallSite<P>, body: &B, len: usize) -> B::Output {
    // SAFETY: our own contract says that these are unused.
    let mut remaining = unsafe { Remaining::new(body, 0..len) };
    let (origin, limits) = (call.origin::<B>(), call.options.limits);
    if !policy::HAS_FAST_PATH {
        let drive = |cursor: &mut LoopCursor<'_>| locate_and_run(call.pool, origin, cursor);
        // SAFETY: nothing has run yet.
        return unsafe { finish(remaining, Folder::fresh(body), limits, drive) };
    }
    call.pool.with_context(move |context| {
        let (mut local, mut partial) = (B::Local::default(), None);
        if !limits.folds_chunks_apart(len)
            && limits.schedule() == Schedule::Auto
            && let Some(mut fast_path) = FastPath::begin(call.pool, context, origin, len, false)
        {
            let first = remaining.take(fast_path.first_chunk(limits, len));
            let next = |flow| {
                (flow == Flow::Continue && fast_path.continues(call.pool)).then(|| remaining.take(len))
            };
            // SAFETY: the chunks are taken from the front of `remaining`.
            let whole = unsafe { body.run(&mut local, first, next) };
            if !fast_path.has_overrun {
                drop(remaining);
                let output = body.conclude(&mut local, whole);
                return after_dropping(local, output);
            }
            partial = Some(whole);
        }
        // The variables are moved and not borrowed, so that the fast path can keep them in registers.
        let folder = Folder { body, local, partial };
        // SAFETY: the folder has run exactly the indices that were taken from `remaining`.
        unsafe { finish(remaining, folder, limits, |cursor| adaptive::run(context, origin, cursor)) }
    })
}

/// Runs one of the loops of a call that has its own `meter`. It is shared at once if the meter has a plan.
///
/// # Safety
///
/// The body's indices are `0..len`, and none has been used. The meter was begun with this thread's current context.
pub unsafe fn run_metered<B: LoopBody>(meter: &mut Meter<'_>, body: &B, len: usize) -> B::Output {
    let drive = |cursor: &mut LoopCursor<'_>| _ = adaptive::run_metered(meter, cursor);
    // SAFETY: our own contract says that the indices are unused, and the folder has run nothing.
    unsafe { finish(Remaining::new(body, 0..len), Folder::fresh(body), Limits::NONE, drive) }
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
    limits: Limits,
    drive: impl FnOnce(&mut LoopCursor<'_>),
) -> B::Output {
    let body = folder.body;
    drive(&mut LoopCursor { body, folder: &mut folder, remaining: &mut remaining.indices, limits });
    drop(remaining);
    let output = body.conclude(&mut folder.local, folder.partial.take().expect("every loop has a range"));
    after_dropping(folder, output)
}

/// This is not inlined, so that firmware has the code that finds the pool only once.
#[inline(never)]
fn locate_and_run(pool: impl PoolLocator, origin: Origin, cursor: &mut LoopCursor<'_>) {
    pool.with_context(|context| adaptive::run(context, origin, cursor));
}
