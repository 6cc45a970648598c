//! The first few levels of a quicksort.

#![forbid(unsafe_code)]

use super::{Compare, SHORT, sample_index};
use crate::raw::{CallSite, PoolLocator, join};

/// Enough parts that a slow thread or a poor split delays the end little.
const PARTS_PER_THREAD: usize = 4;

pub(super) fn sort<T: Send, H: PoolLocator>(
    call: CallSite<H>,
    items: &mut [T],
    compare: &impl Compare<T>,
    threads: usize,
) {
    let parts = PARTS_PER_THREAD * threads;
    // Half as much again, so that a part that came out a little long is not divided once more.
    let longest = (items.len() / parts).saturating_add(items.len() / parts / 2).max(SHORT);
    split(call, items, compare, longest, 2 * parts.ilog2() + 2);
}

/// After `levels`, the standard library takes over whatever the pivots were, which bounds time and stack.
fn split<T: Send, H: PoolLocator>(
    call: CallSite<H>,
    items: &mut [T],
    compare: &impl Compare<T>,
    longest: usize,
    levels: u32,
) {
    if items.len() <= longest || levels == 0 {
        return items.sort_unstable_by(compare);
    }
    move_pivot_to_front(items, compare);
    let (pivot, rest) = items.split_first_mut().expect("there are over `longest` items");
    let less = partition(rest, |item| compare(item, pivot).is_lt());
    // Few are less than a sample's median only if many equal it. Those need no more sorting.
    let equal = if less < rest.len() / 4 {
        partition(&mut rest[less..], |item| compare(pivot, item).is_ge())
    } else {
        0
    };
    items.swap(0, less);
    let (low, high) = items.split_at_mut(less);
    let sort = |part| split(call, part, compare, longest, levels - 1);
    join(call, || sort(low), || sort(&mut high[1 + equal..]));
}

/// The pivot is the median of a sample.
fn move_pivot_to_front<T>(items: &mut [T], compare: &impl Compare<T>) {
    let samples = (items.len().isqrt() / 2).clamp(3, 1_023) | 1;
    let stride = items.len() / samples;
    for sample in 0..samples {
        items.swap(sample, sample_index(sample, stride));
    }
    items[..samples].select_nth_unstable_by(samples / 2, compare);
    items.swap(0, samples / 2);
}

/// Moves the items for which `goes_first` holds to the front, and returns how many they are.
fn partition<T>(items: &mut [T], goes_first: impl Fn(&T) -> bool) -> usize {
    let mut first = 0;
    if size_of::<T>() <= 32 {
        // Swapping every small item costs less than a branch that is mispredicted half the time.
        for next in 0..items.len() {
            let goes = goes_first(&items[next]);
            items.swap(first, next);
            first += usize::from(goes);
        }
        return first;
    }
    let mut unplaced = items.iter_mut();
    while let Some(front) = unplaced.next() {
        if !goes_first(front) {
            let Some(back) = unplaced.rfind(|item| goes_first(item)) else { break };
            core::mem::swap(front, back);
        }
        first += 1;
    }
    first
}
