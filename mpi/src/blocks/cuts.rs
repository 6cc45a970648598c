//! Cuts a range in proportion to speeds. All ranks get the same cuts from the same speeds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;

/// Where to cut `0..len` so that the last of the workers with these speeds ends soonest: each part's start, and
/// then `len`. If there is an index for each, none is left empty, since an idle rank's speed cannot be measured.
pub(crate) fn cuts(len: usize, speeds: &[f64]) -> Vec<usize> {
    let fastest = speeds.iter().copied().fold(0.0, f64::max);
    let speeds: Vec<f64> = speeds.iter().map(|speed| speed / fastest).collect();
    let (total, least) = (speeds.iter().sum::<f64>(), usize::from(len >= speeds.len()));

    // Start just under the exact proportions, and give each other index to the part that would end first.
    let mut left = len - least * speeds.len();
    let spare = left as f64;
    let start = |speed: &f64| {
        let more = ((spare * speed / total) as usize).saturating_sub(least).min(left);
        left -= more;
        least + more
    };
    let mut counts: Vec<usize> = speeds.iter().map(start).collect();
    // Positive floats are in the order of their bits.
    let end = |part: usize, count: usize| Reverse((((count + 1) as f64 / speeds[part]).to_bits(), part));
    let mut ends: BinaryHeap<_> = counts.iter().enumerate().map(|(part, &count)| end(part, count)).collect();
    for _ in 0..left {
        let Reverse((_, part)) = ends.pop().expect("there is a part");
        counts[part] += 1;
        ends.push(end(part, counts[part]));
    }
    let mut cut = 0;
    let later = counts.iter().map(|count| {
        cut += count;
        cut
    });
    iter::once(0).chain(later).collect()
}
