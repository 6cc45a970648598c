//! Writing to a terminal, or to a pipe that may close.

use std::fmt;
use std::io::{self, BufWriter, StdoutLock};

use granule::raw::text::{Printable, json};

/// Standard output. Flush it at the end, so that a full disk is an error.
pub(crate) fn out() -> BufWriter<StdoutLock<'static>> {
    BufWriter::new(io::stdout().lock())
}

/// Prints `text` on standard output.
pub(crate) fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut out = out();
    io::Write::write_all(&mut out, text.as_ref())?;
    Ok(io::Write::flush(&mut out)?)
}

/// Prints `value`, with JSON's own escapes for what `Printable` would escape.
pub(crate) fn print_json(value: &serde_json::Value) -> anyhow::Result<()> {
    let mut text = String::new();
    for line in format!("{value:#}").lines() {
        line.chars().try_for_each(|c| json::write_harmless(&mut text, c))?;
        text.push('\n');
    }
    print(text)
}

/// Prints a remark on standard error. If that is closed, it is no reason to fail.
pub(crate) fn note(text: impl fmt::Display) {
    let _ = io::Write::write_fmt(&mut io::stderr(), format_args!("granule: {}\n", Printable(text)));
}
