//! Reads and writes a whole file, whatever is done with its model.

use std::fmt::{self, Display};
use std::path::Path;

use granule_format::{loops_json, write_file};

use crate::error::{FileError, RawFileError};
use crate::json::{self, Outcome, Value};
use crate::saved::{MAX_ROWS, Saved};
use crate::text;

/// How a file's model is read and written: as an [`UnparsedModel`], or as one of `granule-store`'s.
pub trait StoredModel {
    /// The model in memory.
    type Model;

    /// Whether the store writes the text in pieces, which spares the memory for all of it but takes more code. Such a model
    /// must itself keep to [`MAX_ROWS`].
    const IS_STREAMED: bool = false;

    /// Reads the field `model` of Granule's format.
    fn from_json(value: Value<'_, '_>) -> Outcome<Self::Model>;

    /// Reads a whole text that is not JSON.
    fn from_other_format(text: &[u8]) -> Result<Self::Model, FileError>;

    /// Offers a model that [`Saved::read`] has read the bytes of its file.
    fn keep_text(_: &mut Self::Model, _: Vec<u8>) {}

    /// The value of the field `model`.
    fn to_json(model: &Self::Model) -> impl Display;

    /// The version of the format to write `model` in, if its file was `read_in` that version.
    fn version(model: &Self::Model, read_in: u64) -> u64;

    /// The number of rows that count towards [`MAX_ROWS`].
    fn rows(model: &Self::Model) -> usize;
}

/// A model's JSON text, which is written back as it was read.
///
/// A pool opens the files of its loop costs and kappas with this. They seldom hold a model, and a program that uses
/// none then compiles none of the code for models.
#[derive(Debug)]
pub enum UnparsedModel {}

impl StoredModel for UnparsedModel {
    type Model = String;

    fn from_json(value: Value<'_, '_>) -> Outcome<String> {
        value.object_text("a model")
    }

    fn from_other_format(_: &[u8]) -> Result<String, FileError> {
        Err(FileError::damaged(1, "expected a file in Granule's format, which starts with `{`"))
    }

    fn to_json(model: &String) -> impl Display {
        model
    }

    fn version(_: &String, read_in: u64) -> u64 {
        read_in
    }

    fn rows(_: &String) -> usize {
        0
    }
}

/// Whether `text` is meant to be in Granule's format.
pub fn is_json(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"{")
}

impl<M: StoredModel> Saved<M> {
    /// As `granule::model::ModelFile::read`.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let bytes = text::read(path)?;
        let mut file = Self::parse(&bytes).map_err(|error| error.at(path))?;
        if let Some(model) = &mut file.model {
            M::keep_text(model, bytes);
        }
        Ok(file.named_after(path))
    }

    /// As `granule::model::ModelFile::parse`.
    pub fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        let text = text::decode(bytes)?;
        if is_json(&text) {
            return json::parse(&text);
        }
        Ok(Self { model: Some(M::from_other_format(&text)?), ..Self::default() })
    }

    /// The file's text in Granule's format, whatever its size.
    pub fn json(&self) -> impl Display {
        fmt::from_fn(|f| {
            let version = self.model.as_ref().map_or(1, |model| M::version(model, self.version));
            let model = self.model.as_ref().map(M::to_json);
            let loops = loops_json(|| self.loops.iter().map(|saved| (saved.key(), saved.prior)));
            let loops = (!self.loops.is_empty()).then_some(&loops as _);
            write_file(f, version, &self.symbol, model.as_ref().map(|model| model as _), loops, self.kappa)?;
            f.write_str("\n")
        })
    }

    /// The file's text in Granule's format.
    pub fn to_json(&self) -> Result<String, FileError> {
        self.write_within_limits(|| Ok(self.json().to_string()))
    }

    /// Calls `write`, but refuses to give a text that is too large to read back.
    pub fn write_within_limits(
        &self,
        write: impl FnOnce() -> Result<String, FileError>,
    ) -> Result<String, FileError> {
        if self.model.as_ref().map_or(0, M::rows).max(self.loops.len()) > MAX_ROWS {
            return Err(FileError::unsupported(format!("more than the limit of {MAX_ROWS} rows")));
        }
        let text = write()?;
        text::check_len(text.len() as u64).map(|()| text)
    }
}
