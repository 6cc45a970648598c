//! Makes a C function of each frame: its parameters or closure, and the references that it must give up.

use std::collections::BTreeSet;

use super::environment::Environment;
use super::expr::{c_type, zero};
use super::names::{Identifiers, comment, plain};
use super::statements::{Body, Callees, Emitted, LoopCallee, OperationCallee, Role};
use crate::closure::{Closure, Converter, Frame};
use crate::error::Result;
use crate::ir::{Action, Function, Loop, Operation, Program, Statement, Var, visit};
use crate::lines::{Lines, commas, say};

const BARE_ATOMIC: &str = "Futhark printed this atomic without its operator and operands, so its meaning is unknown; \
                           compile the .fut file instead";

/// An operation or a loop, as the scheduler and the profile know it.
pub(super) struct Site {
    name: String,
    is_operation: bool,
}

/// The program's functions in C.
pub(super) struct Functions<'a> {
    pub env: Environment<'a>,
    pub code: Lines,
    pub constants: Lines,
    pub sites: Vec<Site>,
    identifiers: Identifiers,
}

/// What a C function has around its statements.
#[derive(Default)]
struct Skeleton {
    signature: String,
    /// Parameters that the statements may not use.
    unused: Vec<String>,
    opening: Vec<String>,
    /// Each result, and where it goes on success.
    results: Vec<(Var, String)>,
    /// The references that the function holds, apart from those it declares.
    owned: Vec<Var>,
}

impl<'a> Functions<'a> {
    pub fn emit(program: &'a Program) -> Result<Self> {
        let mut functions = Self {
            env: Environment::new(program),
            code: Lines::default(),
            constants: Lines::default(),
            sites: vec![],
            identifiers: Identifiers::default(),
        };
        functions.declare_globals();
        functions.initialisation()?;
        functions.env.converter = Converter::new(program, false);
        program.functions.iter().try_for_each(|function| functions.function(function))?;
        Ok(functions)
    }

    fn assign_name(&mut self, var: Var) {
        self.env.names[var.index()] = self.identifiers.fresh(self.env.program.name(var), var.index());
    }

    /// A fresh name for something at file scope.
    fn global(&mut self, name: &str) -> String {
        self.identifiers.fresh(name, self.code.text.len() + self.env.functions.len())
    }

    fn declare_globals(&mut self) {
        self.constants.open("\nstruct rt_constants {");
        self.constants.line("char never_empty;");
        for &constant in &self.env.program.constants {
            self.assign_name(constant);
            say!(self.constants, "{} {};", c_type(constant.kind), self.env.names[constant.index()]);
        }
        self.constants.close("};");
        self.code.blank();
        for table in 0..self.env.lock_tables.len() {
            say!(self.code, "RT_SUPPORT int32_t locks{table}[RT_LOCKS];");
        }
        for (index, function) in self.env.program.functions.iter().enumerate() {
            let name = self.identifiers.fresh(&format!("fn_{}", function.name), index);
            let outputs = function.outputs.iter().map(|output| format!("{} *", c_type(output.kind)));
            let inputs = function.inputs.iter().map(|input| c_type(input.kind).into());
            let parameters = ["struct futhark_context *".into()].into_iter().chain(outputs).chain(inputs);
            say!(self.code, "RT_SUPPORT int {name}({});", commas(parameters));
            self.env.functions.insert(&function.name, (function, name));
        }
    }

    /// Names the variables of a function for as long as `emit` takes.
    fn with_locals(
        &mut self,
        mut locals: Vec<Var>,
        body: &[Statement],
        emit: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        visit(body, &mut |statement| {
            if let Action::Declare(var) | Action::Array(var, ..) | Action::For { counter: var, .. } =
                statement.action
            {
                locals.push(var);
            }
        });
        locals.iter().for_each(|&local| self.assign_name(local));
        emit(self)?;
        locals.iter().for_each(|local| self.identifiers.release(&self.env.names[local.index()]));
        Ok(())
    }

    fn initialisation(&mut self) -> Result<()> {
        let Program { constants, initialisation, .. } = self.env.program;
        self.with_locals(vec![], initialisation, |this| {
            let frame = this.env.converter.function(initialisation, constants);
            let signature = "static int rt_initialise(struct futhark_context *ctx)".into();
            this.define(&frame, Role::Initialisation, "init", Skeleton { signature, ..Skeleton::default() })
        })?;
        self.code.open("\nRT_SUPPORT void rt_release_constants(struct futhark_context *ctx) {");
        self.code.line("(void)ctx;");
        for constant in constants.iter().filter(|constant| constant.is_memory()) {
            say!(self.code, "rt_release(ctx, ctx->constants.{});", self.env.names[constant.index()]);
        }
        self.code.close("}");
        Ok(())
    }

    fn function(&mut self, function: &'a Function) -> Result<()> {
        let Function { inputs, outputs, body, .. } = function;
        self.with_locals([&inputs[..], outputs].concat(), body, |this| {
            let frame = this.env.converter.function(body, outputs);
            let mut skeleton = Skeleton::default();
            let mut parameters = vec!["struct futhark_context *ctx".into()];
            for (index, &output) in outputs.iter().enumerate() {
                parameters.push(format!("{} *out{index}", c_type(output.kind)));
                skeleton.opening.push(format!(
                    "{} {} = {};",
                    c_type(output.kind),
                    this.env.name(output),
                    zero(output.kind)
                ));
                skeleton.results.push((output, format!("*out{index}")));
                skeleton.owned.extend(output.is_memory().then_some(output));
            }
            for &input in inputs {
                let name = this.env.name(input);
                parameters.push(format!("{} {name}", c_type(input.kind)));
                if !frame.live.contains(&input) {
                    skeleton.unused.push(name.into());
                } else if input.is_memory() && frame.assigned.contains(&input) {
                    skeleton.opening.push(format!("rt_retain({name});"));
                    skeleton.owned.push(input);
                }
            }
            let name = &this.env.functions[function.name.as_str()].1;
            skeleton.signature =
                format!("{}\nstatic int {name}({})", comment(&function.name), commas(parameters));
            let owner = function.entry.as_ref().map_or(&function.name, |entry| &entry.name);
            this.define(&frame, Role::Function, &plain(owner), skeleton)
        })
    }

    fn add_site(&mut self, owner: &str, name: &str, is_operation: bool) -> (usize, String) {
        let site = self.sites.len();
        let name = format!("{}_{site}", plain(name));
        self.sites.push(Site { name: format!("{}/{name}", &owner[..owner.len().min(64)]), is_operation });
        (site, name)
    }

    /// Defines a closure's struct. `fields` come before the variables.
    fn closure_struct(
        &mut self,
        site: usize,
        fields: &[&str],
        captures: &BTreeSet<Var>,
        results: &BTreeSet<Var>,
    ) {
        self.code.open(format_args!("\nstruct closure{site} {{"));
        ["struct futhark_context *ctx;"].iter().chain(fields).for_each(|field| self.code.line(field));
        for (prefix, vars) in [("free", captures), ("retval", results)] {
            for var in vars {
                say!(self.code, "{} {prefix}_{};", c_type(var.kind), self.env.names[var.index()]);
            }
        }
        self.code.close("};");
    }

    /// The start of a function that gets its variables from a closure.
    fn unpacking(&self, site: usize, frame: &Frame, results: &BTreeSet<Var>, signature: String) -> Skeleton {
        let mut skeleton = Skeleton { signature, ..Skeleton::default() };
        skeleton.opening.push(format!("struct closure{site} *closure = data;"));
        skeleton.opening.push("struct futhark_context *ctx = closure->ctx;".into());
        for &var in frame.free.iter().filter(|&&var| !self.env.converter.is_global(var)) {
            let (name, is_result) = (self.env.name(var), results.contains(&var));
            let mut field = format!("closure->{}_{name}", if is_result { "retval" } else { "free" });
            if is_result {
                skeleton.results.push((var, field.clone()));
            }
            if var.is_memory() && (is_result || frame.assigned.contains(&var)) {
                field = format!("rt_retain({field})");
                skeleton.owned.push(var);
            }
            skeleton.opening.push(format!("{} {name} = {field};", c_type(var.kind)));
        }
        skeleton
    }

    /// Defines an operation's closure and versions.
    fn operation(
        &mut self,
        owner: &str,
        operation: &Operation,
        closure: &Closure,
    ) -> Result<OperationCallee> {
        let (site, name) = self.add_site(owner, &operation.name, true);
        self.closure_struct(site, &[], &closure.captures, &closure.results);
        let mut names = vec![];
        for (frame, version) in closure.versions.iter().zip(["outer", "nested"]) {
            let function = self.global(&format!("{version}_{name}"));
            let parameters = "void *data, granule_plan *handle, int64_t length, int subtasks, int worker";
            let mut skeleton =
                self.unpacking(site, frame, &closure.results, format!("static int {function}({parameters})"));
            skeleton.opening.push("const struct rt_plan plan = {handle, length, subtasks};".into());
            skeleton.unused.extend(["plan", "worker"].map(String::from));
            self.define(frame, Role::Version, owner, skeleton)?;
            names.push(function);
        }
        Ok(OperationCallee { site, versions: names })
    }

    /// Defines a loop's closure and body.
    fn parallel_loop(&mut self, owner: &str, parallel: &Loop, frame: &Frame) -> Result<LoopCallee> {
        let (site, name) = self.add_site(owner, &parallel.name, false);
        let captures = frame.free.iter().copied().filter(|&var| !self.env.converter.is_global(var)).collect();
        self.closure_struct(site, &["int subtasks;"], &captures, &BTreeSet::new());
        let function = self.global(&format!("loop_{name}"));
        let parameters = "void *data, int64_t start, int64_t end, int subtask, int worker";
        let mut skeleton =
            self.unpacking(site, frame, &BTreeSet::new(), format!("static int {function}({parameters})"));
        skeleton.unused.extend(["start", "end", "subtask", "worker"].map(String::from));
        self.define(frame, if parallel.is_atomic { Role::AtomicLoop } else { Role::Loop }, owner, skeleton)?;
        Ok(LoopCallee { site, function, captures })
    }

    /// Defines the operations and loops in `block`, which is a part of `frame`, and adds them to `callees`.
    fn define_inner(
        &mut self,
        frame: &Frame,
        block: &[Statement],
        owner: &str,
        callees: &mut Callees,
    ) -> Result<()> {
        for statement in block {
            match &statement.action {
                Action::UnknownAtomic => return Err(statement.at.error(BARE_ATOMIC)),
                Action::Operation(operation) => {
                    let closure = &frame.operations[callees.operations.len()];
                    callees.operations.push(self.operation(owner, operation, closure)?);
                }
                Action::Loop(parallel) => {
                    let body = &frame.loops[callees.loops.len()];
                    callees.loops.push(self.parallel_loop(owner, parallel, body)?);
                }
                action => {
                    for inner in action.blocks() {
                        self.define_inner(frame, inner, owner, callees)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Emits the frames inside this one, and then this one. `owner` names the program's function that they belong
    /// to, for the profile.
    fn define(&mut self, frame: &Frame, role: Role, owner: &str, skeleton: Skeleton) -> Result<()> {
        let mut callees = Callees::default();
        self.define_inner(frame, frame.body, owner, &mut callees)?;
        let Emitted { statements, references: declared, lock_tables, can_fail } =
            Body::emit(&self.env, frame, role, &callees);
        let Self { code: out, env: Environment { names, converter, .. }, .. } = self;
        let name = |var: Var| &names[var.index()];
        out.open(format_args!("\n{} {{", skeleton.signature));
        skeleton.opening.iter().for_each(|line| out.line(line));
        for &constant in frame.free.iter().filter(|&&var| converter.is_global(var)) {
            let (ty, name) = (c_type(constant.kind), name(constant));
            match constant.is_memory() {
                true => say!(out, "{ty} {name} = rt_borrow(ctx->constants.{name});"),
                false => say!(out, "{ty} {name} = ctx->constants.{name};"),
            }
        }
        declared.iter().for_each(|&var| say!(out, "struct rt_mem {} = RT_NO_MEM;", name(var)));
        lock_tables.iter().for_each(|table| say!(out, "int32_t *held{table} = NULL;"));
        out.line("int status = RT_OK;");
        say!(
            out,
            "{};",
            commas(["ctx".into()].iter().chain(&skeleton.unused).map(|name| format!("(void){name}")))
        );
        out.text += &statements.text;
        for (result, target) in &skeleton.results {
            match result.is_memory() {
                true => say!(out, "{target} = rt_retain({});", name(*result)),
                false => say!(out, "{target} = {};", name(*result)),
            }
        }
        if can_fail {
            out.reopen("done:");
        }
        lock_tables.iter().for_each(|table| say!(out, "rt_unlock(held{table});"));
        skeleton.owned.iter().chain(&declared).for_each(|&var| say!(out, "rt_release(ctx, {});", name(var)));
        out.line("return status;");
        out.close("}");
        Ok(())
    }

    pub fn site_table(&self) -> String {
        let mut out = Lines::default();
        out.open("\nRT_SUPPORT const struct rt_site rt_sites[] = {");
        for Site { name, is_operation } in &self.sites {
            let key = if *is_operation { format!("\"{name}@\" RT_PROGRAM") } else { "NULL".into() };
            say!(out, "{{\"{name}\", {key}}},");
        }
        out.line("{\"\", NULL},");
        out.close("};");
        out.text
    }
}
