//! Finds the reports in a log of firmware's output.

use granule_core::model::raw::FORMAT;
use granule_cost_store::json::parse_start;
use granule_cost_store::{FileError, RawFileError, Saved, StoredModel};

/// The whole reports in a log, and a note if others were left out.
type Reports<M> = (Vec<Saved<M>>, Option<FileError>);

/// Reads each report that is whole. It fails if none is, and returns `None` if none even starts.
pub(crate) fn parse_log<M: StoredModel>(text: &[u8]) -> Option<Result<Reports<M>, FileError>> {
    // This text cannot occur inside a report, as the quotes in its strings are escaped.
    let opening = format!("{{\"format\": \"{FORMAT}\"");
    let opens = |at: &usize| text[*at] == b'{' && text[*at..].starts_with(opening.as_bytes());
    let mut starts = (0..text.len()).filter(opens).peekable();
    let (mut files, mut first_error, mut count) = (Vec::new(), None, 0);
    while let Some(start) = starts.next() {
        let report = &text[start..starts.peek().copied().unwrap_or(text.len())];
        let has_prefix = text[..start].last().is_some_and(|byte| !is_line_end(byte));
        match parse_report(report, has_prefix) {
            Ok(file) => files.push(file),
            Err(error) => _ = first_error.get_or_insert_with(|| error.after(&text[..start])),
        }
        count += 1;
    }
    if files.is_empty() {
        return first_error.map(Err);
    }
    let hint = format!(" (left out {} of {count} reports, as cut off or damaged)", count - files.len());
    Some(Ok((files, first_error.map(|error| error.with_hint(&hint)))))
}

/// Reads the report that `text` starts with.
fn parse_report<M: StoredModel>(text: &[u8], has_prefix: bool) -> Result<Saved<M>, FileError> {
    let (file, end) = if has_prefix { parse_start(&undecorated(text)) } else { parse_start(text) }?;
    // Any other output may follow, but these mean that a stray brace has ended the report early.
    match text[end..].trim_ascii_start() {
        [b',' | b']' | b'}', ..] => Err(FileError::damaged(1, "trailing characters").after(&text[..end])),
        _ => Ok(file),
    }
}

/// Turns what a logger added to each line into spaces: a timestamp or tag before it, and a colour code after it.
/// `Report` starts each line with `"` or `{"` after its indent, so a prefix can have any form that has no quote.
#[inline]
fn undecorated(report: &[u8]) -> Vec<u8> {
    let mut report = report.to_vec();
    for line in report.split_mut(is_line_end) {
        if let Some(quote) = line.iter().position(|&byte| byte == b'"') {
            let prefix = quote - usize::from(line[..quote].ends_with(b"{"));
            line[..prefix].fill(b' ');
            let suffix = line.iter().position(|&byte| byte == b'\x1b').unwrap_or(line.len());
            line[suffix..].fill(b' ');
        }
    }
    report
}

fn is_line_end(byte: &u8) -> bool {
    b"\r\n".contains(byte)
}
