//! From a file to its text, however an editor saved it.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{FileError, MAX_FILE_BYTES};

pub(super) fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    let file = File::open(path).map_err(FileError::io(path))?;
    let stated_len = file.metadata().map_err(FileError::io(path))?.len();
    check_len(stated_len).map_err(|error| error.at(path))?;
    let mut bytes = Vec::with_capacity(stated_len as usize + 1);
    // A pipe states no length. `decode` refuses the one byte too many.
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(FileError::io(path))?;
    Ok(bytes)
}

pub(super) fn check_len(len: u64) -> Result<(), FileError> {
    if len > MAX_FILE_BYTES {
        return Err(FileError::unsupported(format!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(())
}

/// Drops a byte-order mark, and turns UTF-16 into UTF-8.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, [u8]>, FileError> {
    check_len(bytes.len() as u64)?;
    let from_utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        // Half a unit at the end is an invalid character like any other, so that the reader sees it.
        let units =
            bytes.chunks(2).map(|pair| pair.try_into().map_or(char::REPLACEMENT_CHARACTER as u16, unit));
        let text: String =
            char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
        Cow::Owned(text.into_bytes())
    };
    Ok(match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => Cow::Borrowed(rest),
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => Cow::Borrowed(bytes),
    })
}

/// The start of some text from a file, quoted and escaped for a message.
pub(super) fn excerpt(text: &[u8]) -> String {
    const MOST: usize = 40;
    let start = String::from_utf8_lossy(&text[..text.len().min(MOST)]);
    format!("{start:?}{}", if text.len() > MOST { "..." } else { "" })
}
