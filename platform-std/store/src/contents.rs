//! Reads a file that may be a model's or a log, and says what else it holds.

use std::path::Path;

use granule_cost_store::json::parse;
use granule_cost_store::{FileError, RawFileError, is_json, text};

use crate::saved::Saved;
use crate::{json, starpu};

/// The models in a file.
#[derive(Debug)]
pub struct Contents {
    /// One for a model's file, and one for each sound report in a log. Never empty.
    pub files: Vec<Saved>,
    /// What kind of file it was.
    pub form: Form,
    /// Says which reports or combinations were read but are not in `files`.
    pub left_out: Option<FileError>,
}

/// A kind of file that holds models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// One object in Granule's format.
    Granule,
    /// One model in any of StarPU's formats.
    Starpu,
    /// Several of Granule's reports, or one with other text around it.
    Log,
}

impl Contents {
    /// Reads a file of any [`Form`].
    #[inline]
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let Self { files, form, left_out } =
            Self::parse(&text::read(path)?).map_err(|error| error.at(path))?;
        let files = files.into_iter().map(|file| file.named_after(path)).collect();
        Ok(Self { files, form, left_out: left_out.map(|note| note.at(path)) })
    }

    /// Like [`read`](Self::read), from memory.
    #[inline]
    pub fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        let text = text::decode(bytes)?;
        let as_one_model = if is_json(&text) {
            parse(&text).map(|file| Self { files: vec![file], form: Form::Granule, left_out: None })
        } else {
            starpu::parse(&text).map(|(model, left_out)| {
                let file = Saved { model: Some(model), ..Saved::default() };
                Self { files: vec![file], form: Form::Starpu, left_out }
            })
        };
        as_one_model.or_else(|error| {
            let (files, left_out) = json::parse_log(&text).unwrap_or(Err(error))?;
            Ok(Self { files, form: Form::Log, left_out })
        })
    }
}
