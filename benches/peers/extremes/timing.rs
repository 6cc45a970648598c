//! Makes figures of calls, and checks the calls' results.

use std::fmt::Debug;
use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::Settings;
use crate::timing::{compare, hot};

/// The time of `parallel` over that of `plain`, and the nanoseconds of `plain`.
pub fn over_plain<T: PartialEq + Debug>(
    settings: &Settings,
    plain: impl Fn() -> T,
    parallel: impl Fn() -> T,
) -> (f64, f64) {
    assert_eq!(parallel(), plain(), "a wrong result");
    let ratio = compare(settings.budget(), |is_plain| {
        if is_plain { hot(|| _ = black_box(plain())) } else { hot(|| _ = black_box(parallel())) }
    });
    assert_eq!(parallel(), plain(), "a wrong result");
    ratio
}

/// The nanoseconds that `parallel` takes beyond `plain`, for each of the `loops` that they run.
pub fn added_nanos<T: PartialEq + Debug>(
    settings: &Settings,
    loops: usize,
    plain: impl Fn() -> T,
    parallel: impl Fn() -> T,
) -> f64 {
    let (ratio, plain) = over_plain(settings, plain, parallel);
    (ratio - 1.0) * plain / loops as f64
}

/// The mean of `sample` in microseconds, without the first. A median would hide occasional slow calls.
pub fn mean_micros(settings: &Settings, mut sample: impl FnMut() -> Duration) -> f64 {
    sample();
    let (start, mut total, mut samples) = (Instant::now(), Duration::ZERO, 0);
    while samples < 3 || start.elapsed() < 2 * settings.budget() {
        total += sample();
        samples += 1;
    }
    total.as_secs_f64() * 1e6 / f64::from(samples)
}

/// The time of `call`, which must return `expected`.
pub fn time<T: PartialEq + Debug>(expected: T, call: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let result = call();
    let time = start.elapsed();
    assert_eq!(result, expected, "a wrong result");
    time
}
