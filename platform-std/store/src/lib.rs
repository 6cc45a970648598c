//! The model store, on files, and the formats that it reads and writes.

#![forbid(unsafe_code)]

mod contents;
mod error;
mod file;
mod folder;
mod json;
mod lock;
mod loop_keys;
mod name;
mod sample_log;
mod shared;
mod starpu;
mod text;

pub use granule_platform_std::store::Host;

#[doc(hidden)]
pub use self::contents::{Contents, Form};
pub use self::error::FileError;
#[doc(hidden)]
pub use self::file::SavedLoop;
pub use self::file::{Format, MAX_FILE_BYTES, MAX_ROWS, ModelFile};
#[doc(hidden)]
pub use self::folder::{Folder, Locked, replace_file};
#[doc(hidden)]
pub use self::name::machine_key;
pub use self::shared::SharedModel;
pub use self::starpu::Bus;
