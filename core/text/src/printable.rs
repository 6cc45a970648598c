//! Makes users' text harmless on a terminal.

use core::fmt::{self, Display, Formatter, Write};

/// Whether `c` could move a terminal's cursor or reorder its line, or is forbidden in XML.
pub(crate) fn is_disruptive(c: char) -> bool {
    let is_mark =
        matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || is_mark || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// Shows a value on one line, with Rust's escapes for whatever could move the cursor or reorder the line.
#[derive(Debug)]
pub struct Printable<T>(pub T);

impl<T: Display> Display for Printable<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(Escaper(f), "{}", self.0)
    }
}

struct Escaper<'a>(&'a mut dyn Write);

impl Write for Escaper<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for c in text.chars() {
            if is_disruptive(c) { write!(self.0, "{}", c.escape_default())? } else { self.0.write_char(c)? }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_disrupt_is_escaped() {
        assert_eq!(Printable("é🦀\"\\\n\x1b\u{202e}").to_string(), r#"é🦀"\\n\u{1b}\u{202e}"#);
    }
}
