//! Merges two models, or adds one model's new samples to its saved copy.

use super::estimate::Batch;
use super::series::RawSeries;
use super::storage::Storage;
use super::{Model, RawModel, Refused, Row, labels};

impl<S: Storage> Model<S> {
    /// Adds all of `other`'s samples. The kind and the unit stay this model's, and so do the names that it has.
    ///
    /// # Errors
    ///
    /// If it runs out of room, with what fitted added.
    pub fn merge<T: Storage>(&mut self, other: &Model<T>) -> Result<(), Refused> {
        let size_unit = other.size_unit().filter(|_| self.size_unit.is_empty());
        labels::adopt(&mut self.size_unit, size_unit);
        for theirs in other.series() {
            let ours = self.series_mut(theirs.arch, theirs.implementation())?;
            let name = theirs.name().filter(|_| ours.name.is_empty());
            labels::adopt(&mut ours.name, name);
            let had_rows = !ours.rows.is_empty();
            match (ours.starpu_fits.first_mut(), theirs.starpu_fits.first()) {
                (Some(ours), Some(theirs)) => ours.merge(theirs),
                (Some(_), None) => {}
                (None, _) => ours.starpu_fits.clone_from(&theirs.starpu_fits),
            }
            if had_rows || theirs.starpu_fits.is_empty() && !theirs.rows.is_empty() {
                ours.outdate_starpu_fits();
            }
            ours.forget_fits();
            theirs.rows.iter().try_for_each(|row| ours.merge_row(row))?;
        }
        Ok(())
    }
}

/// Tracks the samples that a model has taken since it was last saved.
///
/// Several processes may save to one file, so a save adds only these samples to what the file holds by then.
pub trait UnsavedSamples {
    /// Whether there are any such samples.
    fn has_unsaved(&self) -> bool;

    /// Counts all samples as saved.
    fn mark_saved(&mut self);

    /// Undoes `mark_saved` after a save has failed, given a copy of the model from just before that call.
    fn mark_unsaved(&mut self, copy: &Self);

    /// Adds the unsaved samples of `live` to this model, which was just read from its file. With `may_restore`, a
    /// row that the file has lost gets its earlier samples back too.
    fn absorb_unsaved(&mut self, live: &Self, may_restore: bool) -> Result<(), Refused>;
}

impl<S: Storage> UnsavedSamples for Model<S> {
    fn has_unsaved(&self) -> bool {
        self.series.iter().any(|series| series.rows.iter().any(|row| row.unsaved.samples > 0))
    }

    fn mark_saved(&mut self) {
        for series in self.series.iter_mut() {
            series.rows.iter_mut().for_each(|row| row.unsaved = Batch::NONE);
        }
    }

    fn mark_unsaved(&mut self, copy: &Self) {
        for (ours, copied) in self.series.iter_mut().zip(copy.series()) {
            for row in copied.rows.iter() {
                let Some(position) = ours.position(row.work.identity()) else { continue };
                let unsaved = &mut ours.rows[position].unsaved;
                unsaved.samples += row.unsaved.samples;
                unsaved.moments.pool(row.unsaved.moments);
            }
        }
    }

    fn absorb_unsaved(&mut self, live: &Self, may_restore: bool) -> Result<(), Refused> {
        (self.settings, self.unit) = (live.settings, live.unit);
        labels::adopt(&mut self.size_unit, live.size_unit());
        for theirs in live.series() {
            let ours = self.series_mut(theirs.arch, theirs.implementation())?;
            labels::adopt(&mut ours.name, theirs.name());
            if ours.starpu_fits.is_empty() {
                ours.starpu_fits.clone_from(&theirs.starpu_fits);
            }
            for Row { work, estimate, unsaved } in theirs.rows.iter().filter(|row| row.unsaved.samples > 0) {
                let position = match ours.position(work.identity()) {
                    Some(position) => position,
                    None => ours.start_row(work, &live.settings)?,
                };
                let saved = &mut ours.rows[position].estimate;
                // Unless another process has saved meanwhile, the live row has seen every sample in order. In a
                // forked child the counts may agree by chance, as its earlier samples need not be the file's.
                let is_next = saved.samples.saturating_add(unsaved.samples) == estimate.samples;
                let is_first = saved.samples == 0;
                if may_restore && (is_first || is_next) || is_first && is_next {
                    *saved = *estimate;
                } else {
                    saved.retries = saved.retries.max(estimate.retries);
                    saved.add_batch(*unsaved);
                }
                ours.outdate_starpu_fits();
            }
        }
        Ok(())
    }
}
