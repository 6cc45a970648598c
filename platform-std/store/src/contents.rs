//! Reads a file that may be a model's or a log, and says what else it holds.

use std::path::Path;

use super::{FileError, ModelFile, json, starpu, text};

/// The models in a file.
#[doc(hidden)]
#[derive(Debug)]
pub struct Contents {
    /// One for a model's file, and one for each sound report in a log. Never empty.
    pub files: Vec<ModelFile>,
    pub form: Form,
    /// Says which reports or combinations were read but are not in `files`.
    pub left_out: Option<FileError>,
}

/// What kind of file it was.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Granule,
    Starpu,
    /// Several of Granule's reports, or one with other text around it.
    Log,
}

impl Contents {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let Self { files, form, left_out } =
            Self::parse(&text::read(path)?).map_err(|error| error.at(path))?;
        let files = files.into_iter().map(|file| file.named_after(path)).collect();
        Ok(Self { files, form, left_out: left_out.map(|note| note.at(path)) })
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        let text = text::decode(bytes)?;
        Self::parse_model(&text).or_else(|error| json::parse_log(&text).unwrap_or(Err(error)))
    }

    /// Reads a decoded text that is one model from its start to its end.
    pub(super) fn parse_model(text: &[u8]) -> Result<Self, FileError> {
        if text.trim_ascii_start().starts_with(b"{") {
            return Ok(Self { files: vec![json::parse(text)?], form: Form::Granule, left_out: None });
        }
        let (model, left_out) = starpu::parse(text)?;
        Ok(Self { files: vec![ModelFile::new("", model)], form: Form::Starpu, left_out })
    }
}
