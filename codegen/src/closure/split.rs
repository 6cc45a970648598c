//! Chooses how finely the scheduler may split an operation, by what a subtask costs it.

use super::{Frame, Split};
use crate::ir::{Action, Expr, Operation, Schedule, Statement, visit};

impl Split {
    pub(super) fn of(operation: &Operation, versions: &[Frame]) -> Self {
        let may_be_chunked = operation.max_subtasks.is_none() && versions.iter().all(is_plain_map);
        if operation.schedule == Schedule::Dynamic || may_be_chunked {
            Self::Chunks
        } else if operation.name == "seghist" || updates_in_any_order(&operation.outer) {
            Self::PerThread
        } else if versions.iter().any(|version| allocates_arrays(version.body)) {
            Self::Coarse
        } else {
            Self::Fine
        }
    }
}

/// Whether results may depend on the order in which subtasks run. Integer atomics commute, and an atomic loop runs
/// alone where that matters.
fn updates_in_any_order(block: &[Statement]) -> bool {
    block.iter().any(|statement| match &statement.action {
        Action::CompareExchange { .. } | Action::Lock(..) => true,
        Action::Loop(parallel) if parallel.is_atomic => false,
        action => action.blocks().into_iter().any(|inner| updates_in_any_order(inner)),
    })
}

fn is_plain_map(version: &Frame) -> bool {
    let [only] = &version.loops[..] else { return false };
    let (mut uses_subtask, mut for_loops) = (false, 0);
    visit(version.body, &mut |statement| {
        if let Action::SubtaskId(var) | Action::SubtaskCount(var) = statement.action {
            uses_subtask |= version.live.contains(&var) || only.live.contains(&var);
        }
    });
    !uses_subtask && is_cheap_to_restart(only.body, &mut for_loops) && for_loops == 1
}

/// Whether there are only assignments around the `for` loops, which it counts.
fn is_cheap_to_restart(body: &[Statement], for_loops: &mut usize) -> bool {
    body.iter().all(|statement| match &statement.action {
        Action::Block(inner) => is_cheap_to_restart(inner, for_loops),
        Action::For { .. } => {
            *for_loops += 1;
            true
        }
        Action::Comment(_) | Action::Declare(_) | Action::Assign(..) | Action::Read(..) => true,
        Action::LoopBounds(..) | Action::SubtaskId(_) | Action::SubtaskCount(_) => true,
        _ => false,
    })
}

/// Whether a version, outside its loops, allocates more than a scalar for each subtask.
fn allocates_arrays(body: &[Statement]) -> bool {
    let is_scalar_each = |bytes: &Expr| match bytes.size_factors() {
        Some([size, count]) => size.as_integer().is_some_and(|size| size <= 8) && count.as_var().is_some(),
        _ => bytes.as_var().is_some() || bytes.as_integer().is_some(),
    };
    body.iter().any(|statement| match &statement.action {
        Action::Allocate(_, bytes) => !is_scalar_each(bytes),
        Action::Loop(_) | Action::Operation(_) => false,
        action => action.blocks().into_iter().any(|inner| allocates_arrays(inner)),
    })
}
