//! Builds parallel operations, their loops, and atomics.

use super::Code;
use crate::ir::{Action, AtomicOp, Cell, Expr, Kind, Loop, Operation, Schedule, Type, Var};

/// Describes a parallel operation: something that is planned once, and then runs loops over its iterations.
///
/// ```
/// use granule_codegen::{Parallel, Schedule};
///
/// let rows = Parallel::new("rows", 1000i64).schedule(Schedule::Dynamic);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Parallel(Operation);

impl Parallel {
    /// A static operation. The name shows in the profile.
    pub fn new(name: &str, iterations: impl Into<Expr>) -> Self {
        Self(Operation {
            name: name.into(),
            schedule: Schedule::Static,
            iterations: iterations.into(),
            max_subtasks: None,
            captures: None,
            outer: vec![],
            nested: None,
            results: None,
        })
    }

    /// Sets how its loops are split.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self(Operation { schedule, ..self.0 })
    }

    /// Limits the subtasks of a static operation. There is always at least one.
    pub fn max_subtasks(self, limit: impl Into<Expr>) -> Self {
        Self(Operation { max_subtasks: Some(limit.into()), ..self.0 })
    }

    /// Lists the outer variables whose assignments last. By default all do that a version makes outside its loops.
    pub fn results(self, results: &[Var]) -> Self {
        Self(Operation { results: Some(results.into()), ..self.0 })
    }
}

impl Code<'_> {
    /// A parallel operation. `version` runs once, on the calling thread, and may run parallel loops.
    pub fn operation(&mut self, parallel: Parallel, version: impl FnOnce(&mut Code)) {
        let outer = self.block(version);
        self.push(Action::Operation(Box::new(Operation { outer, ..parallel.0 })));
    }

    /// An operation in two versions with the same effect. `nested`, whose loops hold further operations, is
    /// chosen when there are too few iterations for the threads.
    pub fn nested_operation(
        &mut self,
        parallel: Parallel,
        outer: impl FnOnce(&mut Code),
        nested: impl FnOnce(&mut Code),
    ) {
        let (outer, nested) = (self.block(outer), Some(self.block(nested)));
        self.push(Action::Operation(Box::new(Operation { outer, nested, ..parallel.0 })));
    }

    /// A loop over the iterations of the operation around it. Each subtask runs the prologue, its range and the
    /// epilogue, on its own copies of the outer scalars. What `prologue` returns is handed to the other two.
    pub fn parallel_loop<State>(
        &mut self,
        name: &str,
        prologue: impl FnOnce(&mut Code) -> State,
        body: impl FnOnce(&mut Code, &State, Var),
        epilogue: impl FnOnce(&mut Code, &State),
    ) {
        let body = self.block(|code| {
            let state = prologue(code);
            let (start, end) = (code.declare("start", Type::I64), code.declare("end", Type::I64));
            code.push(Action::LoopBounds(start, end));
            code.for_range(start, end, |code, index| body(code, &state, index));
            epilogue(code, &state);
        });
        self.push(Action::Loop(Loop { name: name.into(), captures: None, is_atomic: false, body }));
    }

    /// An operation of one loop, without prologue or epilogue.
    pub fn parallel_for(&mut self, parallel: Parallel, body: impl FnOnce(&mut Code, Var)) {
        self.operation(parallel, |code| {
            code.parallel_loop("loop", |_| (), |code, (), index| body(code, index), |_, ()| {});
        });
    }

    /// An `i64` variable with the running subtask's number; 0 outside a loop.
    pub fn subtask_id(&mut self) -> Var {
        self.introduce("subtask", Kind::Scalar(Type::I64), Action::SubtaskId)
    }

    /// An `i64` variable with the number of subtasks of the operation around it; 1 outside any.
    pub fn subtask_count(&mut self) -> Var {
        self.introduce("subtasks", Kind::Scalar(Type::I64), Action::SubtaskCount)
    }

    /// Updates a cell atomically, and gives a variable with what it held.
    pub fn atomic(&mut self, op: AtomicOp, cell: Cell, value: impl Into<Expr>) -> Var {
        self.introduce("old", Kind::Scalar(cell.element), |old| Action::Atomic {
            old,
            op,
            cell,
            value: value.into(),
        })
    }

    /// Writes `value` if the cell has the bits of `expected`, and otherwise assigns `expected` what it does hold.
    /// Gives a `bool` variable that says whether it wrote. Sequentially consistent, and never fails spuriously.
    pub fn compare_exchange(&mut self, cell: Cell, expected: Var, value: impl Into<Expr>) -> Var {
        let action = |succeeded| Action::CompareExchange { succeeded, cell, expected, value: value.into() };
        self.introduce("succeeded", Kind::Scalar(Type::Bool), action)
    }
}
