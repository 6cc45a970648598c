//! Reads a state from a copy of a chip's memory.

use alloc::vec::Vec;

use super::bank::{self, HEADER_BYTES, MAGIC, VERSION, tag};
use super::bytes::Source;
use super::records::{decode_cost, decode_kappa};
use crate::model::binary::{decode_samples, decode_settings};
use crate::model::{HeapModel, MAX_SERIES};
use crate::raw::{KappaPrior, LoopKey, LoopPrior};

/// The magic also occurs in the firmware's own code. Checking one place can take as long as reading the dump, so the places are
/// limited.
const MOST_PLACES: usize = 64;

/// The latest state in a dump.
#[derive(Default)]
pub struct Dump<'a> {
    /// Each model, with its symbol.
    pub models: Vec<(&'a str, HeapModel)>,
    /// The costs of loops, with the most recently run first.
    pub loops: Vec<(LoopKey<'a>, LoopPrior)>,
    /// The kappas.
    pub kappa: KappaPrior,
}

/// Why a dump gives no state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadDump {
    /// No bank is whole, or a record is not as Granule writes it.
    Damaged,
    /// The latest state has this version of the format.
    Newer(u32),
    /// It has more rows than the caller allows, or more models or series than [`MAX_SERIES`].
    TooLarge,
}

impl<'a> Dump<'a> {
    /// Reads the latest state in `memory`, wherever its banks are. It gives `None` if no bank even starts there. A loop's
    /// cost counts as a row.
    #[inline]
    pub fn parse(memory: &'a [u8], most_rows: usize) -> Option<Result<Self, BadDump>> {
        let starts = memory.array_windows().enumerate().filter(|(_, bytes)| **bytes == MAGIC);
        let banks: Vec<_> = starts.map(|(start, _)| &memory[start..]).take(MOST_PLACES).collect();
        let whole = banks.iter().filter_map(|&bytes| Some((bank::check(&mut { bytes })?, bytes)));
        Some(match whole.max_by_key(|(header, _)| header.sequence) {
            None => Err(banks.first().map(|_| BadDump::Damaged)?),
            Some((header, _)) if header.version != VERSION => Err(BadDump::Newer(header.version)),
            Some((_, bytes)) => {
                Self::of_records(&bytes[HEADER_BYTES..], most_rows).unwrap_or(Err(BadDump::Damaged))
            }
        })
    }

    #[inline]
    fn of_records(mut records: &'a [u8], most_rows: usize) -> Option<Result<Self, BadDump>> {
        let (mut dump, mut series, mut rows) = (Self::default(), 0, 0);
        while series.max(dump.models.len()) <= MAX_SERIES && rows + dump.loops.len() <= most_rows {
            let (tag, mut record) = (*records.split_off_first()?, with_length(&mut records)?);
            match tag {
                tag::END => return Some(Ok(dump)),
                tag::KAPPA => dump.kappa = decode_kappa(&mut record)?,
                tag::LOOP => {
                    let cost = decode_cost(&mut record)?;
                    dump.loops.push((decode_key(record)?, cost));
                }
                tag::MODEL => {
                    let (symbol, (kind, min_samples)) = (text(&mut record)?, decode_settings(&mut record)?);
                    let mut model = HeapModel::new(kind);
                    model.set_min_samples(min_samples);
                    decode_samples(&mut record, &mut model)?.ok()?;
                    series += model.series().len();
                    rows += model.series().iter().map(|series| series.rows().len()).sum::<usize>();
                    dump.models.push((symbol, model));
                }
                _ => return None,
            }
        }
        Some(Err(BadDump::TooLarge))
    }
}

#[inline]
fn decode_key(mut bytes: &[u8]) -> Option<LoopKey<'_>> {
    let name_or_file = text(&mut bytes)?;
    if bytes.is_empty() {
        return Some(LoopKey::Name(name_or_file));
    }
    let source: &mut dyn Source = &mut bytes;
    let (line, column) = (source.u32()?, source.u32()?);
    Some(LoopKey::Source { file: name_or_file, line, column, body: str::from_utf8(bytes).ok()? })
}

/// Takes a length, and then that many bytes.
#[inline]
fn with_length<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = <dyn Source>::u32(bytes)?;
    bytes.split_off(..len as usize)
}

#[inline]
fn text<'a>(bytes: &mut &'a [u8]) -> Option<&'a str> {
    str::from_utf8(with_length(bytes)?).ok()
}
