//! Reads a program as editors save it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use granule::raw::to_utf8;
use granule_codegen::limits::TEXT_BYTES;

/// The text without a byte order mark, and with a line feed in place of each bare carriage return.
pub(super) fn read(path: &Path) -> Result<String> {
    let text = decode(path)?;
    let lines = text.trim_start_matches('\u{feff}').split("\r\n").map(|line| line.replace('\r', "\n"));
    Ok(lines.collect::<Vec<_>>().join("\r\n"))
}

/// Reads UTF-8, or UTF-16 with a byte order mark, which is what PowerShell makes of a redirection.
fn decode(path: &Path) -> Result<String> {
    let (name, mut bytes) = (path.display(), vec![]);
    let read = File::open(path).and_then(|file| file.take(TEXT_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() <= TEXT_BYTES, "{name} is over the limit of {} MiB", TEXT_BYTES >> 20);
    String::from_utf8(to_utf8(&bytes).into_owned()).map_err(|error| {
        let good = String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]);
        let (line, column) =
            (good.split('\n').count(), good.chars().rev().take_while(|&c| c != '\n').count());
        anyhow!("{name}:{line}:{}: this is not UTF-8 or UTF-16 text", column + 1)
    })
}
