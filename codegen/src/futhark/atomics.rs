//! What Futhark's text shows of its atomics, though it prints each as a bare `AtomicOp`.

use std::collections::HashSet;

use super::{bodies, for_each_block, operands};
use crate::ir::{Action, Cell, Op, Program, Statement, Type, Var, visit};

pub(super) fn has_unknown(block: &[Statement]) -> bool {
    let mut found = false;
    visit(block, &mut |statement| found |= matches!(statement.action, Action::UnknownAtomic));
    found
}

/// Marks the loops that the scheduler may run alone, without atomics.
///
/// Futhark's atomics update a histogram or an accumulator, which belongs to one call of the function that it stands in.
/// So only a loop's own subtasks use it, unless the loop is inside another operation. A map, and a histogram that updates
/// in place, keep nothing by subtask and so take any ranges.
pub(super) fn mark_loops(program: &mut Program) {
    bodies(program).for_each(|body| mark_in(body, None));
}

/// `operation` names the outermost one, if `block` is in its outer version.
fn mark_in(block: &mut [Statement], operation: Option<&str>) {
    for statement in block {
        match (&mut statement.action, operation) {
            (Action::Operation(outermost), None) if !operands::uses_slots(outermost) => {
                mark_in(&mut outermost.outer, Some(&outermost.name));
            }
            (Action::Operation(_), _) => {}
            (Action::Loop(parallel), _) => {
                let takes_any_ranges = operation == Some("segmap") || parallel.name == "atomic_seg_hist";
                parallel.is_atomic |= takes_any_ranges && has_unknown(&parallel.body);
            }
            (action, _) => action.blocks_mut().into_iter().for_each(|inner| mark_in(inner, operation)),
        }
    }
}

/// A retry loop prints its cell, the old value, the whole computation of the new one and its flag. Only the
/// compare-exchange that joins them is missing.
pub(super) fn restore_retry_loops(program: &mut Program) {
    for_each_block(program, &mut |block| {
        for index in 0..block.len() {
            restore_retry_loop(&mut block[..=index]);
        }
    });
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
