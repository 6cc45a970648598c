//! Reads Granule's own format, which `docs/model-format.md` describes. `granule_core::model::Report` writes it.

mod file;
mod log;
mod model;
mod value;

pub(crate) use self::file::parse;
pub(crate) use self::log::parse_log;
pub(crate) use self::model::read_model;
pub(crate) use self::value::{Outcome, Value};
