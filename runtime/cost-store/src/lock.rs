//! Keeps the writers of a file apart, across processes.
//!
//! The system's lock is used where there is one, as it ends with its process. File systems without it refuse with
//! many different codes: `ENOLCK` on NFS, `ENOSYS` on Lustre, 524 on Cray's DVS, and others on Windows. So any
//! failure counts as a refusal, and writers then take turns by creating a marker file. A real fault of the file
//! system shows when that file is created.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{io, thread};

use granule_platform_std::Files;

use crate::text::MAX_FILE_BYTES;

/// For how many seconds a holder of the lock may change no file. A process that was stopped while saving must not block another's exit for
/// ever, but a queue that moves is waited for, however long it is.
const PATIENCE: u64 = 10;
/// A holder gets a second more for each so many bytes in the folder, which it may have to read. A debug build reads
/// about ten times as fast.
const BYTES_A_SECOND: u64 = 1 << 20;

/// An open file, locked until this is dropped.
#[derive(Debug)]
pub(super) struct Lock {
    pub(super) file: File,
    /// `None` if the lock is the system's.
    marker: Option<PathBuf>,
}

impl Lock {
    /// Waits for the lock on `file`, which was opened at `path`. If the lock guards a `folder`, changes there show that
    /// its holders are getting on.
    pub(super) fn acquire(
        files: &dyn Files,
        file: File,
        path: &Path,
        folder: Option<&Path>,
    ) -> io::Result<Self> {
        let marker = path.with_added_extension("held");
        let (mut watch, mut pause) = (Watch::new(folder), Duration::from_micros(100));
        loop {
            let is_overdue = watch.is_overdue();
            match files.try_lock(&file) {
                Ok(()) => return Ok(Self { file, marker: None }),
                Err(TryLockError::WouldBlock) if is_overdue => {
                    let cause = "another process has held it for 10 s or more, and saved nothing";
                    return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
                }
                Err(TryLockError::WouldBlock) => {}
                // After the timeout the marker is taken over. A killed process leaves its marker behind, and the
                // file server's clock may be so far ahead that the marker never looks old.
                Err(TryLockError::Error(_)) if is_overdue || try_to_create(&marker, &watch)? => {
                    return Ok(Self { file, marker: Some(marker) });
                }
                Err(TryLockError::Error(_)) => {}
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(5));
        }
    }

    /// Whether no other writer can be at work. A marker does not ensure it: it is taken from a holder that is slow,
    /// and machines that do have the system's lock ignore it.
    pub(super) fn is_exclusive(&self) -> bool {
        self.marker.is_none()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = match &self.marker {
            Some(marker) => fs::remove_file(marker),
            // Closing the file is not enough. If another thread has forked meanwhile, the child shares the lock.
            None => self.file.unlock(),
        };
    }
}

/// Returns false if the marker exists. One that is older than a holder may take is removed, for the next try.
fn try_to_create(marker: &Path, watch: &Watch<'_>) -> io::Result<bool> {
    match File::create_new(marker) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            let made = fs::metadata(marker).and_then(|metadata| metadata.modified());
            if made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age.as_secs() > watch.patience())) {
                let _ = fs::remove_file(marker);
            }
            Ok(false)
        }
        created => created.map(|_| true),
    }
}

/// Tells from a lock's folder whether the holders of the lock are getting on.
struct Watch<'a> {
    folder: Option<&'a Path>,
    /// When the folder was last looked at, which is done once a second.
    surveyed: Instant,
    /// How many of those seconds in a row have shown no change.
    idle: u64,
    /// The folder's time, which each save changes. It is only compared with itself, so the file server's clock may be wrong.
    modified: Option<SystemTime>,
    /// The bytes in its files. Until it has been looked at, they are taken to be many.
    bytes: u64,
}

impl<'a> Watch<'a> {
    fn new(folder: Option<&'a Path>) -> Self {
        Self { folder, surveyed: Instant::now(), idle: 0, modified: None, bytes: u64::MAX }
    }

    /// How many seconds one holder may take.
    fn patience(&self) -> u64 {
        PATIENCE + self.bytes.min(MAX_FILE_BYTES) / BYTES_A_SECOND
    }

    fn is_overdue(&mut self) -> bool {
        if self.surveyed.elapsed().as_secs() > 0 {
            self.surveyed = Instant::now();
            // A folder that cannot be read counts as unchanged.
            let (modified, bytes) = self.folder.and_then(survey).unwrap_or((self.modified, 0));
            self.idle = if (modified, bytes) == (self.modified, self.bytes) { self.idle + 1 } else { 0 };
            (self.modified, self.bytes) = (modified, bytes);
        }
        self.idle >= self.patience()
    }
}

/// The folder's time, and the bytes in its files.
fn survey(folder: &Path) -> Option<(Option<SystemTime>, u64)> {
    let mut bytes = 0_u64;
    for entry in fs::read_dir(folder).ok()? {
        let path = entry.ok()?.path();
        // A log of samples has a lock of its own, so it grows even while the folder's holder is stopped.
        if !path.as_os_str().as_encoded_bytes().ends_with(b".tsv") {
            bytes = bytes.saturating_add(fs::metadata(&path).map_or(0, |metadata| metadata.len()));
        }
    }
    Some((fs::metadata(folder).ok()?.modified().ok(), bytes))
}
