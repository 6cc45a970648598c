//! What can be done with a file's contents once its model has been read.

use granule_core::model::{HeapModel, Refused};
use granule_cost_store::{FileError, RawFileError};

use crate::format::{Format, ParsedModel};
use crate::starpu;

/// The parts of a file. [`ModelFile`](crate::ModelFile) is the public view of this.
pub type Saved = granule_cost_store::Saved<ParsedModel>;

/// The methods of [`Saved`] that need its model.
pub trait RawSaved {
    /// Pools the models. Of a loop or a kappa that both have, `later`'s stays.
    fn merge(&mut self, later: Self) -> Result<(), Refused>;

    /// As [`ModelFile::to_text`](crate::ModelFile::to_text).
    fn to_text(&self, format: Format) -> Result<String, FileError>;

    /// What `starpu_perfmodel_display` 1.4 prints for the model.
    fn starpu_display(&self) -> Result<String, FileError>;
}

impl RawSaved for Saved {
    #[inline]
    fn merge(&mut self, later: Self) -> Result<(), Refused> {
        self.put_loops(later.loops);
        self.put_kappa(later.kappa);
        match (&mut self.model, later.model) {
            (Some(ours), Some(theirs)) => ours.merge(&theirs)?,
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        Ok(())
    }

    #[inline]
    fn to_text(&self, format: Format) -> Result<String, FileError> {
        match format {
            Format::Granule => self.to_json(),
            Format::Starpu45 => self.write_within_limits(|| starpu::write_45(model_for_starpu(self)?)),
            Format::Starpu2012 => self.write_within_limits(|| starpu::write_2012(model_for_starpu(self)?)),
        }
    }

    #[inline]
    fn starpu_display(&self) -> Result<String, FileError> {
        Ok(starpu::display(model_for_starpu(self)?))
    }
}

fn model_for_starpu(file: &Saved) -> Result<&HeapModel, FileError> {
    file.model.as_ref().ok_or_else(|| FileError::unsupported("StarPU has no form for loop costs or kappas"))
}
