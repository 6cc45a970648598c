//! A file's model as a save needs it. Most of its rows do not change, so they stay text, and are written back as they were
//! read. That takes 32 bytes a row beside the text, where a parsed row takes over 200.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;
use std::rc::Rc;

use granule_core::model::raw::{
    Estimate, MOST_UNCALIBRATED, RawModel, RawRow, RawSeries, RawWork, UnsavedSamples, model_json,
    model_json_with, model_version, row_json,
};
use granule_core::model::{Arch, HeapModel, Kind, Refused, Row, Work};
use granule_cost_store::json::{self, Outcome, Value};
use granule_cost_store::text::{self, MAX_FILE_BYTES};
use granule_cost_store::{FileError, MAX_ROWS, RawFileError, Saved, StoredModel};

use crate::format::ParsedModel;
use crate::json::{RowSink, read_model_into, read_row};

/// A model whose rows are places in its file's text, or rows of a model in memory.
#[derive(Debug)]
pub struct IndexedModel {
    /// The settings and the series, with no rows.
    header: HeapModel,
    /// The rows of each series, oldest first.
    entries: Entries,
    text: Vec<u8>,
    changed: Rc<HeapModel>,
}

type Entries = BTreeMap<(Arch, usize), Vec<Entry>>;

#[derive(Debug)]
enum Entry {
    /// A row in `text`. It has 0 `samples` here if it has no mean.
    Saved { key: u64, size: u64, samples: u32, place: Range<u32> },
    /// A row of `changed`.
    Changed { series: usize, position: usize },
}

/// Collects the entries while a file is read.
#[derive(Default)]
struct Indexer {
    entries: Entries,
    of_next_series: Vec<Entry>,
}

impl RowSink for Indexer {
    #[inline]
    fn add(&mut self, row: &Row, place: Range<usize>) -> Result<(), Refused> {
        let samples = row.micros().map_or(0, |_| row.samples().try_into().unwrap_or(u32::MAX));
        // The limit on a file's size keeps its places within 32 bits.
        let place = place.start as u32..place.end as u32;
        self.of_next_series.push(Entry::Saved {
            key: row.work().parts().0,
            size: row.work().size(),
            samples,
            place,
        });
        Ok(())
    }

    #[inline]
    fn end_series(&mut self, _: &mut HeapModel, arch: Arch, implementation: usize) -> Result<(), Refused> {
        let entries = self.entries.entry((arch, implementation)).or_default();
        if entries.is_empty() {
            std::mem::swap(entries, &mut self.of_next_series);
        }
        entries.append(&mut self.of_next_series);
        Ok(())
    }
}

impl Default for IndexedModel {
    #[inline]
    fn default() -> Self {
        let header = HeapModel::new(Kind::History);
        Self { changed: Rc::new(header.clone()), header, entries: Entries::new(), text: Vec::new() }
    }
}

impl IndexedModel {
    /// Adds the unsaved samples of `changed`, and takes on its settings. With `may_restore`, a row that the file lacks gets its
    /// earlier samples too. It may be called once.
    #[inline]
    pub fn absorb(&mut self, mut changed: HeapModel, may_restore: bool) -> Result<(), FileError> {
        let outcome = self.header.adopt_header(&changed).map_err(|full| full.to_string()).and_then(|()| {
            (0..changed.series().len())
                .try_for_each(|series| self.absorb_series(&mut changed, series, may_restore))
        });
        self.changed = Rc::new(changed);
        outcome.map_err(FileError::unsupported)
    }

    /// The model that was given to `absorb`. Its rows still count their samples as unsaved.
    #[inline]
    pub(crate) fn changed(&self) -> Rc<HeapModel> {
        Rc::clone(&self.changed)
    }

    #[inline]
    fn absorb_series(&mut self, changed: &mut HeapModel, series: usize, may_restore: bool) -> Outcome {
        let (arch, implementation) =
            (changed.series()[series].arch(), changed.series()[series].implementation());
        let rows = changed.series_mut(arch, implementation).map_err(|full| full.to_string())?;
        let entries = self.entries.entry((arch, implementation)).or_default();
        let (mut is_new, saved_count) = (vec![true; rows.rows().len()], entries.len());
        for entry in &mut *entries {
            // A file that was edited may have a task twice. The second row stays as it is, and readers pool them.
            if let Entry::Saved { key, size, place, .. } = entry
                && let Some(position) = rows.position_of(&Work::from_parts(*key, *size, 0.0, &[]))
                && std::mem::take(&mut is_new[position])
            {
                let saved = json::parse_value(text_at(&self.text, place), read_row)?;
                rows.rebase(position, saved.estimate(), may_restore);
                *entry = Entry::Changed { series, position };
            }
        }
        for position in (0..is_new.len()).filter(|&position| is_new[position]) {
            rows.rebase(position, &Estimate::default(), may_restore);
            entries.push(Entry::Changed { series, position });
        }
        if saved_count > 0 && entries.len() > saved_count {
            prune(entries, rows.rows(), self.header.min_samples());
        }
        Ok(())
    }

    /// Moves the rows with new samples to the end of their series, so that the oldest rows are those that ran longest ago.
    #[inline]
    fn renew_changed(&mut self) {
        for entries in self.entries.values_mut() {
            entries.sort_by_key(|entry| matches!(entry, Entry::Changed { .. }));
        }
    }

    /// Drops at least so many `rows` and `bytes` of text, and returns how many rows that took. The oldest rows of the longest
    /// series go first, and rows with new samples last.
    #[inline]
    fn shrink(&mut self, rows: usize, bytes: u64) -> usize {
        let rank = |entry: &Entry, age: usize, series: usize| {
            (matches!(entry, Entry::Changed { .. }), Reverse(age as u32), series as u32)
        };
        let all: Vec<_> = self.entries.values().collect();
        let mut ranks = Vec::new();
        for (series, entries) in all.iter().enumerate() {
            ranks.extend(entries.iter().rev().enumerate().map(|(age, entry)| rank(entry, age, series)));
        }
        ranks.sort_unstable();
        let (mut dropped, mut freed) = (0, 0);
        while let Some(&(_, Reverse(age), series)) =
            ranks.get(dropped).filter(|_| dropped < rows || freed < bytes)
        {
            let entries = all[series as usize];
            freed += text::len_of(&self.row_text(&entries[entries.len() - 1 - age as usize]));
            dropped += 1;
        }
        for (series, entries) in self.entries.values_mut().enumerate() {
            let mut age = entries.len();
            entries.retain(|entry| {
                age -= 1;
                ranks.get(dropped).is_some_and(|&first_kept| rank(entry, age, series) >= first_kept)
            });
        }
        dropped
    }

    #[inline]
    fn row_text(&self, entry: &Entry) -> impl Display {
        fmt::from_fn(move |f| match entry {
            Entry::Saved { place, .. } => f.write_str(&String::from_utf8_lossy(text_at(&self.text, place))),
            &Entry::Changed { series, position } => {
                row_json(&self.changed.series()[series].rows()[position]).fmt(f)
            }
        })
    }
}

/// Drops rows until `file` can be read back, and returns how many.
#[inline]
pub(crate) fn fit_within_limits(file: &mut Saved<IndexedModel>) -> usize {
    let bytes = text::len_of(&file.json());
    let Some(model) = &mut file.model else { return 0 };
    let rows = IndexedModel::rows(model);
    // A file that is far from its limits keeps its rows in the order of their first samples.
    if rows > MAX_ROWS / 2 || bytes > MAX_FILE_BYTES / 2 {
        model.renew_changed();
    }
    if rows <= MAX_ROWS && bytes <= MAX_FILE_BYTES {
        return 0;
    }
    model.shrink(rows.saturating_sub(MAX_ROWS), bytes.saturating_sub(MAX_FILE_BYTES))
}

#[inline]
fn text_at<'a>(text: &'a [u8], place: &Range<u32>) -> &'a [u8] {
    &text[place.start as usize..place.end as usize]
}

/// Drops the older half of a series' uncalibrated rows if there are many, as a model in memory does. `changed` has the series'
/// changed rows.
#[inline]
fn prune(entries: &mut Vec<Entry>, changed: &[Row], min_samples: u64) {
    let is_uncalibrated = |entry: &Entry| match *entry {
        Entry::Saved { samples, .. } => u64::from(samples) < min_samples,
        Entry::Changed { position, .. } => changed[position].samples() < min_samples,
    };
    let count = entries.iter().filter(|entry| is_uncalibrated(entry)).count();
    let mut excess = if count > MOST_UNCALIBRATED { count / 2 } else { 0 };
    entries.retain(|entry| {
        let is_dropped = excess > 0 && is_uncalibrated(entry);
        excess -= usize::from(is_dropped);
        !is_dropped
    });
}

impl StoredModel for IndexedModel {
    type Model = Self;

    const IS_STREAMED: bool = true;

    #[inline]
    fn from_json(value: Value<'_, '_>) -> Outcome<Self> {
        let mut indexer = Indexer::default();
        let header = read_model_into(value, &mut indexer)?;
        Ok(Self { header, entries: indexer.entries, ..Self::default() })
    }

    #[inline]
    fn from_other_format(text: &[u8]) -> Result<Self, FileError> {
        let text = model_json(&ParsedModel::from_other_format(text)?).to_string().into_bytes();
        let model = json::parse_value(&text, Self::from_json).map_err(FileError::unsupported)?;
        Ok(Self { text, ..model })
    }

    #[inline]
    fn keep_text(model: &mut Self, bytes: Vec<u8>) {
        if model.text.is_empty() {
            model.text = text::into_utf8(bytes);
        }
    }

    #[inline]
    fn to_json(model: &Self) -> impl Display {
        model_json_with(&model.header, |series, write| {
            let entries = model.entries.get(&(series.arch(), series.implementation()));
            entries.into_iter().flatten().for_each(|entry| write(&model.row_text(entry)));
        })
    }

    #[inline]
    fn version(model: &Self, read_in: u64) -> u64 {
        read_in.max(model_version(&model.header)).max(model_version(&model.changed))
    }

    #[inline]
    fn rows(model: &Self) -> usize {
        model.entries.values().map(Vec::len).sum()
    }
}
