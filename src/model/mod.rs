//! Performance models: what an operation costs, which implementation is fastest, and keeping that between runs.
//!
//! ```
//! use granule::model::{self, Arch, Basis, Kind, Work};
//!
//! let blur = model::shared("blur", Kind::History);
//! for _ in 0..10 {
//!     blur.record(Arch::CPU, 0, &Work::sized(1_000), 20.0)?;
//!     blur.record(Arch::CPU, 0, &Work::sized(100_000), 2_000.0)?;
//! }
//! let prediction = blur.predict(Arch::CPU, 0, &Work::sized(10_000));
//! assert_eq!(prediction.basis(), Basis::Interpolated);
//! assert_eq!(prediction.micros().map(f64::round), Some(200.0));
//! # Ok::<(), model::Refused>(())
//! ```
//!
//! A `SharedModel` belongs to a pool, serves any number of threads, and is saved with the pool's loop costs if
//! `GRANULE_MODEL_DIR` or the pool's builder names a folder. A [`Model`] is the plain value within it, which
//! works without `std` too. Times are microseconds. A later release may raise the `MAX_` limits.

#[cfg(feature = "store")]
mod calibrate;
#[cfg(feature = "store")]
pub(crate) mod pool;
#[cfg(feature = "store")]
pub(crate) mod variants;

#[cfg(feature = "alloc")]
pub use granule_core::model::HeapModel;
pub use granule_core::model::{
    Arch, Axis, Basis, Heap, Inline, InlineModel, Kind, MAX_IMPLEMENTATIONS, MAX_PARAMETERS, MAX_SERIES,
    MAX_TERMS, Model, ParseArchError, Prediction, Refused, Report, Row, Series, Storage, Terms, Unit, Work,
    embedded, footprint,
};
#[cfg(feature = "store")]
pub use granule_store::{Bus, FileError, Format, MAX_FILE_BYTES, MAX_ROWS, ModelFile, SharedModel};

#[cfg(feature = "store")]
pub use self::{calibrate::Kappas, variants::Variants};
#[cfg(feature = "store")]
pub use crate::persistence::{Calibration, Store};

/// The global pool's model called `symbol`; see [`ThreadPool::model`](crate::ThreadPool::model).
#[cfg(feature = "store")]
#[inline]
pub fn shared(symbol: &str, kind: Kind) -> SharedModel {
    crate::ThreadPool::global().model(symbol, kind)
}

/// Saves what the global pool has learned; see [`ThreadPool::save`](crate::ThreadPool::save).
///
/// # Errors
///
/// If a file could not be saved.
#[cfg(feature = "store")]
#[inline]
pub fn save() -> Result<(), FileError> {
    crate::ThreadPool::global().save()
}
