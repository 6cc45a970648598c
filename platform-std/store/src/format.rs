//! Chooses the reader or writer for a file.

use std::fmt::{self, Display};
use std::path::Path;

use granule_core::model::raw::{loops_json, model_json, write_file};
use granule_core::model::{HeapModel, Model, Storage};

use crate::error::FileError;
use crate::json::{self, Outcome, Value};
use crate::saved::{MAX_ROWS, Saved};
use crate::{starpu, text};

/// A format that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Granule's own, which loses nothing.
    Granule,
    /// That of StarPU 1.3 and 1.4.
    Starpu45,
    /// StarPU's unversioned one of 2012. It has no flops, multiple regression or newer devices.
    Starpu2012,
}

/// How a file's model is held in memory: as a [`Model`], or as an [`UnparsedModel`].
pub trait StoredModel: Sized {
    /// Reads the field `model` of Granule's format.
    fn from_json(value: Value<'_, '_>) -> Outcome<Self>;

    /// Reads a whole text that is not JSON.
    fn from_other_format(text: &[u8]) -> Result<Self, FileError>;

    /// The value of the field `model`.
    fn to_json(&self) -> impl Display;

    /// The number of rows that count towards [`MAX_ROWS`].
    fn rows(&self) -> usize;
}

impl<S: Storage + Default> StoredModel for Model<S> {
    fn from_json(value: Value<'_, '_>) -> Outcome<Self> {
        json::read_model(value)
    }

    fn from_other_format(text: &[u8]) -> Result<Self, FileError> {
        Ok(starpu::parse(text)?.0)
    }

    fn to_json(&self) -> impl Display {
        model_json(self)
    }

    fn rows(&self) -> usize {
        self.series().iter().map(|series| series.rows().len()).sum()
    }
}

/// A model's JSON text, which is written back as it was read.
///
/// A pool opens the files of its loop costs and kappas with this. They seldom hold a model, and a program that uses
/// none then compiles none of the code for models.
#[derive(Debug)]
pub struct UnparsedModel(String);

impl StoredModel for UnparsedModel {
    fn from_json(value: Value<'_, '_>) -> Outcome<Self> {
        value.object_text("a model").map(Self)
    }

    fn from_other_format(_: &[u8]) -> Result<Self, FileError> {
        Err(FileError::damaged(1, "expected a file in Granule's format, which starts with `{`"))
    }

    fn to_json(&self) -> impl Display {
        &self.0
    }

    fn rows(&self) -> usize {
        0
    }
}

pub(crate) fn is_json(text: &[u8]) -> bool {
    text.trim_ascii_start().starts_with(b"{")
}

impl<M: StoredModel> Saved<M> {
    /// As [`ModelFile::read`](crate::ModelFile::read).
    pub fn read(path: &Path) -> Result<Self, FileError> {
        Ok(Self::parse(&text::read(path)?).map_err(|error| error.at(path))?.named_after(path))
    }

    /// As [`ModelFile::parse`](crate::ModelFile::parse).
    pub fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        let text = text::decode(bytes)?;
        if is_json(&text) {
            return json::parse(&text, M::from_json);
        }
        Ok(Self { model: Some(M::from_other_format(&text)?), ..Self::default() })
    }

    /// The file's text in Granule's format.
    pub(crate) fn to_json(&self) -> Result<String, FileError> {
        self.write_within_limits(|| {
            let model = self.model.as_ref().map(M::to_json);
            let loops = loops_json(|| self.loops.iter().map(|saved| (saved.key(), saved.prior)));
            let json = fmt::from_fn(|f| {
                let loops = (!self.loops.is_empty()).then_some(&loops as _);
                write_file(f, &self.symbol, model.as_ref().map(|model| model as _), loops, self.kappa)
            });
            Ok(format!("{json}\n"))
        })
    }

    /// Calls `write`, but refuses to give a text that is too large to read back.
    fn write_within_limits(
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

impl Saved {
    /// As [`ModelFile::to_text`](crate::ModelFile::to_text).
    #[inline]
    pub fn to_text(&self, format: Format) -> Result<String, FileError> {
        match format {
            Format::Granule => self.to_json(),
            Format::Starpu45 => self.write_within_limits(|| starpu::write_45(self.model_for_starpu()?)),
            Format::Starpu2012 => self.write_within_limits(|| starpu::write_2012(self.model_for_starpu()?)),
        }
    }

    /// What `starpu_perfmodel_display` 1.4 prints for the model.
    #[inline]
    pub fn starpu_display(&self) -> Result<String, FileError> {
        Ok(starpu::display(self.model_for_starpu()?))
    }

    fn model_for_starpu(&self) -> Result<&HeapModel, FileError> {
        self.model
            .as_ref()
            .ok_or_else(|| FileError::unsupported("StarPU has no form for loop costs or kappas"))
    }
}
