//! Turns any text into a file name that is safe and unique on every file system.

use std::env;

use granule_format::LoopKey;
use granule_platform_std::Files;

const LONGEST: usize = 100;

/// A name of lower-case ASCII letters, digits, `_`, `-` and inner dots stays as it is. Any other is cut down to
/// those, with `~` and its hash appended, since a file system may fold case or reserve names.
pub(super) fn file_name(text: &str) -> String {
    let is_safe = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_' || c == '-';
    let has_plain_parts = text.split('.').all(|part| !part.is_empty() && part.chars().all(is_safe));
    if has_plain_parts && text.len() <= LONGEST && !is_device_on_windows(text) {
        return text.into();
    }
    let readable = text.chars().take(LONGEST / 2).map(|c| c.to_ascii_lowercase());
    let readable: String = readable.map(|c| if is_safe(c) { c } else { '_' }).collect();
    format!("{readable}~{:016x}", LoopKey::Name(text).digest())
}

/// Windows reserves these with any extension.
fn is_device_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().as_bytes();
    matches!(
        stem,
        b"con" | b"prn" | b"aux" | b"nul" | [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9']
    )
}

/// The name of this machine's folder in a store. Machines that perform alike share one.
pub fn machine_key(files: &dyn Files) -> String {
    let processor = files.processor().unwrap_or_default().to_ascii_lowercase();
    let is_distinctive = |word: &&str| !matches!(*word, "" | "r" | "tm" | "cpu" | "processor");
    let words = processor.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_distinctive).take(12);
    let cpus = format!("{}cpu", files.installed_cpus().unwrap_or(1));
    let parts = [env::consts::OS, env::consts::ARCH].into_iter().chain(words).chain([&*cpus]);
    parts.collect::<Vec<_>>().join("-")
}
