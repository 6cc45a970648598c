//! Removes the nested versions that Futhark may have miscompiled.

use std::collections::HashSet;

use super::for_each_block;
use super::histograms::find_miscompiled;
use crate::ir::{Action, Expr, Kind, Program, Statement, Var, visit};

/// Removes each nested version that writes outside memory which its outer version leaves alone, or that holds a
/// miscompiled histogram.
///
/// Futhark may hoist an array that a map's body updates in place out of the nested version. All iterations
/// then share it. The outer version computes the same result without it.
pub(super) fn drop_faulty_versions(program: &mut Program) {
    for_each_block(program, &mut |block| {
        for statement in block {
            if let Action::Operation(operation) = &mut statement.action {
                let outer = &operation.outer;
                operation.nested.take_if(|nested| {
                    !written_outside(nested).is_subset(&written_outside(outer))
                        || find_miscompiled(nested).is_some()
                });
            }
        }
    });
}

/// The memory from outside that a version writes, or passes on under another name.
fn written_outside(version: &[Statement]) -> HashSet<Var> {
    let (mut written, mut declared) = (HashSet::new(), HashSet::new());
    visit(version, &mut |statement| match &statement.action {
        Action::Declare(var) | Action::Array(var, ..) => _ = declared.insert(*var),
        Action::Write(cell, _) | Action::Atomic { cell, .. } | Action::CompareExchange { cell, .. } => {
            written.insert(cell.memory);
        }
        Action::Copy(copy) => _ = written.insert(copy.to.memory),
        Action::Assign(_, value) => written.extend(value.as_var()),
        Action::Call { arguments, .. } => written.extend(arguments.iter().filter_map(Expr::as_var)),
        _ => {}
    });
    written.retain(|var| !matches!(var.kind, Kind::Scalar(_)) && !declared.contains(var));
    written
}
