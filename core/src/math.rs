//! The functions on floats that `core` lacks.
//!
//! They are the C library's on the systems where `core` links to it anyway. Compiling the `libm` crate there would add
//! a tenth to the build of every program, and its functions are slower.

#[cfg(not(any(all(target_os = "linux", target_env = "gnu"), target_os = "macos", windows)))]
pub(crate) use libm::{exp, log, sqrt};

// SAFETY: these are the signatures in C's `math.h`, and each function is defined for every argument.
#[cfg(any(all(target_os = "linux", target_env = "gnu"), target_os = "macos", windows))]
#[cfg_attr(target_os = "linux", link(name = "m"))]
unsafe extern "C" {
    pub(crate) safe fn exp(x: f64) -> f64;
    pub(crate) safe fn log(x: f64) -> f64;
    pub(crate) safe fn sqrt(x: f64) -> f64;
}
