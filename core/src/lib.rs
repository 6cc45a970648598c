//! Granule's scheduler and loops, without `std` or an allocator.
//!
//! Programs use this crate through `granule`, which spells its loops as rayon does. Only what `granule` exports is
//! kept from release to release. A port implements [`platform::Platform`] and puts a [`pool::StaticPool`] on it.
//!
//! Four of its algorithms can be used without a pool: the [`queue`]s, the [`chunk`] arithmetic, the regressions behind a
//! [`model`], and the copies of a [`tensor`]. `cargo bench -p granule-core` times each.
//!
//! The features `alloc`, `std` and `embedded-storage` add adapters only. `critical-section` serves chips without
//! compare-and-swap.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(test, feature = "std"))]
extern crate std;

pub use granule_scheduler::chunk;
pub use granule_text as text;

pub mod iter;
mod math;
pub mod memory;
pub mod model;
pub mod platform;
#[cfg(not(loom))]
pub mod queue;
pub mod raw;
pub mod sort;
pub mod store;
pub mod tensor;

/// Pools, and what they learn.
pub mod pool {
    #[cfg(feature = "alloc")]
    pub use granule_scheduler::BroadcastContext;
    #[cfg(not(loom))]
    pub use granule_scheduler::StaticPool;
    pub use granule_scheduler::{LearnedLoop, Pool, Scope, Site};
}
