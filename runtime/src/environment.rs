//! Reads the `GRANULE_` variables.

use std::ffi::OsStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fmt};

use granule_platform_std::OsHooks;

use crate::native::Native;

/// A variable, and whether a malformed value of it has been warned of.
pub struct Variable {
    name: &'static str,
    /// `Relaxed`: it publishes nothing.
    has_warned: AtomicBool,
}

impl Variable {
    /// The variable called `name`.
    pub const fn new(name: &'static str) -> Self {
        Self { name, has_warned: AtomicBool::new(false) }
    }

    /// `None` if the variable is unset or blank, or if `parse` refuses it; that gives one warning.
    pub fn read<T>(&self, expected: &str, parse: impl FnOnce(&OsStr) -> Option<T>) -> Option<T> {
        let value = env::var_os(self.name).filter(|value| !value.to_string_lossy().trim().is_empty())?;
        let parsed = parse(&value);
        if parsed.is_none() && !self.has_warned.swap(true, Ordering::Relaxed) {
            warn(format_args!("ignoring {}={value:?}: expected {expected}", self.name));
        }
        parsed
    }
}

/// Prints a line on standard error.
pub fn warn(message: fmt::Arguments<'_>) {
    Native::write_stderr(&format!("granule: {message}\n"));
}
