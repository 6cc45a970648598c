//! What the emitter looks up while it writes statements and tables.

use std::collections::HashMap;

use crate::closure::Converter;
use crate::ir::{Action, Function, Program, Var, visit};

pub(super) struct Environment<'a> {
    pub program: &'a Program,
    /// Each function with its name in C, by its name in the program.
    pub functions: HashMap<&'a str, (&'a Function, String)>,
    /// Each variable's name in C. A constant keeps its name throughout, and any other variable for its function.
    pub names: Vec<String>,
    /// The number of each table of locks, by its name.
    pub lock_tables: HashMap<&'a str, usize>,
    pub converter: Converter<'a>,
}

impl<'a> Environment<'a> {
    /// An environment for the initialisation, in which nothing has a name yet.
    pub fn new(program: &'a Program) -> Self {
        let mut lock_tables = HashMap::new();
        for body in program.functions.iter().map(|function| &function.body).chain([&program.initialisation]) {
            visit(body, &mut |statement| {
                if let Action::Lock(table, _) | Action::Unlock(table) = &statement.action {
                    let next = lock_tables.len();
                    lock_tables.entry(table.as_str()).or_insert(next);
                }
            });
        }
        Self {
            program,
            lock_tables,
            functions: HashMap::new(),
            names: vec![String::new(); program.variables.len()],
            converter: Converter::new(program, true),
        }
    }

    pub fn name(&self, var: Var) -> &str {
        &self.names[var.index()]
    }
}
