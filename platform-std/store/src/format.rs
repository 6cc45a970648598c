//! The formats of a file that holds a model.

use std::fmt::Display;

use granule_core::model::HeapModel;
use granule_core::model::raw::{model_json, model_version};
use granule_cost_store::json::{Outcome, Value};
use granule_cost_store::{FileError, StoredModel};

use crate::{json, starpu};

/// A format that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Granule's own, which loses nothing.
    Granule,
    /// That of StarPU 1.3 and 1.4.
    Starpu45,
    /// StarPU's unversioned one of 2012. It has no flops, multiple regression or newer devices.
    Starpu2012,
}

/// A file's model as a [`HeapModel`].
#[derive(Clone, Debug)]
pub enum ParsedModel {}

impl StoredModel for ParsedModel {
    type Model = HeapModel;

    #[inline]
    fn from_json(value: Value<'_, '_>) -> Outcome<HeapModel> {
        json::read_model(value)
    }

    #[inline]
    fn from_other_format(text: &[u8]) -> Result<HeapModel, FileError> {
        Ok(starpu::parse(text)?.0)
    }

    #[inline]
    fn to_json(model: &HeapModel) -> impl Display {
        model_json(model)
    }

    #[inline]
    fn version(model: &HeapModel, _: u64) -> u64 {
        model_version(model)
    }

    #[inline]
    fn rows(model: &HeapModel) -> usize {
        model.series().iter().map(|series| series.rows().len()).sum()
    }
}
