//! Splits StarPU's text into fields. Comments carry no data, and need not be UTF-8.

use granule_cost_store::text::excerpt;
use granule_cost_store::{FileError, RawFileError};

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    rest: &'a [u8],
    line: usize,
    /// The line of the last field that was read.
    field_line: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self { rest: text, line: 1, field_line: 1 }
    }

    /// An error at the last field.
    pub(super) fn error(&self, cause: impl Into<String>) -> FileError {
        FileError::damaged(self.field_line, cause)
    }

    fn take_until(&mut self, ends: impl Fn(u8) -> bool) -> &'a [u8] {
        let len = self.rest.iter().position(|&byte| ends(byte)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(len);
        taken
    }

    /// The next field on this line.
    #[inline]
    pub(super) fn on_line(&mut self) -> Option<&'a [u8]> {
        self.take_until(|byte| !matches!(byte, b' ' | b'\t' | b'\x0b' | b'\x0c'));
        let field = self.take_until(|byte| matches!(byte, b'\t'..=b'\r' | b' ' | b'#'));
        if field.is_empty() {
            return None;
        }
        self.field_line = self.line;
        Some(field)
    }

    /// The next field, on this line or a later one.
    #[inline]
    pub(super) fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            if let Some(field) = self.on_line() {
                return Some(field);
            }
            self.take_until(|byte| byte == b'\n' || byte == b'\r');
            self.rest = self.rest.strip_prefix(b"\r\n").or(self.rest.get(1..))?;
            self.line += 1;
        }
    }

    #[inline]
    pub(super) fn has_more(&self) -> bool {
        self.clone().next().is_some()
    }

    /// Fails unless only blanks and comments are left. `what` names what has been read.
    #[inline]
    pub(super) fn expect_end(&self, what: &str) -> Result<(), FileError> {
        let mut rest = self.clone();
        let Some(field) = rest.next() else { return Ok(()) };
        Err(rest.error(format!("expected the file to end after {what}, found {}", excerpt(field))))
    }

    /// Whether the text ends right here, with no newline.
    pub(super) fn is_exhausted(&self) -> bool {
        self.rest.is_empty()
    }

    fn expect(&mut self, what: &str) -> Result<&'a [u8], FileError> {
        self.next().ok_or_else(|| self.error(format!("the file ends before {what}")))
    }

    /// The fields up to the next line's end, and their number. It must be from `least` to `N`.
    pub(super) fn line<const N: usize>(
        &mut self,
        least: usize,
        what: &str,
    ) -> Result<([&'a [u8]; N], usize), FileError> {
        let (mut fields, mut count) = ([self.expect(what)?; N], 1);
        while let Some(field) = self.on_line() {
            fields[count.min(N - 1)] = field;
            count += 1;
        }
        if !(least..=N).contains(&count) {
            return Err(
                self.error(format!("expected {what}, a line of {N} fields, but this one has {count}"))
            );
        }
        Ok((fields, count))
    }

    fn convert<T>(
        &self,
        field: &[u8],
        what: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T, FileError> {
        let value = str::from_utf8(field).ok().and_then(parse);
        value.ok_or_else(|| self.error(format!("expected {what}, found {}", excerpt(field))))
    }

    #[inline]
    pub(super) fn integer(&self, field: &[u8], what: &str) -> Result<u64, FileError> {
        self.convert(field, what, |text| text.parse().ok())
    }

    #[inline]
    pub(super) fn footprint(&self, field: &[u8]) -> Result<u32, FileError> {
        self.convert(field, "a footprint of 8 hexadecimal digits", |text| u32::from_str_radix(text, 16).ok())
    }

    /// Accepts a decimal comma too, which StarPU writes under some locales.
    #[inline]
    pub(super) fn real(&self, field: &[u8], what: &str) -> Result<f64, FileError> {
        self.convert(field, what, |text| text.parse().or_else(|_| text.replacen(',', ".", 1).parse()).ok())
    }

    #[inline]
    pub(super) fn next_real(&mut self, what: &str) -> Result<f64, FileError> {
        let field = self.expect(what)?;
        self.real(field, what)
    }

    #[inline]
    pub(super) fn next_integer(&mut self, what: &str, most: usize) -> Result<usize, FileError> {
        let field = self.expect(what)?;
        let value = self.integer(field, what)?;
        let fitting = usize::try_from(value).ok().filter(|&value| value <= most);
        fitting.ok_or_else(|| self.error(format!("{what} is {value}, over the limit of {most}")))
    }
}
