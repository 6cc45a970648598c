//! Closure conversion: cuts a function into frames, each of which becomes a C function, and finds what each
//! takes from its surroundings and gives back. Assignments that nothing reads are found on the way.

mod flow;
mod frame;
mod split;

use std::collections::{BTreeSet, HashSet};

use self::flow::Flow;
pub(crate) use self::frame::{Closure, Frame, Split};
use crate::ir::{Action, Cell, Expr, Operation, Program, Statement, Type, Var};

pub(crate) struct Converter<'a> {
    program: &'a Program,
    /// Whether constants are still being computed, and so must be captured like any variable.
    initialising: bool,
    /// The memory that is written, or that goes where it might be.
    pub writable: HashSet<Var>,
}

/// How the statements seen so far in a frame use their variables.
#[derive(Default)]
struct Uses<'a> {
    needed: Flow,
    sizes: Flow,
    declared: HashSet<Var>,
    assigned: HashSet<Var>,
    operations: Vec<Closure<'a>>,
    loops: Vec<Frame<'a>>,
}

fn for_each_factor(expr: &Expr, each: &mut impl FnMut(Var)) {
    expr.as_var().into_iter().for_each(&mut *each);
    expr.size_factors().into_iter().flatten().for_each(|factor| for_each_factor(factor, each));
}

impl<'a> Converter<'a> {
    pub fn new(program: &'a Program, initialising: bool) -> Self {
        Self { program, initialising, writable: HashSet::new() }
    }

    /// Whether a frame reads the variable from the context, rather than from its closure.
    pub fn is_global(&self, var: Var) -> bool {
        !self.initialising && self.program.constants.binary_search(&var).is_ok()
    }

    pub fn function(&mut self, body: &'a [Statement], outputs: &[Var]) -> Frame<'a> {
        self.writable.extend(outputs);
        let uses = self.uses_of(body);
        uses.finish(body, outputs.iter().copied())
    }

    fn uses_of(&mut self, body: &'a [Statement]) -> Uses<'a> {
        let mut uses = Uses::default();
        self.block(body, &mut uses);
        uses
    }

    fn block(&mut self, body: &'a [Statement], uses: &mut Uses<'a>) {
        for Statement { action, .. } in body {
            match action {
                Action::Operation(operation) => self.operation(operation, uses),
                Action::Loop(parallel) => {
                    let frame = self.uses_of(&parallel.body).finish(&parallel.body, []);
                    self.capture(&frame, uses);
                    uses.loops.push(frame);
                }
                _ => {
                    self.statement(action, uses);
                    action.blocks().into_iter().for_each(|inner| self.block(inner, uses));
                }
            }
        }
    }

    /// Makes the outer frame provide what `inner` takes from it.
    fn capture(&self, inner: &Frame, outer: &mut Uses) {
        for &var in inner.free.iter().filter(|&&var| !self.is_global(var)) {
            outer.needed.start_at(var);
            if inner.sizes.contains(&var) {
                outer.sizes.start_at(var);
            }
        }
    }

    fn operation(&mut self, operation: &'a Operation, uses: &mut Uses<'a>) {
        let bodies = || [&operation.outer].into_iter().chain(&operation.nested);
        let version_uses: Vec<_> = bodies().map(|body| self.uses_of(body)).collect();
        let given: Option<HashSet<_>> = operation.results.as_ref().map(|results| results.iter().collect());
        let assigned = version_uses.iter().flat_map(|version| version.assigned.difference(&version.declared));
        let results: BTreeSet<Var> =
            assigned.filter(|var| given.as_ref().is_none_or(|given| given.contains(var))).copied().collect();

        let finish = |(version, body): (Uses<'a>, &'a Vec<_>)| version.finish(body, results.iter().copied());
        let versions: Vec<_> = version_uses.into_iter().zip(bodies()).map(finish).collect();
        versions.iter().for_each(|version| self.capture(version, uses));
        let free = versions.iter().flat_map(|version| version.free.difference(&results));
        let captures = free.filter(|&&var| !self.is_global(var)).copied().collect();

        operation.max_subtasks.iter().chain([&operation.iterations]).for_each(|count| uses.need(count));
        uses.assigned.extend(&results);
        self.writable.extend(&results);
        uses.operations.push(Closure { captures, results, split: Split::of(operation, &versions), versions });
    }

    fn write_to(&mut self, cell: &Cell, value: &Expr, uses: &mut Uses) {
        // Writing a unit does nothing.
        if cell.element != Type::Unit {
            self.writable.insert(cell.memory);
            uses.needed.start_at(cell.memory);
            [&cell.index, value].into_iter().for_each(|expr| uses.need(expr));
        }
    }

    fn statement(&mut self, action: &Action, uses: &mut Uses) {
        uses.assigned.extend(action.targets());
        match action {
            Action::Declare(var) | Action::Array(var, ..) => drop(uses.declared.insert(*var)),
            Action::Allocate(memory, bytes) => {
                uses.needed.start_at(*memory);
                uses.need(bytes);
                for_each_factor(bytes, &mut |factor| uses.sizes.start_at(factor));
            }
            Action::Free(memory) => uses.needed.start_at(*memory),
            Action::Assign(target, value) if value.as_var() == Some(*target) => {}
            Action::Assign(target, value) => {
                value.for_each_var(&mut |source| uses.needed.link(*target, source));
                for_each_factor(value, &mut |factor| uses.sizes.link(*target, factor));
                self.writable.extend(value.as_var().filter(|source| source.is_memory()));
            }
            Action::Read(target, cell) if cell.element != Type::Unit => {
                uses.needed.link(*target, cell.memory);
                cell.index.for_each_var(&mut |source| uses.needed.link(*target, source));
            }
            Action::Write(cell, value) | Action::Atomic { cell, value, .. } => {
                self.write_to(cell, value, uses)
            }
            Action::CompareExchange { cell, expected, value, .. } => {
                uses.needed.start_at(*expected);
                self.write_to(cell, value, uses);
            }
            Action::Copy(copy) if copy.element != Type::Unit => {
                self.writable.insert(copy.to.memory);
                [copy.to.memory, copy.from.memory]
                    .into_iter()
                    .for_each(|memory| uses.needed.start_at(memory));
                copy.indices().for_each(|index| uses.need(index));
            }
            Action::For { counter, start, end, .. } => {
                uses.declared.insert(*counter);
                start.iter().chain([end]).for_each(|bound| uses.need(bound));
            }
            Action::While(condition, _) => uses.need(condition),
            Action::If { arms, .. } => arms.iter().for_each(|(condition, _)| uses.need(condition)),
            Action::Call { arguments, .. } => {
                arguments.iter().for_each(|argument| uses.need(argument));
                self.writable.extend(arguments.iter().filter_map(Expr::as_var).filter(|var| var.is_memory()));
            }
            Action::Assert { message, condition, .. } => {
                message.values().chain([condition]).for_each(|value| uses.need(value));
            }
            Action::Trace(message) => message.values().for_each(|value| uses.need(value)),
            Action::Debug(_, Some(value)) | Action::Lock(_, value) => uses.need(value),
            _ => {}
        }
    }
}

impl<'a> Uses<'a> {
    fn need(&mut self, expr: &Expr) {
        expr.for_each_var(&mut |var| self.needed.start_at(var));
    }

    fn finish(mut self, body: &'a [Statement], results: impl IntoIterator<Item = Var>) -> Frame<'a> {
        results.into_iter().for_each(|result| self.needed.start_at(result));
        let live = self.needed.reached();
        let free = live.difference(&self.declared).copied().collect();
        let Self { assigned, sizes, operations, loops, .. } = self;
        Frame { body, live, assigned, sizes: sizes.reached(), free, operations, loops }
    }
}
