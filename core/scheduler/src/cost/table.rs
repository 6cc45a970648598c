//! The cost of each site, in a hash table.
//!
//! An entry covers one site and the lengths within one power of two, because the cost of an item can depend on the
//! length: a row of a larger image takes longer. Threads read and write entries without a lock. A race or a collision
//! can give a wrong prediction, which costs time but never changes a result.

use core::panic::Location;

use super::prior::LoopPrior;
use super::site::{Origin, Site};
use super::snapshot::LearnedLoop;
use crate::policy::{Cost, Credit, IS_FULL, TimeBudget, Tuner, class};
use crate::sync::{RelaxedU8, RelaxedU16, RelaxedU32, RelaxedUsize, StaticRef};

const CLASS_BITS: u32 = 6;

/// The low bits hold the class. So a key is never 0, which marks a vacant entry.
#[inline]
fn key(origin: Origin, len: usize) -> usize {
    origin.address() << CLASS_BITS | class(len)
}

/// A view of a pool's entries, whose number must be a power of two.
#[derive(Clone, Copy)]
pub(crate) struct CostTable<'a>(pub(crate) &'a [CostEntry]);

impl<'a> CostTable<'a> {
    /// How many entries a key may occupy.
    const PROBES: usize = 4;

    #[inline]
    fn probe(self, key: usize, attempt: usize) -> Option<&'a CostEntry> {
        // This is Fibonacci hashing: the product's top bits depend on the whole key.
        const GOLDEN: usize = (0x9e37_79b9_7f4a_7c15_u64 >> (64 - usize::BITS)) as usize;
        let hash = key.wrapping_mul(GOLDEN) >> (usize::BITS - 16);
        self.0.get((hash + attempt) & self.0.len().wrapping_sub(1))
    }

    #[inline]
    pub(crate) fn find(self, origin: Origin, len: usize) -> Option<&'a CostEntry> {
        let key = key(origin, len);
        self.probe(key, 0).filter(|entry| entry.key.get() == key).or_else(|| self.search(key, key))
    }

    /// The first of the entries that `key` may occupy which holds `wanted`.
    #[inline(never)]
    fn search(self, key: usize, wanted: usize) -> Option<&'a CostEntry> {
        (0..Self::PROBES)
            .filter_map(|attempt| self.probe(key, attempt))
            .find(|entry| entry.key.get() == wanted)
    }

    /// Whether `insert` would have to replace an entry.
    pub(crate) fn is_full_for(self, origin: Origin, len: usize) -> bool {
        self.search(key(origin, len), 0).is_none()
    }

    /// Copies every entry that finds room to `larger`.
    pub(crate) fn copy_to(self, larger: Self) {
        for entry in self.0 {
            let key = entry.key.get();
            if let Some(((location, site), copy)) =
                entry.location.get().zip(entry.site.get()).zip(larger.search(key, 0))
            {
                // The next call is measured, as a tracer may be switched on meanwhile.
                copy.update(|cost| *cost = Cost { budget: TimeBudget::MEASURE_NEXT, ..entry.cost() });
                copy.location.set(location);
                copy.site.set(site);
                copy.key.set(key);
            }
        }
    }

    /// Makes every lookup fail.
    pub(crate) fn vacate(self) {
        self.0.iter().for_each(|entry| entry.key.set(0));
    }

    /// Makes an entry from `prior`, or a blank one. If there is no room, it replaces the one that `random` picks.
    #[cold]
    pub(crate) fn insert(
        self,
        origin: Origin,
        len: usize,
        random: usize,
        prior: Option<&LoopPrior>,
    ) -> &'a CostEntry {
        let key = key(origin, len);
        let entry = self.search(key, 0).or_else(|| self.probe(key, random % Self::PROBES));
        let entry = entry.expect("a pool has at least one entry");
        let word = |nanos| usize::try_from(nanos).unwrap_or(usize::MAX);
        entry.work.set(prior.map_or(0, |prior| word(prior.work)));
        if IS_FULL {
            entry.len_limit.set(0);
            entry.max_ticks.set(0);
            entry.credit.set(0);
            entry.is_fine.set(0);
            entry.tuner.set(prior.map_or(Tuner::INITIAL, |prior| Tuner::resume(prior.halvings)).to_word());
            entry.parallel_time.set(prior.map_or(0, |prior| word(prior.wide)));
        }
        entry.location.set(origin.location);
        entry.site.set(origin.site);
        entry.key.set(key);
        entry
    }
}

with_initial_values! {
    /// A key, the fields of a `Cost`, and the site that they belong to, in one cache line.
    #[cfg_attr(target_pointer_width = "64", repr(align(64)))]
    pub(crate) struct CostEntry {
        key: RelaxedUsize = RelaxedUsize::new(0),
        len_limit: RelaxedU32 = RelaxedU32::new(0),
        max_ticks: RelaxedU32 = RelaxedU32::new(0),
        min_pause: RelaxedU32 = RelaxedU32::new(0),
        work: RelaxedUsize = RelaxedUsize::new(0),
        parallel_time: RelaxedUsize = RelaxedUsize::new(0),
        tuner: RelaxedU32 = RelaxedU32::new(0),
        threads: RelaxedU16 = RelaxedU16::new(0),
        credit: RelaxedU16 = RelaxedU16::new(0),
        part_len: RelaxedU16 = RelaxedU16::new(0),
        is_fine: RelaxedU8 = RelaxedU8::new(0),
        wary_levels: RelaxedU8 = RelaxedU8::new(0),
        location: StaticRef<Location<'static>> = StaticRef::none(),
        site: StaticRef<Site> = StaticRef::none(),
    }
}

impl CostEntry {
    #[inline(always)]
    pub(crate) fn budget(&self) -> TimeBudget {
        TimeBudget {
            len_limit: self.len_limit.get(),
            max_ticks: self.max_ticks.get(),
            min_pause: self.min_pause.get(),
        }
    }

    #[inline(always)]
    pub(crate) fn len_limit(&self) -> usize {
        self.len_limit.get() as usize
    }

    #[inline(always)]
    pub(crate) fn is_timed(&self) -> bool {
        self.max_ticks.get() != 0
    }

    #[inline(always)]
    pub(crate) fn credit(&self) -> Credit {
        Credit(self.credit.get())
    }

    #[inline(always)]
    pub(crate) fn part_len(&self) -> usize {
        self.part_len.get().into()
    }

    #[inline(always)]
    pub(crate) fn cost(&self) -> Cost {
        let (work, threads) = (self.work.get(), self.threads.get());
        // The compiler keeps even an atomic load whose value is not used.
        if !IS_FULL {
            return Cost { work, threads, ..Cost::UNKNOWN };
        }
        Cost {
            work,
            threads,
            parallel_time: self.parallel_time.get(),
            tuner: Tuner::from_word(self.tuner.get()),
            credit: self.credit(),
            part_len: self.part_len.get(),
            is_fine: self.is_fine.get() != 0,
            wary_levels: self.wary_levels.get(),
            budget: self.budget(),
        }
    }

    /// Lets `change` edit a copy of the cost, and stores the fields that it changed.
    #[inline(always)]
    pub(crate) fn update<R>(&self, change: impl FnOnce(&mut Cost) -> R) -> R {
        let old = self.cost();
        let mut new = old;
        let result = change(&mut new);
        self.work.change(old.work, new.work);
        self.parallel_time.change(old.parallel_time, new.parallel_time);
        self.tuner.change(old.tuner.to_word(), new.tuner.to_word());
        self.threads.change(old.threads, new.threads);
        self.credit.change(old.credit.0, new.credit.0);
        self.part_len.change(old.part_len, new.part_len);
        self.is_fine.change(old.is_fine.into(), new.is_fine.into());
        self.wary_levels.change(old.wary_levels, new.wary_levels);
        self.max_ticks.change(old.budget.max_ticks, new.budget.max_ticks);
        self.min_pause.change(old.budget.min_pause, new.budget.min_pause);
        self.len_limit.change(old.budget.len_limit, new.budget.len_limit);
        result
    }

    #[cold]
    pub(crate) fn end_fast_path(&self) {
        self.update(|cost| cost.budget = TimeBudget::NONE);
    }

    /// `None` if the entry is vacant or has learned nothing yet.
    #[inline]
    pub(crate) fn snapshot(&self, pool_threads: usize) -> Option<LearnedLoop> {
        let cost = Some(self.cost()).filter(|cost| cost.work != 0)?;
        let prior = LoopPrior {
            digest: 0,
            log2_len: (self.key.get() % usize::BITS as usize) as u8,
            work: cost.work as u64,
            wide: cost.parallel_time as u64,
            halvings: cost.tuner.settled_halvings(),
            threads: pool_threads as u32,
        };
        let origin = Origin { location: self.location.get()?, site: self.site.get()? };
        // Calls on the fast path record nothing, so `cost.threads` may still be that of the site's first call.
        let threads = if cost.budget.len_limit > 0 { 1 } else { cost.threads.into() };
        Some(LearnedLoop { origin, prior, threads })
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_cost_scales_within_its_class_and_says_nothing_of_others() {
        let entries = [const { CostEntry::new() }; 8];
        let (table, site) = (CostTable(&entries), Origin::of::<u8>(Location::caller(), None));
        table.insert(site, 1_024, 0, None).update(|cost| cost.learn_work(1_024, 8_000));
        assert_eq!(table.find(site, 1_536).and_then(|entry| entry.cost().work_for(1_536)), Some(12_000));
        assert!(table.find(site, 2_048).is_none());
        assert!(table.find(Origin::of::<u16>(site.location, None), 1_024).is_none());
    }

    #[test]
    fn a_full_table_gives_a_blank_entry() {
        let entries = [CostEntry::new()];
        let (table, site) = (CostTable(&entries), Origin::of::<u8>(Location::caller(), None));
        table.insert(site, 2, 0, None).update(|cost| cost.learn_work(2, 8_000));
        assert_eq!(table.insert(site, usize::MAX, 3, None).cost().work, 0);
        assert!(table.find(site, 2).is_none());
    }
}
