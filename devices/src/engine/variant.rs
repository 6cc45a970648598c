//! What is known of one way to run a class of tasks.
//!
//! A *site* is one implementation on one node, and a *variant* is a site with a number of cores. A *trial* is a
//! task that is placed on a variant in order to measure it.

use granule_core::model::raw::{count_retry, early_retry, rough_micros};
use granule_core::model::{Arch, Basis, Work};
use granule_store::SharedModel;
use granule_store::raw::RawSharedModel;

/// A variant that looks this many times slower than another is not calibrated further. Also, two samples in a row
/// that are this far above the model replace its estimate.
const FAR_SLOWER: f64 = 4.0;
/// A trial that beats the model by this factor replaces its estimate.
const CLEARLY_FASTER: f64 = 1.2;
/// A slower variant is retried once its class has run this many times as long as the retry should take. The
/// factor doubles from the first figure up to the second. So an unlucky sample is corrected sooner, and a variant
/// that really is slower costs a 64th of the time.
const RETRY_FACTORS: [f64; 2] = [32.0, 64.0];
/// The factor for a variant that has just become far slower, as it may as suddenly recover.
const RETRY_FACTOR_AFTER_SLOWDOWN: f64 = 8.0;
/// Calibration stops after this many samples, even if the model cannot record them.
const MOST_TRIALS: u64 = 32;
/// Of the tasks that take under this many microseconds and run as predicted, only one in `SAMPLING_PERIOD` is
/// recorded in the model.
const SHORT: f64 = 50.0;
const SAMPLING_PERIOD: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Site {
    pub(crate) node: usize,
    /// The implementation's index among all the kernel's.
    pub(crate) implementation: usize,
}

pub(super) struct Variant {
    pub(super) site: Site,
    /// How many of the host's threads it takes; 1 on a device.
    pub(super) cores: usize,
    /// How many of those no other task may start on.
    pub(super) reserved: usize,
    /// The architecture and the implementation's number, under which the model knows this variant.
    pub(super) series: (Arch, usize),
    /// What the model is told of its tasks.
    pub(super) work: Work,
    pub(super) estimate: Option<f64>,
    /// Its tasks that are placed and unfinished.
    pub(super) placed: usize,
    /// How many more samples the model needs in order to call this very task measured.
    pub(super) missing: u64,
    is_modelled: bool,
    /// Whether the estimate is a recent sample that the model does not reflect yet.
    is_provisional: bool,
    pub(super) samples: u64,
    least: f64,
    last: f64,
    /// The class's `spent` when this variant last ran.
    spent_at_last_run: f64,
    retry_factor: f64,
    /// Whether that factor is a lower one, for an estimate from a file that may be wrong.
    is_retry_early: bool,
}

impl Variant {
    /// Also returns how many samples the model has of this very task.
    pub(super) fn new(
        site: Site,
        cores: usize,
        series: (Arch, usize),
        model: &SharedModel,
        work: &Work,
    ) -> (Self, u64) {
        // Some numbers of cores are never needed, so it is no reason to learn that one is unknown.
        let quietly = (cores > 1).then(|| model.with_model(|model| model.predict(series.0, series.1, work)));
        let prediction = quietly.flatten().unwrap_or_else(|| model.predict(series.0, series.1, work));
        let is_modelled = prediction.micros().is_some();
        // A calibration goes on where earlier runs left it, so a clear loser is not tried anew in each.
        let rough = || model.with_model(|model| rough_micros(model, series.0, series.1, work)).flatten();
        let estimate = prediction.micros().or_else(rough);
        let variant = Self {
            site,
            cores,
            reserved: 1,
            series,
            work: *work,
            estimate,
            placed: 0,
            missing: match prediction.basis() {
                Basis::Measured | Basis::Given => 0,
                _ => model.min_samples().saturating_sub(prediction.samples()).max(1),
            },
            is_modelled,
            is_provisional: false,
            samples: if is_modelled { 0 } else { prediction.samples() },
            least: estimate.filter(|_| !is_modelled).unwrap_or(f64::INFINITY),
            last: 0.0,
            spent_at_last_run: 0.0,
            retry_factor: RETRY_FACTORS[usize::from(estimate.is_some())],
            is_retry_early: false,
        };
        (variant, prediction.samples())
    }

    /// Brings the first retry forward, if the model allows that for a saved estimate. `best` is the class's least.
    pub(super) fn plan_early_retry(&mut self, best: f64, model: &SharedModel) {
        let early = model.with_model(|model| early_retry(model, self.series.0, self.series.1, &self.work));
        // A paused model would not save the count.
        let early = early.flatten().filter(|_| !model.is_paused());
        if let (Some((factor, least_tasks)), Some(estimate)) = (early, self.estimate) {
            let factor = factor.max(least_tasks as f64 * best / estimate);
            self.is_retry_early = factor < self.retry_factor;
            self.retry_factor = self.retry_factor.min(factor);
        }
    }

    /// Takes it that the class has run for `spent` so far, and that this variant had each retry that was due. So
    /// many short runs of a program add up to a retry.
    pub(super) fn resume(&mut self, spent: f64) {
        let period = self.estimate.map_or(0.0, |estimate| estimate * self.retry_factor);
        self.spent_at_last_run = if period > 0.0 { spent - spent % period } else { spent };
    }

    /// Whether its estimate, if it has one, comes from a model or a sample.
    pub(super) fn is_known(&self) -> bool {
        self.is_modelled || self.samples > 0
    }

    /// The time that one of its tasks takes, summed over its cores.
    #[inline]
    pub(super) fn load(&self) -> f64 {
        self.estimate.unwrap_or(0.0) * self.cores as f64
    }

    /// Whether it should be tried until the model can predict it. `best` is the class's least estimate.
    pub(super) fn is_uncalibrated(&self, best: impl FnOnce() -> Option<f64>) -> bool {
        // A single sample may have been a cold start.
        let is_clearly_slower =
            || self.samples > 1 && best().is_some_and(|best| self.least > FAR_SLOWER * best);
        !self.is_modelled && self.samples < MOST_TRIALS && !is_clearly_slower()
    }

    /// Whether it is unmeasured, and might be the fastest. `best` is the class's least estimate.
    pub(super) fn is_in_doubt(&self, best: f64) -> bool {
        self.missing > 0
            && (self.samples == 1 || self.estimate.is_none_or(|estimate| estimate <= FAR_SLOWER * best))
    }

    /// `extra_cost` is what the trial would cost beside its own time.
    pub(super) fn is_retry_due(&self, spent: f64, extra_cost: f64) -> bool {
        let cost = self.estimate.unwrap_or(0.0) + extra_cost;
        self.placed == 0 && spent - self.spent_at_last_run > self.retry_factor * cost
    }

    /// Records a sample. `spent` is the class's, with this task.
    #[inline]
    pub(super) fn learn(&mut self, micros: f64, is_trial: bool, spent: f64, model: &SharedModel) {
        let (before, last) = (self.estimate.unwrap_or(0.0), std::mem::replace(&mut self.last, micros));
        (self.samples, self.least, self.spent_at_last_run) =
            (self.samples + 1, self.least.min(micros), spent);
        let is_routine = self.is_modelled && !is_trial && !self.is_provisional && before < SHORT;
        if is_routine
            && micros < 2.0 * before
            && before < 2.0 * micros
            && !self.samples.is_multiple_of(SAMPLING_PERIOD)
        {
            return;
        }
        if std::mem::take(&mut self.is_retry_early) {
            model.with_model(|model| count_retry(model, self.series.0, self.series.1, &self.work));
            self.retry_factor = RETRY_FACTORS[1];
        } else if is_trial && self.samples > 2 {
            self.retry_factor = RETRY_FACTORS[1].min(2.0 * self.retry_factor);
        }

        // The only error is a full model, which then just stops learning.
        _ = model.record(self.series.0, self.series.1, &self.work, micros);
        self.missing = self.missing.saturating_sub(1);
        let modelled = model.predict(self.series.0, self.series.1, &self.work).micros();
        self.is_modelled = modelled.is_some();
        self.is_provisional = (is_trial || self.is_provisional)
            && modelled.is_some_and(|modelled| CLEARLY_FASTER * micros < modelled);
        let estimate = match modelled {
            None => self.least,
            Some(_) if self.is_provisional => micros,
            Some(modelled) if micros.min(last) > FAR_SLOWER * modelled => micros.min(last),
            Some(modelled) => modelled,
        };
        if before > 0.0 && estimate > FAR_SLOWER * before {
            self.retry_factor = RETRY_FACTOR_AFTER_SLOWDOWN;
        }
        self.estimate = Some(estimate);
    }
}
