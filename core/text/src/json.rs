//! Writes JSON through `core::fmt`.
//!
//! A value is anything whose `Display` text is JSON: an integer, a boolean, a finite float, a [`Quoted`] string, or
//! an object or array from a [`Style`].
//!
//! ```
//! use granule_text::json::{Quoted, Style::Spaced};
//!
//! let sizes = Spaced.array(|array| [1, 2].iter().for_each(|size| array.item(size)));
//! let object = Spaced.object(|object| {
//!     object.field("name", &Quoted("fft"));
//!     object.new_line(" ").field("sizes", &sizes);
//! });
//! assert_eq!(object.to_string(), "{\"name\": \"fft\",\n \"sizes\": [1, 2]}");
//! ```

use core::fmt::{self, Display, Formatter, Write};

use crate::printable::is_disruptive;

/// The white space within a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// No spaces.
    Compact,
    /// A space after each colon and comma.
    Spaced,
}

impl Style {
    /// An object, whose fields `fill` gives by calling [`Writer::field`].
    pub fn object(self, fill: impl Fn(&mut Writer<'_>)) -> impl Display {
        fmt::from_fn(move |f| self.write(f, ["{", "}"], &fill))
    }

    /// An array, whose items `fill` gives by calling [`Writer::item`].
    pub fn array(self, fill: impl Fn(&mut Writer<'_>)) -> impl Display {
        fmt::from_fn(move |f| self.write(f, ["[", "]"], &fill))
    }

    fn write(
        self,
        out: &mut dyn Write,
        [open, close]: [&str; 2],
        fill: &dyn Fn(&mut Writer<'_>),
    ) -> fmt::Result {
        out.write_str(open)?;
        let space = if self == Self::Spaced { " " } else { "" };
        let mut writer = Writer { out, space, is_empty: true, indent: None, result: Ok(()) };
        fill(&mut writer);
        if let Some(indent) = writer.indent {
            writer.put(&["\n", indent]);
        }
        writer.result?;
        out.write_str(close)
    }
}

/// Writes the contents of one object or array. After an error it writes nothing more, and formatting fails.
pub struct Writer<'a> {
    out: &'a mut dyn Write,
    space: &'static str,
    is_empty: bool,
    /// The indent of the next entry, if that starts a line.
    indent: Option<&'static str>,
    result: fmt::Result,
}

impl Writer<'_> {
    /// Puts the next field, item or closing bracket on a new line, after `indent`.
    pub fn new_line(&mut self, indent: &'static str) -> &mut Self {
        self.indent = Some(indent);
        self
    }

    /// Adds a field to an object. `name` must need no escapes.
    pub fn field(&mut self, name: &'static str, value: &dyn Display) {
        self.separate();
        self.put(&["\"", name, "\":", self.space]);
        self.result = self.result.and_then(|()| write!(self.out, "{value}"));
    }

    /// Adds an item to an array.
    pub fn item(&mut self, value: &dyn Display) {
        self.separate();
        self.result = self.result.and_then(|()| write!(self.out, "{value}"));
    }

    fn separate(&mut self) {
        match (core::mem::replace(&mut self.is_empty, false), self.indent.take()) {
            (true, None) => {}
            (true, Some(indent)) => self.put(&["\n", indent]),
            (false, None) => self.put(&[",", self.space]),
            (false, Some(indent)) => self.put(&[",\n", indent]),
        }
    }

    #[inline(never)]
    fn put(&mut self, texts: &[&str]) {
        for text in texts {
            self.result = self.result.and_then(|()| self.out.write_str(text));
        }
    }
}

/// A JSON string, quotes included, that is also harmless on a terminal.
#[derive(Debug)]
pub struct Quoted<T>(pub T);

impl<T: Display> Display for Quoted<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_quoted(f, &self.0)
    }
}

fn write_quoted(out: &mut dyn Write, text: &dyn Display) -> fmt::Result {
    out.write_char('"')?;
    write!(Escaper(out), "{text}")?;
    out.write_char('"')
}

struct Escaper<'a>(&'a mut dyn Write);

impl Write for Escaper<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for c in text.chars() {
            if matches!(c, '"' | '\\') {
                self.0.write_char('\\')?;
            }
            write_harmless(self.0, c)?;
        }
        Ok(())
    }
}

/// Writes a character of a JSON string, as an escape if it could disrupt a terminal.
pub fn write_harmless(out: &mut dyn Write, c: char) -> fmt::Result {
    if is_disruptive(c) { write!(out, "\\u{:04x}", u32::from(c)) } else { out.write_char(c) }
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
