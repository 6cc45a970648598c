//! Places tasks so as to measure every variant, however slow, for `Runtime::calibrate`.

use std::collections::BTreeSet;

use granule_store::raw::RawSharedModel;

use super::{Classes, Engine, TaskId};

#[derive(Default)]
pub(crate) struct Calibration {
    /// The classes that have had a task.
    classes: BTreeSet<usize>,
    /// How many samples have been taken that a model lacked.
    taken: u64,
}

impl Engine {
    /// While calibrating: the variant that lacks the most samples, of those that the task may take.
    pub(super) fn variant_to_calibrate(&mut self, id: TaskId, class: usize) -> Option<usize> {
        self.calibration.as_mut().filter(|_| !self.classes[class].is_frozen)?.classes.insert(class);
        let variants = self.classes[class].variants.iter().enumerate();
        let open = variants
            .filter(|(_, it)| it.missing > it.placed as u64 && self.may_run(&self.tasks[id], it.site));
        let (number, _) = open.max_by_key(|(_, it)| it.missing - it.placed as u64)?;
        self.classes[class].model.unpause();
        Some(number)
    }

    /// Counts a sample that is about to be learned.
    #[inline]
    pub(super) fn count_for_calibration(&mut self, class: usize, variant: usize) {
        if let Some(calibration) = &mut self.calibration {
            let class = &self.classes[class];
            calibration.taken += u64::from(!class.is_frozen && class.variants[variant].missing > 0);
        }
    }

    /// How many samples have been taken, and how many the classes that are being calibrated still lack.
    pub(crate) fn calibration_progress(&self) -> (u64, u64) {
        let Some(Calibration { classes, taken }) = &self.calibration else { return (0, 0) };
        let variants = classes.iter().flat_map(|&class| &self.classes[class].variants);
        (*taken, variants.map(|variant| variant.missing).sum())
    }

    /// Takes all classes away. No task may be left.
    pub(crate) fn forget_classes(&mut self) -> Classes {
        self.calibration.iter_mut().for_each(|calibration| calibration.classes.clear());
        std::mem::take(&mut self.classes)
    }
}
