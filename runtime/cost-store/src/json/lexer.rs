//! Splits a text into the tokens of JSON, as RFC 8259 defines them.

use std::borrow::Cow;

use super::value::Outcome;
use crate::text::excerpt;

/// The start of a value. The tag is a word because, with a one-byte tag, moving a token copies unaligned bytes, which
/// stalls the loads that follow.
#[repr(usize)]
pub(super) enum Token<'t> {
    String(Cow<'t, str>),
    Number(&'t str),
    Boolean(bool),
    Null,
    StartArray,
    StartObject,
}

pub(super) struct Lexer<'t> {
    pub(super) text: &'t [u8],
    /// The end of what has been read, which after an error is the place of that.
    pub(super) offset: usize,
}

impl<'t> Lexer<'t> {
    pub(super) fn new(text: &'t [u8]) -> Self {
        Self { text, offset: 0 }
    }

    /// Reads the start of a value.
    pub(super) fn token(&mut self) -> Outcome<Token<'t>> {
        self.skip_space();
        let (token, len) = match self.rest() {
            [b'"', ..] => return Ok(Token::String(self.string()?)),
            [b'-' | b'0'..=b'9', ..] => return Ok(Token::Number(self.number()?)),
            [b'[', ..] => (Token::StartArray, 1),
            [b'{', ..] => (Token::StartObject, 1),
            [b't', b'r', b'u', b'e', ..] => (Token::Boolean(true), 4),
            [b'f', b'a', b'l', b's', b'e', ..] => (Token::Boolean(false), 5),
            [b'n', b'u', b'l', b'l', ..] => (Token::Null, 4),
            _ => return Err(self.expected("a value")),
        };
        self.offset += len;
        Ok(token)
    }

    /// Reads what comes before an array's next item, and returns false if that is the array's end.
    pub(super) fn has_item(&mut self, is_first: bool) -> Outcome<bool> {
        self.has_entry(is_first, b']', "`,` or `]`")
    }

    /// Reads up to the value of an object's next field, and returns the field's name, or `None` at the object's end.
    pub(super) fn field_name(&mut self, is_first: bool) -> Outcome<Option<Cow<'t, str>>> {
        if !self.has_entry(is_first, b'}', "`,` or `}`")? {
            return Ok(None);
        }
        self.skip_space();
        let name = self.string()?;
        self.skip_space();
        if self.skip(b':') { Ok(Some(name)) } else { Err(self.expected("`:`")) }
    }

    fn has_entry(&mut self, is_first: bool, end: u8, expected: &str) -> Outcome<bool> {
        self.skip_space();
        if self.skip(end) {
            return Ok(false);
        }
        if is_first || self.skip(b',') { Ok(true) } else { Err(self.expected(expected)) }
    }

    fn number(&mut self) -> Outcome<&'t str> {
        let start = self.offset;
        self.skip(b'-');
        if !self.skip(b'0') {
            self.digits()?;
        }
        if self.skip(b'.') {
            self.digits()?;
        }
        if self.skip(b'e') || self.skip(b'E') {
            _ = self.skip(b'+') || self.skip(b'-');
            self.digits()?;
        }
        self.text_from(start)
    }

    fn digits(&mut self) -> Outcome {
        let start = self.offset;
        while let [b'0'..=b'9', ..] = self.rest() {
            self.offset += 1;
        }
        if self.offset > start { Ok(()) } else { Err(self.expected("a digit")) }
    }

    fn string(&mut self) -> Outcome<Cow<'t, str>> {
        if !self.skip(b'"') {
            return Err(self.expected("a string"));
        }
        let mut string = Cow::Borrowed(self.unescaped_text()?);
        while self.skip(b'\\') {
            string.to_mut().push(self.escape()?);
            string.to_mut().push_str(self.unescaped_text()?);
        }
        if self.skip(b'"') { Ok(string) } else { Err(self.expected("the end of the string")) }
    }

    fn unescaped_text(&mut self) -> Outcome<&'t str> {
        let start = self.offset;
        while !matches!(self.rest(), [] | [b'"' | b'\\' | ..b' ', ..]) {
            self.offset += 1;
        }
        self.text_from(start)
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Outcome<char> {
        let escaped = match self.rest() {
            [b'u', ..] => return self.unicode_escape(),
            [plain @ (b'"' | b'\\' | b'/'), ..] => char::from(*plain),
            [b'b', ..] => '\x08',
            [b'f', ..] => '\x0c',
            [b'n', ..] => '\n',
            [b'r', ..] => '\r',
            [b't', ..] => '\t',
            _ => return Err(self.expected("an escape")),
        };
        self.offset += 1;
        Ok(escaped)
    }

    /// Reads one character as escaped UTF-16, which may take two units.
    fn unicode_escape(&mut self) -> Outcome<char> {
        let first = self.utf16_unit()?;
        let second = if matches!(first, 0xd800..0xdc00) && self.skip(b'\\') { self.utf16_unit()? } else { 0 };
        match char::decode_utf16([first, second]).next() {
            Some(Ok(decoded)) => Ok(decoded),
            _ => Err("an escape is half of a surrogate pair".into()),
        }
    }

    fn utf16_unit(&mut self) -> Outcome<u16> {
        if !self.skip(b'u') {
            return Err(self.expected("`u`"));
        }
        let mut unit = 0;
        for _ in 0..4 {
            let digit = self.rest().first().and_then(|&byte| char::from(byte).to_digit(16));
            unit = unit << 4 | digit.ok_or_else(|| self.expected("a hexadecimal digit"))? as u16;
            self.offset += 1;
        }
        Ok(unit)
    }

    #[inline]
    fn rest(&self) -> &'t [u8] {
        &self.text[self.offset..]
    }

    fn text_from(&self, start: usize) -> Outcome<&'t str> {
        str::from_utf8(&self.text[start..self.offset]).map_err(|_| "a string is not valid Unicode".into())
    }

    /// Reads `byte` if it is next, and returns whether it was.
    #[inline]
    fn skip(&mut self, byte: u8) -> bool {
        let is_next = self.rest().first() == Some(&byte);
        self.offset += usize::from(is_next);
        is_next
    }

    #[inline]
    fn skip_space(&mut self) {
        while let [b' ' | b'\t' | b'\r' | b'\n', ..] = self.rest() {
            self.offset += 1;
        }
    }

    #[cold]
    fn expected(&self, what: &str) -> String {
        match self.rest() {
            [] => "the file ends too soon".into(),
            rest => format!("expected {what} at {}", excerpt(rest)),
        }
    }
}
