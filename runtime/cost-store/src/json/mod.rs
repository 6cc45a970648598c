//! Reads Granule's own format, which `docs/model-format.md` describes. `granule-format` writes it.

mod file;
mod lexer;
mod value;

pub use self::file::{parse, parse_start};
pub use self::value::{Outcome, Value, parse_value, require, unknown_field};
