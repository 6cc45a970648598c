//! Gives Futhark a program in the one form that it reads rightly: UTF-8 with line feeds, in a file named `.fut`.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::text;

/// The user's file, or a temporary copy of it that lasts as long as this.
pub(super) struct Input<'a> {
    pub(super) original: &'a Path,
    /// The copy lies beside the original, because imports are relative to it.
    copy: Option<NamedTempFile>,
}

/// A copy's name is the original's, then this, some random characters and `.fut`.
const COPY_MARK: &str = ".granule-";
const RANDOM_CHARACTERS: usize = 8;

impl<'a> Input<'a> {
    pub(super) fn open(original: &'a Path) -> Result<Self> {
        let text = text::read(original)?;
        ensure!(!text.trim().is_empty(), "{} is empty", original.display());
        if original.extension().is_some_and(|it| it == "fut") && fs::read(original)? == text.as_bytes() {
            return Ok(Self { original, copy: None });
        }
        let mut prefix = OsString::from(original.file_name().unwrap_or_default());
        prefix.push(COPY_MARK);
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).rand_bytes(RANDOM_CHARACTERS).suffix(".fut");
        let copy = builder.tempfile_in(original.with_file_name(""));
        let copy = copy.and_then(|mut copy| copy.write_all(text.as_bytes()).map(|()| copy)).with_context(|| {
            format!(
                "Futhark needs {} as plain UTF-8 with line feeds, named .fut, and no such copy can be made beside it",
                original.display()
            )
        })?;
        Ok(Self { original, copy: Some(copy) })
    }

    /// The path for Futhark, which is relative if the original's is.
    pub(super) fn path(&self) -> PathBuf {
        let name = self.copy.as_ref().and_then(|copy| copy.path().file_name());
        name.map_or_else(|| self.original.into(), |name| self.original.with_file_name(name))
    }

    /// What Futhark printed, with the original's name in place of the copy's.
    pub(super) fn rename_in(&self, printed: String) -> String {
        let Some(copy) = &self.copy else { return printed };
        let name = copy.path().to_string_lossy();
        printed.replace(&name[name.len() - COPY_MARK.len() - RANDOM_CHARACTERS - ".fut".len()..], "")
    }
}
