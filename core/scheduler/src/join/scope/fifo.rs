//! Scopes whose tasks start in order.

use core::{fmt, ptr};

use super::task::run_task;
use super::{Scope, State};
use crate::join::BroadcastContext;
use crate::state::End;

/// A [`Scope`] whose tasks start in the order in which they were spawned.
#[repr(transparent)]
pub struct ScopeFifo<'scope>(Scope<'scope>);

/// The same scope, for tasks that start in order.
#[inline]
pub fn in_order<'a, 'scope>(scope: &'a Scope<'scope>) -> &'a ScopeFifo<'scope> {
    // SAFETY: the two types have one layout, and the same lifetime.
    unsafe { &*ptr::from_ref(scope).cast() }
}

impl<'scope> ScopeFifo<'scope> {
    /// Like [`Scope::spawn`], but the task starts no sooner than those that were spawned before it.
    pub fn spawn_fifo<BODY>(&self, body: BODY)
    where
        BODY: FnOnce(&ScopeFifo<'scope>) + Send + 'scope,
    {
        let (state, task) = (self.0.state(), self.0.new_task(|scope| body(in_order(scope))));
        let task = task.expect("such a scope has the global allocator");
        // SAFETY: the task is new, and the one that is spawned below keeps the scope open until it has run.
        unsafe { state.in_order.push(state.pool.platform, task) };
        self.0.spawn(|scope| {
            let State { in_order, pool, .. } = scope.state();
            // SAFETY: the list holds only tasks, and the oldest is now ours.
            in_order.take(pool.platform, End::Oldest, None).inspect(|&task| unsafe { run_task(task) });
        });
    }

    /// As [`Scope::spawn_broadcast`].
    pub fn spawn_broadcast<BODY>(&self, body: BODY)
    where
        BODY: Fn(&ScopeFifo<'scope>, BroadcastContext<'_>) + Send + Sync + 'scope,
    {
        self.0.spawn_broadcast(move |scope, context| body(in_order(scope), context));
    }
}

impl fmt::Debug for ScopeFifo<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopeFifo").finish_non_exhaustive()
    }
}
