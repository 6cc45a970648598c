//! The keys of saved loops, and the text of Granule's files apart from their models. It needs neither `std` nor an
//! allocator, so that firmware and the store write the same text.
//!
//! Programs use this crate through `granule`. Its API is not kept from release to release, but the keys and the text are.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

// A program that neither loads nor saves costs needs none of this code. It is therefore generic or `#[inline]`, which
// leaves compiling it to the crates that call it.

mod body_key;
mod file;
mod loop_key;
pub mod sites;

pub use self::body_key::BodyKey;
pub use self::file::{FORMAT, VERSION, loops_json, write_file};
pub use self::loop_key::{LoopKey, digest};
