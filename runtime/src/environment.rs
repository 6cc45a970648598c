//! Reads the `GRANULE_` variables.

use std::ffi::{OsStr, OsString};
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

    /// The value as `parse` reads it. It is `None` if the variable is unset or blank, or if `parse` refuses it. The
    /// first refusal prints a warning that says what was `expected`.
    pub fn read<T>(&self, expected: &str, parse: impl FnOnce(&OsStr) -> Option<T>) -> Option<T> {
        let value = self.value()?;
        let parsed = parse(&value);
        if parsed.is_none() {
            self.warn_once(&value, expected);
        }
        parsed
    }

    /// As `read`, for a variable that is 0 or 1.
    pub fn read_switch(&self) -> Option<bool> {
        let value = self.value()?;
        match value.to_str().map(str::trim) {
            Some("0") => return Some(false),
            Some("1") => return Some(true),
            _ => self.warn_once(&value, "0 or 1"),
        }
        None
    }

    fn value(&self) -> Option<OsString> {
        env::var_os(self.name).filter(|value| value.to_str().is_none_or(|text| !text.trim().is_empty()))
    }

    fn warn_once(&self, value: &OsStr, expected: &str) {
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            warn(format_args!("ignoring {}={value:?}: expected {expected}", self.name));
        }
    }
}

/// Prints a line on standard error.
pub fn warn(message: fmt::Arguments<'_>) {
    Native::write_stderr(&format!("granule: {message}\n"));
}
