//! Scopes whose closure stays on its own thread.
//!
//! The closure of an in-place scope may run outside the pool. It then takes no index until it has returned, so all the
//! pool's threads are free for tasks that it waits for.

use super::{Scope, State, run, run_inside, run_without_pool};
use crate::cost::Origin;
use crate::idle::{run_on_worker, take_index, wait_outside, wake};
use crate::state::{CallSite, Counts, PoolLocator, RawPool, ThreadContext, with_context};

/// Like [`scope`](super::scope), but `op` runs on this thread, whose current pool does not change.
#[inline]
pub fn in_place_scope<'scope, R, Op: FnOnce(&Scope<'scope>) -> R>(
    call: CallSite<impl PoolLocator>,
    op: Op,
) -> R {
    let (mut op, mut result, origin) = (Some(op), None, call.origin::<Op>());
    let op: &mut dyn FnMut(*const ()) = &mut |state| result = op.take().map(|op| op(&Scope::new(state)));
    call.pool.with_pool(|pool| match pool.and_then(|pool| Some((pool, pool.local()?))) {
        Some((pool, local)) => with_context(local, |current| {
            match current.filter(|current| current.pool.is(pool) && current.may_work()) {
                Some(context) => run_inside(context, origin, None, op),
                None => run_outside(pool, origin, op),
            }
        }),
        None => run_without_pool(origin, None, op),
    });
    result.expect("the scope's closure has run")
}

#[inline]
fn run_outside(pool: &RawPool<'_>, origin: Origin, op: &mut dyn FnMut(*const ())) -> bool {
    let parker = pool.inbox.map(|inbox| inbox.take_parker());
    run(pool, None, parker.as_deref(), (origin, None), &mut |state| {
        pool.assign_first_worker();
        state.run(&mut || op(state.address()));
        // A caller that kept an index only to wait would have to let unrelated work run under it, and wait for that too.
        let work = |context: ThreadContext<'_>| state.work(context, &mut || (), !pool.is_exclusive());
        state.wait_from_outside(&|| state.has_ended(), work);
    })
}

/// For the scope's own closure: waits until `done`, and helps with work started within the scope if it can get an index.
/// Whoever makes `done` true must then call [`wake_scope`].
#[inline]
pub fn help_until(scope: &Scope<'_>, done: &dyn Fn() -> bool) {
    let state = scope.state();
    state.wait_from_outside(done, |context| state.wait(context, done));
}

/// Has [`help_until`] look again.
#[inline]
pub fn wake_scope(scope: &Scope<'_>) {
    wake(scope.state().pool, scope.state().node.parker);
}

impl State<'_> {
    /// For the scope's caller: calls `help` if it can get an index, and then waits without one until `done`.
    #[inline]
    fn wait_from_outside(&self, done: &dyn Fn() -> bool, help: impl FnOnce(ThreadContext<'_>)) {
        let platform = self.pool.platform;
        self.pool.with_context(|context| {
            let Some(context) = context else { return self.spin_until(done) };
            let has_helped = take_index(context).map(|_index| help(context)).is_some();
            while context.is_reserved() && run_on_worker(context, self.overflow.take(platform, None)) {}
            let wait = || context.traced_wait(|| wait_outside(context, self.node.parker, done));
            if !has_helped {
                context.traced(self.origin, || (wait(), Counts::of_caller(0, true)));
            } else if !done() {
                wait();
            }
        });
    }
}
