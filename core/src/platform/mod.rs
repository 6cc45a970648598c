//! What the scheduler needs from the machine under it, and tests for a port.

#[cfg(not(loom))]
pub mod conformance;

pub use granule_scheduler::platform::*;
