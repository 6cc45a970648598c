//! Granule's C library. `include/granule.h` is generated from these sources, and `docs/c-api.md` is the manual.
//!
//! The entry points check their arguments, and call `driver` for loops and `granule_devices` for tasks. They stand on one
//! of two back ends with the same internal interface: `hosted`, or `freestanding` when `freestanding/` builds them.

#![cfg_attr(freestanding, no_std)]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for every function")]

mod driver;

// In the order of the header.
mod version;

#[macro_use]
mod status;

#[cfg(not(freestanding))]
mod hosted;

mod context;

mod loops;

#[cfg(not(freestanding))]
mod join;

mod operation;

mod tensor;

mod model;

#[cfg(not(freestanding))]
mod tasks;

#[cfg(freestanding)]
mod freestanding;

#[cfg(freestanding)]
use self::freestanding as backend;
#[cfg(not(freestanding))]
use self::hosted as backend;

/// The text of `granule.h`, which `granule-cc` copies into the programs that it patches.
///
/// cbindgen:ignore
pub const HEADER: &str = include_str!("../include/granule.h");
