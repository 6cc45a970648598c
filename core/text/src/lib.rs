//! Writes text without `std` or an allocator: JSON, times for people, and users' names with escapes. It also
//! reads type names.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

pub mod json;
mod number;
mod printable;
pub mod type_name;

pub use self::number::{Significant, Time};
pub use self::printable::Printable;
