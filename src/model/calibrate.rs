//! Measures the kappas on request. A pool also measures them as it runs, so this only gives it a head start.

use std::hint::black_box;
use std::time::{Duration, Instant};
use std::vec::Vec;
use std::{iter, thread};

use granule_core::raw::KappaPrior;
use granule_runtime::AsRawPool;

use crate::prelude::*;
use crate::{ThreadPool, ThreadPoolBuilder};

/// Futhark's rule: a task is long enough once scheduling it adds no more than this.
const MOST_OVERHEAD: f64 = 1.055;
/// 1 MB, where Futhark sums 400 MB. Many short trials resist noise better than one long one.
const NUMBERS: u32 = 1 << 18;
const TRIALS: usize = 15;
/// Each of the two phases ends by then, whatever it has found.
const PHASE_LIMIT: Duration = Duration::from_millis(400);
const WAKES: u32 = 100;

/// What [`ThreadPool::calibrate`] measured. A *kappa* is the least work worth sharing; that for sleeping threads
/// follows from what a wake costs.
#[derive(Clone, Copy, Debug)]
pub struct Kappas(KappaPrior);

impl Kappas {
    /// The least work worth sharing with threads that are awake: the shortest task, from 1 µs up, to which
    /// scheduling adds under 5.5%.
    #[inline]
    pub fn awake(&self) -> Duration {
        Duration::from_nanos(self.0.awake)
    }

    /// From waking a thread to its running. `None` if no thread was woken, as in a pool of one.
    #[inline]
    pub fn wake_latency(&self) -> Option<Duration> {
        (self.0.wake_latency > 0).then(|| Duration::from_nanos(self.0.wake_latency))
    }

    /// What waking a thread costs the waker.
    #[inline]
    pub fn wake_cost(&self) -> Option<Duration> {
        (self.0.wake_cost > 0).then(|| Duration::from_nanos(self.0.wake_cost))
    }
}

impl ThreadPool {
    /// Measures the least work worth sharing, in under a second and about 1 MB, and goes on from the result.
    /// `progress` is told the fraction that is done.
    ///
    /// ```
    /// let pool = granule::ThreadPoolBuilder::new().num_threads(2).build()?;
    /// println!("a task should take {:?}", pool.calibrate(|_| ()).awake());
    /// # Ok::<(), granule::ThreadPoolBuildError>(())
    /// ```
    pub fn calibrate(&self, mut progress: impl FnMut(f64)) -> Kappas {
        // Pools of its own keep these loops out of what this one saves.
        let scratch = |threads| ThreadPoolBuilder::new().num_threads(threads).model_store(false).start();
        let numbers: Vec<u32> = (0..NUMBERS).collect();
        let awake =
            scratch(1).pool().install_without_index(|| measure_task(&numbers, |done| progress(done / 2.0)));
        let waking = scratch(self.current_num_threads().min(2));
        waking.pool().install_without_index(|| wake_repeatedly(&numbers, |done| progress(0.5 + done / 2.0)));
        let prior = KappaPrior { awake, ..waking.pool().kappa() };
        self.pool().set_kappa(prior);
        progress(1.0);
        Kappas(prior)
    }
}

/// Not inlined, so that the plain and the scheduled sum run the very same code.
#[inline(never)]
fn sum(numbers: &[u32]) -> u32 {
    black_box(numbers).iter().fold(0, |sum, &number| sum.wrapping_add(number))
}

fn nanos_of<R>(op: impl FnOnce() -> R) -> f64 {
    let started = Instant::now();
    black_box(op());
    (started.elapsed().as_secs_f64() * 1e9).max(1.0)
}

fn measure_task(numbers: &[u32], mut progress: impl FnMut(f64)) -> u64 {
    let started = Instant::now();
    let done = || started.elapsed().div_duration_f64(PHASE_LIMIT);
    let nanos_an_item =
        (0..3).map(|_| nanos_of(|| sum(numbers))).fold(f64::INFINITY, f64::min) / numbers.len() as f64;
    search(|task_nanos| {
        progress(done().min(1.0));
        let items = (task_nanos as f64 / nanos_an_item) as usize + 1;
        let in_tasks = || numbers.par_chunks(items).with_max_len(1).map(sum).reduce(|| 0, u32::wrapping_add);
        let trials = (0..TRIALS).take_while(|_| done() < 1.0);
        let mut ratios: Vec<_> = trials.map(|_| nanos_of(in_tasks) / nanos_of(|| sum(numbers))).collect();
        ratios.sort_by(f64::total_cmp);
        ratios.get(ratios.len() / 2).copied()
    })
}

/// Lengthens the task from 1 µs, by 100 ns or a tenth, until `slowdown` meets the rule or has no time left.
fn search(mut slowdown: impl FnMut(u64) -> Option<f64>) -> u64 {
    const LONGEST: u64 = 100_000;
    let lengths = iter::successors(Some(1_000), |nanos| Some(nanos + nanos / 1_000 * 100));
    lengths
        .take_while(|&nanos| nanos < LONGEST)
        .find(|&nanos| slowdown(nanos).is_none_or(|ratio| ratio < MOST_OVERHEAD))
        .unwrap_or(LONGEST)
}

/// Runs loops that are worth a wake, with pauses in which the worker falls asleep.
fn wake_repeatedly(numbers: &[u32], mut progress: impl FnMut(f64)) {
    let started = Instant::now();
    let spin = |_| {
        let started = Instant::now();
        while started.elapsed() < Duration::from_micros(100) {
            black_box(sum(&numbers[..64]));
        }
    };
    for wake in (0..WAKES).take_while(|_| crate::current_num_threads() > 1 && started.elapsed() < PHASE_LIMIT)
    {
        progress(f64::from(wake) / f64::from(WAKES));
        thread::sleep(Duration::from_millis(1));
        (0..8).into_par_iter().for_each(spin);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_stops_at_the_first_task_within_the_rule() {
        let with_overhead = |overhead: f64| search(|nanos| Some(1.0 + overhead / nanos as f64));
        assert_eq!([20.0, 100.0, 1e9].map(with_overhead), [1_000, 1_900, 100_000]);
        assert_eq!(search(|nanos| (nanos < 1_200).then_some(2.0)), 1_200);
    }
}
