//! Removes Futhark's bare `AtomicOp` wherever the text around it leaves no doubt about the program's meaning.

use std::collections::HashSet;

use super::{for_each_block, operands};
use crate::ir::{Action, Cell, Expr, Op, Operation, Program, Schedule, Statement, Type, Var, visit};

/// What [`recover_atomics`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recovery {
    /// Retry loops whose compare-exchange was restored.
    pub retry_loops: usize,
    /// Histograms that now always fill private copies.
    pub histograms: usize,
    /// Bare atomics that are left. With any, there is no C for this text; Futhark's sequential text has none.
    pub left: usize,
}

/// Rewrites the two forms in which a bare `AtomicOp` has lost nothing that matters.
///
/// - A retry loop prints its cell, the old value, the whole computation of the new one and its flag. Only the
///   compare-exchange that joins them is missing.
/// - A histogram also has a branch without atomics, which fills one private copy for each subtask. That branch
///   is taken always, with no more subtasks than the input pays for. A histogram whose operator takes arrays keeps
///   its atomics, because Futhark miscompiles that branch for it.
///
/// Nothing else is touched: an atomic whose operator is not printed is never inferred.
pub fn recover_atomics(program: &mut Program) -> Recovery {
    let mut recovery = Recovery::default();
    for_each_block(program, &mut |block| {
        for index in 0..block.len() {
            recovery.retry_loops += usize::from(restore_retry_loop(&mut block[..=index]).is_some());
        }
    });
    for_each_block(program, &mut |block| {
        for statement in block {
            if let Action::Operation(operation) = &mut statement.action {
                recovery.histograms += usize::from(keep_private_copies(operation));
            }
        }
    });
    let bodies = program.functions.iter().map(|function| &function.body);
    recovery.left = bodies.chain([&program.initialisation]).map(|body| count_unknown(body)).sum();
    recovery
}

fn count_unknown(block: &[Statement]) -> usize {
    let mut count = 0;
    visit(block, &mut |statement| count += usize::from(matches!(statement.action, Action::UnknownAtomic)));
    count
}

/// The target and the source of `x <- y`, or of `x <- op (y)`.
fn moved(statement: &Statement, op: Op) -> Option<(Var, Var)> {
    let Action::Assign(target, value) = &statement.action else { return None };
    Some((*target, value.operands_of(op).map_or(value, |operands| &operands[0]).as_var()?))
}

/// Restores the loop that the statements end in, if they have exactly this form:
///
/// ```text
/// done <- 0;  old <- m<volatile T>[i];  var bits;  bits <- to_bits (old)
/// while eq (done) (0) { new <- old;  …;  AtomicOp;  old <- from_bits (bits) }
/// ```
fn restore_retry_loop(statements: &mut [Statement]) -> Option<()> {
    let [.., reset, read, declaration, encode, retry] = statements else { return None };
    let (Action::Assign(done, zero), Action::Read(old, cell)) = (&reset.action, &read.action) else {
        return None;
    };
    let (Action::Declare(bits), Action::While(condition, body)) = (&declaration.action, &mut retry.action)
    else {
        return None;
    };
    let ([first, update @ .., atomic, decode], [flag, unset]) = (&body[..], condition.operands_of(Op::Eq)?)
    else {
        return None;
    };
    let Action::Assign(new, start) = &first.action else { return None };
    let mut assigned = HashSet::new();
    visit(update, &mut |statement| assigned.extend(statement.action.targets()));
    let is_disturbed = [*done, *old, *bits, cell.memory].iter().any(|var| assigned.contains(var))
        || cell.index.any_var(|var| assigned.contains(&var) || [*done, *old, *new].contains(&var));
    let fits = matches!(atomic.action, Action::UnknownAtomic)
        && (zero.as_integer(), flag.as_var(), unset.as_integer()) == (Some(0), Some(*done), Some(0))
        && (cell.volatile
            && cell.element != Type::Unit
            && start.as_var() == Some(*old)
            && new.kind == old.kind)
        && moved(encode, Op::ToBits) == Some((*bits, *old))
        && moved(decode, Op::FromBits) == Some((*old, *bits));
    if !fits || is_disturbed {
        return None;
    }
    let cell = Cell { volatile: false, ..cell.clone() };
    let action = Action::CompareExchange { succeeded: *done, cell, expected: *old, value: (*new).into() };
    let at = atomic.at;
    body.truncate(body.len() - 2);
    body.push(Statement { at, action });
    encode.action = Action::Comment("retry until no other update comes between".into());
    Some(())
}

/// Makes a histogram always fill private copies. Returns whether the operation was changed.
fn keep_private_copies(operation: &mut Operation) -> bool {
    // That branch never loads an array as the right operand, and frees the operator's result before it reads it.
    if operands::uses_slots(operation) {
        return false;
    }
    let mut changed = false;
    for version in [&mut operation.outer].into_iter().chain(&mut operation.nested) {
        let declared: HashSet<Var> = version.iter().filter_map(declaration).collect();
        for statement in version {
            let Action::If { arms, otherwise } = &mut statement.action else { continue };
            if arms.len() != 2 || count_unknown(otherwise) == 0 {
                continue;
            }
            let Some((condition, private)) = arms.pop_if(|(_, body)| fills_private_copies(body)) else {
                continue;
            };
            *otherwise = private;
            let limit =
                affordable_subtasks(&condition).filter(|limit| !limit.any_var(|var| declared.contains(&var)));
            if operation.schedule == Schedule::Static {
                operation.max_subtasks = operation.max_subtasks.take().or(limit);
            }
            changed = true;
        }
    }
    changed
}

fn declaration(statement: &Statement) -> Option<Var> {
    if let Action::Declare(var) | Action::Array(var, ..) = statement.action { Some(var) } else { None }
}

/// Whether this is the branch that fills private copies, by the label that Futhark gives it.
fn fills_private_copies(branch: &[Statement]) -> bool {
    let label = branch.first().map(|statement| &statement.action);
    matches!(label, Some(Action::Debug(text, None)) if text == "subHistogram segHist")
}

/// Solves `subtasks * bins <= inputs`, the condition on which Futhark takes that branch.
fn affordable_subtasks(condition: &Expr) -> Option<Expr> {
    let [cost, inputs] = condition.operands_of(Op::SLe)? else { return None };
    let [_, bins] = cost.operands_of(Op::MulNoWrap)? else { return None };
    Some(Expr::binary(Op::SQuot, Type::I64, inputs.clone(), bins.clone()))
}
