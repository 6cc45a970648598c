//! Finds the C compiler, and the C library with the flags that use it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The real C compiler: `GRANULE_CC`, or else `cc`. It is not `CC`, which may well name `granule-cc`.
pub fn c_compiler() -> Command {
    Command::new(variable("GRANULE_CC").unwrap_or_else(|| "cc".into()))
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// The static library.
pub struct Library {
    archive: PathBuf,
}

/// The library's paths, relative to this program's folder: in Cargo's build tree, and in an installation.
const PLACES: [&str; 4] = ["libgranule_c.a", "granule_c.lib", "../lib/libgranule.a", "../lib/granule.lib"];

/// One line that ends in the command which installs the library where a program in `folder` finds it.
fn how_to_install(folder: &Path) -> String {
    let prefix = folder.parent().unwrap_or(folder).display().to_string().replace('\'', r"'\''");
    format!(
        "cannot find Granule's C library; set GRANULE_LIBRARY to a release archive's lib/libgranule.a, \
         or run this in Granule's source: cargo build --release -p granule-capi && capi/install '{prefix}'"
    )
}

impl Library {
    /// The file that `GRANULE_LIBRARY` names, or else the one that came with this program.
    pub fn find() -> Result<Self> {
        if let Some(archive) = variable("GRANULE_LIBRARY").map(PathBuf::from) {
            ensure!(
                archive.is_file(),
                "GRANULE_LIBRARY={} is not a file; unset it, or set it to the path of libgranule.a",
                archive.display()
            );
            return Ok(Self { archive: std::path::absolute(archive)? });
        }
        let program = env::current_exe().context("cannot tell where this program is")?;
        // A link on the PATH stands for the program that it leads to.
        let program = if program.is_symlink() { program.canonicalize()? } else { program };
        let folder = program.parent().unwrap_or(&program);
        let archive = PLACES.iter().map(|place| folder.join(place)).find(|archive| archive.is_file());
        Ok(Self { archive: archive.with_context(|| how_to_install(folder))? })
    }

    /// What follows the objects on the linker's command line, for an `os` as [`env::consts::OS`] names it.
    pub fn link_flags(&self, os: &str) -> Vec<OsString> {
        // These are the libraries that Rust's standard library needs, and a flag that drops its unused code.
        let system: &[&str] = match os {
            "macos" => &["-Wl,-dead_strip"],
            "windows" => {
                &["-lkernel32", "-lntdll", "-luserenv", "-lws2_32", "-ldbghelp", "-Wl,--gc-sections"]
            }
            // A shared object must stay mapped under its workers and Rust's thread-exit callbacks. The flag means
            // nothing in an executable.
            _ => &["-pthread", "-ldl", "-lm", "-Wl,--gc-sections", "-Wl,-z,nodelete"],
        };
        // The archive holds Rust's fallbacks for `cbrt`, `fma` and their like, which must not stand in for the
        // system's in the user's program.
        ["-lm".into(), self.archive.clone().into()]
            .into_iter()
            .chain(system.iter().map(OsString::from))
            .collect()
    }
}
