//! The program as a tree. Every stage shares it.

mod expr;
mod interface;
mod operator;
mod scalar;
mod statement;
mod variable;

pub use expr::Expr;
pub(crate) use expr::Node;
pub use interface::Value;
pub(crate) use interface::{Definition, Entry, Layout, Leaf, LeafType, ValueType, Variant};
pub use operator::Op;
pub(crate) use operator::{Operator, Spelling};
pub use scalar::Type;
pub(crate) use scalar::{Literal, f16_bits};
pub(crate) use statement::{Action, Contents, Loop, Operation, Piece, Statement, StridedCopy, visit};
pub use statement::{AtomicOp, Cell, Message, Schedule, View};
pub use variable::Var;
pub(crate) use variable::{Kind, Space, Variable};

use crate::error::Position;

/// A checked program. Get one from [`Program::parse`] or a [`Builder`](crate::Builder); it displays as text
/// that parses back.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) variables: Vec<Variable>,
    pub(crate) types: Vec<Definition>,
    pub(crate) constants: Vec<Var>,
    pub(crate) initialisation: Vec<Statement>,
    pub(crate) functions: Vec<Function>,
}

impl Program {
    pub(crate) fn empty() -> Self {
        Self {
            variables: vec![],
            types: vec![],
            constants: vec![],
            initialisation: vec![],
            functions: vec![],
        }
    }

    pub(crate) fn add_variable(&mut self, name: String, kind: Kind) -> Var {
        let var = Var::new(self.variables.len(), kind);
        self.variables.push(Variable { name, kind, space: Space::Default });
        var
    }

    pub(crate) fn variable(&self, var: Var) -> &Variable {
        &self.variables[var.index()]
    }

    pub(crate) fn name(&self, var: Var) -> &str {
        &self.variable(var).name
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub at: Position,
    pub name: String,
    pub inputs: Vec<Var>,
    pub outputs: Vec<Var>,
    pub entry: Option<Entry>,
    pub body: Vec<Statement>,
}
