//! Looking into a store.

use std::path::{Path, PathBuf};
use std::string::String;
use std::sync::Arc;
use std::vec::Vec;

use granule_cost_store::settings::{dir_from_environment, machine_folder};
use granule_runtime::Native;
use granule_store::raw::{Files, Folder, ParsedModel, model_file};
use granule_store::{FileError, ModelFile};

/// This machine's models in a folder.
///
/// ```
/// use granule::model::{Arch, Kind, Store, Work};
///
/// # let folder = tempfile::tempdir()?;
/// let pool = granule::ThreadPoolBuilder::new().model_dir(folder.path()).build()?;
/// pool.model("blur", Kind::History).record(Arch::CPU, 0, &Work::sized(1_000), 20.0)?;
/// pool.save()?;
///
/// let store = Store::new(folder.path());
/// assert_eq!(store.symbols()?, ["blur"]);
/// let blur = store.load("blur")?.and_then(|file| file.into_model()).unwrap();
/// assert_eq!(blur.series()[0].rows()[0].samples(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Store {
    pub(super) folder: Folder,
}

// A store only names a folder, and each file there is replaced whole, so a panic leaves nothing half changed.
impl std::panic::UnwindSafe for Store {}
impl std::panic::RefUnwindSafe for Store {}

impl Store {
    /// The store in `dir`. Its files are in a subfolder named by `GRANULE_HOSTNAME`, or else after the processor
    /// and the number of CPUs. Nothing is created until something is saved.
    pub fn new(dir: impl AsRef<Path>) -> Self {
        Self { folder: machine_folder(dir.as_ref(), Arc::new(Native::default())) }
    }

    /// `GRANULE_MODEL_DIR`, or else `granule` in the user's cache folder, if there is one.
    pub fn default_dir() -> Option<PathBuf> {
        default_dir(&Native::default())
    }

    /// The subfolder that holds this machine's files.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// What has been saved, in order.
    ///
    /// # Errors
    ///
    /// If the folder exists but cannot be read.
    #[inline]
    pub fn symbols(&self) -> Result<Vec<String>, FileError> {
        let mut symbols: Vec<_> = self
            .folder
            .files()?
            .iter()
            .filter_map(|path| self.folder.symbol_of::<ParsedModel>(path))
            .collect();
        symbols.sort();
        Ok(symbols)
    }

    /// What was saved under `symbol`, if anything.
    ///
    /// # Errors
    ///
    /// As [`ModelFile::read`]. The file is left alone.
    #[inline]
    pub fn load(&self, symbol: &str) -> Result<Option<ModelFile>, FileError> {
        Ok(self.folder.load(symbol)?.map(model_file))
    }

    /// Deletes what was saved under `symbol`, with its sample log. Returns whether there was anything.
    ///
    /// # Errors
    ///
    /// If the folder cannot be changed.
    #[inline]
    pub fn remove(&self, symbol: &str) -> Result<bool, FileError> {
        if self.folder.file_of(symbol).symlink_metadata().is_err() {
            return Ok(false);
        }
        self.folder.lock()?.remove(symbol)
    }
}

/// The folder behind `store`, whose files can be locked and written.
#[inline]
pub fn folder(store: &Store) -> &Folder {
    &store.folder
}

/// As [`Store::default_dir`], on the system that has these `files`.
pub(super) fn default_dir(files: &dyn Files) -> Option<PathBuf> {
    dir_from_environment().or_else(|| Some(files.cache_dir()?.join("granule")))
}
