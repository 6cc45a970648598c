//! A library's functions for its types and entry points. Each only hands its arguments to the support code.

use std::collections::HashSet;

use super::names::comment;
use super::symbols::{self, Symbols, element_type};
use super::tables::{array, entries};
use crate::check::{Class, Resolved};
use crate::error::{Position, Result, ensure};
use crate::ir::{Entry, LeafType, Program};
use crate::lines::{Lines, commas, say};

#[derive(Default)]
pub(super) struct Api {
    pub declarations: Lines,
    pub definitions: Lines,
}

pub(super) fn emit(program: &Program, symbols: &Symbols) -> Result<Api> {
    let mut writer = Writer { symbols, api: Api::default(), taken: HashSet::new(), at: Position::default() };
    let handles = || symbols.types.all.iter().enumerate().filter(|&(index, _)| !symbols.is_scalar(index));
    writer.api.declarations.blank();
    for (index, ty) in handles() {
        writer.at = ty.at;
        writer.claim(symbols.structure(index))?;
        say!(writer.api.declarations, "{};", symbols.structure(index));
    }
    handles().try_for_each(|(index, ty)| writer.handle(index, ty))?;
    writer
        .api
        .declarations
        .line("\n/* Entry points: the results, then the arguments. On failure nothing is given. */");
    for (index, (function, entry)) in entries(program).enumerate() {
        writer.at = function.at;
        writer.entry(index, entry)?;
    }
    Ok(writer.api)
}

/// Parameters, each with the pointer by which the support code gets it.
type Ports = Vec<(String, String)>;

fn declarations(ports: &Ports) -> impl Iterator<Item = String> {
    ports.iter().map(|(declaration, _)| declaration.clone())
}

fn pointers<'a>(ports: impl IntoIterator<Item = &'a (String, String)>) -> String {
    array("void *const", ports.into_iter().map(|(_, pointer)| pointer))
}

/// `int64_t` parameters, and an array of them.
fn numbers(prefix: &str, count: usize) -> (String, String) {
    let names = || (0..count).map(|axis| format!("{prefix}{axis}"));
    (commas(names().map(|name| format!("int64_t {name}"))), array("int64_t", names()))
}

struct Writer<'a> {
    symbols: &'a Symbols<'a>,
    api: Api,
    taken: HashSet<String>,
    at: Position,
}

impl Writer<'_> {
    fn claim(&mut self, symbol: String) -> Result<()> {
        ensure!(
            !self.taken.contains(&symbol),
            self.at,
            "two names would both be `{symbol}` in C; rename one"
        );
        self.taken.insert(symbol);
        Ok(())
    }

    /// Declares and defines a function that takes the context first, and returns the expression `value`.
    fn define(
        &mut self,
        result: &str,
        name: String,
        parameters: impl IntoIterator<Item = String>,
        value: String,
    ) -> Result<()> {
        let parameters = commas(["struct futhark_context *ctx".into()].into_iter().chain(parameters));
        say!(self.api.declarations, "{result}{name}({parameters});");
        say!(self.api.definitions, "\n{result}{name}({parameters}) {{\n  return {value};\n}}");
        self.claim(name)
    }

    fn inputs(&self, prefix: &str, types: impl Iterator<Item = usize>) -> Ports {
        let port = |(index, ty)| {
            let address = if self.symbols.is_scalar(ty) { "&" } else { "" };
            (format!("const {}{prefix}{index}", self.symbols.c_type(ty)), format!("{address}{prefix}{index}"))
        };
        types.enumerate().map(port).collect()
    }

    fn outputs(&self, types: impl Iterator<Item = usize>) -> Ports {
        let port = |(index, ty)| (format!("{}*out{index}", self.symbols.c_type(ty)), format!("out{index}"));
        types.enumerate().map(port).collect()
    }

    fn entry(&mut self, index: usize, entry: &Entry) -> Result<()> {
        let types = self.symbols.types;
        let inputs = self.inputs("in", entry.arguments.iter().map(|(_, value)| types.of(value)));
        let outputs = self.outputs(entry.results.iter().map(|value| types.of(value)));
        let call = format!("rt_api_call(ctx, &rt_entry{index}, {})", pointers(inputs.iter().chain(&outputs)));
        self.define(
            "int ",
            symbols::entry(&entry.name),
            declarations(&outputs).chain(declarations(&inputs)),
            call,
        )
    }

    fn handle(&mut self, index: usize, ty: &Resolved) -> Result<()> {
        self.at = ty.at;
        say!(self.api.declarations, "\n{}", comment(&ty.name));
        let free = format!("rt_api_free(ctx, &rt_type{index}, value)");
        self.define("int ", self.symbols.function("free", index), [self.value(index)], free)?;
        match &ty.class {
            Class::Plain(leaf) => return self.array(index, *leaf),
            Class::Opaque => {}
            Class::Record => self.record(index, ty)?,
            Class::Sum { variants, tagged } => self.sum(index, variants, *tagged)?,
        }
        ty.rows.iter().try_for_each(|&(rank, element)| self.rows(index, rank, element))?;

        let parameters =
            [format!("const {}", self.value(index)), "void **buffer".into(), "size_t *size".into()];
        let store = format!("rt_api_store(ctx, &rt_type{index}, value, buffer, size)");
        self.define("int ", self.symbols.function("store", index), parameters, store)?;
        let restore = format!("rt_api_restore(ctx, &rt_type{index}, buffer)");
        let name = self.symbols.function("restore", index);
        self.define(&self.symbols.c_type(index), name, ["const void *buffer".into()], restore)
    }

    /// The parameter for the value that a function is about.
    fn value(&self, ty: usize) -> String {
        format!("{}value", self.symbols.c_type(ty))
    }

    fn array(&mut self, ty: usize, leaf: LeafType) -> Result<()> {
        let (symbols, element) = (self.symbols, element_type(leaf));
        let (sizes, shape) = numbers("dim", leaf.rank);
        for (verb, data) in [("new", format!("const {element}")), ("new_raw", "unsigned char".into())] {
            let make = format!("rt_api_new_array(ctx, &rt_type{ty}, data, {shape}, {})", verb == "new_raw");
            self.define(
                &symbols.c_type(ty),
                symbols.function(verb, ty),
                [format!("{data} *data"), sizes.clone()],
                make,
            )?;
        }
        let values = format!("rt_api_values(ctx, &rt_type{ty}, value, data)");
        self.define(
            "int ",
            symbols.function("values", ty),
            [self.value(ty), format!("{element} *data")],
            values,
        )?;
        let raw = "rt_api_data(ctx, value)".into();
        self.define("unsigned char *", symbols.function("values_raw", ty), [self.value(ty)], raw)?;
        self.rows(ty, leaf.rank, symbols.types.element_of(leaf))
    }

    fn rows(&mut self, ty: usize, rank: usize, element: usize) -> Result<()> {
        let (indices, list) = numbers("i", rank);
        let parameters = [format!("{}*out", self.symbols.c_type(element)), self.value(ty), indices];
        let index = format!("rt_api_index(ctx, &rt_type{ty}, &rt_type{element}, out, value, {rank}, {list})");
        self.define("int ", self.symbols.function("index", ty), parameters, index)?;
        let shape = "rt_api_shape(ctx, value)".into();
        self.define("const int64_t *", self.symbols.function("shape", ty), [self.value(ty)], shape)
    }

    /// A function that makes a value of `parts`, which are numbered from `first`.
    fn join(&mut self, name: String, ty: usize, variant: isize, first: usize, count: usize) -> Result<()> {
        let Resolved { parts, rows, .. } = &self.symbols.types.all[ty];
        let inputs = self.inputs("v", parts[first..][..count].iter().map(|part| part.ty));
        let (rank, given) = (rows.map_or(0, |(rank, _)| rank), pointers(&inputs));
        let join =
            format!("rt_api_join(ctx, &rt_type{ty}, out, {variant}, {rank}, {first}, {count}, {given})");
        let out = format!("{}*out", self.symbols.c_type(ty));
        self.define("int ", name, [out].into_iter().chain(declarations(&inputs)), join)
    }

    fn split(&mut self, name: String, ty: usize, variant: isize, first: usize, count: usize) -> Result<()> {
        let outputs =
            self.outputs(self.symbols.types.all[ty].parts[first..][..count].iter().map(|part| part.ty));
        let split = format!(
            "rt_api_split(ctx, &rt_type{ty}, value, {variant}, {first}, {count}, {})",
            pointers(&outputs)
        );
        self.define("int ", name, declarations(&outputs).chain([format!("const {}", self.value(ty))]), split)
    }

    fn record(&mut self, index: usize, record: &Resolved) -> Result<()> {
        for (field, part) in record.parts.iter().enumerate() {
            self.split(self.symbols.member_function("project", index, &part.name), index, -1, field, 1)?;
        }
        let verb = if record.rows.is_some() { "zip" } else { "new" };
        self.join(self.symbols.function(verb, index), index, -1, 0, record.parts.len())
    }

    fn sum(&mut self, ty: usize, variants: &[(String, usize)], tagged: bool) -> Result<()> {
        let mut first = 0;
        for (number, (name, count)) in (0..).zip(variants) {
            let variant = if tagged { number } else { -1 };
            self.join(self.symbols.member_function("new", ty, name), ty, variant, first, *count)?;
            self.split(self.symbols.member_function("destruct", ty, name), ty, variant, first, *count)?;
            first += count;
        }
        let variant = format!("rt_api_variant(ctx, &rt_type{ty}, value, {tagged})");
        self.define(
            "int ",
            self.symbols.function("variant", ty),
            [format!("const {}", self.value(ty))],
            variant,
        )
    }
}
