//! What the model store needs to know of a Windows machine.
//!
//! The default lock serves: `LockFileEx` ends with the process, and although it bars reading, the store takes it
//! on a file of its own that holds nothing.

#![forbid(unsafe_code)]

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io, thread};

use granule_platform_std::Files;
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};

use crate::{WindowsPlatform, system};

impl Files for WindowsPlatform {
    /// Local rather than roaming application data, since a model describes one machine.
    fn cache_dir(&self) -> Option<PathBuf> {
        let absolute = |path: PathBuf| path.is_absolute().then_some(path);
        env::var_os("LOCALAPPDATA")
            .and_then(|path| absolute(path.into()))
            .or_else(|| absolute(env::home_dir()?.join(r"AppData\Local")))
    }

    fn processor(&self) -> Option<String> {
        system::processor_name()
    }

    fn installed_cpus(&self) -> Option<usize> {
        Some(system::cpus().installed()).filter(|&count| count > 0)
    }

    fn cpu_limits(&self) -> Vec<(&'static str, usize)> {
        system::cpus().limits().map(|(source, count)| (source, count.get())).collect()
    }

    /// A file cannot be replaced while a virus scanner, an indexer or an editor has it open without sharing the
    /// right to delete it. They soon let go, so this tries again for about a second.
    fn replace(&self, new: &Path, target: &Path) -> io::Result<()> {
        let is_in_use = |error: &io::Error| {
            let code = error.raw_os_error().map(i32::cast_unsigned);
            matches!(code, Some(ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION))
        };
        for pause in (0..10).map(|attempt| Duration::from_millis(1 << attempt)) {
            match fs::rename(new, target) {
                Err(error) if is_in_use(&error) => thread::sleep(pause),
                outcome => return outcome,
            }
        }
        fs::rename(new, target)
    }
}
