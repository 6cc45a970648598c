//! Statements and their parts.

use super::{Expr, Type, Var};
use crate::error::Position;

#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub at: Position,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Comment(String),
    Declare(Var),
    Array(Var, Type, Contents),
    Allocate(Var, Expr),
    Free(Var),
    /// An assignment. For memory, it shares the reference.
    Assign(Var, Expr),
    Read(Var, Cell),
    Write(Cell, Expr),
    Copy(Box<StridedCopy>),
    Block(Vec<Statement>),
    For {
        counter: Var,
        start: Option<Expr>,
        end: Expr,
        body: Vec<Statement>,
    },
    While(Expr, Vec<Statement>),
    If {
        arms: Vec<(Expr, Vec<Statement>)>,
        otherwise: Vec<Statement>,
    },
    Call {
        results: Vec<Var>,
        function: String,
        arguments: Vec<Expr>,
    },
    Assert {
        message: Message,
        condition: Expr,
        locations: Vec<String>,
    },
    Trace(Message),
    Debug(String, Option<Expr>),
    Operation(Box<Operation>),
    Loop(Loop),
    LoopBounds(Var, Var),
    SubtaskId(Var),
    SubtaskCount(Var),
    Atomic {
        old: Var,
        op: AtomicOp,
        cell: Cell,
        value: Expr,
    },
    CompareExchange {
        succeeded: Var,
        cell: Cell,
        expected: Var,
        value: Expr,
    },
    /// Takes the lock for a key in a named table.
    Lock(String, Expr),
    /// Releases the lock that this frame holds in a table.
    Unlock(String),
    /// Futhark's bare `AtomicOp`. No C can be made of it.
    UnknownAtomic,
}

/// Lists a statement's inner blocks, through a shared or a mutable reference.
macro_rules! blocks_of {
    ($action:expr, $iter:ident $(, $mutable:tt)?) => {
        match $action {
            Action::Block(body) | Action::For { body, .. } | Action::While(_, body) => vec![body],
            Action::Loop(Loop { body, .. }) => vec![body],
            Action::If { arms, otherwise } => arms.$iter().map(|(_, body)| body).chain([otherwise]).collect(),
            Action::Operation(operation) => {
                let Operation { outer, nested, .. } = &$($mutable)? **operation;
                [outer].into_iter().chain(nested).collect()
            }
            _ => vec![],
        }
    };
}

impl Action {
    pub fn blocks(&self) -> Vec<&Vec<Statement>> {
        blocks_of!(self, iter)
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Statement>> {
        blocks_of!(self, iter_mut, mut)
    }

    /// The variables that this statement itself assigns, apart from an operation's results.
    pub fn targets(&self) -> Vec<Var> {
        match *self {
            Self::Allocate(var, _) | Self::Free(var) | Self::Assign(var, _) | Self::Read(var, _) => vec![var],
            Self::SubtaskId(var) | Self::SubtaskCount(var) | Self::Atomic { old: var, .. } => vec![var],
            Self::LoopBounds(first, second) => vec![first, second],
            Self::CompareExchange { succeeded, expected, .. } => vec![succeeded, expected],
            Self::Call { ref results, .. } => results.clone(),
            _ => vec![],
        }
    }
}

/// Calls `each` on every statement, outer ones first.
pub(crate) fn visit<'a>(block: &'a [Statement], each: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        each(statement);
        statement.action.blocks().into_iter().for_each(|inner| visit(inner, each));
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Listed(Vec<Expr>),
    Zeros(usize),
}

impl Contents {
    pub fn len(&self) -> usize {
        match self {
            Self::Listed(values) => values.len(),
            Self::Zeros(count) => *count,
        }
    }
}

/// An element of memory. Nothing checks the index; assert what needs checking.
#[derive(Clone, Debug)]
#[must_use]
pub struct Cell {
    pub(crate) memory: Var,
    pub(crate) element: Type,
    pub(crate) index: Expr,
    pub(crate) volatile: bool,
}

impl Cell {
    /// Element `index` of `memory`, taken as an array of `element`.
    pub fn new(memory: Var, element: Type, index: impl Into<Expr>) -> Self {
        Self { memory, element, index: index.into(), volatile: false }
    }

    /// Makes reads and writes relaxed atomics, for a cell that other subtasks use at the same time.
    pub fn volatile(self) -> Self {
        Self { volatile: true, ..self }
    }
}

/// One side of a strided copy.
#[derive(Clone, Debug)]
pub struct View {
    pub(crate) memory: Var,
    pub(crate) offset: Expr,
    pub(crate) strides: Vec<Expr>,
}

impl View {
    /// The offset and the strides count elements. A stride may be negative, and in a source zero.
    pub fn new(memory: Var, offset: impl Into<Expr>, strides: impl IntoIterator<Item = Expr>) -> Self {
        Self { memory, offset: offset.into(), strides: strides.into_iter().collect() }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct StridedCopy {
    pub element: Type,
    pub shape: Vec<Expr>,
    pub to: View,
    pub from: View,
}

impl StridedCopy {
    pub fn indices(&self) -> impl Iterator<Item = &Expr> {
        let views = [&self.to, &self.from].into_iter();
        self.shape.iter().chain(views.flat_map(|view| view.strides.iter().chain([&view.offset])))
    }
}

/// The text of an assertion or a trace, with values in it.
///
/// ```
/// let message = granule_codegen::Message::new("size ").value(7).text(" is odd");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Message {
    pub(crate) pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Text(String),
    Value(Expr),
}

impl Message {
    /// A message that starts with `text`.
    pub fn new(text: &str) -> Self {
        Self { pieces: vec![Piece::Text(text.into())] }
    }

    /// Appends text.
    pub fn text(mut self, text: &str) -> Self {
        self.pieces.push(Piece::Text(text.into()));
        self
    }

    /// Appends a scalar's value.
    pub fn value(mut self, value: impl Into<Expr>) -> Self {
        self.pieces.push(Piece::Value(value.into()));
        self
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Expr> {
        self.pieces
            .iter()
            .filter_map(|piece| if let Piece::Value(value) = piece { Some(value) } else { None })
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

/// An atomic update that gives the old value. All are relaxed and on integers, except `Exchange`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AtomicOp {
    /// Wrapping addition.
    Add,
    /// Wrapping subtraction.
    Sub,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// Replacement; sequentially consistent, and on any type but `unit`.
    Exchange,
}

impl AtomicOp {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let all = [Self::Add, Self::Sub, Self::And, Self::Or, Self::Xor, Self::Exchange];
        all.into_iter().find(|op| op.name() == name)
    }

    pub(crate) fn name(self) -> &'static str {
        ["atomic_add", "atomic_sub", "atomic_and", "atomic_or", "atomic_xor", "atomic_exchange"]
            [self as usize]
    }
}

/// How an operation's loops are split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Schedule {
    /// Each subtask runs once, on one range of consecutive iterations. Longer ranges come first.
    Static,
    /// Any chunks. Several may run at once under one subtask id.
    Dynamic,
}

/// A parallel operation. If its list of results is not given, closure conversion computes it.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub name: String,
    pub schedule: Schedule,
    pub iterations: Expr,
    pub max_subtasks: Option<Expr>,
    pub captures: Option<Vec<Var>>,
    pub outer: Vec<Statement>,
    pub nested: Option<Vec<Statement>>,
    pub results: Option<Vec<Var>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub name: String,
    pub captures: Option<Vec<Var>>,
    /// Whether it takes any ranges, and its atomics and locks guard only against its own subtasks.
    pub is_atomic: bool,
    pub body: Vec<Statement>,
}
