//! What is known of a *class* of tasks: those with one kernel, the same shapes and the same flop count.
//!
//! A *variant* is one implementation on one node. A *trial* is a task that is placed on a variant in order to
//! measure it.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use granule_core::model::{Arch, Work};
use granule_store::SharedModel;

use super::backoff::Backoff;
use super::kernel::ErasedKernel;
use crate::ErrorKind;

/// A variant that looks this many times slower than another is not calibrated further. Also, two samples in a row
/// that are this far above the model replace its estimate.
const FAR_SLOWER: f64 = 4.0;
/// A trial that beats the model by this factor replaces its estimate.
const CLEARLY_FASTER: f64 = 1.2;
/// A slower variant is retried once its class has run this many times as long as the retry should take. The
/// factor doubles from the first figure up to the second. So an unlucky sample is soon corrected, and a variant
/// that really is slower costs a 64th of the time.
const RETRY_FACTORS: [f64; 2] = [8.0, 64.0];
/// Calibration stops after this many samples, even if the model cannot record them.
const MOST_TRIALS: u64 = 32;
/// Of the tasks that take under this many microseconds and run as predicted, only one in `SAMPLING_PERIOD` is
/// recorded in the model.
const SHORT: f64 = 50.0;
const SAMPLING_PERIOD: u64 = 16;
/// When there are this many classes, all are forgotten and start again from the models.
const MOST_CLASSES: usize = 1 << 14;

/// The kernel's address, which the class keeps from being reused, and a hash of the rest.
pub(crate) type ClassKey = (usize, u64);

#[derive(Default)]
pub(crate) struct Classes {
    all: Vec<Class>,
    numbers: BTreeMap<ClassKey, usize>,
    backoff: Backoff,
}

impl Classes {
    #[inline]
    pub(crate) fn find(&self, key: ClassKey) -> Option<usize> {
        self.numbers.get(&key).copied()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.all.len() >= MOST_CLASSES
    }

    pub(crate) fn add(&mut self, key: ClassKey, class: Class) -> usize {
        self.numbers.insert(key, self.all.len());
        self.all.push(class);
        self.all.len() - 1
    }

    /// Notes how a task that was placed as `variant` has ended.
    #[inline]
    pub(super) fn note_end(&mut self, class: usize, variant: usize, failure: Option<ErrorKind>) {
        if failure.is_some() || !self.backoff.is_empty() {
            self.backoff.note_end(Arc::as_ptr(&self.all[class].kernel).addr(), variant, failure);
        }
    }

    /// See [`Backoff::penalty`].
    pub(super) fn penalty(&self, class: usize, variant: usize) -> u32 {
        let class = &self.all[class];
        self.backoff.penalty(Arc::as_ptr(&class.kernel).addr(), variant, class.variants[variant].placed > 0)
    }
}

impl Index<usize> for Classes {
    type Output = Class;

    fn index(&self, number: usize) -> &Class {
        &self.all[number]
    }
}

impl IndexMut<usize> for Classes {
    fn index_mut(&mut self, number: usize) -> &mut Class {
        &mut self.all[number]
    }
}

pub(crate) struct Class {
    pub(super) kernel: Arc<ErasedKernel>,
    model: SharedModel,
    is_frozen: bool,
    work: Work,
    pub(super) variants: Vec<Variant>,
    /// The run time of all its tasks, in earlier runs too.
    spent: f64,
}

/// One implementation on one node.
pub(super) struct Variant {
    pub(super) node: usize,
    /// The implementation's index among all the kernel's.
    pub(super) implementation: usize,
    /// The architecture and the implementation's number, under which the model knows this variant.
    series: (Arch, usize),
    pub(super) estimate: Option<f64>,
    /// Its tasks that are placed and unfinished.
    pub(super) placed: usize,
    is_modelled: bool,
    /// Whether the estimate is a recent sample that the model does not reflect yet.
    is_provisional: bool,
    samples: u64,
    least: f64,
    last: f64,
    /// The class's `spent` when this variant last ran.
    spent_at_last_run: f64,
    retry_factor: f64,
}

impl Class {
    /// Each of `variants` is a node, an implementation and the model's name for the two.
    pub(crate) fn new(
        kernel: Arc<ErasedKernel>,
        model: SharedModel,
        work: Work,
        variants: impl Iterator<Item = (usize, usize, (Arch, usize))>,
    ) -> Self {
        let mut runs = 0.0;
        let variant = |(node, implementation, series): (_, _, (Arch, usize))| {
            let prediction = model.predict(series.0, series.1, &work);
            let estimate = prediction.micros();
            runs += prediction.samples() as f64;
            Variant {
                node,
                implementation,
                series,
                estimate,
                placed: 0,
                is_modelled: estimate.is_some(),
                is_provisional: false,
                samples: 0,
                least: f64::INFINITY,
                last: 0.0,
                spent_at_last_run: 0.0,
                retry_factor: RETRY_FACTORS[usize::from(estimate.is_some())],
            }
        };
        let variants = variants.map(variant).collect();
        let mut class = Self { kernel, is_frozen: model.is_frozen(), model, work, variants, spent: 0.0 };
        // Continue from the saved counts, so that many short runs of the program add up to a retry.
        let spent = class.best().map_or(0.0, |best| best * runs);
        for variant in &mut class.variants {
            let period = variant.estimate.map_or(0.0, |estimate| estimate * variant.retry_factor);
            variant.spent_at_last_run = if period > 0.0 { spent - spent % period } else { spent };
        }
        Self { spent, ..class }
    }

    /// Whether it can run on `node`, or anywhere.
    pub(crate) fn can_run(&self, node: Option<usize>) -> bool {
        self.variants.iter().any(|variant| node.is_none_or(|node| variant.node == node))
    }

    fn best(&self) -> Option<f64> {
        self.variants.iter().filter_map(|variant| variant.estimate).min_by(f64::total_cmp)
    }

    /// If a variant should get a trial, returns how many tasks it has had. `width` is its node's, and
    /// `extra_transfer` is the time that the task's transfers would add.
    pub(super) fn wants_trial(&self, variant: usize, width: usize, extra_transfer: f64) -> Option<u64> {
        let it = &self.variants[variant];
        // A single sample may have been a cold start.
        let is_clearly_slower =
            || it.samples > 1 && self.best().is_some_and(|best| it.least > FAR_SLOWER * best);
        let is_wanted = if !it.is_modelled && it.samples < MOST_TRIALS && !is_clearly_slower() {
            it.placed < width
        } else {
            let cost = it.estimate.unwrap_or(0.0) + extra_transfer;
            it.placed == 0 && self.spent - it.spent_at_last_run > it.retry_factor * cost
        };
        (is_wanted && !self.is_frozen).then_some(it.samples + it.placed as u64)
    }

    /// Records a sample. Returns by how much that changes the run time of the variant's placed tasks.
    #[inline]
    pub(super) fn learn(&mut self, variant: usize, micros: f64, is_trial: bool) -> f64 {
        if self.is_frozen {
            return 0.0;
        }
        let it = &mut self.variants[variant];
        let (before, last) = (it.estimate.unwrap_or(0.0), std::mem::replace(&mut it.last, micros));
        self.spent += micros;
        (it.samples, it.least, it.spent_at_last_run) = (it.samples + 1, it.least.min(micros), self.spent);
        let is_routine = it.is_modelled && !is_trial && !it.is_provisional && before < SHORT;
        if is_routine
            && micros < 2.0 * before
            && before < 2.0 * micros
            && !it.samples.is_multiple_of(SAMPLING_PERIOD)
        {
            return 0.0;
        }
        if is_trial && it.samples > 2 {
            it.retry_factor = RETRY_FACTORS[1].min(2.0 * it.retry_factor);
        }

        // The only error is a full model, which then just stops learning.
        _ = self.model.record(it.series.0, it.series.1, &self.work, micros);
        let modelled = self.model.predict(it.series.0, it.series.1, &self.work).micros();
        it.is_modelled = modelled.is_some();
        it.is_provisional = (is_trial || it.is_provisional)
            && modelled.is_some_and(|modelled| CLEARLY_FASTER * micros < modelled);
        let estimate = match modelled {
            None => it.least,
            Some(_) if it.is_provisional => micros,
            Some(modelled) if micros.min(last) > FAR_SLOWER * modelled => micros.min(last),
            Some(modelled) => modelled,
        };
        if estimate > FAR_SLOWER * before {
            it.retry_factor = RETRY_FACTORS[0];
        }
        it.estimate = Some(estimate);
        (estimate - before) * it.placed as f64
    }
}
