//! What the model store needs to know of a Mac.

#![forbid(unsafe_code)]

use std::ffi::CStr;
use std::fs::File;
use std::path::PathBuf;
use std::{env, io};

use granule_platform_std::Files;

use crate::{Cores, MacosPlatform, system};

impl Files for MacosPlatform {
    /// A sandboxed program's home is its container, which has such a folder too.
    fn cache_dir(&self) -> Option<PathBuf> {
        Some(env::home_dir().filter(|home| home.is_absolute())?.join("Library/Caches"))
    }

    /// Chips of one name come with different mixes of cores, so the mix is part of it.
    fn processor(&self) -> Option<String> {
        let mut buffer = [0; 256];
        let name =
            CStr::from_bytes_until_nul(system::sysctl("machdep.cpu.brand_string", &mut buffer)?).ok()?;
        let name = name.to_string_lossy();
        Some(match Cores::of_this_machine().filter(|cores| cores.efficiency() > 0) {
            Some(cores) => format!("{name} {}P {}E", cores.performance(), cores.efficiency()),
            None => name.into(),
        })
    }

    fn installed_cpus(&self) -> Option<usize> {
        system::sysctl_count("hw.logicalcpu_max")
    }

    fn cpu_limits(&self) -> Vec<(&'static str, usize)> {
        Cores::of_this_machine().map(|cores| ("enabled cores", cores.logical().get())).into_iter().collect()
    }

    fn sync(&self, file: &File) -> io::Result<()> {
        system::sync_with_barrier(file)
    }

    fn file_size_limit(&self) -> Option<u64> {
        system::file_size_limit()
    }
}
