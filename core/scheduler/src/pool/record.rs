//! What has been learned about each loop, in a fixed table.
//!
//! A record covers one place in the source, one body type, and lengths within one power of two: a loop over an
//! image's rows costs far more an item when the image is larger. Every word is a [`RelaxedUsize`], so races and
//! collisions cost speed only.

#![forbid(unsafe_code)]

use core::panic::Location;

use super::policy::{self, Tuning};
use super::site::{Origin, Site};
use super::{LearnedLoop, LoopPrior, RawPool, ThreadContext};
use crate::platform::{Nanos, Stamp};
use crate::sync::{Ordering, RelaxedU32, RelaxedUsize, StaticRef, fence};

impl Origin {
    /// Never 0, which marks a vacant record. The low bits hold the class.
    #[inline]
    fn key(self, len: usize) -> usize {
        self.address() << CLASS_BITS | class(len)
    }
}

impl<'a> ThreadContext<'a> {
    /// The record for calls of about `len` items, which this makes if need be.
    #[inline]
    pub(super) fn record(self, origin: Origin, len: usize) -> &'a Record {
        self.sites().find(origin, len).unwrap_or_else(|| {
            let Stamp(luck) = self.local.stamp.get();
            let prior = self.pool.priors.find(origin, class(len) as u8, self.pool.threads());
            self.sites().insert(origin, len, (luck ^ luck >> 7) as usize, prior.as_ref())
        })
    }
}

const CLASS_BITS: u32 = 6;

/// At least 1, as loops of under two items are not measured.
#[inline]
fn class(len: usize) -> usize {
    (len | 2).ilog2() as usize
}

/// The table.
#[derive(Clone, Copy)]
pub(super) struct Sites<'a>(&'a [Record]);

impl<'a> Sites<'a> {
    /// How many records a key may occupy.
    const PROBES: usize = 4;

    /// The length must be a power of two.
    #[inline]
    pub(super) const fn new(records: &'a [Record]) -> Self {
        Self(records)
    }

    #[inline]
    fn probe(self, key: usize, attempt: usize) -> Option<&'a Record> {
        // Fibonacci hashing: the product's top bits depend on the whole key.
        const GOLDEN: usize = (0x9e37_79b9_7f4a_7c15_u64 >> (64 - usize::BITS)) as usize;
        let hash = key.wrapping_mul(GOLDEN) >> (usize::BITS - 16);
        self.0.get((hash + attempt) & self.0.len().wrapping_sub(1))
    }

    #[inline]
    pub(super) fn find(self, origin: Origin, len: usize) -> Option<&'a Record> {
        let key = origin.key(len);
        self.probe(key, 0).filter(|record| record.key.get() == key).or_else(|| self.find_displaced(key))
    }

    fn find_displaced(self, key: usize) -> Option<&'a Record> {
        (1..Self::PROBES)
            .filter_map(|attempt| self.probe(key, attempt))
            .find(|record| record.key.get() == key)
    }

    /// Makes a record from `prior`, or a blank one, in place of one that `luck` picks if there is no room.
    #[cold]
    pub(super) fn insert(
        self,
        origin: Origin,
        len: usize,
        luck: usize,
        prior: Option<&LoopPrior>,
    ) -> &'a Record {
        let key = origin.key(len);
        let record = (0..Self::PROBES)
            .filter_map(|attempt| self.probe(key, attempt))
            .find(|record| record.key.get() == 0)
            .or_else(|| self.probe(key, luck % Self::PROBES))
            .expect("a pool has at least one record");
        record.forbid_inline();
        let word = |nanos| usize::try_from(nanos).unwrap_or(usize::MAX);
        record.set_tuning(prior.map_or(Tuning::INITIAL, |prior| Tuning::resume(prior.halvings)));
        record.work.set(prior.map_or(0, |prior| word(prior.work)));
        record.wide.set(prior.map_or(0, |prior| word(prior.wide)));
        record.location.set(origin.location);
        record.site.set(origin.site);
        record.key.set(key);
        record
    }

    /// The record with this address, if it is one of ours.
    pub(super) fn at(self, address: usize) -> Option<&'a Record> {
        self.0.get(address.wrapping_sub(self.0.as_ptr().addr()) / size_of::<Record>())
    }

    pub(super) fn records(self) -> impl Iterator<Item = &'a Record> {
        self.0.iter()
    }
}

/// Times are kept for the least length of the class, and scaled to a call's own. 0 is "not known".
#[cfg_attr(target_pointer_width = "64", repr(align(64)))]
pub(super) struct Record {
    key: RelaxedUsize,
    /// Shorter calls run inline, on the terms of a `Proof`.
    inline_below: RelaxedU32,
    /// `Proof::most_ticks`, or `SUSPECT` to ask the next call to look closely.
    most_ticks: RelaxedU32,
    least_pause: RelaxedU32,
    /// The sequential work of a call.
    work: RelaxedUsize,
    /// How long a call takes at full width.
    wide: RelaxedUsize,
    tuning: RelaxedU32,
    /// How many threads the last timed call used.
    threads: RelaxedU32,
    location: StaticRef<Location<'static>>,
    site: StaticRef<Site>,
}

const SUSPECT: u32 = u32::MAX;

/// What the clock must show for a loop to stay inline without further ado.
#[derive(Clone, Copy)]
pub(super) struct Proof {
    /// The first eighth ends sooner than this after the reading before it.
    pub(super) most_ticks: u64,
    /// If not 0, the loop tends to follow a pause of at least this, and is timed from its own start.
    pub(super) least_pause: u64,
}

impl Record {
    pub(super) const fn vacant() -> Self {
        Self {
            key: RelaxedUsize::new(0),
            inline_below: RelaxedU32::new(0),
            most_ticks: RelaxedU32::new(0),
            least_pause: RelaxedU32::new(0),
            work: RelaxedUsize::new(0),
            wide: RelaxedUsize::new(0),
            tuning: RelaxedU32::new(0),
            threads: RelaxedU32::new(0),
            location: StaticRef::none(),
            site: StaticRef::none(),
        }
    }

    /// The terms on which a call of `len` items may run inline, if it may.
    #[inline]
    pub(super) fn proof_for(&self, len: usize) -> Option<Proof> {
        (len < self.inline_below.get() as usize).then(|| Proof {
            most_ticks: self.most_ticks.get().into(),
            least_pause: self.least_pause.get().into(),
        })
    }

    /// Lets calls shorter than `len` run inline, unless the pool is observed.
    pub(super) fn allow_inline(&self, pool: &RawPool<'_>, len: usize, proof: Proof) {
        let narrow = |value: u64| value.min(u64::from(SUSPECT - 1)) as u32;
        self.most_ticks.change(narrow(proof.most_ticks));
        self.least_pause.change(narrow(proof.least_pause));
        if self.inline_below.get() != narrow(len as u64) && pool.tracer().is_none() {
            self.inline_below.set(narrow(len as u64));
            // Pairs with the fence of `RawPool::set_observed`.
            fence(Ordering::SeqCst);
            if pool.tracer().is_some() {
                self.forbid_inline();
            }
        }
    }

    #[inline]
    pub(super) fn forbid_inline(&self) {
        self.inline_below.change(0);
        self.most_ticks.change(0);
    }

    /// Part of a call may have turned dear.
    #[cold]
    pub(super) fn suspect(&self) {
        self.inline_below.set(0);
        self.most_ticks.set(SUSPECT);
    }

    #[inline]
    pub(super) fn is_suspect(&self) -> bool {
        self.most_ticks.get() == SUSPECT
    }

    #[inline]
    pub(super) fn work(&self, len: usize) -> Option<Nanos> {
        load_scaled(&self.work, len)
    }

    /// Takes in that a call was `work`, and returns the new estimate.
    #[inline]
    pub(super) fn learn_work(&self, len: usize, work: Nanos, threads: usize) -> Nanos {
        self.threads.change(threads as u32);
        let old = self.work(len);
        let new = policy::next_work(old, work);
        if Some(new) != old {
            store_scaled(&self.work, len, new);
        }
        new
    }

    /// The work of the least length in the class, or 0.
    #[inline]
    pub(super) fn least_work(&self) -> usize {
        self.work.get()
    }

    #[inline]
    pub(super) fn set_least_work(&self, work: usize, threads: usize) {
        self.work.set(work);
        self.threads.set(threads as u32);
    }

    #[inline]
    pub(super) fn wide(&self, len: usize) -> Option<Nanos> {
        load_scaled(&self.wide, len)
    }

    pub(super) fn set_wide(&self, len: usize, elapsed: Nanos) {
        store_scaled(&self.wide, len, elapsed);
    }

    #[inline]
    pub(super) fn tuning(&self) -> Tuning {
        Tuning::from_word(self.tuning.get())
    }

    pub(super) fn set_tuning(&self, tuning: Tuning) {
        self.tuning.change(tuning.to_word());
    }

    pub(super) fn describe(&self, pool_threads: usize) -> Option<LearnedLoop> {
        let least_len = 1_usize.checked_shl((self.key.get() % (1 << CLASS_BITS)) as u32)?;
        Some(LearnedLoop {
            origin: Origin { location: self.location.get()?, site: self.site.get()? },
            least_len,
            work: self.work(least_len)?,
            wide: self.wide(least_len).unwrap_or(0),
            halvings: self.tuning().settled_halvings(),
            threads: self.threads.get() as usize,
            pool_threads,
        })
    }
}

const SCALE_BITS: u32 = 8;

/// `len` over the least length of its class, from 1 to 2, with `SCALE_BITS` fraction bits.
#[inline]
fn scale(len: usize) -> u64 {
    (((len | 1 << class(len)) << (len | 2).leading_zeros()) >> (usize::BITS - 1 - SCALE_BITS)) as u64
}

#[inline]
fn load_scaled(word: &RelaxedUsize, len: usize) -> Option<Nanos> {
    Some(word.get() as u64)
        .filter(|&nanos| nanos != 0)
        .map(|nanos| nanos.saturating_mul(scale(len)) >> SCALE_BITS)
}

fn store_scaled(word: &RelaxedUsize, len: usize, nanos: Nanos) {
    let nanos = nanos.saturating_mul(1 << SCALE_BITS) / scale(len);
    word.change(usize::try_from(nanos).unwrap_or(usize::MAX).max(1));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_scales_within_its_class_and_says_nothing_of_others() {
        let records = [const { Record::vacant() }; 8];
        let (sites, site) = (Sites::new(&records), Origin::of::<u8>(Location::caller(), None));
        sites.insert(site, 1_024, 0, None).learn_work(1_024, 8_000, 1);
        assert_eq!(sites.find(site, 1_536).and_then(|record| record.work(1_536)), Some(12_000));
        assert!(sites.find(site, 2_048).is_none());
        assert!(sites.find(Origin::of::<u16>(site.location, None), 1_024).is_none());
    }

    #[test]
    fn a_full_table_gives_a_blank_record() {
        let records = [Record::vacant()];
        let (sites, site) = (Sites::new(&records), Origin::of::<u8>(Location::caller(), None));
        sites.insert(site, 2, 0, None).learn_work(2, 8_000, 1);
        assert_eq!(sites.insert(site, usize::MAX, 3, None).work(usize::MAX), None);
        assert!(sites.find(site, 2).is_none());
    }
}
