//! One machine's folder in a store.
//!
//! Readers take no lock, since a file is only ever replaced whole. Writers hold the folder's lock from reading
//! the old file to replacing it.

use std::fmt;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use granule_platform_std::Files;

use crate::error::{FileError, RawFileError};
use crate::format::StoredModel;
use crate::lock::Lock;
use crate::name::file_name;
use crate::saved::Saved;
use crate::text;

/// The folder that holds the files of one machine. `H` is the operating system.
#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    files: Arc<dyn Files>,
}

impl fmt::Debug for Folder {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Folder").field(&self.path).finish()
    }
}

impl Folder {
    /// Touches no file. A relative `root` is resolved now, as the working folder may change before a save.
    pub fn new(root: &Path, machine: &str, files: Arc<dyn Files>) -> Self {
        let root = std::path::absolute(root).unwrap_or_else(|_| root.into());
        Self { path: root.join(file_name(machine)), files }
    }

    /// The folder's absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What its files need of the operating system.
    #[inline]
    pub fn system(&self) -> &Arc<dyn Files> {
        &self.files
    }

    /// Where `symbol` is saved.
    pub fn file_of(&self, symbol: &str) -> PathBuf {
        self.path.join(file_name(symbol) + ".json")
    }

    /// Where the samples of `symbol` are logged.
    pub fn log_of(&self, symbol: &str) -> PathBuf {
        self.path.join(file_name(symbol) + ".samples.tsv")
    }

    /// The model files, in order of name.
    pub fn files(&self) -> Result<Vec<PathBuf>, FileError> {
        let entries = match fs::read_dir(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()),
        };
        let mut paths: Vec<PathBuf> = entries.map_err(FileError::io(&self.path))?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "json") && path.is_file());
        paths.sort();
        Ok(paths)
    }

    /// The symbol that `path`, one of `files`, is found by. It may have to read the file, with its model as `M`.
    pub fn symbol_of<M: StoredModel>(&self, path: &Path) -> Option<String> {
        let is_its = |symbol: &String| self.file_of(symbol) == path;
        // The empty symbol has to be guessed, since reading the file would replace it by the file's name.
        let mut guesses = [path.file_stem()?.to_string_lossy().into_owned(), String::new()].into_iter();
        guesses.find(is_its).or_else(|| Saved::<M>::read(path).ok().map(|file| file.symbol).filter(is_its))
    }

    /// Reads what is saved under `symbol`, if anything is.
    pub fn load<M: StoredModel>(&self, symbol: &str) -> Result<Option<Saved<M>>, FileError> {
        let path = self.file_of(symbol);
        // Opening a named pipe would block.
        if fs::metadata(&path).is_ok_and(|metadata| !metadata.is_file()) {
            return Err(FileError::unsupported("not a regular file").at(&path));
        }
        match Saved::read(&path) {
            Err(error) if error.is_not_found() => Ok(None),
            file => Ok(Some(Saved { symbol: symbol.into(), ..file? })),
        }
    }

    /// Waits for the folder's lock. The folder is created if need be.
    pub fn lock(&self) -> Result<Locked<'_>, FileError> {
        fs::create_dir_all(&self.path).map_err(FileError::io(&self.path))?;
        let path = self.path.join(".lock");
        let file = File::options().write(true).create(true).truncate(false).open(&path);
        // In a shared folder the file may be another user's, and most systems lock a file opened for reading too.
        let file =
            file.or_else(|error| File::open(&path).map_err(|_| error)).map_err(FileError::io(&path))?;
        let lock = Lock::acquire(&*self.files, file, &path, path.parent()).map_err(FileError::io(&path))?;
        Ok(Locked { folder: self, lock })
    }
}

/// The right to change a folder.
#[derive(Debug)]
pub struct Locked<'a> {
    folder: &'a Folder,
    lock: Lock,
}

impl Locked<'_> {
    /// Like `Folder::load`, but a damaged file is renamed, and `set_aside` is told why and where to.
    pub fn load<M: StoredModel>(
        &self,
        symbol: &str,
        set_aside: impl FnOnce(&FileError, &Path),
    ) -> Result<Option<Saved<M>>, FileError> {
        match self.folder.load(symbol) {
            Err(error) if error.is_damaged() => {
                let (path, mut number) = (self.folder.file_of(symbol), 1);
                let mut aside = path.with_added_extension("damaged");
                while aside.symlink_metadata().is_ok() {
                    number += 1;
                    aside = path.with_added_extension(format!("damaged{number}"));
                }
                fs::rename(&path, &aside).map_err(FileError::io(&path))?;
                set_aside(&error, &aside);
                Ok(None)
            }
            loaded => loaded,
        }
    }

    /// Replaces the file of `file`'s symbol.
    pub fn write<M: StoredModel>(&self, file: &Saved<M>) -> Result<(), FileError> {
        let path = self.folder.file_of(&file.symbol);
        if M::IS_STREAMED {
            let len = text::len_of(&file.json());
            text::check_len(len).map_err(|error| error.at(&path))?;
            return self.replace(&path, len, |out| {
                let mut out = BufWriter::with_capacity(64 << 10, out);
                write!(out, "{}", file.json()).and_then(|()| out.flush())
            });
        }
        let text = file.to_json().map_err(|error| error.at(&path))?;
        self.replace(&path, text.len() as u64, |out| out.write_all(text.as_bytes()))
    }

    fn replace(
        &self,
        path: &Path,
        len: u64,
        contents: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<(), FileError> {
        let temporary = if self.lock.is_exclusive() {
            // The name is fixed, so the next save replaces a temporary file that a killed process left.
            path.with_added_extension("tmp")
        } else {
            // Two writers with one name could rename each other's half-written file. Process ids repeat across
            // machines, so the name is random.
            path.with_extension(format!("{:016x}.json.tmp", RandomState::new().hash_one(Instant::now())))
        };
        replace_file(&*self.folder.files, path, &temporary, len, contents)
    }

    /// Removes the file and its sample log. Returns whether there was a file.
    pub fn remove(&self, symbol: &str) -> Result<bool, FileError> {
        remove_if_present(&self.folder.log_of(symbol))?;
        self.remove_file(symbol)
    }

    /// Like `remove`, but it keeps the log.
    pub fn remove_file(&self, symbol: &str) -> Result<bool, FileError> {
        remove_if_present(&self.folder.file_of(symbol))
    }
}

fn remove_if_present(path: &Path) -> Result<bool, FileError> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        outcome => outcome.map(|()| true).map_err(FileError::io(path)),
    }
}

/// Appends under a lock, so that processes neither interleave their lines nor repeat the header.
pub fn append(files: &dyn Files, path: &Path, header: &str, lines: &str) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    // Windows locks only a file that is open for reading or for plain writing.
    let file = File::options().create(true).read(true).append(true).open(path)?;
    let lock = Lock::acquire(files, file, path, None)?;
    let len = lock.file.metadata()?.len();
    let text = if len == 0 { header } else { "" }.to_owned() + lines;
    check_file_size(files, len + text.len() as u64)?;
    (&lock.file).write_all(text.as_bytes()).inspect_err(|_| _ = lock.file.set_len(len))
}

/// Writes `path` by way of `temporary`, so that a kill or a full disk leaves the old file or the new. `contents`
/// writes `len` bytes.
pub fn replace_file(
    files: &dyn Files,
    path: &Path,
    temporary: &Path,
    len: u64,
    contents: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<(), FileError> {
    let _ = fs::remove_file(temporary);
    let write = || {
        check_file_size(files, len)?;
        // `create_new` follows no symbolic link.
        let mut file = File::create_new(temporary)?;
        if let Ok(old) = fs::metadata(path) {
            let _ = file.set_permissions(old.permissions());
        }
        contents(&mut file)?;
        files.sync(&file).or_else(|error| match error.kind() {
            io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput => Ok(()),
            _ => Err(error),
        })?;
        drop(file);
        files.replace(temporary, path)
    };
    write().inspect_err(|_| _ = fs::remove_file(temporary)).map_err(FileError::io(path))
}

fn check_file_size(files: &dyn Files, bytes: u64) -> io::Result<()> {
    match files.file_size_limit() {
        Some(limit) if bytes > limit => Err(io::ErrorKind::FileTooLarge.into()),
        _ => Ok(()),
    }
}
