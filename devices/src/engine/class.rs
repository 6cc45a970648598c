//! What is known of tasks that are alike: one kernel, the same shapes and the same flop count.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use granule_core::model::{Arch, Work};
use granule_store::SharedModel;

use super::setbacks::Setbacks;
use crate::ErrorKind;
use crate::kernel::Erased;

/// A variant that looks this many times slower than another is not calibrated further; and two samples in a row
/// this far above the model are believed before the model does.
const FAR: f64 = 4.0;
/// A retried variant that beats its model by this factor is believed likewise.
const CLEARLY: f64 = 1.2;
/// A variant that loses is retried once its class has run this many times as long as the retry should take. The
/// wait doubles up to the second figure, so bad luck is soon undone and a true loser costs a 64th of the time.
const PATIENCE: [f64; 2] = [8.0, 64.0];
/// Trials end here, even if the model cannot take the samples in.
const MOST_TRIALS: u64 = 32;
/// Of tasks shorter than this many microseconds that run as predicted, the model is told of one in `SPARSE`.
const SHORT: f64 = 50.0;
const SPARSE: u64 = 16;
/// Beyond this many classes, they are forgotten and start again from the models.
const MOST_CLASSES: usize = 1 << 14;

/// The kernel's address, which the class keeps from being reused, and a hash of the rest.
pub(crate) type ClassKey = (usize, u64);

#[derive(Default)]
pub(crate) struct Classes {
    all: Vec<Class>,
    numbers: BTreeMap<ClassKey, usize>,
    setbacks: Setbacks,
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
        if failure.is_some() || !self.setbacks.is_empty() {
            self.setbacks.note_end(Arc::as_ptr(&self.all[class].kernel).addr(), variant, failure);
        }
    }

    /// See [`Setbacks::distrust`].
    pub(super) fn distrust(&self, class: usize, variant: usize) -> u32 {
        let class = &self.all[class];
        self.setbacks.distrust(Arc::as_ptr(&class.kernel).addr(), variant, class.variants[variant].placed > 0)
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
    pub(super) kernel: Arc<Erased>,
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
    /// Its place among all the kernel's.
    pub(super) implementation: usize,
    /// What the model knows it by.
    series: (Arch, usize),
    pub(super) estimate: Option<f64>,
    /// Its tasks that are placed and unfinished.
    pub(super) placed: usize,
    is_modelled: bool,
    /// Whether the estimate is a recent sample that the model does not yet believe.
    is_hopeful: bool,
    samples: u64,
    least: f64,
    last: f64,
    /// The class's `spent` when it last ran.
    rested_since: f64,
    patience: f64,
}

impl Class {
    /// Each of `variants` is a node, an implementation and the model's name for the two.
    pub(crate) fn new(
        kernel: Arc<Erased>,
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
                is_hopeful: false,
                samples: 0,
                least: f64::INFINITY,
                last: 0.0,
                rested_since: 0.0,
                patience: PATIENCE[usize::from(estimate.is_some())],
            }
        };
        let variants = variants.map(variant).collect();
        let mut class = Self { kernel, is_frozen: model.is_frozen(), model, work, variants, spent: 0.0 };
        // Going on from the saved counts lets many short runs add up to a retry.
        let spent = class.best().map_or(0.0, |best| best * runs);
        for variant in &mut class.variants {
            let period = variant.estimate.map_or(0.0, |estimate| estimate * variant.patience);
            variant.rested_since = if period > 0.0 { spent - spent % period } else { spent };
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

    /// If a variant should be run in order to measure it: how often it has been. `width` is its node's, and
    /// `detour` the time that the task's transfers would add.
    pub(super) fn wants_trial(&self, variant: usize, width: usize, detour: f64) -> Option<u64> {
        let it = &self.variants[variant];
        // A single sample may have been a cold start.
        let is_hopeless = || it.samples > 1 && self.best().is_some_and(|best| it.least > FAR * best);
        let is_wanted = if !it.is_modelled && it.samples < MOST_TRIALS && !is_hopeless() {
            it.placed < width
        } else {
            let cost = it.estimate.unwrap_or(0.0) + detour;
            it.placed == 0 && self.spent - it.rested_since > it.patience * cost
        };
        (is_wanted && !self.is_frozen).then_some(it.samples + it.placed as u64)
    }

    /// Takes in a sample. Returns by how much that changes the run time of the variant's placed tasks.
    #[inline]
    pub(super) fn learn(&mut self, variant: usize, micros: f64, is_trial: bool) -> f64 {
        if self.is_frozen {
            return 0.0;
        }
        let it = &mut self.variants[variant];
        let (before, last) = (it.estimate.unwrap_or(0.0), std::mem::replace(&mut it.last, micros));
        self.spent += micros;
        (it.samples, it.least, it.rested_since) = (it.samples + 1, it.least.min(micros), self.spent);
        let is_routine = it.is_modelled && !is_trial && !it.is_hopeful && before < SHORT;
        if is_routine && micros < 2.0 * before && before < 2.0 * micros && !it.samples.is_multiple_of(SPARSE)
        {
            return 0.0;
        }
        if is_trial && it.samples > 2 {
            it.patience = PATIENCE[1].min(2.0 * it.patience);
        }

        // A model that is full only stops learning.
        _ = self.model.record(it.series.0, it.series.1, &self.work, micros);
        let modelled = self.model.predict(it.series.0, it.series.1, &self.work).micros();
        it.is_modelled = modelled.is_some();
        it.is_hopeful =
            (is_trial || it.is_hopeful) && modelled.is_some_and(|modelled| CLEARLY * micros < modelled);
        let estimate = match modelled {
            None => it.least,
            Some(_) if it.is_hopeful => micros,
            Some(modelled) if micros.min(last) > FAR * modelled => micros.min(last),
            Some(modelled) => modelled,
        };
        if estimate > FAR * before {
            it.patience = PATIENCE[0];
        }
        it.estimate = Some(estimate);
        (estimate - before) * it.placed as f64
    }
}
