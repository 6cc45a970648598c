//! Reads JSON as typed values, in one pass and without building a tree.
//!
//! `docs/model-format.md` says why no library does this. An error is a plain message, to which the caller adds the line
//! that `Lexer::offset` is on.

use std::borrow::Cow;
use std::ops::Range;

use super::lexer::{Lexer, Token};
use crate::text::excerpt;

/// A value, or the message that says why there is none.
pub type Outcome<T = ()> = Result<T, String>;

/// Our files nest eight deep. The limit bounds the recursion in `Value::skip`.
pub(super) const MAX_DEPTH: usize = 64;

/// A value of which only the first token has been read.
pub struct Value<'l, 't> {
    first: Token<'t>,
    lexer: &'l mut Lexer<'t>,
}

impl<'t> Lexer<'t> {
    /// The value that starts with the next token.
    #[inline]
    pub(super) fn value(&mut self) -> Outcome<Value<'_, 't>> {
        Ok(Value { first: self.token()?, lexer: self })
    }
}

impl<'t> Value<'_, 't> {
    #[cold]
    fn mismatch(&self, expected: &str) -> String {
        let found = match &self.first {
            Token::String(text) => &format!("the string {}", excerpt(text.as_bytes())),
            Token::Number(digits) => &digits[..digits.len().min(40)],
            Token::Boolean(_) => "a boolean",
            Token::StartArray => "an array",
            Token::StartObject => "an object",
            _ => "null",
        };
        format!("expected {expected}, found {found}")
    }

    /// A string.
    #[inline]
    pub fn text(self) -> Outcome<Cow<'t, str>> {
        match self.first {
            Token::String(text) => Ok(text),
            _ => Err(self.mismatch("a string")),
        }
    }

    /// `true` or `false`.
    #[inline]
    pub fn boolean(self) -> Outcome<bool> {
        if let Token::Boolean(truth) = self.first { Ok(truth) } else { Err(self.mismatch("a boolean")) }
    }

    /// A finite number.
    pub fn number(self) -> Outcome<f64> {
        let Token::Number(digits) = &self.first else { return Err(self.mismatch("a number")) };
        match digits.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(number),
            _ => Err("a number is out of range".into()),
        }
    }

    /// A finite number, or a string that names one that is not finite.
    #[inline]
    pub fn real(self) -> Outcome<f64> {
        let Token::String(text) = &self.first else { return self.number() };
        let real = text.parse::<f64>().ok().filter(|real| !real.is_finite());
        real.ok_or_else(|| self.mismatch("a number, \"nan\" or \"inf\""))
    }

    /// A whole number from 0 to `most`.
    fn whole(self, most: u64) -> Outcome<u64> {
        // Some tools write a count as `12.0`.
        let is_exact = |real: &f64| real.is_sign_positive() && *real < 9e15 && real.fract() == 0.0;
        if let Token::Number(digits) = &self.first
            && let Some(whole) =
                digits.parse().ok().or_else(|| Some(digits.parse().ok().filter(is_exact)? as u64))
            && whole <= most
        {
            return Ok(whole);
        }
        Err(self.mismatch(&format!("a whole number from 0 to {most}")))
    }

    /// A whole number that fits 64 bits.
    pub fn u64(self) -> Outcome<u64> {
        self.whole(u64::MAX)
    }

    pub(super) fn u32(self) -> Outcome<u32> {
        Ok(self.whole(u32::MAX.into())? as u32)
    }

    /// A whole number that fits 8 bits.
    pub fn u8(self) -> Outcome<u8> {
        Ok(self.whole(u8::MAX.into())? as u8)
    }

    /// Passes each item of an array to `take`. It fails as soon as there are more than `most`.
    pub fn items(self, most: usize, take: &mut dyn FnMut(Value<'_, 't>) -> Outcome) -> Outcome {
        if !matches!(self.first, Token::StartArray) {
            return Err(self.mismatch("an array"));
        }
        let mut count = 0;
        while self.lexer.has_item(count == 0)? {
            let item = self.lexer.value()?;
            if count == most {
                return Err(format!("more than the limit of {most} items"));
            }
            take(item)?;
            count += 1;
        }
        Ok(())
    }

    /// An array of at most `most` items.
    pub fn list<T>(self, most: usize, read: fn(Value<'_, 't>) -> Outcome<T>) -> Outcome<Vec<T>> {
        let mut list = Vec::new();
        self.items(most, &mut |item| read(item).map(|item| list.push(item)))?;
        Ok(list)
    }

    /// An array of exactly `LEN` items.
    pub fn array<T, const LEN: usize>(self, read: fn(Value<'_, 't>) -> Outcome<T>) -> Outcome<[T; LEN]> {
        self.list(LEN, read)?.try_into().map_err(|_| format!("expected an array of {LEN} items"))
    }

    /// Passes each field of an object to `take`. `what` names the object in errors.
    pub(super) fn fields(self, what: &str, take: &mut dyn FnMut(&str, Value<'_, 't>) -> Outcome) -> Outcome {
        if !matches!(self.first, Token::StartObject) {
            return Err(self.mismatch(what));
        }
        let mut is_first = true;
        while let Some(name) = self.lexer.field_name(is_first)? {
            take(&name, self.lexer.value()?)?;
            is_first = false;
        }
        Ok(())
    }

    /// Like `fields`, but each field may occur only once, and the `required` ones must. `take` has to refuse the
    /// names that it does not know.
    pub fn record(
        self,
        what: &str,
        required: &[&str],
        take: &mut dyn FnMut(&str, Value<'_, 't>) -> Outcome,
    ) -> Outcome {
        if !matches!(self.first, Token::StartObject) {
            return Err(self.mismatch(what));
        }
        let mut seen = Vec::with_capacity(12);
        while let Some(name) = self.lexer.field_name(seen.is_empty())? {
            if seen.contains(&name) {
                return Err(format!("duplicate field `{name}`"));
            }
            take(&name, self.lexer.value()?)?;
            seen.push(name);
        }
        match required.iter().find(|&&name| !seen.contains(&name.into())) {
            Some(name) => Err(format!("missing field `{name}`")),
            None => Ok(()),
        }
    }

    /// Reads a value of which only the syntax is checked, and that may nest `depth` deep.
    pub(super) fn skip(self, depth: usize) -> Outcome {
        match self.first {
            Token::StartArray | Token::StartObject if depth == 0 => Err("the values nest too deep".into()),
            Token::StartArray => self.items(usize::MAX, &mut |item| item.skip(depth - 1)),
            Token::StartObject => self.fields("", &mut |_, field| field.skip(depth - 1)),
            _ => Ok(()),
        }
    }

    /// Reads an object or an array with `read`, and says where in the text it is.
    pub fn with_place<T>(self, read: impl FnOnce(Value<'_, 't>) -> Outcome<T>) -> Outcome<(T, Range<usize>)> {
        let Self { first, lexer } = self;
        let start = lexer.offset - 1;
        Ok((read(Value { first, lexer })?, start..lexer.offset))
    }

    /// The text of an object, of which only the syntax is checked. `what` names the object in errors.
    pub(crate) fn object_text(self, what: &str) -> Outcome<String> {
        let Self { first, lexer } = self;
        let start = lexer.offset - 1;
        Value { first, lexer }.fields(what, &mut |_, field| field.skip(MAX_DEPTH))?;
        Ok(String::from_utf8_lossy(&lexer.text[start..lexer.offset]).into())
    }
}

/// Reads the value that `text` starts with.
pub fn parse_value<T>(text: &[u8], read: impl FnOnce(Value<'_, '_>) -> Outcome<T>) -> Outcome<T> {
    read(Lexer::new(text).value()?)
}

/// The message for a field that the format does not have.
#[cold]
pub fn unknown_field(name: &str) -> String {
    format!("unknown field {}", excerpt(name.as_bytes()))
}

/// Fails with `message` unless the condition `holds`.
#[inline]
pub fn require(holds: bool, message: &str) -> Outcome {
    if holds { Ok(()) } else { Err(message.into()) }
}
