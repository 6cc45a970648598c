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

const HOW_TO_GET_IT: &str = "\
Build it with `cargo build --release --workspace` in Granule's source, and after `cargo install` also run \
`capi/install ~/.cargo`; or keep a release archive's bin and lib folders side by side; or set GRANULE_LIBRARY to the path of libgranule.a.";

impl Library {
    /// The file that `GRANULE_LIBRARY` names, or else the one that came with this program.
    pub fn find() -> Result<Self> {
        if let Some(archive) = variable("GRANULE_LIBRARY").map(PathBuf::from) {
            ensure!(
                archive.is_file(),
                "GRANULE_LIBRARY={} is not a file.\n{HOW_TO_GET_IT}",
                archive.display()
            );
            return Ok(Self { archive: std::path::absolute(archive)? });
        }
        let program = env::current_exe().context("cannot tell where this program is")?;
        // A link on the PATH stands for the program that it leads to.
        let program = if program.is_symlink() { program.canonicalize()? } else { program };
        let folder = program.parent().unwrap_or(&program);
        let archive = PLACES.iter().map(|place| folder.join(place)).find(|archive| archive.is_file());
        let missing =
            || format!("cannot find Granule's C library near {}.\n{HOW_TO_GET_IT}", folder.display());
        Ok(Self { archive: archive.with_context(missing)? })
    }

    /// What `#include <granule.h>` needs. It is empty if the header is neither installed with the library nor in
    /// the source that this program was built from; the compiler then looks in its own folders.
    pub fn compile_flags(&self) -> Vec<OsString> {
        let installed = self.archive.with_file_name("../include");
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../capi/include");
        let folder = [installed, source].into_iter().find(|folder| folder.join("granule.h").is_file());
        folder.map_or_else(Vec::new, |folder| vec!["-I".into(), folder.into()])
    }

    /// What follows the objects on the linker's command line.
    pub fn link_flags(&self) -> Vec<OsString> {
        // These are the libraries that Rust's standard library needs, and a flag that drops its unused code.
        let system: &[&str] = match env::consts::OS {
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
