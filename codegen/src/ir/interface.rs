//! What callers see: entry points, and the types of their values.

use std::fmt;

use super::{Expr, Kind, Type, Var};
use crate::error::Position;

/// A scalar, or an array of scalars of any size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LeafType {
    pub element: Type,
    pub unsigned: bool,
    pub rank: usize,
}

impl LeafType {
    pub fn element_named(name: &str, rank: usize) -> Option<Self> {
        let unsigned = name.strip_prefix('u').and_then(|bits| Type::named(&format!("i{bits}")));
        Some(Self { element: unsigned.or(Type::named(name))?, unsigned: unsigned.is_some(), rank })
    }

    pub fn element_name(self) -> String {
        if self.unsigned { format!("u{}", self.element.bits()) } else { self.element.name().into() }
    }

    /// Whether the two are equal apart from their sign, so that a sum's variants can share the leaf.
    pub fn is_stored_like(self, other: Self) -> bool {
        (self.element, self.rank) == (other.element, other.rank)
    }
}

impl fmt::Display for LeafType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", "[]".repeat(self.rank), self.element_name())
    }
}

#[derive(Clone, Debug)]
pub(crate) enum ValueType {
    Plain(LeafType),
    Opaque(String),
}

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    pub at: Position,
    pub name: String,
    /// What its names in C are made from, if not from `name`.
    pub spelling: Option<String>,
    pub layout: Layout,
    /// For an array of opaque values: its rank, and their type.
    pub rows: Option<(usize, String)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Layout {
    Leaves(Vec<LeafType>),
    Record(Vec<(String, ValueType)>),
    Sum(Vec<LeafType>, Vec<Variant>),
}

#[derive(Clone, Debug)]
pub(crate) struct Variant {
    pub name: String,
    /// Each value, with the sum's leaves that hold it.
    pub payload: Vec<(ValueType, Vec<usize>)>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub name: String,
    pub arguments: Vec<(String, Value)>,
    pub results: Vec<Value>,
}

impl Entry {
    /// The arguments, then the results.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.arguments.iter().map(|(_, value)| value).chain(&self.results)
    }
}

/// An argument or a result of an entry point, made of its function's parameters.
#[derive(Clone, Debug)]
#[must_use]
pub struct Value {
    pub(crate) at: Position,
    pub(crate) unique: bool,
    pub(crate) opaque: Option<String>,
    pub(crate) leaves: Vec<Leaf>,
}

#[derive(Clone, Debug)]
pub(crate) struct Leaf {
    pub var: Var,
    pub element: Type,
    pub unsigned: bool,
    pub shape: Vec<Expr>,
}

impl Leaf {
    pub fn ty(&self) -> LeafType {
        LeafType { element: self.element, unsigned: self.unsigned, rank: self.shape.len() }
    }
}

impl Value {
    /// A scalar parameter.
    pub fn scalar(parameter: Var) -> Self {
        let element = if let Kind::Scalar(ty) = parameter.kind { ty } else { Type::Unit };
        Self::array(parameter, element, [])
    }

    /// A row-major array. Each size is a literal, or an `i64` parameter or constant. An argument binds the inputs
    /// among its sizes, and arguments that disagree about one are an error of the call.
    pub fn array(memory: Var, element: Type, shape: impl IntoIterator<Item = Expr>) -> Self {
        let leaf = Leaf { var: memory, element, unsigned: false, shape: shape.into_iter().collect() };
        Self { at: Position::default(), unique: false, opaque: None, leaves: vec![leaf] }
    }

    /// A value that callers hold by a handle. If [`Builder::define_types`](crate::Builder::define_types) gave
    /// the name a layout, the parts must fit it.
    pub fn opaque(type_name: &str, parts: impl IntoIterator<Item = Self>) -> Self {
        let leaves = parts.into_iter().flat_map(|part| part.leaves).collect();
        Self { at: Position::default(), unique: false, opaque: Some(type_name.into()), leaves }
    }

    /// Shows the value's integers to callers as unsigned.
    pub fn unsigned(mut self) -> Self {
        self.leaves.iter_mut().for_each(|leaf| leaf.unsigned = leaf.element.is_integer());
        self
    }

    /// Declares that the function may overwrite this argument, or that this result shares no memory.
    pub fn unique(self) -> Self {
        Self { unique: true, ..self }
    }
}
