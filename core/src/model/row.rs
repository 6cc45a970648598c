//! One task's history.

use super::Work;
use super::estimate::{Batch, Estimate};
use crate::math::sqrt;

/// What has been measured of one task, on one architecture and implementation.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub(super) work: Work,
    pub(super) estimate: Estimate,
    pub(super) unsaved: Batch,
}

impl Row {
    /// The task.
    pub fn work(&self) -> &Work {
        &self.work
    }

    /// How many samples there have been, spikes included.
    pub fn samples(&self) -> u64 {
        self.estimate.samples
    }

    /// Their mean in microseconds, without rare spikes or what came before a lasting change. A row from a file
    /// may have none.
    #[inline]
    pub fn micros(&self) -> Option<f64> {
        (self.estimate.level.weight > 0.0).then_some(self.estimate.level.mean)
    }

    /// The standard deviation about that mean, if there is one.
    pub fn spread(&self) -> Option<f64> {
        self.micros().map(|_| sqrt(self.estimate.level.variance))
    }

    #[inline]
    pub(super) fn has_unsaved(&self) -> bool {
        self.unsaved.samples > 0
    }

    /// As `RawSeries::rebase`.
    #[inline]
    pub(super) fn rebase(&mut self, saved: &Estimate, may_restore: bool) {
        // Unless another process has saved meanwhile, this row has seen every sample in order. In a forked child the counts
        // may agree by chance, as its earlier samples need not be the file's.
        let is_next = saved.samples.saturating_add(self.unsaved.samples) == self.estimate.samples;
        let is_first = saved.samples == 0;
        if !(may_restore && (is_first || is_next) || is_first && is_next) {
            self.estimate = Estimate { retries: saved.retries.max(self.estimate.retries), ..*saved };
            self.estimate.add_batch(self.unsaved);
        }
    }

    #[inline]
    pub(super) fn is_calibrated(&self, min_samples: u64) -> bool {
        self.estimate.samples >= min_samples && self.estimate.level.weight > 0.0
    }
}

/// A [`Row`] as files hold it.
pub trait RawRow {
    /// The row with these saved fields, and no unsaved samples.
    fn from_parts(work: Work, estimate: Estimate) -> Self;

    /// The row's statistics in full.
    fn estimate(&self) -> &Estimate;
}

impl RawRow for Row {
    fn from_parts(work: Work, estimate: Estimate) -> Self {
        Self { work, estimate, unsaved: Batch::NONE }
    }

    fn estimate(&self) -> &Estimate {
        &self.estimate
    }
}
