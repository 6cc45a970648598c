//! Scans and histograms in an allocator of the caller's. Each allocates before its loop starts, so whether it runs out does not
//! depend on how that loop is shared.

use core::ops::DerefMut;

use portable_atomic::{AtomicUsize, Ordering};

use super::ForEach;
use super::bins::{as_atomic, bin, prefers_private_bins};
use super::collect::collect_in;
use crate::iter::adapt::enumerate;
use crate::iter::layer::labelled;
use crate::iter::source::chunks_mut;
use crate::iter::{CallSite, Consumer, Pipeline, PoolLocator, label};
use crate::memory::{AllocError, Allocator, VecIn};
use crate::raw::{Lock, after_dropping, divide, retry};

/// Each of the `len` items combined with all those before it.
///
/// The items are collected, and cut into one block for each thread. Each block is scanned by itself; then the totals are
/// carried along the blocks' last items; then each block's other items take in the total before it.
#[inline]
pub fn prefix_scan_in<T: Send + Sync, H: PoolLocator, A: Allocator>(
    items: impl Pipeline<Yielded = T>,
    op: impl Fn(&T, &T) -> T + Sync,
    allocator: A,
    call: CallSite<H>,
) -> Result<VecIn<T, A>, AllocError> {
    let mut scanned = collect_in(items, allocator, call)?;
    let (items, call) = (&mut *scanned, call.without_options());
    divide(call, items.len(), |threads| {
        let block = items.len().div_ceil(threads).max(1);
        let scan = |part: &mut [T]| (1..part.len()).for_each(|at| part[at] = op(&part[at - 1], &part[at]));
        chunks_mut::<_, false>(items, block).drive(call, labelled::<label::Outer, _>(ForEach(scan)));
        if block >= items.len() {
            return;
        }
        for before in (block - 1..items.len() - 1).step_by(block) {
            let last = (before + block).min(items.len() - 1);
            items[last] = op(&items[before], &items[last]);
        }
        // Each of these parts starts with the last item of one block, and has the next block's other items.
        let carry = |part: &mut [T]| {
            let Some((before, rest)) = part.split_first_mut() else { return };
            rest.iter_mut().for_each(|item| *item = op(before, item));
        };
        let len = items.len();
        let parts = chunks_mut::<_, false>(&mut items[block - 1..len - 1], block);
        parts.drive(call, labelled::<label::Carry, _>(ForEach(carry)));
    });
    Ok(after_dropping(op, scanned))
}

/// How often each number below `bins` occurs among the keys. Threads count in bins of their own if there is memory for those.
#[inline]
pub fn histogram_in<H: PoolLocator, A: Allocator + Clone>(
    keys: impl Pipeline<Yielded = usize>,
    bins: usize,
    allocator: A,
    call: CallSite<H>,
) -> Result<VecIn<usize, A>, AllocError> {
    let threads = call.pool.with_context(|context| context.map_or(1, |context| context.pool().threads()));
    let mut counts = VecIn::filled(bins, || 0, allocator.clone())?;
    let sets = if prefers_private_bins(bins, keys.exact_len(), threads) { threads.min(MOST_SETS) } else { 0 };
    let mut private = VecIn::filled(sets.saturating_mul(bins), || 0, allocator).ok();
    let private = private.as_deref_mut().unwrap_or_default();

    let mut sets = private.chunks_mut(bins.max(1));
    let spare = Lock::new(core::array::from_fn(|_| sets.next()));
    let back_off = &|failures| call.pool.back_off(failures);
    keys.drive(call, Count { shared: as_atomic(&mut counts), spare: &spare, back_off });

    let add_block = |(block, total): (usize, &mut [usize])| {
        for set in private.chunks(bins) {
            total.iter_mut().zip(&set[block * BLOCK..]).for_each(|(total, count)| *total += count);
        }
    };
    let blocks = enumerate(chunks_mut::<_, false>(&mut counts, BLOCK));
    blocks.drive(call.without_options(), labelled::<label::AddBins, _>(ForEach(add_block)));
    Ok(counts)
}

/// The sets of private bins are listed on the stack. Any further thread counts in the shared ones.
const MOST_SETS: usize = 16;
/// How many bins are added up as one item.
const BLOCK: usize = 1 << 12;

type Sets<'a> = [Option<&'a mut [usize]>; MOST_SETS];

/// A range borrows a set of private bins and hands it back, or counts in the shared ones if none is free.
struct Count<'a, 'b> {
    shared: &'a [AtomicUsize],
    spare: &'a Lock<Sets<'b>>,
    back_off: &'a (dyn Fn(u32) + Sync),
}

impl<'b> Count<'_, 'b> {
    #[inline]
    fn spare(&self) -> impl DerefMut<Target = Sets<'b>> {
        retry(|| self.spare.try_lock(), self.back_off)
    }
}

impl<'b> Consumer<usize> for Count<'_, 'b> {
    type Local = ();
    type Acc = Option<&'b mut [usize]>;
    type Output = ();
    const MERGES: bool = false;

    #[inline]
    fn start(&self, _: usize) -> Self::Acc {
        self.spare().iter_mut().find_map(Option::take)
    }

    #[inline]
    fn feed(&self, (): &mut (), mut set: Self::Acc, keys: impl Iterator<Item = usize>) -> Self::Acc {
        match &mut set {
            Some(counts) => keys.for_each(|key| counts[bin(key, counts.len())] += 1),
            // Relaxed: the end of the loop orders the counts.
            None => keys.for_each(|key| self.shared[bin(key, self.shared.len())].add(1, Ordering::Relaxed)),
        }
        set
    }

    #[inline]
    fn finish(&self, (): &mut (), set: Self::Acc) {
        if let Some(place) = self.spare().iter_mut().find(|place| place.is_none()) {
            *place = set;
        }
    }

    fn merge(&self, (): (), (): ()) {}
}
