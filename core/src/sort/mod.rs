//! Sorting. A sort learns its cost as a loop does. One that is worth sharing is divided into a few parts for each
//! thread, and the standard library sorts those.

#[cfg(feature = "alloc")]
mod merge;
mod quick;
#[cfg(feature = "alloc")]
mod runs;
#[cfg(feature = "alloc")]
mod stable;

use core::cmp::Ordering;

use crate::raw::{CallSite, PoolLocator, divide};

/// The standard library sorts up to this many by insertion, and there is nothing to divide.
const SHORT: usize = 20;

/// A comparison that threads may share.
pub trait Compare<T>: Fn(&T, &T) -> Ordering + Sync {}

impl<T, F: Fn(&T, &T) -> Ordering + Sync> Compare<T> for F {}

/// Sorts without allocating. Equal items may change places.
#[inline]
pub fn unstable<T: Send, H: PoolLocator>(call: CallSite<H>, items: &mut [T], compare: impl Compare<T>) {
    if items.len() <= SHORT {
        return items.sort_unstable_by(&compare);
    }
    divide(call, items.len(), |threads| match threads {
        1 => items.sort_unstable_by(&compare),
        _ if orders_one_run(items, &compare) => {}
        _ => quick::sort(call, items, &compare, threads),
    });
}

/// Sorts, keeping equal items in their order.
#[cfg(feature = "alloc")]
#[inline]
pub fn stable<T: Send, H: PoolLocator>(call: CallSite<H>, items: &mut [T], compare: impl Compare<T>) {
    if items.len() <= SHORT {
        return items.sort_by(&compare);
    }
    divide(call, items.len(), |threads| stable::sort(call, items, &compare, threads));
}

/// Sorts `items` if they ascend, or strictly descend, which one thread does in one pass.
fn orders_one_run<T>(items: &mut [T], compare: &impl Compare<T>) -> bool {
    if items.is_sorted_by(|a, b| compare(b, a).is_ge()) {
        return true;
    }
    let descends = items.is_sorted_by(|a, b| compare(b, a).is_lt());
    if descends {
        items.reverse();
    }
    descends
}

/// Where a `sample` is taken, of one in each `stride` items. They are spread unevenly, so as to miss the items' periods.
#[inline]
fn sample_index(sample: usize, stride: usize) -> usize {
    sample * stride + sample.wrapping_mul(0x9e37_79b9) % stride
}
