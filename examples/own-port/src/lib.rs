//! A port of Granule to POSIX threads on Linux, with neither `std` nor a global allocator.
#![no_std]

mod banks;
mod malloc;
mod platform;
mod threads;

pub use {banks::Banks, malloc::Malloc, platform::Posix};
