//! This crate's interface to the other `granule` crates: the scheduler's own, and the keys of saved loops.
//!
//! Nothing here is kept from release to release, but the keys themselves are.

pub use granule_format::{BodyKey, LoopKey, digest};
pub use granule_scheduler::raw::*;
