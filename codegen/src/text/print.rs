//! Prints a program as text that parses back.

use std::fmt::{self, Display};

use super::scanner::{is_in_word, literal, name_length};
use super::statements::is_keyword;
use super::strings::Quoted;
use crate::ir::{
    Action, Cell, Contents, Definition, Entry, Expr, Function, Layout, Leaf, Message, Node, Operation, Piece,
    Program, Space, Spelling, Statement, Value, ValueType, Var, View,
};
use crate::lines::{Lines, brackets, commas, joined, say};

impl Display for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { program: self, out: Lines::default() };
        printer.file();
        out.write_str(&printer.out.text)
    }
}

/// A name where nothing else could stand.
fn label(name: &str) -> String {
    let ends_in_word = name.bytes().last().is_some_and(|last| is_in_word(last) && last != b'.');
    let is_plain = ends_in_word && !name.starts_with("--") && name.trim_start() == name;
    if is_plain && name_length(name) == name.len() { name.into() } else { format!("${}", Quoted(name)) }
}

fn value_type(ty: &ValueType) -> String {
    match ty {
        ValueType::Plain(leaf) => leaf.to_string(),
        ValueType::Opaque(name) => format!("opaque {}", Quoted(name)),
    }
}

struct Printer<'a> {
    program: &'a Program,
    out: Lines,
}

impl Printer<'_> {
    fn file(&mut self) {
        self.out.open("types {");
        self.program.types.iter().for_each(|definition| self.definition(definition));
        self.out.close("}");
        self.parameters("Constants:", &self.program.constants);
        self.code("Initialisation:", &self.program.initialisation);
        self.program.functions.iter().for_each(|function| self.function(function));
    }

    fn definition(&mut self, definition: &Definition) {
        let form = match (&definition.layout, &definition.rows) {
            (Layout::Leaves(_), None) => "opaque".into(),
            (Layout::Leaves(_), Some((rank, element))) => format!("array {rank}d {}", Quoted(element)),
            (Layout::Record(_), None) => "record".into(),
            (Layout::Record(_), Some((rank, element))) => format!("record_array {rank}d {}", Quoted(element)),
            (Layout::Sum(..), _) => "sum".into(),
        };
        let names = [&definition.name].into_iter().chain(&definition.spelling).map(|name| Quoted(name));
        self.out.open(format_args!("type {} = {form} {{", joined(names, " as ")));
        match &definition.layout {
            Layout::Leaves(leaves) => leaves.iter().for_each(|leaf| self.out.line(leaf)),
            Layout::Record(fields) => {
                fields.iter().for_each(|(name, ty)| say!(self.out, "{}: {}", label(name), value_type(ty)));
            }
            Layout::Sum(leaves, variants) => {
                say!(self.out, "[{}]", commas(leaves));
                for variant in variants {
                    let payload = variant.payload.iter();
                    let payload =
                        payload.map(|(ty, leaves)| format!(" ({}, [{}])", value_type(ty), commas(leaves)));
                    say!(self.out, "#{}{}", label(&variant.name), joined(payload, ""));
                }
            }
        }
        self.out.close("}");
    }

    fn function(&mut self, function: &Function) {
        self.out.open(format_args!("Function {}:", label(&function.name)));
        self.parameters("Inputs:", &function.inputs);
        self.parameters("Outputs:", &function.outputs);
        function.entry.iter().for_each(|entry| self.entry(entry));
        self.code("Body:", &function.body);
        self.out.depth -= 1;
    }

    fn parameters(&mut self, heading: &str, parameters: &[Var]) {
        self.out.open(heading);
        parameters.iter().for_each(|&var| say!(self.out, "{}", self.parameter(var)));
        self.out.depth -= 1;
    }

    fn code(&mut self, heading: &str, statements: &[Statement]) {
        self.out.open(heading);
        self.statements(statements);
        self.out.depth -= 1;
    }

    fn entry(&mut self, entry: &Entry) {
        self.out.open("Entry:");
        say!(self.out, "Name: {}", Quoted(&entry.name));
        self.out.open("Arguments:");
        for (name, value) in &entry.arguments {
            say!(self.out, "{} : {}", label(name), self.value(value));
        }
        self.out.reopen("Results:");
        entry.results.iter().for_each(|value| say!(self.out, "{}", self.value(value)));
        self.out.depth -= 2;
    }

    fn value(&self, value: &Value) -> String {
        let unique = if value.unique { "*" } else { "" };
        let leaves = joined(value.leaves.iter().map(|leaf| self.leaf(leaf)), " ");
        match &value.opaque {
            Some(name) => format!("{unique}opaque {} {{ {leaves} }}", Quoted(name)),
            None if value.unique && value.leaves[0].shape.is_empty() => format!("* {leaves}"),
            None => format!("{unique}{leaves}"),
        }
    }

    fn leaf(&self, leaf: &Leaf) -> String {
        let at = if leaf.shape.is_empty() { "" } else { " at" };
        let sign = if leaf.unsigned { " (unsigned)" } else { "" };
        format!("{}{}{at} {}{sign}", self.indices(&leaf.shape), leaf.element, self.name(leaf.var))
    }

    fn name(&self, var: Var) -> String {
        let name = self.program.name(var);
        // A name that starts like an arrow could pass for one after `call`.
        let is_taken = is_keyword(name) || literal(name).is_some() || name.starts_with("<-");
        if is_taken { format!("${}", Quoted(name)) } else { label(name) }
    }

    fn kind(&self, var: Var) -> String {
        match &self.program.variable(var).space {
            Space::Default => var.kind.to_string(),
            Space::Named(name) => format!("mem@{}", label(name)),
            Space::Fixed(shape, element) => format!("mem@{}{element}", brackets(shape)),
        }
    }

    fn parameter(&self, var: Var) -> String {
        format!("{} {}", self.kind(var), self.name(var))
    }

    fn expr(&self, expr: &Expr) -> String {
        match &expr.node {
            Node::Var(var) => self.name(*var),
            Node::Literal(literal) => literal.to_string(),
            Node::Apply(operator, operands) => {
                let separator = if operator.spelling() == Spelling::Function { ", " } else { ") (" };
                format!(
                    "{operator} ({})",
                    joined(operands.iter().map(|operand| self.expr(operand)), separator)
                )
            }
            Node::TooDeep => unreachable!("the checker refuses it"),
        }
    }

    fn exprs(&self, exprs: &[Expr]) -> String {
        commas(exprs.iter().map(|expr| self.expr(expr)))
    }

    fn indices(&self, exprs: &[Expr]) -> String {
        brackets(exprs.iter().map(|expr| self.expr(expr)))
    }

    fn cell(&self, cell: &Cell) -> String {
        let volatile = if cell.volatile { "volatile " } else { "" };
        format!("{}<{volatile}{}>[{}]", self.name(cell.memory), cell.element, self.expr(&cell.index))
    }

    fn view(&self, view: &View) -> String {
        format!("{} + {} {}", self.name(view.memory), self.expr(&view.offset), self.indices(&view.strides))
    }

    fn message(&self, message: &Message) -> String {
        let pieces = message.pieces.iter().map(|piece| match piece {
            Piece::Text(text) => Quoted(text).to_string(),
            Piece::Value(value) => format!("{} : {}", self.expr(value), value.kind()),
        });
        format!("{{{}}}", commas(pieces))
    }

    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(&statement.action));
    }

    fn block(&mut self, head: impl Display, body: &[Statement]) {
        self.out.open(format_args!("{head} {{"));
        self.statements(body);
        self.out.close("}");
    }

    fn variables(&mut self, word: &str, list: &Option<Vec<Var>>) {
        if let Some(list) = list {
            say!(self.out, "{word} {{ [{}] }}", commas(list.iter().map(|&var| self.parameter(var))));
        }
    }

    fn statement(&mut self, action: &Action) {
        match action {
            Action::Block(body) => self.block("ispc", body),
            Action::For { counter, start, end, body } => {
                let (counter, end) = (self.name(*counter), self.expr(end));
                match start {
                    Some(start) => {
                        self.block(format!("foreach {counter} = {} to {end}", self.expr(start)), body)
                    }
                    None => self.block(format!("for {counter} < {end}"), body),
                }
            }
            Action::While(condition, body) => self.block(format!("while {}", self.expr(condition)), body),
            Action::If { arms, otherwise } => self.conditional(arms, otherwise),
            Action::Operation(operation) => self.operation(operation),
            Action::Loop(parallel) => {
                self.out.open(format_args!("parloop {} {{", label(&parallel.name)));
                self.variables("params", &parallel.captures);
                self.block(if parallel.is_atomic { "atomic body" } else { "body" }, &parallel.body);
                self.out.close("}");
            }
            _ => self.out.line(self.simple(action)),
        }
    }

    fn conditional(&mut self, arms: &[(Expr, Vec<Statement>)], otherwise: &[Statement]) {
        for (index, (condition, body)) in arms.iter().enumerate() {
            let head = format!("if {} then {{", self.expr(condition));
            if index == 0 {
                self.out.open(head)
            } else {
                self.out.reopen(format!("}} else {head}"))
            }
            self.statements(body);
        }
        if !otherwise.is_empty() {
            self.out.reopen("} else {");
            self.statements(otherwise);
        }
        self.out.close("}");
    }

    fn operation(&mut self, operation: &Operation) {
        self.out.open(format_args!("SegOp {} {{", label(&operation.name)));
        say!(self.out, "scheduling {{ {:?} }}", operation.schedule);
        say!(self.out, "iter {{ {} }}", self.expr(&operation.iterations));
        if let Some(limit) = &operation.max_subtasks {
            say!(self.out, "max_subtasks {{ {} }}", self.expr(limit));
        }
        self.variables("free", &operation.captures);
        self.block("seq", &operation.outer);
        operation.nested.iter().for_each(|nested| self.block("par", nested));
        self.variables("retvals", &operation.results);
        self.out.close("}");
    }

    /// A statement of one line.
    fn simple(&self, action: &Action) -> String {
        let name = |var: &Var| self.name(*var);
        match action {
            Action::Comment(text) => format!("-- {text}").trim_end().into(),
            Action::Declare(var) => {
                format!("var {}: {}", name(var), self.kind(*var))
            }
            Action::Array(var, element, contents) => match contents {
                Contents::Listed(values) => {
                    format!("array {} : {element} = {{{}}}", name(var), self.exprs(values))
                }
                Contents::Zeros(count) => format!("array {} : {element} = {{0}} * {count}", name(var)),
            },
            Action::Allocate(var, bytes) => format!("{} <- malloc({})", name(var), self.expr(bytes)),
            Action::Free(var) => format!("free({})", name(var)),
            Action::Assign(var, value) => format!("{} <- {}", name(var), self.expr(value)),
            Action::Read(var, cell) => format!("{} <- {}", name(var), self.cell(cell)),
            Action::Write(cell, value) => format!("{} <- {}", self.cell(cell), self.expr(value)),
            Action::Copy(copy) => {
                let (shape, to, from) =
                    (self.indices(&copy.shape), self.view(&copy.to), self.view(&copy.from));
                format!("lmadcopy_{}d_{}({shape}, {to}, {from})", copy.shape.len(), copy.element)
            }
            Action::Call { results, function, arguments } => {
                let arrow = if results.is_empty() { "" } else { " <- " };
                let results = commas(results.iter().map(name));
                format!("call {results}{arrow}{}({})", label(function), self.exprs(arguments))
            }
            Action::Assert { message, condition, locations } => {
                let locations =
                    joined(locations.iter().map(|location| format!(", {}", Quoted(location))), "");
                format!("assert({}, {}{locations})", self.message(message), self.expr(condition))
            }
            Action::Trace(message) => format!("trace ({})", self.message(message)),
            Action::Debug(text, None) => format!("debug ({})", Quoted(text)),
            Action::Debug(text, Some(value)) => format!("debug ({}, {})", Quoted(text), self.expr(value)),
            Action::LoopBounds(start, end) => {
                format!("({}, {}) <- get_loop_bounds()", name(start), name(end))
            }
            Action::SubtaskId(var) => format!("{} <- get_task_id()", name(var)),
            Action::SubtaskCount(var) => format!("{} <- get_num_tasks()", name(var)),
            Action::Atomic { old, op, cell, value } => {
                format!("{} <- {}({}, {})", name(old), op.name(), self.cell(cell), self.expr(value))
            }
            Action::CompareExchange { succeeded, cell, expected, value } => {
                let operands = commas([self.cell(cell), name(expected), self.expr(value)]);
                format!("{} <- atomic_compare_exchange({operands})", name(succeeded))
            }
            Action::Lock(table, key) => format!("lock({}, {})", Quoted(table), self.expr(key)),
            Action::Unlock(table) => format!("unlock({})", Quoted(table)),
            Action::UnknownAtomic => "AtomicOp".into(),
            _ => unreachable!("statements with blocks take several lines"),
        }
    }
}
