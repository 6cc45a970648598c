//! Finds the reductions, scans and histograms whose operator takes arrays.
//!
//! Futhark keeps those operands in a block that it allocates before the operation. Subtask `t` has the left operand
//! in slot `t`, and the right one in slot `t + 256`. With more subtasks they overlap, and then overrun the block.

use crate::ir::{Action, Expr, Node, Op, Operation, Statement, Var};

/// The slots for each operand, and so the most subtasks that such an operation can take.
pub(crate) const SLOTS: i64 = 256;

/// Whether the operation itself, apart from those inside it, copies a right operand into its slot.
pub(crate) fn uses_slots(operation: &Operation) -> bool {
    [&operation.outer].into_iter().chain(&operation.nested).any(|version| fills_slot(version, &mut vec![]))
}

/// Whether the block copies a right operand into its slot. `ids` collects the variables that hold a subtask's id.
fn fills_slot(block: &[Statement], ids: &mut Vec<Var>) -> bool {
    block.iter().any(|statement| match &statement.action {
        Action::SubtaskId(id) => {
            ids.push(*id);
            false
        }
        Action::Copy(copy) => names_right_slot(&copy.to.offset, ids),
        Action::Write(cell, _) => names_right_slot(&cell.index, ids),
        Action::Operation(_) => false,
        action => action.blocks().into_iter().any(|inner| fills_slot(inner, ids)),
    })
}

fn names_right_slot(index: &Expr, ids: &[Var]) -> bool {
    if let Some([id, distance]) = index.operands_of(Op::AddNoWrap)
        && id.as_var().is_some_and(|id| ids.contains(&id))
        && distance.as_integer() == Some(SLOTS)
    {
        return true;
    }
    let Node::Apply(_, operands) = &index.node else { return false };
    operands.iter().any(|operand| names_right_slot(operand, ids))
}
