//! Reads a file's outermost object, with its loop costs and kappas.

use granule_format::{FORMAT, LoopKey, VERSION};
use granule_scheduler::raw::{KappaPrior, LoopPrior};
use granule_text::Printable;

use super::lexer::Lexer;
use super::value::{MAX_DEPTH, Outcome, Value, require, unknown_field};
use crate::error::{FileError, RawFileError};
use crate::format::StoredModel;
use crate::loop_keys;
use crate::saved::{MAX_ROWS, Saved, SavedLoop};

/// Reads a text that is one object from its start to its end.
pub fn parse<M: StoredModel>(text: &[u8]) -> Result<Saved<M>, FileError> {
    let (file, end) = parse_start(text)?;
    match text[end..].trim_ascii_start().len() {
        0 => Ok(file),
        rest => Err(FileError::damaged(1, "trailing characters").after(&text[..text.len() - rest])),
    }
}

/// Reads the object that `text` starts with, and says where it ends.
pub fn parse_start<M: StoredModel>(text: &[u8]) -> Result<(Saved<M>, usize), FileError> {
    let mut lexer = Lexer::new(text);
    match lexer.value().and_then(read_file) {
        Ok(file) => Ok((file, lexer.offset)),
        Err(cause) => Err(explain(text, lexer.offset, &cause)),
    }
}

/// The error for a text that went wrong at `offset`. A file from a newer release is not called damaged, whatever it
/// holds, because the store would then set it aside.
#[cold]
fn explain(text: &[u8], offset: usize, cause: &str) -> FileError {
    let (mut is_ours, mut version) = (false, 0);
    // An error is ignored here, since what follows the version need not even be JSON.
    let _ = Lexer::new(text).value().and_then(|file| {
        file.fields("an object", &mut |name, field| match name {
            "format" => field.text().map(|format| is_ours = format == FORMAT),
            "version" => field.u64().map(|number| version = number),
            _ => field.skip(MAX_DEPTH),
        })
    });
    if is_ours && version > VERSION {
        return FileError::unsupported(format!(
            "format version {version} is from a newer release of Granule; this one reads up to {VERSION}"
        ));
    }
    // The message may quote the file.
    let cause = Printable(&cause[..cause.floor_char_boundary(200)]);
    FileError::damaged(1, cause.to_string()).after(&text[..offset])
}

fn read_file<M: StoredModel>(value: Value<'_, '_>) -> Outcome<Saved<M>> {
    let (mut file, mut is_ours) = (Saved::default(), false);
    value.record("a model file", &["format", "version", "symbol"], &mut |name, field| {
        match name {
            "format" => is_ours = field.text()? == FORMAT,
            "version" => file.version = field.u64()?,
            "symbol" => file.symbol = field.text()?.into(),
            "model" => file.model = Some(M::from_json(field)?),
            "loops" => file.put_loops(field.list(MAX_ROWS, read_loop)?),
            "kappa" => file.kappa = read_kappa(field)?,
            _ => return Err(unknown_field(name)),
        }
        Ok(())
    })?;
    require(is_ours, "this is not a file of Granule's")?;
    require(matches!(file.version, 1..=VERSION), "there is no such version of the format")?;
    Ok(file)
}

fn read_loop(value: Value<'_, '_>) -> Outcome<SavedLoop> {
    let mut prior = LoopPrior::NONE;
    let (mut site, mut file, mut line, mut column, mut body) = (None, None, None, None, None);
    value.record(
        "a loop",
        &["log2_len", "work_ns", "wide_ns", "halvings", "threads"],
        &mut |name, field| {
            match name {
                "log2_len" => prior.log2_len = field.u8()?,
                "work_ns" => prior.work = field.u64()?,
                "wide_ns" => prior.wide = field.u64()?,
                "halvings" => prior.halvings = field.u8()?,
                "threads" => prior.threads = field.u32()?,
                "name" => site = Some(field.text()?),
                "file" => file = Some(field.text()?),
                "line" => line = Some(field.u32()?),
                "column" => column = Some(field.u32()?),
                "body" => body = Some(field.text()?),
                _ => return Err(unknown_field(name)),
            }
            Ok(())
        },
    )?;
    let key = match (&site, &file, line, column, &body) {
        (Some(name), None, None, None, None) => LoopKey::Name(name),
        (None, Some(file), Some(line), Some(column), Some(body)) => {
            LoopKey::Source { file, line, column, body }
        }
        _ => return Err("a loop has either a name, or a file, line, column and body".into()),
    };
    require(prior.log2_len < 64, "log2_len must be below 64")?;
    Ok(loop_keys::migrate(key, prior))
}

fn read_kappa(value: Value<'_, '_>) -> Outcome<KappaPrior> {
    let mut kappa = KappaPrior::default();
    value.record("kappas", &["awake_ns", "wake_latency_ns", "wake_cost_ns"], &mut |name, field| {
        match name {
            "awake_ns" => kappa.awake = field.u64()?,
            "wake_latency_ns" => kappa.wake_latency = field.u64()?,
            "wake_cost_ns" => kappa.wake_cost = field.u64()?,
            _ => return Err(unknown_field(name)),
        }
        Ok(())
    })?;
    Ok(kappa)
}
