//! The text form: Futhark's ImpCode, and a spelling for what its printer omits.

mod expressions;
mod interface;
mod print;
mod scanner;
mod statements;
mod strings;

use std::borrow::Cow;
use std::collections::HashMap;

pub(crate) use scanner::Scanner;

use crate::error::{Error, Position, Result, ensure};
use crate::ir::{Definition, Function, Kind, Program, Space, Type, Var};
use crate::limits::TEXT_BYTES;

impl Program {
    /// Reads and checks a program.
    ///
    /// ```
    /// let error = granule_codegen::Program::parse("Function f:\n  Body:\n    x <- 1i32").unwrap_err();
    /// assert_eq!(error.to_string(), "3:5: `x` is not declared");
    /// ```
    ///
    /// # Errors
    ///
    /// The first mistake in the syntax, a name or a type, or the first of the [limits](crate::limits) that is exceeded.
    pub fn parse(text: &str) -> std::result::Result<Self, Error> {
        let mut parser = Parser::new(text)?;
        parser.file()?;
        crate::check::check(&parser.program)?;
        Ok(parser.program)
    }
}

/// Reads what stands between the braces of `types { }`.
pub(crate) fn parse_definitions(text: &str) -> Result<Vec<Definition>> {
    let mut parser = Parser::new(text)?;
    parser.definitions()?;
    parser.text.expect_end("`type`")?;
    Ok(parser.program.types)
}

/// The form in which names are compared. Futhark breaks the source text in a name over lines, and indents it to
/// suit each place where it stands.
fn key(name: &str) -> Cow<'_, str> {
    if name.contains("<{") { name.split_whitespace().collect::<String>().into() } else { name.into() }
}

/// Names are resolved as they are read, since a statement's form depends on what its names stand for.
struct Parser<'a> {
    text: Scanner<'a>,
    program: Program,
    /// The declarations of each name, the visible one last.
    visible: HashMap<String, Vec<Var>>,
    /// The variables of all open scopes.
    declared: Vec<Var>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Result<Self> {
        let start = Position { line: 1, column: 1 };
        ensure!(text.len() <= TEXT_BYTES, start, "the text is over the limit of {} MiB", TEXT_BYTES >> 20);
        let text = Scanner::new(text);
        Ok(Self { text, program: Program::empty(), visible: HashMap::new(), declared: vec![], depth: 0 })
    }

    fn file(&mut self) -> Result<()> {
        ensure!(!self.text.is_at_end(), self.text.position(), "there is no program here");
        if self.text.eat_word("types") {
            self.text.expect("{")?;
            self.definitions()?;
            self.text.expect("}")?;
        }
        if self.text.eat("Constants:") {
            self.program.constants = self.parameters()?;
        }
        if self.text.eat("Initialisation:") {
            self.program.initialisation = self.scoped(Self::statements)?;
        }
        while self.text.eat_word("Function") {
            let function = self.scoped(Self::function)?;
            self.program.functions.push(function);
        }
        self.text.expect_end("`Function`")
    }

    fn function(&mut self) -> Result<Function> {
        let at = self.text.position();
        let name = self.text.name()?.into();
        self.text.expect(":")?;
        let inputs = if self.text.eat("Inputs:") { self.parameters()? } else { vec![] };
        let outputs = if self.text.eat("Outputs:") { self.parameters()? } else { vec![] };
        let entry =
            if self.text.eat("Entry:") && self.text.eat("Name:") { Some(self.entry()?) } else { None };
        self.text.expect("Body:")?;
        Ok(Function { at, name, inputs, outputs, entry, body: self.statements()? })
    }

    fn parameters(&mut self) -> Result<Vec<Var>> {
        let mut parameters = vec![];
        while let Some((kind, space)) = self.kind()? {
            let name = self.text.name()?;
            let var = self.declare(&name, kind);
            self.program.variables[var.index()].space = space;
            parameters.push(var);
        }
        Ok(parameters)
    }

    /// A scalar type, or `mem` and its space, if one comes next.
    fn kind(&mut self) -> Result<Option<(Kind, Space)>> {
        if self.text.eat_word("mem") {
            return Ok(Some((Kind::Memory, self.space()?)));
        }
        Ok(self.text.eat_mapped(Type::named).map(|ty| (Kind::Scalar(ty), Space::Default)))
    }

    fn ty(&mut self) -> Result<Type> {
        self.text.eat_mapped(Type::named).ok_or_else(|| self.text.expected("a scalar type"))
    }

    fn space(&mut self) -> Result<Space> {
        if !self.text.eat("@") {
            return Ok(Space::Default);
        }
        self.text.eat("@");
        let shape = self.bracketed(|parser| {
            let (at, size) = (parser.text.position(), parser.text.count()?);
            u32::try_from(size).map_err(|_| at.error(format!("{size} is too large for a fixed space")))
        })?;
        Ok(if shape.is_empty() {
            Space::Named(self.text.name()?.into())
        } else {
            Space::Fixed(shape, self.ty()?)
        })
    }

    fn declare(&mut self, name: &str, kind: Kind) -> Var {
        let var = self.program.add_variable(name.into(), kind);
        self.visible.entry(key(name).into()).or_default().push(var);
        self.declared.push(var);
        var
    }

    fn resolve(&self, name: &str, at: Position) -> Result<Var> {
        let var = self.visible.get(&*key(name)).and_then(|vars| vars.last());
        var.copied().ok_or_else(|| at.error(format!("`{name}` is not declared")))
    }

    fn var(&mut self) -> Result<Var> {
        let at = self.text.position();
        let name = self.text.name()?;
        self.resolve(&name, at)
    }

    fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = self.declared.len();
        let result = inside(self);
        for var in self.declared.drain(outer..) {
            self.visible.get_mut(&*key(self.program.name(var))).and_then(Vec::pop);
        }
        result
    }

    fn between<T>(
        &mut self,
        open: &str,
        close: &str,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.text.expect(open)?;
        let result = inside(self)?;
        self.text.expect(close)?;
        Ok(result)
    }

    /// Items with commas between them.
    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.text.expect(open)?;
        let mut items = vec![];
        while !self.text.eat(close) {
            if !items.is_empty() && !self.text.eat(",") {
                return Err(self.text.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Any number of items, each in square brackets.
    fn bracketed<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![];
        while self.text.starts_with("[") {
            items.push(self.between("[", "]", &mut item)?);
        }
        Ok(items)
    }
}
