//! Reads and updates one pool's files in the store, and warns of those that it cannot.

use std::ffi::{OsStr, OsString};
use std::fmt;

use granule_runtime::environment::warn;

use crate::error::FileError;
use crate::folder::{Folder, Locked};
use crate::format::StoredModel;
use crate::saved::Saved;
use crate::settings::Calibration;

/// The files that the user has been told of, so that each costs one warning. All the system's errors count as one,
/// under the empty path.
#[derive(Default)]
pub(super) struct Warnings(Vec<OsString>);

impl Warnings {
    /// Notes that the user is being told of `error`, and returns whether that is the first time.
    pub(super) fn insert(&mut self, error: &FileError) -> bool {
        let file = match error.path() {
            Some(path) if error.io_error().is_none() => path.as_os_str(),
            _ => OsStr::new(""),
        };
        let is_new = !self.0.iter().any(|known| known == file);
        if is_new {
            self.0.push(file.into());
        }
        is_new
    }

    pub(super) fn warn_once(&mut self, error: &FileError, consequence: &dyn fmt::Display) {
        if self.insert(error) {
            warn(format_args!("{error}; {consequence}"));
        }
    }
}

/// The file of `symbol` that a pool should start from, if there is one that can be read.
pub(super) fn load<M: StoredModel>(
    folder: &Folder,
    calibration: Calibration,
    symbol: &str,
    warnings: &mut Warnings,
) -> Option<Saved<M>> {
    if calibration == Calibration::Reset {
        // A reset is done now. At the save, it would erase what other processes of the same run had saved meanwhile.
        if let Err(error) = remove::<M>(folder, symbol, warnings) {
            warnings.warn_once(&error, &"it is not reset");
        }
        return None;
    }
    let error = match folder.load(symbol) {
        Ok(file) => return file,
        Err(error) => error,
    };
    // A damaged file is read again under the lock, as another process may have replaced it by then.
    if error.is_damaged()
        && calibration != Calibration::Frozen
        && let Ok(locked) = folder.lock()
        && let Ok(file) = load_locked(&locked, symbol, warnings)
    {
        return file;
    }
    warnings.warn_once(&error, &"going on without it");
    None
}

/// Reads the file of `symbol`, and sets it aside if it is damaged.
fn load_locked<M: StoredModel>(
    locked: &Locked<'_>,
    symbol: &str,
    warnings: &mut Warnings,
) -> Result<Option<Saved<M>>, FileError> {
    locked.load(symbol, |error, aside| {
        warnings.warn_once(error, &format_args!("set aside as {}", aside.display()))
    })
}

fn remove<M: StoredModel>(folder: &Folder, symbol: &str, warnings: &mut Warnings) -> Result<(), FileError> {
    if folder.file_of(symbol).exists() {
        let locked = folder.lock()?;
        // The file is read first, so that a damaged one is set aside and a newer release's is left alone.
        load_locked::<M>(&locked, symbol, warnings)?;
        locked.remove_file(symbol)?;
    }
    Ok(())
}

/// One save, which may update several files. A file that fails does not stop the others.
pub struct Update<'a> {
    folder: &'a Folder,
    warnings: &'a mut Warnings,
    /// Whether to print each failure, as there may be no caller to look at the result.
    warns: bool,
    /// The folder's lock, or `Some(None)` if taking it failed. It is taken once there is something to save.
    locked: Option<Option<Locked<'a>>>,
    /// The first failure.
    outcome: Result<(), FileError>,
}

impl<'a> Update<'a> {
    pub(super) fn new(folder: &'a Folder, warnings: &'a mut Warnings, warns: bool) -> Self {
        Self { folder, warnings, warns, locked: None, outcome: Ok(()) }
    }

    /// Reads the file of `symbol`, and writes it back if `change` returns true. Returns whether nothing failed.
    pub fn file<M: StoredModel>(
        &mut self,
        symbol: &str,
        change: &mut dyn FnMut(&mut Saved<M>) -> Result<bool, FileError>,
    ) -> bool {
        if self.locked.is_none() {
            self.locked = Some(self.folder.lock().map_err(|error| self.fail(error)).ok());
        }
        let Some(Some(locked)) = &self.locked else { return false };
        let outcome = load_locked(locked, symbol, self.warnings).and_then(|file| {
            let mut file = Saved { symbol: symbol.into(), ..file.unwrap_or_default() };
            if change(&mut file)? { locked.write(&file) } else { Ok(()) }
        });
        outcome.map_err(|error| self.fail(error)).is_ok()
    }

    /// Counts `error` as a failure of this save.
    pub fn fail(&mut self, error: FileError) {
        if self.warns {
            self.warnings.warn_once(&error, &"what was learned has not been saved");
        } else {
            self.warnings.insert(&error);
        }
        if self.outcome.is_ok() {
            self.outcome = Err(error);
        }
    }

    /// Releases the folder's lock, and returns the first failure.
    pub(super) fn finish(self) -> Result<(), FileError> {
        self.outcome
    }
}
