//! Chooses between the two branches of Futhark's histograms, and finds those that it miscompiles.
//!
//! One branch fills a private copy of the bins for each subtask, and merges them. The other updates the bins in place,
//! with atomics. Futhark takes the first if `subtasks * bins <= items`, so that the copies cost no more than the items.

use std::collections::HashSet;

use super::atomics::has_unknown;
use super::{for_each_block, operands};
use crate::ir::{Action, Expr, Op, Operation, Program, Schedule, Statement, Type, Var, visit};

pub(super) fn choose_branches(program: &mut Program) {
    for_each_block(program, &mut |block| {
        for statement in block {
            if let Action::Operation(operation) = &mut statement.action {
                choose_branch(operation);
            }
        }
    });
}

fn choose_branch(operation: &mut Operation) {
    let takes_arrays = operands::uses_slots(operation);
    for version in [&mut operation.outer].into_iter().chain(&mut operation.nested) {
        let declared: HashSet<Var> = version.iter().filter_map(declaration).collect();
        let subtasks = version.iter().find_map(|statement| match statement.action {
            Action::SubtaskCount(var) => Some(var),
            _ => None,
        });
        for statement in version {
            let Action::If { arms, otherwise: in_place } = &mut statement.action else { continue };
            let Some((takes_copies, _)) = arms.last_mut().filter(|(_, body)| fills_private_copies(body))
            else {
                continue;
            };
            if takes_arrays {
                // That branch never loads an array as the right operand, and frees the result before it reads it.
                *takes_copies = false.into();
            } else if has_unknown(in_place) {
                let limit = affordable_subtasks(takes_copies)
                    .filter(|limit| !limit.any_var(|var| declared.contains(&var)));
                if operation.schedule == Schedule::Static {
                    operation.max_subtasks = operation.max_subtasks.take().or(limit);
                }
                (*takes_copies, *in_place) = (true.into(), vec![]);
            } else if let Some(subtasks) = subtasks.filter(|_| in_place.iter().any(is_atomic_loop)) {
                // One subtask runs alone, so it needs neither a copy nor atomics.
                let is_shared = Expr::binary(Op::SLt, Type::I64, 1_i64, subtasks);
                *takes_copies = Expr::binary(Op::LogAnd, Type::Bool, is_shared, takes_copies.clone());
            }
        }
    }
}

fn declaration(statement: &Statement) -> Option<Var> {
    if let Action::Declare(var) | Action::Array(var, ..) = statement.action { Some(var) } else { None }
}

fn is_atomic_loop(statement: &Statement) -> bool {
    matches!(&statement.action, Action::Loop(parallel) if parallel.is_atomic)
}

/// Whether this is the branch that fills private copies, by the label that Futhark gives it.
fn fills_private_copies(branch: &[Statement]) -> bool {
    let label = branch.first().map(|statement| &statement.action);
    matches!(label, Some(Action::Debug(text, None)) if text == "subHistogram segHist")
}

/// Solves Futhark's condition for the subtasks.
fn affordable_subtasks(condition: &Expr) -> Option<Expr> {
    let [cost, items] = condition.operands_of(Op::SLe)? else { return None };
    let [_, bins] = cost.operands_of(Op::MulNoWrap)? else { return None };
    Some(Expr::binary(Op::SQuot, Type::I64, items.clone(), bins.clone()))
}

/// Why a program with such a histogram is refused.
pub const MISCOMPILED_HISTOGRAM: &str = "Futhark's multicore back end miscompiles a histogram whose values are \
    arrays of tuples: it builds them in the memory of the bins. Pass `opaque values` to `hist` or `reduce_by_index`";

/// The loop of a histogram that builds its values in the memory of its bins.
pub(super) fn find_miscompiled(block: &[Statement]) -> Option<&Statement> {
    let mut found = None;
    visit(block, &mut |statement| match &statement.action {
        Action::Loop(parallel) if parallel.name == "seghist_stage_1" && overwrites_bins(&parallel.body) => {
            found = Some(statement);
        }
        _ => {}
    });
    found
}

/// Whether the loop that fills private copies writes to the original bins. A correct one only reads them, before its
/// first item, to start its copy.
fn overwrites_bins(body: &[Statement]) -> bool {
    let (mut bins, mut is_in_items, mut overwrites) = (HashSet::new(), false, false);
    visit(body, &mut |statement| match &statement.action {
        Action::LoopBounds(..) => is_in_items = true,
        Action::Copy(copy) if !is_in_items => _ = bins.insert(copy.from.memory),
        Action::Copy(copy) => overwrites |= bins.contains(&copy.to.memory),
        Action::Write(cell, _) => overwrites |= bins.contains(&cell.memory),
        _ => {}
    });
    overwrites
}
