//! Puts the C that Futhark generates on Granule's scheduler, and links it.

pub mod library;
pub mod patch;
