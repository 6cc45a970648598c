//! What the emitter looks up while it writes statements and tables.

use std::collections::HashMap;

use crate::closure::Converter;
use crate::ir::{Function, Program, Var};

pub(super) struct Environment<'a> {
    pub program: &'a Program,
    /// Each function with its name in C, by its name in the program.
    pub functions: HashMap<&'a str, (&'a Function, String)>,
    /// Each variable's name in C. A constant keeps its name throughout, and any other variable for its function.
    pub names: Vec<String>,
    pub converter: Converter<'a>,
}

impl<'a> Environment<'a> {
    /// An environment for the initialisation, in which nothing has a name yet.
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            functions: HashMap::new(),
            names: vec![String::new(); program.variables.len()],
            converter: Converter::new(program, true),
        }
    }

    pub fn name(&self, var: Var) -> &str {
        &self.names[var.index()]
    }
}
