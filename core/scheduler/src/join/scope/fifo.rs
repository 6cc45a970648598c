//! A scope's tasks that start in order.

use super::task::run_task;
use super::{Scope, State};
use crate::state::End;

/// Like [`Scope::spawn`], but the task starts no sooner than those that this function spawned before it.
/// The scope must use the global allocator.
pub fn spawn_in_order<'scope>(scope: &Scope<'scope>, body: impl FnOnce(&Scope<'scope>) + Send + 'scope) {
    let (state, task) = (scope.state(), scope.new_task(body).expect("the global allocator does not fail"));
    // SAFETY: the task is new, and the one that is spawned below keeps the scope open until it has run.
    unsafe { state.in_order.push(state.pool.platform, task) };
    scope.spawn(|scope| {
        let State { in_order, pool, .. } = scope.state();
        // SAFETY: the list holds only tasks, and the oldest is now ours.
        in_order.take(pool.platform, End::Oldest, None).inspect(|&task| unsafe { run_task(task) });
    });
}
