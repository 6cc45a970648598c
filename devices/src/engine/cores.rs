//! Chooses how many of the host's threads a task takes.
//!
//! The free threads are divided among the tasks that are ready, so a lone task may take all and each of many takes
//! one. An implementation that is told its cores may start threads of its own, so they are *reserved*: no other
//! task starts on them. Any other uses the pool's loops, which can give threads back at any time, so a task that
//! becomes ready need not wait for it.

use super::class::Class;
use super::variant::{Site, Variant};
use super::{Engine, HOST, TaskId};

/// The variant with the least `time × cores^CORE_PRICE` is taken. So twice the cores must save a quarter of the
/// time, which bounds what is lost if more tasks arrive meanwhile.
const CORE_PRICE: f64 = 0.4;

impl Class {
    /// The variants of a site that take at most so many cores, the narrowest first.
    fn within(&self, site: Site, cores: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..self.variants.len())
            .filter(move |&it| self.variants[it].site == site && self.variants[it].cores <= cores)
    }

    /// The best variant of a site within so many cores, of which there is at least one. Of equals it is the widest.
    pub(super) fn best_within(&self, site: Site, cores: usize) -> usize {
        let price = |&number: &usize| {
            let it = &self.variants[number];
            it.estimate.unwrap_or(0.0) * (it.cores as f64).powf(CORE_PRICE)
        };
        self.within(site, cores)
            .rev()
            .min_by(|a, b| price(a).total_cmp(&price(b)))
            .expect("a site has a variant")
    }

    /// A variant that is one step narrower or wider than `best`, and is due to be measured.
    fn neighbour_to_retry(&self, best: usize, cores: usize) -> Option<usize> {
        let variants = self.within(self.variants[best].site, cores);
        let neighbours = [variants.clone().rfind(|&it| it < best), variants.clone().find(|&it| it > best)];
        neighbours
            .into_iter()
            .flatten()
            .find(|&it| !self.is_frozen && self.variants[it].is_retry_due(self.spent, 0.0))
    }
}

impl Engine {
    /// How many of the host's runnable tasks could start now. A trial keeps its variant, and so waits for its
    /// cores. Any other task can do with one.
    #[inline]
    pub(crate) fn startable_on_host(&self) -> usize {
        let host = &self.nodes[HOST];
        let Some(&next) = host.runnable.front() else { return 0 };
        let lacks_cores = |it: &Variant| it.cores > 1 && host.busy + it.cores > host.width;
        match self.tasks[next].is_trial && self.variant(next).is_some_and(lacks_cores) {
            true => 0,
            false => host.runnable.len().min(host.width - host.reserved),
        }
    }

    /// Chooses the cores of a task that is about to start on the host, and has left its queue.
    #[inline]
    pub(super) fn choose_cores(&mut self, id: TaskId) {
        let (task, host) = (&mut self.tasks[id], &mut self.nodes[HOST]);
        let (Some(class), Some(placed)) = (task.class(), task.variant) else { return };
        let class = &mut self.classes[class];
        if task.is_trial || !class.is_parallel() {
            return;
        }
        let share = (host.width.saturating_sub(host.busy) / (host.runnable.len() + 1)).max(1);
        let best = class.best_within(class.variants[placed].site, share);
        let chosen = class.neighbour_to_retry(best, share).unwrap_or(best);
        (task.variant, task.is_trial) = (Some(chosen), chosen != best);
        class.variants[placed].placed -= 1;
        class.variants[chosen].placed += 1;
        host.backlog += class.variants[chosen].load() - class.variants[placed].load();
    }
}
