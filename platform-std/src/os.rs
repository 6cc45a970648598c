//! What a library needs from the system in order to live in someone else's process.

use std::io::{self, Write};
use std::num::NonZeroUsize;

/// The parts of that which differ by operating system. Every method has a portable default.
pub trait OsHooks {
    /// Called on a thread that is about to start a worker.
    fn before_starting_worker() {}

    /// Called on the new thread of worker `index`, before the user's own handler. Its pool was made for `cpus` CPUs.
    /// Threads that a host has lent are left as they are.
    fn set_up_worker(index: usize, cpus: NonZeroUsize) {
        let _ = (index, cpus);
    }

    /// If this code is in a shared library, keeps that loaded until the process ends.
    fn stay_loaded() {}

    /// Whether the process is ending and the system has killed its other threads, whatever locks they held.
    fn is_last_thread() -> bool {
        false
    }

    /// Writes `text` to standard error. If that is closed, it is no reason to fail.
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
