//! What can go wrong with a file.

use std::path::{Path, PathBuf};
use std::{error, fmt, io};

/// Why a model's file could not be read or written. Its text gives the file, the line and the cause.
#[derive(Debug)]
pub struct FileError {
    path: Option<PathBuf>,
    line: Option<usize>,
    cause: Cause,
}

#[derive(Debug)]
enum Cause {
    Io(io::Error),
    Damaged(String),
    Unsupported(String),
}

/// How Granule's own crates make a [`FileError`]. `granule` does not export this trait.
pub trait RawFileError: Sized {
    /// The file went wrong at `line`.
    fn damaged(line: usize, cause: impl Into<String>) -> Self;

    /// The file may be undamaged, but this release or this format cannot handle it.
    fn unsupported(cause: impl Into<String>) -> Self;

    /// Turns an error of the system into one about `path`, for `map_err`.
    fn io(path: &Path) -> impl Fn(io::Error) -> Self;

    /// Names the file, unless the error already names one.
    fn at(self, path: &Path) -> Self;

    /// Appends `hint` to the cause.
    fn with_hint(self, hint: &str) -> Self;

    /// Moves an error that was found in a part of a file down by the lines of the text before that part.
    fn after(self, text: &[u8]) -> Self;

    /// Whether the file does not exist.
    fn is_not_found(&self) -> bool;
}

impl RawFileError for FileError {
    fn damaged(line: usize, cause: impl Into<String>) -> Self {
        Self { path: None, line: Some(line), cause: Cause::Damaged(cause.into()) }
    }

    fn unsupported(cause: impl Into<String>) -> Self {
        Self { path: None, line: None, cause: Cause::Unsupported(cause.into()) }
    }

    fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        |error| Self { path: Some(path.into()), line: None, cause: Cause::Io(error) }
    }

    fn at(self, path: &Path) -> Self {
        Self { path: self.path.or_else(|| Some(path.into())), ..self }
    }

    fn with_hint(mut self, hint: &str) -> Self {
        if let Cause::Damaged(cause) | Cause::Unsupported(cause) = &mut self.cause {
            cause.push_str(hint);
        }
        self
    }

    fn after(self, text: &[u8]) -> Self {
        let lines = text.iter().filter(|&&byte| byte == b'\n').count();
        Self { line: self.line.map(|line| line + lines), ..self }
    }

    fn is_not_found(&self) -> bool {
        self.io_error().is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
    }
}

impl FileError {
    /// The file, unless the text came from memory.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The line at which a damaged file went wrong, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// Whether the file was read, but is in none of the formats.
    pub fn is_damaged(&self) -> bool {
        matches!(self.cause, Cause::Damaged(_))
    }

    /// The system's error, if that was the cause.
    pub fn io_error(&self) -> Option<&io::Error> {
        match &self.cause {
            Cause::Io(error) => Some(error),
            _ => None,
        }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = &self.path {
            write!(f, "{}: ", path.display())?;
        }
        if let Some(line) = self.line {
            write!(f, "line {line}: ")?;
        }
        match &self.cause {
            Cause::Io(error) => error.fmt(f),
            Cause::Damaged(cause) | Cause::Unsupported(cause) => f.write_str(cause),
        }
    }
}

impl error::Error for FileError {}
