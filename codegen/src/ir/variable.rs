//! Variables, and what they can hold.

use std::fmt;

use super::Type;

/// A scalar variable, or a reference to memory. Each declaration makes a new one, whatever its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var {
    index: u32,
    pub(crate) kind: Kind,
}

impl Var {
    pub(super) fn new(index: usize, kind: Kind) -> Self {
        Self { index: index as u32, kind }
    }

    pub(crate) fn index(self) -> usize {
        self.index as usize
    }

    pub(crate) fn is_memory(self) -> bool {
        self.kind == Kind::Memory
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Kind {
    Scalar(Type),
    Memory,
}

impl Kind {
    pub fn is_integer(self) -> bool {
        matches!(self, Self::Scalar(ty) if ty.is_integer())
    }

    /// Integers of any width convert implicitly. So do `bool` and `unit`, and `f16` and `f32`, which are the same
    /// outside memory.
    pub fn accepts(self, given: Self) -> bool {
        let family = |kind| match kind {
            Self::Scalar(Type::Unit) => Self::Scalar(Type::Bool),
            Self::Scalar(Type::F16) => Self::Scalar(Type::F32),
            _ if kind.is_integer() => Self::Scalar(Type::I64),
            _ => kind,
        };
        family(self) == family(given)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(ty) => ty.fmt(out),
            Self::Memory => out.write_str("mem"),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub kind: Kind,
    pub space: Space,
}

#[derive(Clone, Debug)]
pub(crate) enum Space {
    Default,
    /// A CPU has one kind of memory, so the name changes nothing.
    Named(String),
    /// Memory that comes with its declaration, and that assignment copies.
    Fixed(Vec<u32>, Type),
}

impl Space {
    pub fn fixed_bytes(&self) -> Option<i64> {
        let Self::Fixed(shape, element) = self else { return None };
        Some(shape.iter().fold(element.bytes() as i64, |bytes, &size| bytes.saturating_mul(size.into())))
    }
}
