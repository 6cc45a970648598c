//! Keeps users' names text, in files and on terminals.

#![cfg_attr(not(test), no_std)]
#![forbid(unsafe_code)]

use core::fmt::{self, Display, Formatter, Write};

/// Whether `c` could move a terminal's cursor or reorder its line, or is forbidden in XML.
pub fn is_disruptive(c: char) -> bool {
    let is_mark =
        matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || is_mark || matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// A JSON string, quotes included, that is also harmless on a terminal.
#[derive(Debug)]
pub struct Quoted<T>(pub T);

impl<T: Display> Display for Quoted<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        write!(JsonEscaper(f), "{}", self.0)?;
        f.write_char('"')
    }
}

struct JsonEscaper<'a, 'b>(&'a mut Formatter<'b>);

impl Write for JsonEscaper<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| match c {
            '"' | '\\' => write!(self.0, "\\{c}"),
            _ if is_disruptive(c) => write!(self.0, "\\u{:04x}", u32::from(c)),
            _ => self.0.write_char(c),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_disrupt_is_escaped() {
        let quoted = Quoted("é🦀\"\\\n\u{9b}\u{200f}\u{202e}").to_string();
        assert_eq!(quoted, r#""é🦀\"\\\u000a\u009b\u200f\u202e""#);
    }
}
