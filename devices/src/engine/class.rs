//! What is known of a *class* of tasks: those with one kernel, the same shapes, and the same flop count and parameters.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use granule_core::model::{Arch, Work};
use granule_store::SharedModel;
use granule_store::raw::RawSharedModel;

use super::backoff::Backoff;
use super::ids::HOST;
use super::kernel::ErasedKernel;
use super::variant::{Site, Variant};
use super::work::Sample;
use crate::ErrorKind;

/// When there are this many classes, all are forgotten and start again from the models.
const MOST_CLASSES: usize = 1 << 14;
/// A task whose work, summed over the pool's threads, is this many times its run time has used several cores.
const SHARED: f64 = 1.3;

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
            let class = &self.all[class];
            self.backoff.note_end(Arc::as_ptr(&class.kernel).addr(), class.variants[variant].site, failure);
        }
    }

    /// See [`Backoff::penalty`].
    pub(super) fn penalty(&self, class: usize, variant: usize) -> u32 {
        let (kernel, variant) = (&self.all[class].kernel, &self.all[class].variants[variant]);
        self.backoff.penalty(Arc::as_ptr(kernel).addr(), variant.site, variant.placed > 0)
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
    pub(super) model: SharedModel,
    pub(super) is_frozen: bool,
    /// Each site's variant of one core comes first. Those of more cores follow, once a site is known to use them.
    pub(super) variants: Vec<Variant>,
    /// How many sites there are.
    pub(super) sites: usize,
    /// The host's threads.
    threads: usize,
    /// The time that its tasks have taken, in earlier runs too. Tasks that run at once share that time, since a
    /// slow trial on the critical path would delay them all.
    pub(super) spent: f64,
}

impl Class {
    /// Each of `sites` comes with the model's architecture and number for it, and the task as it sees that.
    pub(crate) fn new(
        kernel: Arc<ErasedKernel>,
        model: SharedModel,
        sites: &[(Site, (Arch, usize), Work)],
        threads: usize,
    ) -> Self {
        let (is_frozen, variants) = (model.is_frozen(), Vec::new());
        let mut class = Self { kernel, model, is_frozen, variants, sites: sites.len(), threads, spent: 0.0 };
        let mut runs: u64 =
            sites.iter().map(|(site, series, work)| class.add_variant(*site, 1, *series, work)).sum();
        for (number, &(site, (_, series), work)) in
            sites.iter().enumerate().filter(|(_, it)| it.0.node == HOST)
        {
            let was_parallel = |cores| {
                let saved = class.model.with_model(|model| model.predict(Arch::cores(cores), series, &work));
                saved.is_some_and(|saved| saved.samples() > 0 || saved.micros().is_some())
            };
            if class.kernel.implementations[site.implementation].is_parallel
                || class.core_counts().any(was_parallel)
            {
                runs += class.add_wide_variants(number);
            }
        }
        let best = class.best().unwrap_or(0.0);
        class.spent = best * runs as f64;
        for variant in &mut class.variants {
            variant.plan_early_retry(best, &class.model);
            variant.resume(class.spent);
        }
        if is_frozen
            && sites.len() > 1
            && class.variants[..sites.len()].iter().any(|variant| variant.is_in_doubt(best))
        {
            class.model.warn_of_guess(&sites[0].2);
        }
        class
    }

    /// Returns how many samples the model has of it.
    fn add_variant(&mut self, site: Site, cores: usize, series: (Arch, usize), work: &Work) -> u64 {
        let implementation = &self.kernel.implementations[site.implementation];
        if let Some(name) = &implementation.name {
            self.model.set_name(series.0, series.1, name);
        }
        let (mut variant, samples) = Variant::new(site, cores, series, &self.model, work);
        variant.reserved = if implementation.is_parallel { cores } else { 1 };
        variant.resume(self.spent);
        self.variants.push(variant);
        samples
    }

    /// The numbers of cores above 1 that a task may be given: the powers of two, and all.
    fn core_counts(&self) -> impl Iterator<Item = usize> + use<> {
        let threads = self.threads;
        (1..usize::BITS).map_while(move |power| (1 << (power - 1) < threads).then(|| threads.min(1 << power)))
    }

    /// Adds the variants of several cores for a site on the host. Returns how many samples the model has of them.
    fn add_wide_variants(&mut self, site: usize) -> u64 {
        let Variant { site, series: (_, number), work, .. } = self.variants[site];
        let samples = self
            .core_counts()
            .map(|cores| self.add_variant(site, cores, (Arch::cores(cores), number), &work))
            .sum();
        self.infer_estimates(site);
        samples
    }

    /// Gives each variant of a site that nothing is known of the load of the nearest that is known. That assumes
    /// perfect scaling, so more cores get tried. Returns by how much it changes the load of the placed tasks.
    fn infer_estimates(&mut self, site: Site) -> f64 {
        let mut change = 0.0;
        for number in 0..self.variants.len() {
            let it = &self.variants[number];
            let known = self.variants.iter().filter(|other| other.site == site && other.is_known());
            if it.site == site
                && !it.is_known()
                && let Some(nearest) = known.min_by_key(|other| other.cores.abs_diff(it.cores))
            {
                change += (nearest.load() - it.load()) * it.placed as f64;
                self.variants[number].estimate = Some(nearest.load() / it.cores as f64);
            }
        }
        change
    }

    /// Whether any site has variants of several cores.
    #[inline]
    pub(super) fn is_parallel(&self) -> bool {
        self.variants.len() > self.sites
    }

    /// Whether it can run on `node`, or anywhere.
    pub(crate) fn can_run(&self, node: Option<usize>) -> bool {
        self.variants.iter().any(|variant| node.is_none_or(|node| variant.site.node == node))
    }

    fn best(&self) -> Option<f64> {
        self.variants.iter().filter_map(|variant| variant.estimate).min_by(f64::total_cmp)
    }

    /// If a variant should get a trial, returns how many tasks it has had. `width` is its node's, and
    /// `extra_cost` is what the trial would cost beside its own time.
    pub(super) fn wants_trial(&self, variant: usize, width: usize, extra_cost: f64) -> Option<u64> {
        let it = &self.variants[variant];
        let is_wanted = match it.is_uncalibrated(|| self.best()) {
            true => it.placed * it.cores < width,
            false => it.is_retry_due(self.spent, extra_cost),
        };
        (is_wanted && !self.is_frozen).then_some(it.samples + it.placed as u64)
    }

    /// Records a sample of a task that ran beside `others` on its node. Returns by how much that changes the load
    /// of the node's placed tasks.
    #[inline]
    pub(super) fn learn(&mut self, variant: usize, sample: Sample, is_trial: bool, others: usize) -> f64 {
        if self.is_frozen {
            return 0.0;
        }
        self.spent += sample.micros / (others + 1) as f64;
        let it = &mut self.variants[variant];
        let (site, before) = (it.site, it.load());
        // Idle threads help with any task's loops. The model is told what the task's own cores would have needed.
        it.learn(sample.micros.max(sample.work / it.cores as f64), is_trial, self.spent, &self.model);
        let change = (it.load() - before) * it.placed as f64;
        if self.variants[self.sites..].iter().any(|wide| wide.site == site) {
            return change + self.infer_estimates(site);
        }
        if sample.work > SHARED * sample.micros {
            self.add_wide_variants(variant);
        }
        change
    }
}
