//! Keeps the writers of a file apart, across processes.
//!
//! The system's lock is used where there is one, as it ends with its process. File systems without it refuse with
//! many different codes: `ENOLCK` on NFS, `ENOSYS` on Lustre, 524 on Cray's DVS, and others on Windows. So any
//! failure counts as a refusal, and writers then take turns by creating a marker file. A real fault of the file
//! system shows when that file is created.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{io, thread};

use granule_platform_std::Files;

use crate::text::MAX_FILE_BYTES;

/// How long a holder of the lock may change no file. A process that was stopped while saving must not block another's exit for
/// ever, but a queue that moves is waited for, however long it is.
const PATIENCE: Duration = Duration::from_secs(10);
/// A holder gets a second more for each so many bytes of the largest file, which it may have to read. A debug build reads
/// about ten times as fast.
const BYTES_A_SECOND: u64 = 1 << 20;
/// How often a waiter looks at the folder.
const SURVEY_PERIOD: Duration = Duration::from_secs(1);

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
        let (mut watch, mut pause) = (Watch::new(path), Duration::from_micros(100));
        loop {
            let is_overdue = watch.is_overdue();
            match files.try_lock(&file) {
                Ok(()) => return Ok(Self { file, marker: None }),
                Err(TryLockError::WouldBlock) if is_overdue => {
                    let cause = format!(
                        "another process has held it for {} s and saved nothing",
                        watch.patience().as_secs()
                    );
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
            if made.is_ok_and(|made| made.elapsed().is_ok_and(|age| age > watch.patience())) {
                let _ = fs::remove_file(marker);
            }
            Ok(false)
        }
        created => created.map(|_| true),
    }
}

/// Tells from the files beside a lock whether its holders are getting on.
struct Watch<'a> {
    path: &'a Path,
    /// When the folder was last looked at, and when that last showed a change.
    surveyed: Instant,
    changed: Instant,
    /// The sum of the files' times. It is only compared with earlier sums, so the file server's clock may be wrong.
    times: u128,
    /// The bytes of the largest file, once the folder has been looked at.
    largest: Option<u64>,
}

impl<'a> Watch<'a> {
    fn new(path: &'a Path) -> Self {
        let now = Instant::now();
        Self { path, surveyed: now, changed: now, times: 0, largest: None }
    }

    /// How long one holder may take. Until the folder has been looked at, that is the longest for any.
    fn patience(&self) -> Duration {
        PATIENCE + Duration::from_secs(self.largest.unwrap_or(u64::MAX).min(MAX_FILE_BYTES) / BYTES_A_SECOND)
    }

    fn is_overdue(&mut self) -> bool {
        if self.surveyed.elapsed() > SURVEY_PERIOD {
            self.survey();
        }
        self.surveyed - self.changed > self.patience()
    }

    #[cold]
    fn survey(&mut self) {
        let (mut times, mut largest) = (0, 0);
        if let Some(Ok(mut entries)) = self.path.parent().map(fs::read_dir) {
            while let Some(Ok(entry)) = entries.next() {
                let path = entry.path();
                // A log of samples has a lock of its own, so it grows even while the folder's holder is stopped.
                if (path == self.path || !path.as_os_str().as_encoded_bytes().ends_with(b".tsv"))
                    && let Ok(metadata) = fs::metadata(&path)
                    && let Ok(Ok(time)) = metadata.modified().map(|time| time.duration_since(UNIX_EPOCH))
                {
                    times += time.as_nanos();
                    largest = metadata.len().max(largest);
                }
            }
        }
        (self.surveyed, self.largest) = (Instant::now(), Some(largest));
        if times != self.times {
            (self.times, self.changed) = (times, self.surveyed);
        }
    }
}
