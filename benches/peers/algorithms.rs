//! Sorts, `filter` with `collect`, scan and several callers: the cases that only rayon can be given too.
//!
//! Rayon has no scan, so it is given the usual one in two passes. Three cases vary between runs for reasons outside either
//! library. A large `filter` depends on whether glibc maps its result afresh. The result of a short `scan` crosses between the
//! cores' caches after the call, where the pool cannot see that cost. And a short sort depends on where the linker puts it.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use crate::Settings;
use crate::kernels::{ROUNDS, mix};
use crate::measure::{emit, emit_mean_and_p99};
use crate::timing::{compare, hot};

/// One library's way with each case.
pub struct Algorithms {
    sort: fn(&mut [u64]),
    sort_unstable: fn(&mut [u64]),
    filter: fn(&[u64]) -> Vec<u64>,
    scan: fn(&[u64]) -> Vec<u64>,
    map: fn(&mut [u64]),
}

macro_rules! algorithms {
    ($name:ident, [$($prelude:path)?], $iter:ident, $iter_mut:ident, $sort:ident, $sort_unstable:ident, $scan:expr) => {
        pub static $name: Algorithms = {
            $(use $prelude::{*};)?

            Algorithms {
                sort: |items| items.$sort(),
                sort_unstable: |items| items.$sort_unstable(),
                filter: |items| items.$iter().copied().filter(|item| item % 4 == 0).collect(),
                scan: $scan,
                map: |items| items.$iter_mut().for_each(|item| *item = mix(*item, ROUNDS)),
            }
        };
    };
}

fn running_sums(items: &[u64], mut sum: u64) -> impl Iterator<Item = u64> {
    items.iter().map(move |item| {
        sum += item;
        sum
    })
}

/// Rayon has no scan. This is the usual one in two passes, the first of which only adds up.
fn scan_on_rayon(items: &[u64]) -> Vec<u64> {
    use rayon::prelude::*;
    let chunk = items.len().div_ceil(4 * rayon::current_num_threads());
    let totals: Vec<u64> = items.par_chunks(chunk).map(|items| items.iter().sum()).collect();
    let before: Vec<u64> = [0].into_iter().chain(running_sums(&totals, 0)).collect();
    let mut sums = vec![0; items.len()];
    (sums.par_chunks_mut(chunk).zip(items.par_chunks(chunk)).zip(before)).for_each(
        |((sums, items), before)| {
            sums.iter_mut().zip(running_sums(items, before)).for_each(|(place, sum)| *place = sum);
        },
    );
    sums
}

algorithms!(PLAIN, [], iter, iter_mut, sort, sort_unstable, |items| running_sums(items, 0).collect());
algorithms!(ON_RAYON, [rayon::prelude], par_iter, par_iter_mut, par_sort, par_sort_unstable, scan_on_rayon);
algorithms!(ON_GRANULE, [granule::prelude], par_iter, par_iter_mut, par_sort, par_sort_unstable, |items| {
    items.par_iter().copied().prefix_scan(|| 0, |a, b| a + b)
});

pub const SIZED: [&str; 4] = ["sort", "sort_unstable", "filter", "scan"];
pub const LENGTHS: [usize; 6] = [100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000];

pub fn measure(peer: &Algorithms, settings: &Settings) {
    let case = |name: &str, call: &mut dyn FnMut(&Algorithms) -> u64| {
        if settings.selects(&format!("algorithms {name}")) {
            let (ratio, plain) = compare(settings.budget(), |is_plain| {
                let library = if is_plain { &PLAIN } else { peer };
                hot(|| _ = black_box(call(library)))
            });
            emit(name, ratio, plain);
        }
    };
    let mut random = fastrand::Rng::with_seed(1);
    for len in LENGTHS.into_iter().filter(|&len| !settings.quick || len < 10_000_000) {
        if !SIZED.iter().any(|name| settings.selects(&format!("algorithms {name} {len}"))) {
            continue;
        }
        // Short inputs take turns, or the branch predictor would learn them by heart.
        let keys: Vec<u64> = (0..len.max(100_000)).map(|_| random.u32(..).into()).collect();
        let (mut inputs, mut items) = (keys.chunks_exact(len).cycle(), vec![0; len]);
        let mut input = || inputs.next().expect("an endless cycle");
        for (name, sort) in SIZED.iter().zip([|of: &Algorithms| of.sort, |of: &Algorithms| of.sort_unstable])
        {
            items.copy_from_slice(input());
            sort(peer)(&mut items);
            assert!(items.is_sorted());
            case(&format!("{name} {len}"), &mut |library| {
                items.copy_from_slice(input());
                sort(library)(&mut items);
                items[0]
            });
        }
        for (name, make) in SIZED[2..].iter().zip([|of: &Algorithms| of.filter, |of: &Algorithms| of.scan]) {
            assert!(make(peer)(&keys[..len]) == make(&PLAIN)(&keys[..len]));
            case(&format!("{name} {len}"), &mut |library| black_box(make(library)(input())).len() as u64);
        }
    }
}

/// Four threads run a loop of 200 µs at once, back to back; so the cores are always short.
pub fn four_callers(peer: &Algorithms, settings: &Settings) {
    let phases = Barrier::new(4);
    let call = || {
        let (mut items, mut times) = (vec![1; 10_000], [Vec::new(), Vec::new()]);
        for _ in 0..settings.budget().as_millis() / 10 {
            for (times, library) in times.iter_mut().zip([&PLAIN, peer]) {
                phases.wait();
                let phase = Instant::now();
                while let start = Instant::now()
                    && start - phase < Duration::from_millis(50)
                {
                    (library.map)(black_box(&mut items));
                    times.push(start.elapsed().as_nanos() as f64);
                }
            }
        }
        times
    };
    let times = thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(call)).map(|caller| caller.join().expect("a caller"))
    });
    emit_mean_and_p99(
        "callers",
        [0, 1].map(|library| times.iter().flat_map(|of| &of[library]).copied().collect()),
    );
}
