//! Granule's scheduler and loops, without `std` or an allocator.
//!
//! Programs use this crate through `granule`, which spells its loops as rayon does. Only what `granule` exports is
//! kept from release to release. A port implements [`platform::Platform`] and puts a [`pool::StaticPool`] on it.
//!
//! The features `alloc` and `std` add adapters only. `critical-section` serves chips without compare-and-swap.

#![no_std]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(test, feature = "std"))]
extern crate std;

pub use granule_scheduler::{chunk, queue};
pub use granule_text as text;

pub mod iter;
mod math;
pub mod model;
pub mod platform;
pub mod raw;
pub mod sort;
pub mod tensor;

/// Pools, and what they learn.
pub mod pool {
    #[cfg(not(loom))]
    pub use granule_scheduler::StaticPool;
    #[cfg(feature = "alloc")]
    pub use granule_scheduler::{BroadcastContext, Scope};
    pub use granule_scheduler::{LearnedLoop, Pool, Site};
}
