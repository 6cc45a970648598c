//! Adds a shared model's new samples to its file.

use std::mem;
use std::sync::atomic::Ordering;

use granule_core::model::raw::UnsavedSamples;
use granule_core::model::{HeapModel, Refused};
use granule_cost_store::text::MAX_FILE_BYTES;
use granule_cost_store::{FileError, MAX_ROWS, RawFileError, Update, warn};

use super::SharedModel;
use crate::indexed::{IndexedModel, fit_within_limits};

/// Saves what has changed in `shared`, and writes out its sample log. With `may_restore`, what the file has lost is written
/// again too. If the save fails, the samples wait for the next.
#[inline]
pub fn save_model(shared: &SharedModel, update: &mut Update<'_>, may_restore: bool) {
    let mut state = shared.state();
    state.notice_fork();
    let logged = state.log.as_mut().map_or(Ok(()), |log| log.flush());
    let has_rows = state.model.series().iter().any(|series| !series.rows().is_empty());
    let has_new_labels = has_rows && mem::take(&mut state.has_new_labels);
    let is_changed = has_new_labels || state.model.has_unsaved();
    // Other threads may use the model while its file is read and written.
    drop(state);
    logged.unwrap_or_else(|error| update.fail(error));
    if !is_changed {
        return;
    }
    let (mut taken, mut dropped) = (None, 0);
    let is_saved = update.file::<IndexedModel>(shared.symbol(), &mut |file| {
        let changed = take_unsaved(shared, file.model.is_none() && may_restore);
        let changed = changed.map_err(|full| FileError::unsupported(full.to_string()))?;
        let model = file.model.get_or_insert_default();
        let outcome = model.absorb(changed, may_restore);
        taken = Some(model.changed());
        outcome?;
        dropped = fit_within_limits(file);
        Ok(true)
    });
    if !is_saved {
        let mut state = shared.state();
        state.has_new_labels |= has_new_labels;
        taken.iter().for_each(|taken| state.model.mark_unsaved(taken));
    } else if dropped > 0 && !shared.0.has_warned_of_limit.swap(true, Ordering::Relaxed) {
        warn(format_args!(
            "the model {:?} is at a file's limit of {MAX_ROWS} rows or {} MiB, so the rows that ran longest ago make room",
            shared.symbol(),
            MAX_FILE_BYTES >> 20
        ));
    }
}

/// Copies the model, either `whole` or with only the rows that have unsaved samples, and counts those as saved.
#[inline]
fn take_unsaved(shared: &SharedModel, whole: bool) -> Result<HeapModel, Refused> {
    let model = &mut shared.state().model;
    let copy = if whole { model.clone() } else { model.copy_unsaved()? };
    model.mark_saved();
    Ok(copy)
}
