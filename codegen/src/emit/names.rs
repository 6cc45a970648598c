//! Turns names and text from the input into C identifiers, strings and comments, whatever characters they have.

use std::collections::HashSet;
use std::fmt::Write;

/// The name, reduced to lower-case letters, digits and single underscores.
pub(super) fn plain(name: &str) -> String {
    let mut plain = String::new();
    for letter in name.chars() {
        match letter {
            '₀'..='₉' => plain.extend(char::from_digit(letter as u32 - '₀' as u32, 10)),
            _ if letter.is_ascii_alphanumeric() => plain.push(letter.to_ascii_lowercase()),
            _ if !plain.is_empty() && !plain.ends_with('_') => plain.push('_'),
            _ => {}
        }
    }
    plain.trim_end_matches('_').into()
}

/// Hands out identifiers that end in an underscore and a number. No keyword, name in the support code or
/// lower-case macro of the system's headers ends so, so none can clash.
#[derive(Default)]
pub(super) struct Identifiers {
    taken: HashSet<String>,
}

impl Identifiers {
    /// Keeps the name's own number where it can, so that the C reads like the IR. `serial` settles a clash.
    pub fn fresh(&mut self, name: &str, serial: usize) -> String {
        let mut name = plain(name);
        if !name.starts_with(|first: char| first.is_ascii_lowercase()) || name.starts_with("futhark") {
            name.insert_str(0, "v_");
        }
        let has_number = name.trim_end_matches(|last: char| last.is_ascii_digit()).ends_with('_');
        let mut must_change = !has_number || name.ends_with('_');
        while must_change || !self.taken.insert(name.clone()) {
            write!(name, "_{serial}").expect("a string takes any text");
            must_change = false;
        }
        name
    }

    pub fn release(&mut self, name: &str) {
        self.taken.remove(name);
    }
}

/// A C string literal with these bytes. A NUL would end the string, so it becomes a backslash and a zero.
pub(super) fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        match byte {
            0 => literal.push_str("\\\\0"),
            b'\n' => literal.push_str("\\n"),
            b'"' | b'\\' => literal.extend(['\\', byte.into()]),
            // Two question marks would start a trigraph.
            b'?' if literal.ends_with('?') => literal.push_str("\\?"),
            b' '..=b'~' => literal.push(byte.into()),
            _ => write!(literal, "\\{byte:03o}").expect("a string takes any text"),
        }
    }
    literal + "\""
}

/// A comment of one line.
pub(super) fn comment(text: &str) -> String {
    let mut comment = String::from("/* ");
    for letter in text.chars() {
        if matches!(
            (comment.chars().next_back(), letter),
            (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?')
        ) {
            comment.push(' ');
        }
        comment.push(if letter.is_ascii_graphic() || letter.is_alphanumeric() { letter } else { ' ' });
    }
    comment + " */"
}
