//! What the process needs from the operating system, whichever platforms its pools are on.

use std::io::{self, Write};
use std::num::NonZeroUsize;

/// The calls that differ by operating system, for running as a library in someone else's process.
/// They concern the whole process, and so are always those of the target's own platform. Every method has a portable default.
pub trait OsHooks {
    /// How many CPUs the process could use when this code was loaded. It is `None` where pinning threads does not lower
    /// the platform's count of CPUs.
    fn cpus_at_load() -> Option<NonZeroUsize> {
        None
    }

    /// How many CPUs the process's affinity allows, or `None` if the calling thread is pinned to one. In that case this
    /// must be quick. It is called only if [`cpus_at_load`](Self::cpus_at_load) has given a number.
    fn cpus_unless_pinned() -> Option<NonZeroUsize> {
        None
    }

    /// If this code is in a shared library, keeps that loaded until the process ends.
    fn stay_loaded() {}

    /// Has `callback` run when the process ends normally in a way that skips `atexit`. It may run after those too.
    fn at_direct_exit(_callback: extern "C" fn()) {}

    /// Whether the process is ending and the system has killed its other threads, whatever locks they held.
    fn is_last_thread() -> bool {
        false
    }

    /// Writes `text` to standard error. Errors are ignored, as the stream may be closed.
    fn write_stderr(text: &str) {
        // The lock in `std` may belong to a thread that was killed, or that a `fork` left behind.
        #[cfg(any(unix, windows))]
        if cfg!(unix) || Self::is_last_thread() {
            let _ = unlocked_stderr().write_all(text.as_bytes());
            return;
        }
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

impl OsHooks for crate::StdPlatform {}

#[cfg(any(unix, windows))]
fn unlocked_stderr() -> std::mem::ManuallyDrop<std::fs::File> {
    // SAFETY: standard error belongs to the whole process, and the file never closes it.
    std::mem::ManuallyDrop::new(unsafe {
        cfg_select! {
            unix => std::os::fd::FromRawFd::from_raw_fd(libc::STDERR_FILENO),
            _ => {{
                use std::os::windows::io::{AsRawHandle, FromRawHandle};
                std::fs::File::from_raw_handle(io::stderr().as_raw_handle())
            }}
        }
    })
}
