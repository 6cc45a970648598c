//! Granule's model store, on files, and the formats that it reads and writes.
//!
//! Programs use this crate through `granule`. Only what that exports is kept from release to release.

#![forbid(unsafe_code)]

// Every program with the store loads and saves loop costs, but few use models or StarPU's files. The code for those
// is therefore generic or `#[inline]`, which leaves compiling it to the crates that call it.

mod contents;
mod error;
mod file;
mod folder;
mod format;
mod json;
mod lock;
mod loop_keys;
mod name;
mod sample_log;
mod saved;
mod shared;
mod starpu;
mod text;

pub use self::error::FileError;
pub use self::file::ModelFile;
pub use self::format::Format;
pub use self::saved::MAX_ROWS;
pub use self::shared::SharedModel;
pub use self::starpu::Bus;
pub use self::text::MAX_FILE_BYTES;

/// What Granule's own crates need beyond the public API. Any release may change it.
pub mod raw {
    pub use granule_platform_std::store::Host;

    pub use crate::contents::{Contents, Form};
    pub use crate::file::model_file;
    pub use crate::folder::{Folder, Locked, replace_file};
    pub use crate::format::{StoredModel, UnparsedModel};
    pub use crate::name::machine_key;
    pub use crate::saved::{Saved, SavedLoop};
    pub use crate::shared::RawSharedModel;
    pub use crate::starpu::{BUS_EXTENSIONS, bus_extension, parse_bus_file};
    pub use crate::text::to_utf8;
}
