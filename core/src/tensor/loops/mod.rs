//! Loops over the elements or the parts of views.

mod cursor;
mod elements;
mod operands;
mod parts;

pub use self::elements::{Iter, ParIter, zip};
pub use self::operands::{AnyView, Operands};
pub use self::parts::{ParParts, Parts};
