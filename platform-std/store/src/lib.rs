//! The models in Granule's model store, and the formats that it reads and writes. `granule-cost-store` has the files.
//!
//! Programs use this crate through `granule`. Only what that exports is kept from release to release.

#![forbid(unsafe_code)]

// Every program with the store depends on this crate, but few use models or StarPU's files. The code here is
// therefore generic or `#[inline]`, which leaves compiling it to the crates that call it.

mod contents;
mod file;
mod format;
mod indexed;
mod json;
mod progress;
mod sample_log;
mod saved;
mod shared;
mod starpu;

pub use granule_cost_store::text::MAX_FILE_BYTES;
pub use granule_cost_store::{FileError, MAX_ROWS};

pub use self::file::ModelFile;
pub use self::format::Format;
pub use self::progress::Progress;
pub use self::shared::SharedModel;
pub use self::starpu::Bus;

/// What Granule's own crates need beyond the public API. Any release may change it.
pub mod raw {
    pub use granule_cost_store::text::to_utf8;
    pub use granule_cost_store::{Folder, KAPPA_SYMBOL, SavedLoop, UnparsedModel, machine_key, replace_file};
    pub use granule_platform_std::Files;

    pub use crate::contents::{Contents, Form};
    pub use crate::file::model_file;
    pub use crate::format::ParsedModel;
    pub use crate::indexed::IndexedModel;
    pub use crate::saved::{RawSaved, Saved};
    pub use crate::shared::{
        CostFunction, RawChoice, RawSharedModel, micros_since, save_model, try_calibrate,
    };
    pub use crate::starpu::{BUS_EXTENSIONS, bus_extension, parse_bus_file};
}
