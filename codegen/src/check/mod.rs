//! The checker. What passes it becomes C that compiles.

mod code;
mod types;

use std::collections::{HashMap, HashSet};

pub(crate) use types::{Class, Resolved, Types};

use self::code::Checker;
use crate::error::{Position, Result, ensure};
use crate::ir::{Entry, Function, Kind, Operator, Program, Type, Value, Var};
use crate::limits::{WIDTH, check_name};

pub(crate) fn check(program: &Program) -> Result<()> {
    let mut functions = HashMap::new();
    let mut entries = HashSet::new();
    for (index, function) in program.functions.iter().enumerate() {
        let (at, name) = (function.at, function.name.as_str());
        check_name(name, at)?;
        ensure!(Operator::named(name).is_none(), at, "`{name}` is the name of a built-in function");
        ensure!(functions.insert(name, index).is_none(), at, "the function `{name}` is defined twice");
        if let Some(Entry { name, .. }) = &function.entry {
            ensure!(entries.insert(name), at, "the entry point `{name}` is defined twice");
        }
    }
    program.variables.iter().try_for_each(|variable| check_name(&variable.name, Position::default()))?;

    let mut checker = Checker::new(program, functions);
    checker.initialisation().map_err(|error| error.within("the initialisation"))?;
    let mut calls = vec![];
    for function in &program.functions {
        let checked = check_signature(program, function).and_then(|()| checker.function(function));
        calls.push(checked.map_err(|error| error.within(&format!("`{}`", function.name)))?);
    }
    refuse_recursion(program, &calls)?;
    Types::resolve(program).map(drop)
}

/// Refuses recursion, since nothing could bound its stack. `calls` has each function's callees.
fn refuse_recursion(program: &Program, calls: &[Vec<(usize, Position)>]) -> Result<()> {
    #[derive(Clone, Copy, PartialEq)]
    enum Search {
        Ahead,
        Open,
        Done,
    }
    let mut state = vec![Search::Ahead; calls.len()];
    for root in 0..calls.len() {
        let mut path = vec![(root, calls[root].iter())];
        while let Some((caller, callees)) = path.last_mut() {
            state[*caller] = Search::Open;
            let Some(&(callee, at)) = callees.next() else {
                state[*caller] = Search::Done;
                path.pop();
                continue;
            };
            let name = &program.functions[callee].name;
            ensure!(
                state[callee] != Search::Open,
                at,
                "`{name}` calls itself, and recursion is not supported"
            );
            if state[callee] == Search::Ahead {
                path.push((callee, calls[callee].iter()));
            }
        }
    }
    Ok(())
}

fn check_signature(program: &Program, function: &Function) -> Result<()> {
    let at = function.at;
    let width = function.inputs.len() + function.outputs.len();
    ensure!(width <= WIDTH, at, "this function has {width} parameters, over the limit of {WIDTH}");
    let Some(entry) = &function.entry else { return Ok(()) };
    ensure!(entry.values().count() <= WIDTH, at, "this entry point has over {WIDTH} arguments and results");

    let mut known: HashSet<Var> = function.inputs.iter().copied().collect();
    let mut bound = HashSet::new();
    for (label, argument) in &entry.arguments {
        check_name(label, argument.at)?;
        check_value(program, argument, &known, "an input")?;
        for leaf in argument.leaves.iter().filter(|leaf| leaf.var.is_memory()) {
            ensure!(bound.insert(leaf.var), argument.at, "`{}` holds two arguments", program.name(leaf.var));
        }
    }
    if let Some(&unbound) = function.inputs.iter().find(|input| input.is_memory() && !bound.contains(input)) {
        return Err(at.error(format!("no argument gives the input `{}` its memory", program.name(unbound))));
    }
    known.extend(&function.outputs);
    entry.results.iter().try_for_each(|result| check_value(program, result, &known, "a parameter"))
}

fn check_value(program: &Program, value: &Value, known: &HashSet<Var>, role: &str) -> Result<()> {
    let at = value.at;
    let describe =
        |var: Var| program.variables.get(var.index()).map_or("a variable", |variable| &variable.name);
    for leaf in &value.leaves {
        let name = describe(leaf.var);
        ensure!(known.contains(&leaf.var), at, "`{name}` is not {role} of this function");
        let needed = if leaf.shape.is_empty() { Kind::Scalar(leaf.element) } else { Kind::Memory };
        ensure!(leaf.var.kind == needed, at, "`{name}` has type {}, not {needed}", leaf.var.kind);
        for size in &leaf.shape {
            let is_visible = |var: Var| known.contains(&var) || program.constants.binary_search(&var).is_ok();
            let is_size = |var: Var| var.kind == Kind::Scalar(Type::I64) && is_visible(var);
            let fits = size.as_var().is_some_and(is_size) || size.as_integer().is_some_and(|size| size >= 0);
            ensure!(fits, size.at, "a size must be a whole number, a constant or {role}, of type i64");
        }
    }
    Ok(())
}
