//! This crate's interface to the other `granule` crates: the scheduler's own, and the keys of saved loops.
//!
//! Nothing here is kept from release to release, but the keys themselves are.

mod body_key;
mod loop_key;

pub use granule_scheduler::raw::*;

pub use self::body_key::BodyKey;
pub use self::loop_key::{LoopKey, digest};
