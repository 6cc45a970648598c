//! Granule's scheduler.

#![no_std]
#![cfg_attr(loom, allow(dead_code, reason = "static pools, and their users, are left out"))]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(test)]
extern crate std;

#[macro_use]
mod sync;
#[cfg(all(feature = "alloc", not(target_has_atomic = "ptr")))]
mod counted;

pub mod chunk;
mod handle;
pub mod platform;
mod pool;
pub mod queue;
pub mod raw;
mod unwind;

pub use self::handle::Pool;
#[cfg(not(loom))]
pub use self::handle::StaticPool;
#[cfg(feature = "alloc")]
pub use self::pool::Scope;
pub use self::pool::{LearnedLoop, Site};
