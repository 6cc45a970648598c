//! Writes a command's result.

use std::io::Write;
use std::path::Path;
use std::{fs, process};

use anyhow::{Context, ensure};
use granule::raw::{Native, replace_file};

use super::source::Source;

/// Refuses to overwrite `source`. This is for results from which the model cannot be read back, such as pictures.
pub(super) fn expect_elsewhere(path: &Path, source: &Source) -> anyhow::Result<()> {
    ensure!(!source.is_at(path), "not replaced: {} is also an input; name another output", path.display());
    Ok(())
}

/// `-` is standard output. A file is replaced whole or not at all, so it may also have been the input.
pub(super) fn write(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    if path == Path::new("-") {
        return crate::terminal::print(contents);
    }
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, contents).with_context(|| path.display().to_string());
    }
    // A symbolic link stays, and the file that it leads to is replaced.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let temporary = target.with_file_name(format!(".granule-{}.tmp", process::id()));
    Ok(replace_file(&Native::default(), &target, &temporary, contents.len() as u64, |out| {
        out.write_all(contents)
    })?)
}
