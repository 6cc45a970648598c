//! Times calls against a baseline. Machine speed drifts, so each sample is paired with a baseline taken just before it, and
//! the result is the median of the pairs' ratios.

use std::time::{Duration, Instant};

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The mean nanoseconds of `calls` calls.
#[inline(never)]
pub fn time_calls(call: &mut impl FnMut(), calls: u32) -> f64 {
    // The first reading after a sleep is slow.
    let _ = std::hint::black_box(Instant::now());
    let start = Instant::now();
    for _ in 0..calls {
        call();
    }
    start.elapsed().as_nanos() as f64 / f64::from(calls.max(1))
}

/// Takes pairs of `sample`, the plain one first, for about `budget`. Returns the median ratio and plain time.
pub fn compare(budget: Duration, mut sample: impl FnMut(bool) -> f64) -> (f64, f64) {
    let (start, mut pairs) = (Instant::now(), Vec::new());
    while pairs.len() < 3 || start.elapsed() < budget {
        let plain = sample(true);
        pairs.push((sample(false) / plain, plain));
    }
    let (ratios, plains) = pairs.into_iter().unzip();
    (median(ratios), median(plains))
}

/// Back to back: a batch to warm caches and threads, then a timed one. Calls of over 10 ms need no warming.
pub fn hot(mut call: impl FnMut()) -> f64 {
    let (start, mut calls) = (Instant::now(), 0);
    while start.elapsed() < Duration::from_micros(500) {
        let batch = calls / 4 + 1;
        let nanos = time_calls(&mut call, batch);
        if nanos > 1e7 {
            return nanos;
        }
        calls += batch;
    }
    time_calls(&mut call, calls)
}
