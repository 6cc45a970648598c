//! From a file to its text, however an editor saved it.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{FileError, RawFileError};

/// The largest file that is read or written: 256 MiB.
pub const MAX_FILE_BYTES: u64 = 256 << 20;

/// The bytes of a file. A regular file over [`MAX_FILE_BYTES`] is refused unread.
pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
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

/// Like `to_utf8`, but it refuses more than [`MAX_FILE_BYTES`].
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, [u8]>, FileError> {
    check_len(bytes.len() as u64).map(|()| to_utf8(bytes))
}

/// Drops a byte-order mark, and turns UTF-16 that has one into UTF-8.
///
/// Invalid UTF-16 becomes a byte that is invalid in UTF-8. A reader then treats it as it treats any bad byte: as an
/// error at its line, unless it is in a comment or among a log's other output.
pub fn to_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    const INVALID: u8 = 0xff;
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match bytes {
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        _ => return Cow::Borrowed(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)),
    };
    let (pairs, half_a_unit) = rest.as_chunks();
    let mut text = Vec::new();
    for decoded in char::decode_utf16(pairs.iter().map(|&pair| unit(pair))) {
        match decoded {
            Ok(c) => text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
            Err(_) => text.push(INVALID),
        }
    }
    if !half_a_unit.is_empty() {
        text.push(INVALID);
    }
    Cow::Owned(text)
}

/// Like [`to_utf8`], without a copy of a text that is UTF-8 already.
#[inline]
pub fn into_utf8(mut bytes: Vec<u8>) -> Vec<u8> {
    let mark = match to_utf8(&bytes) {
        Cow::Owned(text) => return text,
        Cow::Borrowed(text) => bytes.len() - text.len(),
    };
    bytes.drain(..mark);
    bytes
}

/// The bytes in `text`, which is not kept.
#[inline]
pub fn len_of(text: &dyn Display) -> u64 {
    struct Counter(u64);

    impl Write for Counter {
        #[inline]
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0 += text.len() as u64;
            Ok(())
        }
    }

    let mut counter = Counter(0);
    // Counting cannot fail.
    let _ = write!(counter, "{text}");
    counter.0
}

/// The start of some text from a file, quoted and escaped for a message.
pub fn excerpt(text: &[u8]) -> String {
    const MOST: usize = 40;
    let start = String::from_utf8_lossy(&text[..text.len().min(MOST)]);
    format!("{start:?}{}", if text.len() > MOST { "..." } else { "" })
}
