//! Counts keys, in private bins for each thread or in shared atomic ones.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::DerefMut;

use portable_atomic::{AtomicUsize, Ordering};

use super::ForEach;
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
        const { assert!(align_of::<AtomicUsize>() == align_of::<usize>()) };
        // SAFETY: the two types have the same layout, and nothing else reaches the counts meanwhile.
        let shared = unsafe { &*(core::ptr::from_mut(&mut counts[..]) as *const [AtomicUsize]) };
        // Relaxed: the end of the loop orders the counts.
        let count =
            |key: usize| shared.get(key).unwrap_or_else(|| refuse(key, bins)).add(1, Ordering::Relaxed);
        keys.drive(call, labelled::<label::SharedBins, _>(ForEach(count)));
        counts
    }
}

/// An atomic count costs about eight times as much as clearing and adding a private bin, and far more where
/// threads meet in a few bins.
fn prefers_private_bins(bins: usize, keys: Option<usize>, threads: usize) -> bool {
    const FEW_BINS: usize = 1 << 12;
    const LIKELY_KEYS: usize = 1 << 18;
    bins <= FEW_BINS || bins.saturating_mul(threads - 1) / 8 <= keys.unwrap_or(LIKELY_KEYS)
}

#[cold]
fn refuse(key: usize, bins: usize) -> ! {
    panic!("the key {key} is outside a histogram of {bins} bins")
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
        keys.for_each(|key| *slice.get_mut(key).unwrap_or_else(|| refuse(key, bins)) += 1);
        counts
    }

    #[inline]
    fn finish(&self, (): &mut (), counts: Vec<usize>) {
        self.spare.put_back(counts);
    }

    fn merge(&self, (): (), (): ()) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn atomics_are_for_many_bins_with_few_keys() {
        assert!(prefers_private_bins(256, Some(10), 64));
        assert!(prefers_private_bins(1 << 20, Some(1 << 24), 64));
        assert!(prefers_private_bins(1 << 24, Some(10), 1));
        assert!(!prefers_private_bins(1 << 24, Some(1 << 16), 2));
        assert!(!prefers_private_bins(1 << 24, None, 2));
    }
}
