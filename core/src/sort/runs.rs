//! Finds the order that items have already. A *run* is consecutive items that ascend, or that strictly descend.

#![forbid(unsafe_code)]

use core::ops::Range;

use super::{Compare, sample_index};
use crate::raw::{CallSite, PoolLocator, join};

/// The least length that is sampled. A sample of random items then costs about 1% of sorting them.
pub(super) const SAMPLED: usize = 512;
pub(super) const SAMPLES: usize = 32;

/// Whether a sample of at least `SAMPLED` items ascends or descends, with few exceptions. Mostly equal items do not
/// count, since the standard library sorts those in a few passes.
pub(super) fn seems_sorted<T>(items: &[T], compare: &impl Compare<T>) -> bool {
    let (mut ascents, mut descents) = (0, 0);
    for sample in 0..SAMPLES - 1 {
        let [a, b] = [sample, sample + 1].map(|sample| &items[sample_index(sample, items.len() / SAMPLES)]);
        if compare(a, b).is_lt() {
            ascents += 1;
        } else if compare(b, a).is_lt() {
            descents += 1;
        }
        if ascents.min(descents) > SAMPLES / 8 {
            return false;
        }
    }
    ascents.max(descents) > SAMPLES / 2
}

/// The run that holds the middle of two or more items, which is reversed if it descends.
pub(super) fn order_middle_run<T: Send, H: PoolLocator>(
    call: CallSite<H>,
    items: &mut [T],
    compare: &impl Compare<T>,
    parts: usize,
) -> Range<usize> {
    let middle = items.len() / 2;
    let descends = compare(&items[middle], &items[middle - 1]).is_lt();
    let goes_on = |a: &T, b: &T| compare(b, a).is_lt() == descends;
    let (left, right) = items.split_at_mut(middle);
    let scan = |half, end| run_len(call, half, end, &goes_on, parts / 2);
    let (before, after) = join(call, || scan(left, End::Back), || scan(right, End::Front));
    let run = middle - before..middle + after;
    if descends {
        items[run.clone()].reverse();
    }
    run
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Front,
    Back,
}

/// The length of the run at one `end` of some items.
fn run_len<T: Send, H: PoolLocator>(
    call: CallSite<H>,
    items: &mut [T],
    end: End,
    goes_on: &(impl Fn(&T, &T) -> bool + Sync),
    parts: usize,
) -> usize {
    let (len, middle) = (items.len(), items.len() / 2);
    if parts < 2 || len < 2 {
        let (mut pairs, ends_run) = (items.array_windows(), |[a, b]: &[T; 2]| !goes_on(a, b));
        let within =
            if end == End::Front { pairs.position(ends_run) } else { pairs.rev().position(ends_run) };
        return within.map_or(len, |pairs| pairs + 1);
    }
    let is_joined = goes_on(&items[middle - 1], &items[middle]);
    let (left, right) = items.split_at_mut(middle);
    let (near, far) = if end == End::Front { (left, right) } else { (right, left) };
    let near_len = near.len();
    let scan = |half| run_len(call, half, end, goes_on, parts / 2);
    let (near, far) = join(call, || scan(near), || scan(far));
    if near == near_len && is_joined { near + far } else { near }
}
