//! What Granule's own crates need to read and write model files. `granule` does not export it, and any release may
//! change it.

pub use granule_format::{FORMAT, VERSION};

pub use super::RawModel;
pub use super::arch::{Device, RawArch};
pub use super::choice::{WorkOf, choose_by, count_retry, early_retry, fastest_by, is_guess, rough_micros};
pub use super::estimate::{Estimate, Moments, Streak, is_time};
pub use super::export::ExportFits;
pub use super::fit::{
    Coefficients, Curve, Point, StarpuFits, fit_multiple, fit_power, fit_power_plus_constant,
};
pub use super::heap::{heap_bytes, with_room};
pub use super::kind::kind_name;
pub use super::labels::unit_name;
pub use super::merge::UnsavedSamples;
pub use super::prediction::given;
pub use super::report::{model_json, model_json_with, model_version, row_json};
pub use super::row::RawRow;
pub use super::series::{MOST_UNCALIBRATED, RawSeries};
pub use super::work::RawWork;

/// The loop costs in `table`.
pub fn embedded_loops(table: &super::embedded::Table) -> &'static [crate::raw::LoopPrior] {
    table.loops
}
