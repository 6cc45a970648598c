//! StarPU's files. `docs/model-format.md` gives their grammar.

mod bus;
mod read;
mod tokens;
mod write;

pub use self::bus::{BUS_EXTENSIONS, Bus, bus_extension, parse_bus_file};
pub(super) use self::read::parse;
pub(super) use self::write::{display, write_45, write_2012};
