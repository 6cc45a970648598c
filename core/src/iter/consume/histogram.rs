//! Counts keys, in private bins for each thread or in shared atomic ones.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::DerefMut;

use portable_atomic::Ordering;

use super::ForEach;
use super::bins::{as_atomic, bin, prefers_private_bins};
use crate::iter::adapt::enumerate;
use crate::iter::layer::labelled;
use crate::iter::source::chunks_mut;
use crate::iter::{CallSite, Consumer, Pipeline, PoolLocator, label};
use crate::raw::{Lock, retry};

/// How often each number below `bins` occurs among the keys.
#[inline]
pub fn histogram<H: PoolLocator>(
    keys: impl Pipeline<Yielded = usize>,
    bins: usize,
    call: CallSite<H>,
) -> Vec<usize> {
    let threads = call.pool.with_context(|context| context.map_or(1, |context| context.pool().threads()));
    if prefers_private_bins(bins, keys.exact_len(), threads) {
        let back_off = &|failures| call.pool.back_off(failures);
        let spare = Spare { sets: Lock::new(Default::default()), back_off };
        keys.drive(call, Private { bins, spare: &spare });
        let (first, others) = core::mem::take(&mut *spare.lock());
        let first = first.expect("every loop has a range");
        if others.is_empty() { first } else { add_up(first, others, call.without_options()) }
    } else {
        let mut counts = vec![0; bins];
        let shared = as_atomic(&mut counts);
        // Relaxed: the end of the loop orders the counts.
        let count = |key: usize| shared[bin(key, shared.len())].add(1, Ordering::Relaxed);
        keys.drive(call, labelled::<label::SharedBins, _>(ForEach(count)));
        counts
    }
}

fn add_up<H: PoolLocator>(mut total: Vec<usize>, others: Vec<Vec<usize>>, call: CallSite<H>) -> Vec<usize> {
    const BLOCK: usize = 1 << 12;
    let add_block = |(block, total): (usize, &mut [usize])| {
        for other in &others {
            total.iter_mut().zip(&other[block * BLOCK..]).for_each(|(total, count)| *total += count);
        }
    };
    let blocks = enumerate(chunks_mut::<_, false>(&mut total, BLOCK));
    blocks.drive(call, labelled::<label::AddBins, _>(ForEach(add_block)));
    total
}

/// Sets of bins. The first is kept apart, so that a loop of one range allocates no list.
type Sets = (Option<Vec<usize>>, Vec<Vec<usize>>);

/// The sets of bins that no range is using.
struct Spare<'a> {
    sets: Lock<Sets>,
    back_off: &'a (dyn Fn(u32) + Sync),
}

impl Spare<'_> {
    #[inline]
    fn lock(&self) -> impl DerefMut<Target = Sets> {
        retry(|| self.sets.try_lock(), self.back_off)
    }

    /// The list grows outside the lock, as the allocator may be slow, or the user's own.
    #[inline]
    fn put_back(&self, counts: Vec<usize>) {
        let mut larger = Vec::new();
        loop {
            let mut sets = self.lock();
            let (first, others) = &mut *sets;
            if others.capacity() < larger.capacity() {
                larger.append(others);
                core::mem::swap(others, &mut larger);
            }
            if first.is_none() || others.len() < others.capacity() {
                return others.extend(first.replace(counts));
            }
            let capacity = 2 * others.capacity() + 4;
            drop(sets);
            larger = Vec::with_capacity(capacity);
        }
    }
}

/// A range borrows a set of bins and hands it back, so there are no more sets than threads.
struct Private<'a> {
    bins: usize,
    spare: &'a Spare<'a>,
}

impl Consumer<usize> for Private<'_> {
    type Local = ();
    type Acc = Vec<usize>;
    type Output = ();
    const MERGES: bool = false;

    #[inline]
    fn start(&self, _: usize) -> Vec<usize> {
        let mut spare = self.spare.lock();
        let counts = spare.1.pop().or_else(|| spare.0.take());
        drop(spare);
        counts.unwrap_or_else(|| vec![0; self.bins])
    }

    #[inline]
    fn feed(&self, (): &mut (), mut counts: Vec<usize>, keys: impl Iterator<Item = usize>) -> Vec<usize> {
        let (bins, slice) = (counts.len(), &mut counts[..]);
        keys.for_each(|key| slice[bin(key, bins)] += 1);
        counts
    }

    #[inline]
    fn finish(&self, (): &mut (), counts: Vec<usize>) {
        self.spare.put_back(counts);
    }

    fn merge(&self, (): (), (): ()) {}
}
