//! What a pool knows before its first loop, from an earlier run.

use super::site::Origin;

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

impl LoopPrior {
    /// All zeros.
    pub const NONE: Self = Self { digest: 0, log2_len: 0, work: 0, wide: 0, halvings: 0, threads: 0 };
}

/// Gives the hash of the key under which the loops of an origin are saved.
pub type Digest = fn(Origin) -> u64;

/// A table of priors, sorted by digest and length. If it is not sorted, a loop may go unfound.
#[derive(Clone, Copy)]
pub struct Priors<'a> {
    table: &'a [LoopPrior],
    /// These are function pointers, so that firmware without a table links neither.
    digest: Digest,
    pub(crate) find: fn(&Priors<'_>, Origin, u8, usize) -> Option<LoopPrior>,
}

impl<'a> Priors<'a> {
    /// The priors in `table`, whose keys are hashed by `digest`.
    pub const fn new(table: &'a [LoopPrior], digest: Digest) -> Self {
        Self { table, digest, find }
    }
}

fn find(priors: &Priors<'_>, origin: Origin, log2_len: u8, threads: usize) -> Option<LoopPrior> {
    let (table, key) = (priors.table, ((priors.digest)(origin), log2_len));
    let prior = table[table.binary_search_by_key(&key, |prior| (prior.digest, prior.log2_len)).ok()?];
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

impl KappaPrior {
    /// These measurements, and the `earlier` ones for those that are missing.
    #[inline]
    pub fn or(self, earlier: Self) -> Self {
        let newer = |new, old| if new == 0 { old } else { new };
        Self {
            awake: newer(self.awake, earlier.awake),
            wake_latency: newer(self.wake_latency, earlier.wake_latency),
            wake_cost: newer(self.wake_cost, earlier.wake_cost),
        }
    }
}

#[cfg(test)]
mod tests {
    use core::panic::Location;

    use super::*;

    #[test]
    fn what_depends_on_the_threads_holds_only_for_as_many() {
        let origin = Origin::of::<u8>(Location::caller(), None);
        let digest = 7;
        let table = [LoopPrior { digest, log2_len: 9, work: 900, wide: 40, halvings: 3, threads: 64 }];
        let found = |threads| {
            find(&Priors::new(&table, |_| 7), origin, 9, threads).map(|p| (p.work, p.wide, p.halvings))
        };
        assert_eq!([found(64), found(4)], [Some((900, 40, 3)), Some((900, 0, 0))]);
    }
}
