//! Reads a file that may be a model's, a log or a dump, and says what else it holds.

use std::path::Path;

use granule_core::store::raw::{BadDump, Dump};
use granule_cost_store::json::parse;
use granule_cost_store::{FileError, RawFileError, SavedLoop, is_json, text};

use crate::saved::Saved;
use crate::{json, starpu};

/// The models in a file.
#[derive(Debug)]
pub struct Contents {
    /// One for a model's file, and one for each sound report in a log. A dump has one for each model, and
    /// one for its loops and kappas. Never empty.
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
    /// A copy of a chip's memory, with the banks of its store.
    Dump,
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
        if let Some(dump) = Dump::parse(bytes, crate::MAX_ROWS) {
            return Ok(Self { files: files_in(dump)?, form: Form::Dump, left_out: None });
        }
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

#[inline]
fn files_in(dump: Result<Dump<'_>, BadDump>) -> Result<Vec<Saved>, FileError> {
    let Dump { models, loops, kappa } = dump.map_err(|error| {
        FileError::unsupported(match error {
            BadDump::Damaged => "this dump has no whole state; it must cover both banks of the store".into(),
            BadDump::TooLarge => {
                let (rows, series) = (crate::MAX_ROWS, granule_core::model::MAX_SERIES);
                format!("this dump is over the limit of {rows} rows, or of {series} models or series")
            }
            BadDump::Newer(version) => {
                format!("version {version} of the store is from a newer release of Granule")
            }
        })
    })?;
    let of_model =
        |(symbol, model): (&str, _)| Saved { symbol: symbol.into(), model: Some(model), ..Saved::default() };
    let mut files: Vec<_> = models.into_iter().map(of_model).collect();
    if files.is_empty() || !loops.is_empty() || kappa != Default::default() {
        let mut rest = Saved { kappa, ..Saved::default() };
        rest.put_loops(loops.into_iter().map(|(key, cost)| SavedLoop::new(key, cost)).collect());
        files.push(rest);
    }
    Ok(files)
}
