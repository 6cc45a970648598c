//! What the model store needs from an operating system.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::{env, io, thread};

use crate::StdPlatform;

/// What the model store's files need of an operating system. Every method has a portable default.
pub trait Files: Send + Sync {
    /// The user's folder for caches. The store's default is `granule` within it.
    fn cache_dir(&self) -> Option<PathBuf> {
        // The XDG Base Directory Specification says to ignore relative paths.
        let folder = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        folder("XDG_CACHE_HOME")
            .or_else(|| Some(env::home_dir().filter(|home| home.is_absolute())?.join(".cache")))
    }

    /// Names the processor's model. It must not depend on the host name, which a container makes up.
    fn processor(&self) -> Option<String> {
        None
    }

    /// How many CPUs the machine has, whatever this process may use.
    fn installed_cpus(&self) -> Option<usize> {
        thread::available_parallelism().ok().map(usize::from)
    }

    /// Each limit on the CPUs that this process may use, with a few words on where it comes from.
    fn cpu_limits(&self) -> Vec<(&'static str, usize)> {
        Vec::new()
    }

    /// Tries to lock `file` against every other open handle to it. The lock must end with the process. Any error
    /// is taken to mean that the file system has no locks.
    fn try_lock(&self, file: &File) -> Result<(), TryLockError> {
        file.try_lock()
    }

    /// Has the disk store `file`'s contents before any later rename. An error of the kind `Unsupported` or
    /// `InvalidInput` says that the file system cannot do that; any other, that the contents may be lost.
    fn sync(&self, file: &File) -> io::Result<()> {
        file.sync_all()
    }

    /// Moves `new` onto `target` in the same folder, so that a reader finds the one or the other, whole.
    fn replace(&self, new: &Path, target: &Path) -> io::Result<()> {
        fs::rename(new, target)
    }

    /// The longest file that this process may write, where a longer one would raise a signal that ends it.
    fn file_size_limit(&self) -> Option<u64> {
        None
    }
}

impl Files for StdPlatform {}
