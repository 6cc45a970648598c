//! What a pool knows before its first loop, from an earlier run.

use super::key::Origin;

/// What was learned about one loop at lengths within one power of two, in a form that lasts between runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LoopPrior {
    /// The hash of the loop's key.
    pub digest: u64,
    /// The entry covers lengths from two to this power, to just under twice that.
    pub log2_len: u8,
    /// The nanoseconds that the least such length takes on one thread.
    pub work: u64,
    /// The nanoseconds that it takes on every useful thread, or 0 if that is not known.
    pub wide: u64,
    /// How many times its threads can be halved at no loss.
    pub halvings: u8,
    /// The threads of the pool that measured it. In a pool of another size, only `work` holds.
    pub threads: u32,
}

/// A pool's table of priors.
#[derive(Clone, Copy)]
pub(crate) struct Priors<'a> {
    table: &'a [LoopPrior],
    /// A function pointer, so that firmware without a table links neither the search nor the computation of keys.
    search: Option<Search>,
}

type Search = fn(&[LoopPrior], Origin, u8, usize) -> Option<LoopPrior>;

impl<'a> Priors<'a> {
    pub(crate) const NONE: Self = Self { table: &[], search: None };

    /// In a table that is not sorted, a loop may go unfound.
    #[inline]
    pub(crate) const fn new(table: &'a [LoopPrior]) -> Self {
        Self { table, search: if table.is_empty() { None } else { Some(search) } }
    }

    pub(crate) fn find(self, origin: Origin, log2_len: u8, threads: usize) -> Option<LoopPrior> {
        self.search?(self.table, origin, log2_len, threads)
    }
}

fn search(table: &[LoopPrior], origin: Origin, log2_len: u8, threads: usize) -> Option<LoopPrior> {
    let key = (origin.lasting_key().digest(), log2_len);
    let prior = *table.get(table.binary_search_by_key(&key, |prior| (prior.digest, prior.log2_len)).ok()?)?;
    Some(if prior.threads as usize == threads { prior } else { LoopPrior { wide: 0, halvings: 0, ..prior } })
}

/// The measurements behind the least work worth sharing, in nanoseconds. 0 is "not measured".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KappaPrior {
    /// The least work worth sharing with threads that are awake.
    pub awake: u64,
    /// From waking a thread to its running.
    pub wake_latency: u64,
    /// What waking a thread costs the waker.
    pub wake_cost: u64,
}

#[cfg(test)]
mod tests {
    use core::panic::Location;

    use super::*;

    #[test]
    fn what_depends_on_the_threads_holds_only_for_as_many() {
        let origin = Origin::of::<u8>(Location::caller(), None);
        let digest = origin.lasting_key().digest();
        let table = [LoopPrior { digest, log2_len: 9, work: 900, wide: 40, halvings: 3, threads: 64 }];
        let found =
            |threads| Priors::new(&table).find(origin, 9, threads).map(|p| (p.work, p.wide, p.halvings));
        assert_eq!([found(64), found(4)], [Some((900, 40, 3)), Some((900, 0, 0))]);
    }
}
