//! Keeps the writers of a file apart, across processes.
//!
//! The system's lock is used where there is one, as it ends with its process. File systems without it refuse with
//! many different codes: `ENOLCK` on NFS, `ENOSYS` on Lustre, 524 on Cray's DVS, and others on Windows. So any
//! failure counts as a refusal, and writers then take turns by creating a marker file. A real fault of the file
//! system shows when that file is created.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, thread};

use granule_platform_std::Files;

/// How long to wait for the lock. A process that was stopped while saving must not block another's exit for ever.
const TIMEOUT: Duration = Duration::from_secs(10);

/// An open file, locked until this is dropped.
#[derive(Debug)]
pub(super) struct Lock {
    pub(super) file: File,
    /// `None` if the lock is the system's.
    marker: Option<PathBuf>,
}

impl Lock {
    /// Waits for the lock on `file`, which was opened at `path`.
    pub(super) fn acquire(files: &dyn Files, file: File, path: &Path) -> io::Result<Self> {
        let marker = path.with_added_extension("held");
        let (started, mut pause) = (Instant::now(), Duration::from_micros(100));
        loop {
            let is_overdue = started.elapsed() > TIMEOUT;
            match files.try_lock(&file) {
                Ok(()) => return Ok(Self { file, marker: None }),
                Err(TryLockError::WouldBlock) if is_overdue => {
                    return Err(io::Error::new(
                        io::ErrorKind::TimedOut,
                        "another process has held it for 10 s",
                    ));
                }
                Err(TryLockError::WouldBlock) => {}
                // After the timeout the marker is taken over. A killed process leaves its marker behind, and the
                // file server's clock may be so far ahead that the marker never looks old.
                Err(TryLockError::Error(_)) if is_overdue || try_to_create(&marker)? => {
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

/// Returns false if the marker exists. One that is older than `TIMEOUT` is removed, for the next try.
fn try_to_create(marker: &Path) -> io::Result<bool> {
    match File::create_new(marker) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            let made = fs::metadata(marker).and_then(|metadata| metadata.modified());
            if made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > TIMEOUT)) {
                let _ = fs::remove_file(marker);
            }
            Ok(false)
        }
        created => created.map(|_| true),
    }
}
