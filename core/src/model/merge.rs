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
pub trait UnsavedSamples: Sized {
    /// Whether there are any such samples.
    fn has_unsaved(&self) -> bool;

    /// Counts all samples as saved.
    fn mark_saved(&mut self);

    /// A copy that has only the rows with such samples.
    fn copy_unsaved(&self) -> Result<Self, Refused>;

    /// Undoes `mark_saved` after a save has failed, given a copy of the model from just before that call.
    fn mark_unsaved(&mut self, copy: &Self);

    /// Takes on the settings, names and series of `live`, but none of its rows.
    fn adopt_header(&mut self, live: &Self) -> Result<(), Refused>;
}

impl<S: Storage> UnsavedSamples for Model<S> {
    fn has_unsaved(&self) -> bool {
        self.series.iter().any(|series| series.rows.iter().any(Row::has_unsaved))
    }

    fn mark_saved(&mut self) {
        for series in self.series.iter_mut() {
            series.rows.iter_mut().for_each(|row| row.unsaved = Batch::NONE);
        }
    }

    fn copy_unsaved(&self) -> Result<Self, Refused> {
        let mut copy = Self::with_storage(*self.kind(), self.storage.clone());
        copy.adopt_header(self)?;
        for (copied, series) in copy.series.iter_mut().zip(self.series()) {
            series
                .rows
                .iter()
                .filter(|row| row.has_unsaved())
                .try_for_each(|row| copied.push(row).map(drop))?;
        }
        Ok(copy)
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

    fn adopt_header(&mut self, live: &Self) -> Result<(), Refused> {
        self.settings = live.settings;
        // A model that was never told its unit must not undo what another process has said.
        if live.unit != labels::Unit::default() {
            self.unit = live.unit;
        }
        labels::adopt(&mut self.size_unit, live.size_unit());
        for theirs in live.series() {
            let ours = self.series_mut(theirs.arch, theirs.implementation())?;
            labels::adopt(&mut ours.name, theirs.name());
            if ours.starpu_fits.is_empty() {
                ours.starpu_fits.clone_from(&theirs.starpu_fits);
            }
            if theirs.rows.iter().any(Row::has_unsaved) {
                ours.outdate_starpu_fits();
            }
        }
        Ok(())
    }
}
