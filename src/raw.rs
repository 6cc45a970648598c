//! What the `granule` program and the C library need beyond the public API. They pin this crate's exact version.
//!
//! Nothing here is kept from release to release.

pub use granule_core::model::raw::*;
pub use granule_core::platform::CpuCount;
pub use granule_core::raw::{KappaPrior, LoopKey};
pub use granule_core::text::is_disruptive;
pub use granule_platform_std::clock_name;
pub use granule_runtime::Native;
pub use granule_store::{Contents, Form, Host, SavedLoop, replace_file};

pub use crate::model::persistence::{KAPPA_SYMBOL, close};
pub use crate::model::store::folder;
