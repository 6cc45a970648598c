//! The statements of one frame, in C.

mod atomics;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::iter::Zip;
use std::slice::Iter;

use super::environment::Environment;
use super::expr::{Expressions, c_type, decode, encode, narrowed, stored, stored_literal, stored_type, zero};
use super::names::comment;
use crate::closure::{Closure, Frame, Split};
use crate::futhark::operands;
use crate::ir::{
    Action, Cell, Contents, Expr, Kind, Message, Operation, Piece, Statement, StridedCopy, Type, Var, View,
};
use crate::lines::{Lines, commas, say};

const INTEGER: Kind = Kind::Scalar(Type::I64);

/// What kind of C function a frame becomes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Initialisation,
    Function,
    Version,
    Loop,
    /// A loop that the scheduler may run alone.
    AtomicLoop,
}

/// The C functions that a frame's operations and loops became, each list in the order of the text.
#[derive(Default)]
pub(super) struct Callees {
    pub operations: Vec<OperationCallee>,
    pub loops: Vec<LoopCallee>,
}

pub(super) struct OperationCallee {
    pub site: usize,
    /// The outer version's function, and the nested one's if there is one.
    pub versions: Vec<String>,
}

pub(super) struct LoopCallee {
    pub site: usize,
    pub function: String,
    pub captures: BTreeSet<Var>,
}

pub(super) struct Body<'f> {
    env: &'f Environment<'f>,
    frame: &'f Frame<'f>,
    role: Role,
    /// The operations that are yet to be called.
    operations: Zip<Iter<'f, Closure<'f>>, Iter<'f, OperationCallee>>,
    /// The loops that are yet to be called.
    loops: Iter<'f, LoopCallee>,
    out: Lines,
    /// References are declared at the top of the function, so that a failure anywhere can give them all up.
    references: Vec<Var>,
    /// The references whose blocks are still open.
    in_scope: Vec<Var>,
    /// A scalar whose declaration waits to be joined with its first assignment.
    undeclared: Option<Var>,
    loop_depth: usize,
    /// The tables in which it takes a lock, by their numbers.
    lock_tables: BTreeSet<usize>,
    can_fail: bool,
}

/// A frame's statements, and what they need around them.
pub(super) struct Emitted {
    pub statements: Lines,
    pub references: Vec<Var>,
    pub lock_tables: BTreeSet<usize>,
    /// Whether they may jump to `done`.
    pub can_fail: bool,
}

impl<'f> Body<'f> {
    pub fn emit(env: &'f Environment<'f>, frame: &'f Frame<'f>, role: Role, callees: &'f Callees) -> Emitted {
        let mut body = Self {
            env,
            frame,
            role,
            operations: frame.operations.iter().zip(&callees.operations),
            loops: callees.loops.iter(),
            out: Lines { depth: 1, ..Lines::default() },
            references: vec![],
            in_scope: vec![],
            undeclared: None,
            loop_depth: 0,
            lock_tables: BTreeSet::new(),
            can_fail: false,
        };
        body.statements(frame.body);
        let Self { out: statements, references, lock_tables, can_fail, .. } = body;
        Emitted { statements, references, lock_tables, can_fail }
    }

    fn name(&self, var: Var) -> String {
        let is_field = self.role == Role::Initialisation && self.frame.free.contains(&var);
        format!("{}{}", if is_field { "ctx->constants." } else { "" }, self.env.name(var))
    }

    fn with_expressions(&self, write: impl FnOnce(Expressions) -> String) -> String {
        write(Expressions(&|var| self.name(var)))
    }

    fn expr(&self, expr: &Expr) -> String {
        self.with_expressions(|c| c.any(expr))
    }

    fn expr_as(&self, expr: &Expr, kind: Kind) -> String {
        self.with_expressions(|c| c.of_kind(expr, kind))
    }

    fn is_live(&self, var: Var) -> bool {
        self.frame.live.contains(&var)
    }

    fn statements(&mut self, statements: &[Statement]) {
        for (index, statement) in statements.iter().enumerate() {
            match statement.action {
                Action::Declare(var) => self.declare(var, statements.get(index + 1).map(|next| &next.action)),
                ref action => self.statement(action),
            }
        }
    }

    /// Writes a block, and then releases the references that it declared.
    fn block(&mut self, statements: &[Statement]) {
        let outer = self.in_scope.len();
        self.statements(statements);
        self.in_scope.split_off(outer).into_iter().for_each(|memory| self.free(memory));
    }

    fn repeat(&mut self, head: impl Display, body: &[Statement]) {
        self.out.open(format_args!("{head} {{"));
        self.loop_depth += 1;
        self.block(body);
        self.loop_depth -= 1;
        self.out.close("}");
    }

    fn statement(&mut self, action: &Action) {
        match action {
            // Names are unique, so the block needs no braces.
            Action::Block(body) => self.block(body),
            Action::For { counter, start, end, body } => {
                self.repeat(self.for_head(*counter, start.as_ref(), end), body)
            }
            Action::While(condition, body) => self.repeat(format!("while ({})", self.expr(condition)), body),
            Action::If { arms, otherwise } => self.conditional(arms, otherwise),
            Action::Operation(operation) => self.operation(operation),
            Action::Loop(parallel) => self.parallel_loop(parallel.is_atomic),
            _ => self.simple(action),
        }
    }

    fn for_head(&self, counter: Var, start: Option<&Expr>, end: &Expr) -> String {
        let (ty, name) = (c_type(counter.kind), self.name(counter));
        let start = start.map_or("0".into(), |start| self.expr_as(start, counter.kind));
        format!("for ({ty} {name} = {start}, {name}_end = {}; {name} < {name}_end; {name}++)", self.expr(end))
    }

    fn conditional(&mut self, arms: &[(Expr, Vec<Statement>)], otherwise: &[Statement]) {
        for (index, (condition, body)) in arms.iter().enumerate() {
            let head = format!("if ({}) {{", self.expr(condition));
            if index == 0 {
                self.out.open(head)
            } else {
                self.out.reopen(format!("}} else {head}"))
            }
            self.block(body);
        }
        if !otherwise.is_empty() {
            self.out.reopen("} else {");
            self.block(otherwise);
        }
        self.out.close("}");
    }

    fn simple(&mut self, action: &Action) {
        match action {
            Action::Comment(text) => self.out.line(comment(text)),
            Action::Array(var, element, contents) if self.is_live(*var) => {
                self.array(*var, *element, contents)
            }
            Action::Allocate(memory, bytes) => {
                self.allocate(*memory, self.with_expressions(|c| c.size(bytes)))
            }
            Action::Free(memory) => self.free(*memory),
            Action::Assign(target, value) if self.is_live(*target) && value.as_var() != Some(*target) => {
                self.assign(*target, value);
            }
            Action::Read(target, cell) => self.set(*target, self.read(cell), Kind::Scalar(cell.element)),
            Action::Write(cell, value) if cell.element != Type::Unit => match cell.volatile {
                true => self.store(cell, value),
                false => {
                    let value = self.expr_as(value, Kind::Scalar(cell.element));
                    say!(
                        self.out,
                        "{} = {};",
                        self.element(cell),
                        encode(cell.element, stored(cell.element), &value)
                    );
                }
            },
            Action::Copy(copy) if copy.element != Type::Unit => self.copy(copy),
            Action::Call { results, function, arguments } => self.call(results, function, arguments),
            Action::Assert { message, condition, locations } => self.assert(condition, message, locations),
            Action::Trace(message) => say!(self.out, "rt_trace(ctx, {});", self.message(&message.pieces)),
            Action::Debug(text, value) => {
                let message =
                    value.iter().fold(Message::new(text), |text, value| text.text(": ").value(value.clone()));
                say!(
                    self.out,
                    "if (rt_debugging(ctx)) rt_trace(ctx, {});",
                    self.message(&message.text("\n").pieces)
                );
            }
            Action::LoopBounds(start, end) => {
                self.set(*start, "start".into(), INTEGER);
                self.set(*end, "end".into(), INTEGER);
            }
            Action::SubtaskId(var) => {
                self.set(*var, if self.role == Role::Loop { "subtask" } else { "0" }.into(), var.kind)
            }
            Action::SubtaskCount(var) => {
                let count = match self.role {
                    Role::Version => "plan.subtasks",
                    Role::Loop | Role::AtomicLoop => "closure->subtasks",
                    Role::Initialisation | Role::Function => "1",
                };
                self.set(*var, count.into(), var.kind);
            }
            Action::Atomic { old, op, cell, value } => self.update(*old, *op, cell, value),
            Action::CompareExchange { succeeded, cell, expected, value } => {
                self.compare_exchange(*succeeded, cell, *expected, value);
            }
            Action::Lock(table, key) => self.lock(table, key),
            Action::Unlock(table) => self.unlock(table),
            _ => {}
        }
    }

    fn declare(&mut self, var: Var, next: Option<&Action>) {
        if !self.is_live(var) {
            return;
        }
        if var.is_memory() {
            self.references.push(var);
            self.in_scope.push(var);
            if let Some(bytes) = self.env.program.variable(var).space.fixed_bytes() {
                self.allocate(var, bytes);
            }
            return;
        }
        let is_fresh = |target: &Var, source: &Expr| *target == var && !source.any_var(|read| read == var);
        self.undeclared = Some(var);
        match next {
            Some(Action::Assign(target, value)) if is_fresh(target, value) => {}
            Some(Action::Read(target, cell)) if is_fresh(target, &cell.index) => {}
            _ => self.set(var, "0".into(), var.kind),
        }
    }

    /// Assigns a scalar, unless nothing reads it.
    fn set(&mut self, target: Var, value: String, kind: Kind) {
        let (name, value) = (self.name(target), narrowed(value, kind, target.kind));
        if self.undeclared.take_if(|var| *var == target).is_some() {
            say!(self.out, "{} {name} = {value};", c_type(target.kind));
        } else if self.is_live(target) {
            say!(self.out, "{name} = {value};");
        }
    }

    fn assign(&mut self, target: Var, value: &Expr) {
        let is_size = self.frame.sizes.contains(&target);
        let (name, text) = (
            self.name(target),
            self.with_expressions(|c| if is_size { c.size(value) } else { c.any(value) }),
        );
        match self.env.program.variable(target).space.fixed_bytes() {
            _ if !target.is_memory() => self.set(target, text, value.kind()),
            Some(bytes) => {
                // An output or a constant has had no declaration to give it memory.
                self.out.open(format_args!("if (!{name}.data) {{"));
                self.allocate(target, bytes);
                self.out.close("}");
                say!(self.out, "__builtin_memmove({name}.data, {text}.data, (size_t){bytes});");
            }
            None => say!(self.out, "{name} = rt_share(ctx, {name}, {text});"),
        }
    }

    fn fail_with(&mut self, condition: impl Display, status: impl Display) {
        self.can_fail = true;
        self.out.open(format_args!("if (RT_UNLIKELY({condition})) {{"));
        say!(self.out, "status = {status};");
        self.out.line("goto done;");
        self.out.close("}");
    }

    fn attempt(&mut self, call: impl Display) {
        self.can_fail = true;
        say!(self.out, "if (RT_UNLIKELY(status = {call})) goto done;");
    }

    fn allocate(&mut self, memory: Var, bytes: impl Display) {
        let name = self.name(memory);
        say!(self.out, "{name} = rt_allocate(ctx, {name}, {bytes});");
        self.fail_with(format_args!("!{name}.data"), "RT_OUT_OF_MEMORY");
    }

    fn free(&mut self, memory: Var) {
        let release = if self.loop_depth > 0 { "rt_release_or_keep" } else { "rt_release" };
        say!(self.out, "{name} = {release}(ctx, {name});", name = self.name(memory));
    }

    fn array(&mut self, var: Var, element: Type, contents: &Contents) {
        let (name, length) = (self.name(var), contents.len().max(1));
        // Constant data can stay in a chip's flash.
        let qualifier = if self.env.converter.writable.contains(&var) { "" } else { "const " };
        let head = format!("static {qualifier}{} {name}_data[{length}] = {{", stored_type(element));
        match contents {
            Contents::Listed(values) if !values.is_empty() => {
                self.out.open(head);
                values
                    .chunks(12)
                    .for_each(|row| say!(self.out, "{},", commas(row.iter().map(stored_literal))));
                self.out.close("};");
            }
            _ => say!(self.out, "{head}0}};"),
        }
        let reference = format!("(struct rt_mem){{(void *){name}_data, NULL}}");
        if self.frame.assigned.contains(&var) {
            self.references.push(var);
            say!(self.out, "{name} = rt_share(ctx, {name}, {reference});");
        } else {
            say!(self.out, "struct rt_mem {name} = {reference};");
        }
    }

    fn element(&self, cell: &Cell) -> String {
        format!(
            "(({} *){}.data)[{}]",
            stored_type(cell.element),
            self.name(cell.memory),
            self.expr(&cell.index)
        )
    }

    fn read(&self, cell: &Cell) -> String {
        match cell.element {
            Type::Unit => "false".into(),
            _ if cell.volatile => self.load(cell),
            element => decode(element, stored(element), &self.element(cell)),
        }
    }

    fn copy(&mut self, copy: &StridedCopy) {
        let size = copy.element.bytes();
        let list = |exprs: &[Expr]| commas(exprs.iter().map(|expr| self.expr(expr)));
        let start = |view: &View| format!("{}.data, {}", self.name(view.memory), self.expr(&view.offset));
        let call = match copy.shape.len() {
            0 => format!("rt_copy_1d(ctx, {size}, 1, {}, 1, {}, 1);", start(&copy.to), start(&copy.from)),
            1 => {
                let views =
                    [&copy.to, &copy.from].map(|view| format!("{}, {}", start(view), list(&view.strides)));
                format!("rt_copy_1d(ctx, {size}, {}, {});", list(&copy.shape), commas(views))
            }
            rank => {
                let view = |view: &View| {
                    format!("(struct rt_view){{{}, (int64_t[]){{{}}}}}", start(view), list(&view.strides))
                };
                let views = commas([&copy.to, &copy.from].map(view));
                format!("rt_copy(ctx, {size}, {rank}, (int64_t[]){{{}}}, {views});", list(&copy.shape))
            }
        };
        self.out.line(call);
    }

    /// Takes over what a call or an operation gave, with its reference.
    fn receive(&mut self, target: Var, value: String, kind: Kind) {
        if target.is_memory() {
            say!(
                self.out,
                "rt_release(ctx, {});",
                if self.is_live(target) { self.name(target) } else { value.clone() }
            );
        }
        self.set(target, value, kind);
    }

    /// Writes a call. Its results go through temporaries, so that no variable of the program has its address
    /// taken.
    fn call(&mut self, results: &[Var], function: &str, arguments: &[Expr]) {
        let (function, name) = self.env.functions[function].clone();
        self.out.open("{");
        for (index, output) in function.outputs.iter().enumerate() {
            say!(self.out, "{} result{index} = {};", c_type(output.kind), zero(output.kind));
        }
        let outputs = (0..results.len()).map(|index| format!("&result{index}"));
        let inputs = arguments
            .iter()
            .zip(&function.inputs)
            .map(|(argument, input)| self.expr_as(argument, input.kind));
        self.attempt(format_args!(
            "{name}({})",
            commas(["ctx".into()].into_iter().chain(outputs).chain(inputs))
        ));
        for (index, (&result, output)) in results.iter().zip(&function.outputs).enumerate() {
            self.receive(result, format!("result{index}"), output.kind);
        }
        self.out.close("}");
    }

    fn message<'p>(&self, pieces: impl IntoIterator<Item = &'p Piece>) -> String {
        self.with_expressions(|c| c.message(pieces))
    }

    /// Writes an assertion, whose message has the form of Futhark's.
    fn assert(&mut self, condition: &Expr, message: &Message, locations: &[String]) {
        let mut ending = String::from(if locations.is_empty() { "\n" } else { "\n\nBacktrace:\n" });
        let width = locations.len().to_string().len() + 1;
        for (depth, location) in locations.iter().enumerate() {
            ending += &format!("{} #{depth:<width$} {location}\n", if depth == 0 { "->" } else { "  " });
        }
        let (opening, ending) = (Piece::Text("Error: ".into()), Piece::Text(ending));
        let message = self.message([&opening].into_iter().chain(&message.pieces).chain([&ending]));
        self.fail_with(
            format!("!{}", self.expr(condition)),
            format_args!("RT_FAIL(ctx, RT_PROGRAM_ERROR, {message})"),
        );
    }

    /// Opens a block that declares the closure `task`.
    fn pack(&mut self, site: usize, fields: Vec<String>) {
        self.out.open("{");
        self.out.open(format_args!("struct closure{site} task = {{"));
        [".ctx = ctx".into()].into_iter().chain(fields).for_each(|field| say!(self.out, "{field},"));
        self.out.close("};");
    }

    fn operation(&mut self, operation: &Operation) {
        let (closure, OperationCallee { site, versions }) =
            self.operations.next().expect("a closure for each operation");
        let field = |prefix, var: &Var| format!(".{prefix}_{} = {}", self.env.name(*var), self.name(*var));
        let captures = closure.captures.iter().map(|var| field("free", var));
        let fields = captures.chain(closure.results.iter().map(|var| field("retval", var))).collect();
        self.pack(*site, fields);

        let schedule = match closure.split {
            Split::Chunks => "GRANULE_DYNAMIC",
            Split::Fine => "GRANULE_STATIC",
            Split::Coarse => "GRANULE_STATIC_COARSE",
            Split::PerThread => "GRANULE_STATIC_PER_THREAD",
        };
        let mut limit = operation.max_subtasks.as_ref().map_or("INT64_MAX".into(), |limit| self.expr(limit));
        if operands::uses_slots(operation) {
            limit = format!("smin64({limit}, {})", operands::SLOTS);
        }
        let (length, nested) =
            (self.expr(&operation.iterations), versions.get(1).map_or("NULL", String::as_str));
        self.attempt(format_args!(
            "rt_prepare(ctx, {site}, {length}, {schedule}, {limit}, {}, {nested}, &task)",
            versions[0]
        ));
        for &result in &closure.results {
            self.receive(result, format!("task.retval_{}", self.env.name(result)), result.kind);
        }
        self.out.close("}");
    }

    fn parallel_loop(&mut self, is_atomic: bool) {
        let LoopCallee { site, function, captures } = self.loops.next().expect("a function for each loop");
        let field = |var: &Var| match (self.name(*var), var.is_memory()) {
            (name, true) => format!(".free_{name} = rt_borrow({name})"),
            (name, false) => format!(".free_{name} = {name}"),
        };
        let fields =
            [".subtasks = plan.subtasks".into()].into_iter().chain(captures.iter().map(field)).collect();
        self.pack(*site, fields);
        self.attempt(format_args!("rt_execute(ctx, {site}, &plan, {is_atomic}, {function}, &task)"));
        self.out.close("}");
    }
}
