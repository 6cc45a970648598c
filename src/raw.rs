//! What the `granule` program and the C and MPI libraries need beyond the public API. They pin this crate's exact
//! version.
//!
//! Nothing here is kept from release to release.

pub use granule_core::model::raw::*;
pub use granule_core::platform::CpuCount;
use granule_core::raw::{CallSite, PoolLocator};
pub use granule_core::raw::{KappaPrior, LoopKey};
pub use granule_core::text;
pub use granule_platform_std::clock_name;
pub use granule_runtime::Native;
pub use granule_runtime::profile::label_of_join_in_rayon;
pub use granule_store::raw::*;

pub use crate::model::pool::{close, new_model};
pub use crate::model::variants::RawVariants;
pub use crate::persistence::folder;

/// A loop on the current pool that is learned and saved as `site`.
#[inline]
#[track_caller]
pub fn named(site: &'static crate::Site) -> CallSite<impl PoolLocator> {
    granule_core::iter::label::named(crate::current::here().pool, site)
}

/// Sets the size of the workers' stacks without having callers hand over.
#[inline]
pub fn default_stack_size(mut builder: crate::ThreadPoolBuilder, bytes: usize) -> crate::ThreadPoolBuilder {
    builder.config.default_stack_size = Some(bytes);
    builder
}
