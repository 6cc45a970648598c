//! Checks the scopes and types of statements, and that parallel forms stand where they may.

use std::collections::HashMap;

use crate::error::{Position, Result, ensure};
use crate::ir::{
    Action, AtomicOp, Cell, Contents, Expr, Function, Kind, Node, Operation, Program, Schedule, Statement,
    StridedCopy, Type, Var, visit,
};
use crate::limits::{ARRAY_ELEMENTS, BLOCK_DEPTH, EXPRESSION_DEPTH, RANK, check_name};

const INTEGER: Kind = Kind::Scalar(Type::I64);
const BOOL: Kind = Kind::Scalar(Type::Bool);

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Hidden,
    Counter,
    Constant,
    Assignable,
}

/// The innermost parallel form.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Function,
    Operation,
    Loop,
}

pub(super) struct Checker<'a> {
    program: &'a Program,
    functions: HashMap<&'a str, usize>,
    access: Vec<Access>,
    declared: Vec<Var>,
    calls: Vec<(usize, Position)>,
    depth: usize,
    within: Within,
    /// Around its bare atomics, Futhark moves a `bool` through an integer without converting it.
    has_unknown_atomics: bool,
}

impl<'a> Checker<'a> {
    pub fn new(program: &'a Program, functions: HashMap<&'a str, usize>) -> Self {
        Self {
            program,
            functions,
            access: vec![Access::Hidden; program.variables.len()],
            declared: vec![],
            calls: vec![],
            depth: 0,
            within: Within::Function,
            has_unknown_atomics: false,
        }
    }

    pub fn initialisation(&mut self) -> Result<()> {
        self.body(self.program.constants.iter(), &self.program.initialisation)?;
        self.program.constants.iter().for_each(|constant| self.access[constant.index()] = Access::Constant);
        Ok(())
    }

    /// Gives the calls that the function makes.
    pub fn function(&mut self, function: &Function) -> Result<Vec<(usize, Position)>> {
        self.calls.clear();
        self.body(function.inputs.iter().chain(&function.outputs), &function.body)?;
        Ok(std::mem::take(&mut self.calls))
    }

    fn body<'v>(&mut self, parameters: impl Iterator<Item = &'v Var>, body: &[Statement]) -> Result<()> {
        self.has_unknown_atomics = false;
        visit(body, &mut |statement| {
            self.has_unknown_atomics |= matches!(statement.action, Action::UnknownAtomic)
        });
        parameters.for_each(|&var| self.declare(var, Access::Assignable));
        self.statements(body)?;
        self.close_scope(0);
        Ok(())
    }

    fn declare(&mut self, var: Var, access: Access) {
        self.access[var.index()] = access;
        self.declared.push(var);
    }

    fn close_scope(&mut self, start: usize) {
        self.declared.drain(start..).for_each(|var| self.access[var.index()] = Access::Hidden);
    }

    fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        statements.iter().try_for_each(|statement| self.statement(&statement.action, statement.at))
    }

    fn block(
        &mut self,
        body: &[Statement],
        at: Position,
        within: Within,
        counter: Option<Var>,
    ) -> Result<()> {
        ensure!(self.depth < BLOCK_DEPTH, at, "blocks are nested over the limit of {BLOCK_DEPTH}");
        let outer = (self.depth, self.within, self.declared.len());
        (self.depth, self.within) = (self.depth + 1, within);
        counter.into_iter().for_each(|counter| self.declare(counter, Access::Counter));
        self.statements(body)?;
        self.close_scope(outer.2);
        (self.depth, self.within) = (outer.0, outer.1);
        Ok(())
    }

    fn visible(&self, var: Var, at: Position) -> Result<Access> {
        let variable = self.program.variables.get(var.index()).filter(|variable| variable.kind == var.kind);
        let name = &variable.ok_or_else(|| at.error("a variable belongs to another builder"))?.name;
        ensure!(self.access[var.index()] != Access::Hidden, at, "`{name}` is used outside its scope");
        Ok(self.access[var.index()])
    }

    fn assignable(&self, var: Var, at: Position) -> Result<()> {
        let (access, name) = (self.visible(var, at)?, self.program.name(var));
        ensure!(access != Access::Counter, at, "`{name}` counts a loop, so it cannot be assigned");
        ensure!(
            access != Access::Constant,
            at,
            "`{name}` is a constant, so only the initialisation can assign it"
        );
        Ok(())
    }

    fn target(&self, var: Var, given: Kind, at: Position) -> Result<()> {
        self.assignable(var, at)?;
        ensure!(
            var.kind.accepts(given),
            at,
            "`{}` has type {}, not {given}",
            self.program.name(var),
            var.kind
        );
        Ok(())
    }

    fn expr(&self, expr: &Expr) -> Result<Kind> {
        let at = expr.at;
        match &expr.node {
            Node::Var(var) => drop(self.visible(*var, at)?),
            Node::Literal(_) => {}
            Node::TooDeep => {
                return Err(at.error(format!("operators are nested over the limit of {EXPRESSION_DEPTH}")));
            }
            Node::Apply(operator, operands) => {
                let (takes, given) = (operator.arity(), operands.len());
                ensure!(
                    operator.exists(),
                    at,
                    "there is no `{}` from {} to {}",
                    operator.stem(),
                    operator.ty,
                    operator.result()
                );
                ensure!(takes == given, at, "`{operator}` takes {takes} operands, not {given}");
                for (index, operand) in operands.iter().enumerate() {
                    self.expect(operand, Kind::Scalar(operator.operand(index)))?;
                }
            }
        }
        Ok(expr.kind())
    }

    fn expect(&self, expr: &Expr, needed: Kind) -> Result<()> {
        let found = self.expr(expr)?;
        ensure!(
            needed.accepts(found),
            expr.at,
            "expected a value of type {needed}, but this has type {found}"
        );
        Ok(())
    }

    fn scalar(&self, expr: &Expr) -> Result<()> {
        ensure!(self.expr(expr)? != Kind::Memory, expr.at, "expected a scalar, but this is memory");
        Ok(())
    }

    fn memory(&self, var: Var, at: Position) -> Result<()> {
        self.visible(var, at)?;
        ensure!(var.is_memory(), at, "`{}` has type {}, not mem", self.program.name(var), var.kind);
        Ok(())
    }

    /// Gives the type of the cell's value.
    fn cell(&self, cell: &Cell, at: Position) -> Result<Kind> {
        self.memory(cell.memory, at)?;
        self.expect(&cell.index, INTEGER)?;
        Ok(Kind::Scalar(cell.element))
    }

    fn statement(&mut self, action: &Action, at: Position) -> Result<()> {
        match action {
            Action::Block(body) => self.block(body, at, self.within, None),
            Action::For { counter, start, end, body } => {
                start.iter().chain([end]).try_for_each(|bound| self.expect(bound, INTEGER))?;
                self.block(body, at, self.within, Some(*counter))
            }
            Action::While(condition, body) => {
                self.expect(condition, BOOL)?;
                self.block(body, at, self.within, None)
            }
            Action::If { arms, otherwise } => {
                for (condition, body) in arms {
                    self.expect(condition, BOOL)?;
                    self.block(body, at, self.within, None)?;
                }
                self.block(otherwise, at, self.within, None)
            }
            Action::Operation(operation) => {
                self.operation_head(operation, at)?;
                action
                    .blocks()
                    .into_iter()
                    .try_for_each(|version| self.block(version, at, Within::Operation, None))
            }
            Action::Loop(parallel) => {
                ensure!(
                    self.within == Within::Operation,
                    at,
                    "a `parloop` must stand in a `SegOp`, outside its loops"
                );
                self.site(&parallel.name, &parallel.captures, at)?;
                self.block(&parallel.body, at, Within::Loop, None)
            }
            _ => self.simple(action, at),
        }
    }

    fn site(&self, name: &str, captures: &Option<Vec<Var>>, at: Position) -> Result<()> {
        check_name(name, at)?;
        captures.iter().flatten().try_for_each(|&var| self.visible(var, at).map(drop))
    }

    fn operation_head(&self, operation: &Operation, at: Position) -> Result<()> {
        self.site(&operation.name, &operation.captures, at)?;
        self.expect(&operation.iterations, INTEGER)?;
        if let Some(limit) = &operation.max_subtasks {
            ensure!(
                operation.schedule == Schedule::Static,
                at,
                "only a static operation can have `max_subtasks`"
            );
            self.expect(limit, INTEGER)?;
        }
        operation.results.iter().flatten().try_for_each(|&var| self.visible(var, at).map(drop))
    }

    fn simple(&mut self, action: &Action, at: Position) -> Result<()> {
        match action {
            Action::Declare(var) => self.declare(*var, Access::Assignable),
            Action::Array(var, element, contents) => {
                self.array(*element, contents, at)?;
                self.declare(*var, Access::Assignable);
            }
            Action::Allocate(var, bytes) => {
                self.target(*var, Kind::Memory, at)?;
                self.expect(bytes, INTEGER)?;
            }
            Action::Free(var) => self.target(*var, Kind::Memory, at)?,
            Action::Assign(var, value) => {
                let given = self.expr(value)?;
                let is_bits = |kind: Kind| kind.is_integer() || kind == BOOL;
                let moves_bits = self.has_unknown_atomics && is_bits(given) && is_bits(var.kind);
                self.target(*var, if moves_bits { var.kind } else { given }, at)?;
            }
            Action::Read(var, cell) => self.target(*var, self.cell(cell, at)?, at)?,
            Action::Write(cell, value) => self.expect(value, self.cell(cell, at)?)?,
            Action::Copy(copy) => self.copy(copy, at)?,
            Action::Call { results, function, arguments } => self.call(results, function, arguments, at)?,
            Action::Assert { message, condition, .. } => {
                message.values().try_for_each(|value| self.scalar(value))?;
                self.expect(condition, BOOL)?;
            }
            Action::Trace(message) => message.values().try_for_each(|value| self.scalar(value))?,
            Action::Debug(_, value) => value.iter().try_for_each(|value| self.scalar(value))?,
            Action::LoopBounds(start, end) => {
                ensure!(self.within == Within::Loop, at, "`get_loop_bounds` must stand in a `parloop`");
                [start, end].into_iter().try_for_each(|bound| self.target(*bound, INTEGER, at))?;
            }
            Action::Lock(_, key) => self.expect(key, INTEGER)?,
            Action::SubtaskId(var) | Action::SubtaskCount(var) => self.target(*var, INTEGER, at)?,
            Action::Atomic { old, op, cell, value } => {
                let fits = cell.element.is_integer() || *op == AtomicOp::Exchange;
                ensure!(fits, at, "`{}` needs an integer cell, not {}", op.name(), cell.element);
                self.atomic(*old, cell, value, at)?;
            }
            Action::CompareExchange { succeeded, cell, expected, value } => {
                self.atomic(*expected, cell, value, at)?;
                self.target(*succeeded, if succeeded.kind.is_integer() { INTEGER } else { BOOL }, at)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn atomic(&self, old: Var, cell: &Cell, value: &Expr, at: Position) -> Result<()> {
        ensure!(cell.element != Type::Unit, at, "a unit takes no memory, so it has no atomics");
        let held = self.cell(cell, at)?;
        self.expect(value, held)?;
        self.target(old, held, at)
    }

    fn array(&self, element: Type, contents: &Contents, at: Position) -> Result<()> {
        ensure!(
            contents.len() <= ARRAY_ELEMENTS,
            at,
            "this array is over the limit of {ARRAY_ELEMENTS} elements"
        );
        let Contents::Listed(values) = contents else { return Ok(()) };
        for value in values {
            let fits = matches!(value.node, Node::Literal(literal) if literal.ty() == element);
            ensure!(fits, value.at, "expected a literal of type {element}");
        }
        Ok(())
    }

    fn copy(&self, copy: &StridedCopy, at: Position) -> Result<()> {
        let rank = copy.shape.len();
        ensure!(rank <= RANK, at, "this copy has {rank} dimensions, over the limit of {RANK}");
        for view in [&copy.to, &copy.from] {
            self.memory(view.memory, at)?;
            ensure!(
                view.strides.len() == rank,
                at,
                "this copy needs {rank} strides, but has {}",
                view.strides.len()
            );
        }
        copy.indices().try_for_each(|index| self.expect(index, INTEGER))
    }

    fn call(&mut self, results: &[Var], name: &str, arguments: &[Expr], at: Position) -> Result<()> {
        let index =
            *self.functions.get(name).ok_or_else(|| at.error(format!("there is no function `{name}`")))?;
        let Function { inputs, outputs, .. } = &self.program.functions[index];
        ensure!(
            inputs.len() == arguments.len(),
            at,
            "`{name}` takes {} arguments, not {}",
            inputs.len(),
            arguments.len()
        );
        ensure!(
            outputs.len() == results.len(),
            at,
            "`{name}` gives {} results, not {}",
            outputs.len(),
            results.len()
        );
        arguments.iter().zip(inputs).try_for_each(|(argument, input)| self.expect(argument, input.kind))?;
        results.iter().zip(outputs).try_for_each(|(result, output)| self.target(*result, output.kind, at))?;
        self.calls.push((index, at));
        Ok(())
    }
}
