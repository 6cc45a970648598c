//! Describes the types and the entry points to the support code, which does the rest from these tables.

use std::collections::HashMap;

use super::environment::Environment;
use super::expr::{c_type, decode, encode, stored, zero};
use super::names::{comment, string};
use crate::check::{Class, Resolved, Types};
use crate::ir::{Entry, Expr, Function, Kind, Leaf, Program, Var};
use crate::lines::{Lines, commas, say};

pub(super) struct Tables {
    pub code: Lines,
    /// Macros that size the support code's arrays.
    pub limits: String,
}

/// Each entry point with its function, in the order of their tables.
pub(super) fn entries(program: &Program) -> impl Iterator<Item = (&Function, &Entry)> {
    program.functions.iter().filter_map(|function| Some((function, function.entry.as_ref()?)))
}

/// A compound literal for an array, or `NULL` if it would be empty, which C does not allow.
pub(super) fn array(ty: &str, items: impl IntoIterator<Item: std::fmt::Display>) -> String {
    let items = commas(items);
    if items.is_empty() { "NULL".into() } else { format!("(const {ty}[]){{{items}}}") }
}

impl Tables {
    pub fn emit(program: &Program, types: &Types, env: &Environment) -> Self {
        let mut out = Lines::default();
        out.line("\n/* ---- The program's types and entry points ---- */\n");
        types.all.iter().enumerate().for_each(|(index, ty)| describe_type(&mut out, index, ty));
        let all_types = (0..types.all.len()).map(|index| format!("&rt_type{index}"));
        say!(out, "RT_SUPPORT const struct rt_type *const rt_types[] = {{{}, NULL}};", commas(all_types));

        let (mut slots, mut ports) = (1, types.all.iter().map(|ty| ty.parts.len()).max().unwrap_or(0).max(1));
        let mut listed = vec![];
        for (index, (function, entry)) in entries(program).enumerate() {
            EntryTable::new(function, types, env).emit(&mut out, index, entry);
            slots = slots.max(function.inputs.len() + function.outputs.len());
            ports = ports.max(entry.values().count());
            listed.push((&entry.name, format!("&rt_entry{index}")));
        }
        listed.sort();
        let listed = listed.into_iter().map(|(_, table)| table).chain(["NULL".into()]);
        say!(out, "\nRT_SUPPORT const struct rt_entry *const rt_entries[] = {{{}}};", commas(listed));

        let rank = types.all.iter().flat_map(|ty| &ty.leaves).map(|leaf| leaf.rank).fold(1, usize::max);
        let limits =
            format!("#define RT_MAX_RANK {rank}\n#define RT_MAX_SLOTS {slots}\n#define RT_MAX_PORTS {ports}");
        Self { code: out, limits }
    }
}

fn describe_type(out: &mut Lines, index: usize, ty: &Resolved) {
    let kind = match ty.class {
        Class::Plain(leaf) if leaf.rank == 0 => "RT_SCALAR",
        Class::Plain(_) => "RT_ARRAY",
        Class::Record if ty.rows.is_none() => "RT_RECORD",
        _ => "RT_OPAQUE",
    };
    let leaves =
        ty.leaves.iter().map(|leaf| format!("{{RT_{}, {}}}", leaf.element_name().to_uppercase(), leaf.rank));
    let parts = ty.parts.iter().map(|part| {
        format!("\n    {{{}, &rt_type{}, {}}}", string(&part.name), part.ty, array("int", &part.leaves))
    });
    let (leaves, parts) = (array("struct rt_leaf_type", leaves), array("struct rt_part", parts));
    let fields =
        format!("{}, {kind}, {}, {leaves}, {}, {parts}", string(&ty.name), ty.leaves.len(), ty.parts.len());
    say!(out, "static const struct rt_type rt_type{index} = {{{fields}}};");
}

struct EntryTable<'a> {
    function: &'a Function,
    types: &'a Types<'a>,
    env: &'a Environment<'a>,
    slots: HashMap<Var, usize>,
    first_memory_output: usize,
}

impl<'a> EntryTable<'a> {
    fn new(function: &'a Function, types: &'a Types, env: &'a Environment) -> Self {
        let (memory, scalars): (Vec<_>, Vec<_>) =
            function.outputs.iter().partition(|output| output.is_memory());
        let first_memory_output = function.inputs.len() + scalars.len();
        let slots = function.inputs.iter().copied().chain(scalars).chain(memory).zip(0..).collect();
        Self { function, types, env, slots, first_memory_output }
    }

    fn slot(&self, var: Var) -> String {
        let member = if let Kind::Scalar(ty) = var.kind { stored(ty).name() } else { "mem" };
        format!("slots[{}].{member}", self.slots[&var])
    }

    fn size(&self, size: &Expr) -> String {
        match size.as_var().map(|var| (var, self.slots.get(&var))) {
            Some((_, Some(slot))) => format!("{{RT_IN_SLOT, {slot}}}"),
            Some((constant, None)) => {
                format!("{{RT_IN_CONSTANT, offsetof(struct rt_constants, {})}}", self.env.name(constant))
            }
            None => format!("{{RT_FIXED, {}}}", size.as_integer().expect("the checker allows nothing else")),
        }
    }

    fn binding(&self, leaf: &Leaf) -> String {
        let shape = array("struct rt_size", leaf.shape.iter().map(|size| self.size(size)));
        format!("{{{}, {shape}}}", self.slots[&leaf.var])
    }

    fn emit(&self, out: &mut Lines, index: usize, entry: &Entry) {
        say!(out, "\n{}", comment(&entry.name));
        self.runner(out, index);
        let ports = entry.values().map(|value| {
            let bindings = array("struct rt_binding", value.leaves.iter().map(|leaf| self.binding(leaf)));
            format!("\n    {{&rt_type{}, {}, {bindings}}}", self.types.of(value), value.unique)
        });
        let counts = [self.first_memory_output, self.slots.len(), entry.arguments.len(), entry.results.len()];
        let (name, ports) = (string(&entry.name), array("struct rt_port", ports));
        say!(
            out,
            "static const struct rt_entry rt_entry{index} = {{{name}, rt_run{index}, {}, {ports}}};",
            commas(counts)
        );
    }

    /// Writes a C function that calls the entry point's function with its parameters in slots.
    fn runner(&self, out: &mut Lines, index: usize) {
        let Function { name, inputs, outputs, .. } = self.function;
        out.open(format_args!(
            "static int rt_run{index}(struct futhark_context *ctx, union rt_slot *slots) {{"
        ));
        let mut arguments = vec!["ctx".into()];
        for (index, output) in outputs.iter().enumerate() {
            say!(out, "{} out{index} = {};", c_type(output.kind), zero(output.kind));
            arguments.push(format!("&out{index}"));
        }
        let convert = |var: &Var, how: fn(_, _, &str) -> String, text: String| match var.kind {
            Kind::Scalar(ty) => how(ty, stored(ty), &text),
            Kind::Memory => text,
        };
        arguments.extend(inputs.iter().map(|input| convert(input, decode, self.slot(*input))));
        say!(out, "int status = {}({});", self.env.functions[name.as_str()].1, commas(arguments));
        for (index, output) in outputs.iter().enumerate() {
            say!(out, "{} = {};", self.slot(*output), convert(output, encode, format!("out{index}")));
        }
        if self.slots.is_empty() {
            out.line("(void)slots;");
        }
        out.line("return status;");
        out.close("}");
    }
}
