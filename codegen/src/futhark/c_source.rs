//! Takes from Futhark's C what its text omits: each assertion's backtrace, and each atomic's operator and operands.
//!
//! The C has one line for each of those statements, and the same variables. So the two are paired in order, and a pair
//! must name the same variable.

use super::c_atomic::{self, number};
use crate::error::{Position, Result, ensure};
use crate::ir::{Action, Program, Statement, Var, Variable};
use crate::text::Scanner;

/// A statement that the text has only in part, and for an atomic the variables in scope there.
type Gap<'a> = (&'a mut Statement, Vec<Var>);

pub(super) fn complete(program: &mut Program, c: &str) -> Result<()> {
    let Program { variables, constants, initialisation, functions, .. } = program;
    // The C has the initialisation, then the operations and loops of all functions, and then those functions.
    let (mut gaps, mut in_functions) = (vec![], vec![]);
    add_frame(initialisation, &mut constants.clone(), &mut gaps);
    for function in functions {
        let mut scope = [&constants[..], &function.inputs, &function.outputs].concat();
        add_block(&mut function.body, &mut scope, &mut in_functions, &mut gaps);
    }
    gaps.append(&mut in_functions);

    let lines: Vec<&str> = c.lines().map(str::trim).collect();
    let mut pairs =
        lines.windows(2).filter(|pair| c_atomic::is_atomic(pair[1]) || backtrace(pair[1]).is_some());
    for (statement, scope) in gaps {
        let is_filled =
            pairs.next().and_then(|pair| fill(&mut statement.action, pair[0], pair[1], &scope, variables));
        ensure!(
            is_filled.is_some(),
            statement.at,
            "Futhark's C has no such assertion or atomic, or one of another form"
        );
    }
    ensure!(
        pairs.next().is_none(),
        Position::default(),
        "Futhark's C has more assertions or atomics than its text"
    );
    Ok(())
}

/// Adds the gaps of what becomes one C function. Futhark writes the functions of its operations and loops before it.
fn add_frame<'a>(body: &'a mut [Statement], scope: &mut Vec<Var>, gaps: &mut Vec<Gap<'a>>) {
    let mut own = vec![];
    add_block(body, scope, &mut own, gaps);
    gaps.append(&mut own);
}

fn add_block<'a>(
    block: &'a mut [Statement],
    scope: &mut Vec<Var>,
    own: &mut Vec<Gap<'a>>,
    inner: &mut Vec<Gap<'a>>,
) {
    let outer = scope.len();
    for statement in block {
        match statement.action {
            Action::Assert { .. } => own.push((statement, vec![])),
            Action::UnknownAtomic => own.push((statement, scope.clone())),
            Action::Declare(var) | Action::Array(var, ..) => scope.push(var),
            Action::Operation(_) | Action::Loop(_) => {
                statement.action.blocks_mut().into_iter().for_each(|body| add_frame(body, scope, inner));
            }
            _ => {
                let before = scope.len();
                if let Action::For { counter, .. } = statement.action {
                    scope.push(counter);
                }
                statement.action.blocks_mut().into_iter().for_each(|body| add_block(body, scope, own, inner));
                scope.truncate(before);
            }
        }
    }
    scope.truncate(outer);
}

/// Completes `action` from its `line` of C, if that is its line. An assertion's condition is on the line `before`.
fn fill(action: &mut Action, before: &str, line: &str, scope: &[Var], variables: &[Variable]) -> Option<()> {
    let Action::Assert { condition, locations, .. } = action else {
        *action = c_atomic::parse(line, scope, variables)?;
        return Some(());
    };
    let name = condition.as_var().map(|var| &variables[var.index()].name);
    let frames = Scanner::new(backtrace(line)?).string().ok()?;
    // A frame is `-> #0  PLACE` or `   #1  PLACE`.
    let place = |frame: &str| Some(frame.split_once('#')?.1.split_once(' ')?.1.trim_start().into());
    *locations = frames.lines().map(place).collect::<Option<_>>()?;
    name.is_none_or(|name| before.ends_with(&format!("_{}) {{", number(name)))).then_some(())
}

/// The line from its last string on, if it reports a failed assertion.
fn backtrace(line: &str) -> Option<&str> {
    let arguments = line.strip_prefix("set_error(ctx, msgprintf(\"Error: ")?;
    Some(&arguments[arguments.rfind(", \"-> #")? + 2..])
}
