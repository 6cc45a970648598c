//! Walks `json-event-parser`'s events as values. Serde would add a quarter to a loop user's build time, and
//! `serde_json` breaks type inference in any program that depends on it, by its `PartialEq<Value>` for integers.
//!
//! Errors are messages, to which the reader adds the line.

use std::borrow::Cow;

use json_event_parser::{JsonEvent, LowLevelJsonParser};

use crate::text::excerpt;

/// Our files nest eight deep. The limit bounds the recursion through a newer release's.
const DEEPEST: usize = 64;

/// A `JsonEvent` whose tag is a word. Behind a one-byte tag, each move is unaligned and stalls the next.
#[repr(usize)]
pub(super) enum Event<'t> {
    String(Cow<'t, str>),
    Number(Cow<'t, str>),
    Key(Cow<'t, str>),
    Boolean(bool),
    Null,
    StartArray,
    StartObject,
    End,
}

/// Reads one value from the start of a text.
pub(super) struct Events<'t> {
    text: &'t [u8],
    /// The end of the last event, or the place of a syntax error.
    pub(super) offset: usize,
    parser: LowLevelJsonParser,
}

impl<'t> Events<'t> {
    pub(super) fn new(text: &'t [u8]) -> Self {
        Self { text, offset: 0, parser: LowLevelJsonParser::new().with_max_stack_size(DEEPEST) }
    }

    fn next(&mut self) -> Result<Event<'t>, String> {
        let step = self.parser.parse_next(&self.text[self.offset..], true);
        self.offset += step.consumed_bytes;
        Ok(match step.event {
            Some(Ok(JsonEvent::String(text))) => Event::String(text),
            Some(Ok(JsonEvent::Number(digits))) => Event::Number(digits),
            Some(Ok(JsonEvent::ObjectKey(name))) => Event::Key(name),
            Some(Ok(JsonEvent::Boolean(truth))) => Event::Boolean(truth),
            Some(Ok(JsonEvent::Null)) => Event::Null,
            Some(Ok(JsonEvent::StartArray)) => Event::StartArray,
            Some(Ok(JsonEvent::StartObject)) => Event::StartObject,
            Some(Ok(JsonEvent::EndArray | JsonEvent::EndObject)) => Event::End,
            Some(Err(error)) => {
                self.offset = self.text.len().min(error.location().start.offset as usize);
                return Err(error.message().into());
            }
            None => return Err("the file ends too soon".into()),
        })
    }

    /// The value that starts with the next event.
    #[inline]
    pub(super) fn value(&mut self) -> Result<Value<'_, 't>, String> {
        Ok(Value { first: self.next()?, events: self })
    }
}

/// A value of which only the first event has been read.
pub(super) struct Value<'e, 't> {
    pub(super) first: Event<'t>,
    events: &'e mut Events<'t>,
}

impl<'t> Value<'_, 't> {
    #[cold]
    pub(super) fn mismatch(&self, expected: &str) -> String {
        let found = match &self.first {
            Event::String(text) => &format!("the string {}", excerpt(text.as_bytes())),
            Event::Number(digits) => &digits[..digits.len().min(40)],
            Event::Boolean(_) => "a boolean",
            Event::StartArray => "an array",
            Event::StartObject => "an object",
            _ => "null",
        };
        format!("expected {expected}, found {found}")
    }

    #[inline]
    pub(super) fn text(self) -> Result<Cow<'t, str>, String> {
        match self.first {
            Event::String(text) => Ok(text),
            _ => Err(self.mismatch("a string")),
        }
    }

    /// Passes on each of an array's items, up to `most`, and counts them.
    pub(super) fn items(
        self,
        most: usize,
        take: &mut dyn FnMut(Value<'_, 't>) -> Result<(), String>,
    ) -> Result<usize, String> {
        if !matches!(self.first, Event::StartArray) {
            return Err(self.mismatch("an array"));
        }
        let mut count = 0;
        loop {
            match self.events.value()? {
                Value { first: Event::End, .. } => return Ok(count),
                _ if count == most => return Err(format!("more than the limit of {most} items")),
                item => take(item)?,
            }
            count += 1;
        }
    }

    /// Passes on each of an object's fields. `expected` names the object.
    pub(super) fn fields(
        self,
        expected: &str,
        take: &mut dyn FnMut(&str, Value<'_, 't>) -> Result<(), String>,
    ) -> Result<(), String> {
        if !matches!(self.first, Event::StartObject) {
            return Err(self.mismatch(expected));
        }
        while let Event::Key(name) = self.events.next()? {
            take(&name, self.events.value()?)?;
        }
        Ok(())
    }

    pub(super) fn skip(self) -> Result<(), String> {
        match self.first {
            Event::StartArray => self.items(usize::MAX, &mut |item| item.skip()).map(drop),
            Event::StartObject => self.fields("", &mut |_, field| field.skip()),
            _ => Ok(()),
        }
    }
}
