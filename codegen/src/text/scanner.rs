//! Cuts text into names, literals and punctuation, as the parser asks for them.

use std::borrow::Cow;

use super::strings::unescape;
use crate::error::{Error, Position, Result, ensure};
use crate::futhark::release::PLACE_MARK;
use crate::ir::{Literal, Type};
use crate::limits::NAME_BYTES;

/// A position in the text. The parser looks ahead on a copy.
#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    rest: &'a str,
    at: Position,
}

fn is_symbol(byte: u8) -> bool {
    matches!(byte, b'+' | b'-' | b'*' | b'/' | b'%' | b'=' | b'!' | b'<' | b'>' | b'|' | b'&' | b'^')
}

pub(super) fn is_in_word(byte: u8) -> bool {
    let is_punctuation =
        matches!(byte, b',' | b'(' | b')' | b'[' | b']' | b'{' | b'}' | b':' | b';' | b'"' | b'@' | b'$');
    byte > b' ' && byte != 0x7f && !is_symbol(byte) && !is_punctuation
}

/// Whether a name ends as Futhark's all do, in `_` and a number.
fn is_tagged(name: &[u8]) -> bool {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    digits > 0 && name[..name.len() - digits].ends_with(b"_")
}

/// The bytes up to the `}>` that closes the `<{` at the start.
fn source_text_length(text: &[u8]) -> Option<usize> {
    let mut depth = 0;
    for (index, pair) in text.windows(2).enumerate() {
        depth += i32::from(pair == b"<{") - i32::from(pair == b"}>");
        if depth == 0 {
            return Some(index + 2);
        }
    }
    None
}

fn word_at(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().take_while(|&&byte| is_in_word(byte)).count()]
}

/// Whether the symbols between a name so far and a word join the two, rather than belong to the statement.
fn joins(symbols: &[u8], word: &[u8]) -> bool {
    let may_follow_name = matches!(symbols, [b'<' | b'>' | b'+' | b'=', ..] | [b'-', b'-', ..]);
    match word.first() {
        None => false,
        Some(b'_') => true,
        Some(first) => !may_follow_name || (first.is_ascii_digit() && is_tagged(word)),
    }
}

/// The bytes of the unquoted name that `text` starts with. Futhark builds names from operators (`+_lhs_5`,
/// `lifted_<=_res_7`, `bound-1_8`) and from source text (`d<{(*) n 2}>_9`). So symbols may belong to a name,
/// unless it has already had its final number.
pub(super) fn name_length(text: &str) -> usize {
    let bytes = &text.as_bytes()[..text.floor_char_boundary(NAME_BYTES + 4)];
    let mut length = 0;
    loop {
        length += word_at(&bytes[length..]).len();
        let rest = &bytes[length..];
        let symbols = rest.iter().take_while(|&&byte| is_symbol(byte) || byte == b'.').count();
        if symbols == 0 || is_tagged(&bytes[..length]) {
            return length;
        } else if let Some(source) = rest.starts_with(b"<{").then(|| source_text_length(rest)).flatten() {
            length += source;
        } else if length == 0 || joins(&rest[..symbols], word_at(&rest[symbols..])) {
            length += symbols;
        } else {
            return length;
        }
    }
}

/// The literal that `text` starts with, and its length. An error says why a number is none.
pub(super) fn literal(text: &str) -> Option<std::result::Result<(Literal, usize), String>> {
    let bytes = text.as_bytes();
    let sign = usize::from(text.starts_with('-'));
    if !matches!(bytes.get(sign), Some(b'0'..=b'9' | b'f' | b't')) {
        return None;
    }
    let is_number = bytes[sign].is_ascii_digit();
    let in_exponent = |index: usize| is_number && matches!(bytes[index - 1..=index], [b'e', b'-' | b'+']);
    let length = (sign + 1..bytes.len()).find(|&index| !is_in_word(bytes[index]) && !in_exponent(index));
    let word = &text[..length.unwrap_or(bytes.len())];
    let literal = if is_number {
        number(word)
    } else if let Ok(truth) = word.parse() {
        Ok(Literal::Bool(truth))
    } else {
        let (ty, size @ ("nan" | "inf")) = word[sign..].split_once('.')? else { return None };
        let ty = Type::named(ty).filter(|ty| ty.is_float())?;
        Ok(Literal::Float(ty, format!("{}{size}", &word[..sign]).parse().ok()?))
    };
    Some(literal.map(|literal| (literal, word.len())))
}

fn number(word: &str) -> std::result::Result<Literal, String> {
    let suffix =
        word.rfind(['i', 'f']).and_then(|start| Some((&word[..start], Type::named(&word[start..])?)));
    let (digits, ty) = suffix.ok_or_else(|| format!("`{word}` needs a type, as in `1i64` or `0.5f32`"))?;
    let literal = match ty {
        Type::F32 => digits.parse::<f32>().ok().map(|number| Literal::Float(ty, number.into())),
        Type::F16 | Type::F64 => digits.parse().ok().map(|number| Literal::float(ty, number)),
        _ => digits.parse::<i64>().ok().map(|number| Literal::Integer(ty, number)),
    };
    let fits = |literal: &Literal| match *literal {
        Literal::Integer(_, number) => matches!(number >> (ty.bits() - 1), 0 | -1),
        Literal::Float(_, number) => number.is_finite(),
        _ => true,
    };
    literal.filter(fits).ok_or_else(|| format!("`{digits}` is not a value of type {ty}"))
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.strip_prefix('\u{feff}').unwrap_or(text), at: Position { line: 1, column: 1 } }
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        for &byte in taken.as_bytes() {
            match byte {
                b'\n' => self.at = Position { line: self.at.line + 1, column: 1 },
                0x80..0xc0 => {}
                _ => self.at.column += 1,
            }
        }
        taken
    }

    /// Skips spaces, and the lines on which Futhark gives a statement's place.
    fn skip_spaces(&mut self) {
        while self.advance(self.rest.len() - self.rest.trim_start().len()).contains('\n')
            && self.rest.starts_with(PLACE_MARK)
        {
            self.advance(self.rest.find('\n').unwrap_or(self.rest.len()));
        }
    }

    /// The next comment's text, if nothing else comes before it.
    pub fn comment(&mut self) -> Option<&'a str> {
        self.skip_spaces();
        self.rest.strip_prefix("--")?;
        Some(self.advance(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()))[2..].trim())
    }

    #[inline]
    fn skip_blanks(&mut self) {
        // The parser tries several things at most places, so there is seldom anything left to skip.
        let may_be_blank = |first: u8| !first.is_ascii_graphic() || first == b'-';
        while self.rest.bytes().next().is_some_and(may_be_blank) && self.comment().is_some() {}
    }

    /// Where the next token starts.
    pub fn position(&mut self) -> Position {
        self.skip_blanks();
        self.at
    }

    pub fn is_at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
    }

    /// Whether `text` comes next. Comments before it are not consumed, since they may be statements.
    pub fn starts_with(mut self, text: &str) -> bool {
        self.skip_blanks();
        self.rest.starts_with(text)
    }

    pub fn line_goes_on_with(self, text: &str) -> bool {
        self.rest.trim_start_matches([' ', '\t']).starts_with(text)
    }

    /// Moves on only if `take` gives something.
    fn attempt<T>(&mut self, take: impl FnOnce(&'a str) -> Option<(T, usize)>) -> Option<T> {
        let mut ahead = *self;
        ahead.skip_blanks();
        let (taken, bytes) = take(ahead.rest)?;
        ahead.advance(bytes);
        *self = ahead;
        Some(taken)
    }

    #[inline]
    pub fn eat(&mut self, text: &str) -> bool {
        self.attempt(|rest| rest.starts_with(text).then_some(((), text.len()))).is_some()
    }

    /// Takes the next unquoted name if `meaning` knows it.
    pub fn eat_mapped<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        self.attempt(|rest| {
            let length = name_length(rest);
            Some((meaning(&rest[..length])?, length))
        })
    }

    /// Like `eat_mapped`, but only before a parenthesis on the same line.
    pub fn eat_callee<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let word = ahead.eat_mapped(Some).filter(|_| ahead.line_goes_on_with("("))?;
        let known = meaning(word)?;
        *self = ahead;
        Some(known)
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.eat_mapped(|found| (found == word).then_some(())).is_some()
    }

    pub fn expected(mut self, what: &str) -> Error {
        let at = self.position();
        let token: String = self
            .rest
            .chars()
            .take(self.rest[..name_length(self.rest)].chars().count().clamp(1, 40))
            .collect();
        let found = if token.is_empty() { "the end of the text".into() } else { format!("`{token}`") };
        at.error(format!("expected {what}, but found {found}"))
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(&format!("`{word}`"))) }
    }

    pub fn expect_end(&mut self, otherwise: &str) -> Result<()> {
        if self.is_at_end() { Ok(()) } else { Err(self.expected(otherwise)) }
    }

    /// A name as it stands, or as `$"any text"`.
    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        let at = self.position();
        let name: Cow<str> = if self.eat("$") {
            self.string()?.into()
        } else {
            self.eat_mapped(|name| Some(name).filter(|name| !name.is_empty()))
                .ok_or_else(|| self.expected("a name"))?
                .into()
        };
        ensure!(name.len() <= NAME_BYTES, at, "this name is over the limit of {NAME_BYTES} bytes");
        Ok(name)
    }

    pub fn string(&mut self) -> Result<String> {
        let at = self.position();
        self.expect("\"")?;
        let (text, bytes) = unescape(self.rest).map_err(|cause| at.error(cause))?;
        self.advance(bytes);
        Ok(text)
    }

    /// The next literal, if a literal is next. A tagged name may start with a digit.
    pub fn literal(&mut self) -> Result<Option<Literal>> {
        let at = self.position();
        match literal(self.rest) {
            Some(Ok((literal, bytes))) => {
                self.advance(bytes);
                Ok(Some(literal))
            }
            Some(Err(cause)) if !is_tagged(&self.rest.as_bytes()[..name_length(self.rest)]) => {
                Err(at.error(cause))
            }
            _ => Ok(self.eat("()").then_some(Literal::Unit)),
        }
    }

    /// A whole number, with or without `i64`.
    pub fn count(&mut self) -> Result<usize> {
        let count = self.eat_mapped(|word| word.strip_suffix("i64").unwrap_or(word).parse().ok());
        count.ok_or_else(|| self.expected("a whole number"))
    }
}
