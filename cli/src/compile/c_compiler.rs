//! Runs the C compiler on an executable or a server.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use granule_cli::futhark::library::{Library, c_compiler};

use super::as_operand;

const C_FLAGS: &str = "-O3 -std=c11 -fno-math-errno";

pub(super) struct CCompiler {
    /// The system that it compiles for.
    os: &'static str,
}

fn command() -> Command {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    variable("CC").filter(|_| variable("GRANULE_CC").is_none()).map_or_else(c_compiler, Command::new)
}

impl CCompiler {
    pub(super) fn find() -> Self {
        let target = command().arg("-dumpmachine").stdin(Stdio::null()).output();
        let is_mingw = target.is_ok_and(|target| String::from_utf8_lossy(&target.stdout).contains("-w64-"));
        Self { os: if is_mingw { "windows" } else { env::consts::OS } }
    }

    /// What the compiler adds to the name of a program.
    pub(super) fn extension_for(&self, stem: &Path) -> &'static str {
        if self.os == "windows" && stem.extension().is_none_or(|given| given != "exe") { ".exe" } else { "" }
    }

    pub(super) fn link(&self, source: &Path, program: &Path, library: &Library) -> Result<()> {
        let (mut compiler, flags) = (command(), env::var("CFLAGS").unwrap_or_else(|_| C_FLAGS.into()));
        compiler.args(flags.split_whitespace()).arg(as_operand(source)).arg("-o").arg(as_operand(program));
        let name = compiler.get_program().display().to_string();
        let status = compiler.args(library.link_flags(self.os)).status();
        let status = status.with_context(|| format!("cannot run the C compiler `{name}`; set CC to one"))?;
        ensure!(status.success(), "`{name}` could not compile {} ({status})", source.display());
        Ok(())
    }
}
