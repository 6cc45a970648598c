//! Has a worker run a loop whose caller can get no thread index.

use core::ops::Range;

use super::body::{DynLoopBody, LoopCursor};
use super::rest::Runner;
use crate::chunk::Limits;
use crate::cost::Origin;
use crate::hand_over::hand_over;
use crate::policy::IfWatches;
use crate::state::ThreadContext;

/// A `LoopCursor` without its folder, which stays on the caller.
struct HandedOver<'a> {
    origin: Origin,
    body: &'a dyn DynLoopBody,
    remaining: &'a mut Range<usize>,
    limits: Limits,
    /// As in `Runner::Caller`.
    later: *mut (),
}

// SAFETY: the body is `Sync`, and the result that goes through `later` is `Send`.
unsafe impl Send for HandedOver<'_> {}

/// Finishes a loop on a worker, and adds its result to the cursor's folder.
#[cold]
pub(super) fn run(context: ThreadContext<'_>, origin: Origin, cursor: &mut LoopCursor<'_>) {
    let Some(&Runner::Caller(later)) = cursor.runner.get() else {
        unreachable!("a thief has an index, and so has every caller under the small policy")
    };
    let LoopCursor { body, limits, .. } = *cursor;
    let mut handed_over = HandedOver { origin, body, remaining: cursor.remaining, limits, later };
    // SAFETY: the place is the cursor's, and the worker is done with it once `hand_over` has returned.
    unsafe {
        cursor
            .folder
            .merge_later(later, &mut |_| hand_over(context, &mut |context| handed_over.finish(context)))
    };
}

impl HandedOver<'_> {
    fn finish(&mut self, context: ThreadContext<'_>) {
        let Self { origin, body, limits, later, .. } = *self;
        body.with_folder(&mut |folder| {
            let runner = IfWatches::new(|| Some(Runner::Caller(later)));
            let mut cursor = LoopCursor { body, folder, remaining: self.remaining, limits, runner };
            super::adaptive::run(Some(context), origin, &mut cursor);
            // SAFETY: the place is for this body. The caller leaves it to us, and the loop's thieves have ended.
            unsafe { folder.move_result_to(later) };
        });
    }
}
