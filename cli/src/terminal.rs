//! Writing to a terminal, or to a pipe that may close.

use std::fmt::{self, Write};
use std::io::{self, BufWriter, StdoutLock};

use granule::raw::is_disruptive;

/// Standard output. Flush it at the end, so that a full disk is an error.
pub(crate) fn out() -> BufWriter<StdoutLock<'static>> {
    BufWriter::new(io::stdout().lock())
}

/// Shows text from a file with escapes for whatever could move the cursor or reorder the line.
pub(crate) struct Plain<T>(pub(crate) T);

impl<T: fmt::Display> fmt::Display for Plain<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        for c in self.0.to_string().chars() {
            if is_disruptive(c) { write!(text, "{}", c.escape_default())? } else { text.push(c) }
        }
        f.pad(&text)
    }
}

/// Prints `text` on standard output.
pub(crate) fn print(text: impl AsRef<[u8]>) -> anyhow::Result<()> {
    let mut out = out();
    io::Write::write_all(&mut out, text.as_ref())?;
    Ok(io::Write::flush(&mut out)?)
}

/// Prints `value`, with JSON's own escapes for what `Plain` would escape.
pub(crate) fn print_json(value: &serde_json::Value) -> anyhow::Result<()> {
    let mut text = String::new();
    for c in format!("{value:#}\n").chars() {
        if c != '\n' && is_disruptive(c) { write!(text, "\\u{:04x}", u32::from(c))? } else { text.push(c) }
    }
    print(text)
}

/// Prints a remark on standard error. If that is closed, it is no reason to fail.
pub(crate) fn note(text: impl fmt::Display) {
    let _ = io::Write::write_fmt(&mut io::stderr(), format_args!("granule: {}\n", Plain(text)));
}
