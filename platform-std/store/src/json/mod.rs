//! Reads the models in Granule's own format, and finds that format in logs. `granule_core::model::Report` writes it.

mod log;
mod model;

pub(crate) use self::log::parse_log;
pub(crate) use self::model::{RowSink, read_model, read_model_into, read_row};
