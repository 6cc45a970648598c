//! Runs the shipped pool on simulated machines of up to 256 cores, and shows how it scales.
//!
//! A row that scales badly is marked, but is no failure: the machine is only a model. A hang or a wrong result is.
//!
//! Memory bandwidth, NUMA, the loops' own data and overlapping cache misses are not modelled. Nor is a timed sleep, so the pool
//! has no watcher. A harmless change, such as the order of two loads, can move a short case by 5%.
//!
//! These limit the speed-up on the most cores:
//!
//! - A row of a triangle or a picture cannot be split.
//! - Threads enter and leave a loop by passing one cache line in turn, and some core is nearly always preempted at the end.
//! - A few inner loops compete for threads, as each asks for all of them. Many run out of the 64 loop slots.
//! - A waiting thread helps only with what it waits for, so a `join` tree steals often, and a preempted thread holds up all
//!   that wait for it.
//!
//! Usage: `granule-simulation [WORD...]`, which runs the rows whose names contain every word.

mod cache;
mod costs;
mod machine;
mod shapes;

use std::process::ExitCode;

use crate::costs::*;
use crate::machine::{Cores, now, simulate, work};
use crate::shapes::{SHAPES, Shape};

const CORES: [usize; 4] = [4, 16, 64, 256];
const LEAST_EFFICIENCY: f64 = 0.85;
const MOST_SLOWDOWN: f64 = 1.10;

const WARM_UP_CALLS: u64 = 4;
/// Enough to include the trials on fewer threads.
const LEAST_CALLS: u64 = 24;
/// Short loops get more calls, so that one wake does not decide their mean.
const LEAST_WORK: Time = 5 * MS;

/// The mean speed-up over the plain loop, of calls that each follow `pause`.
fn speed_up(kind: Cores, count: usize, shape: Shape, total: Time, pause: Time, warm_up: u64) -> f64 {
    let calls = LEAST_CALLS.max(LEAST_WORK / total);
    simulate(kind, count, move |pool| {
        let call = |_| {
            work(pause);
            let start = now();
            (shape.run(pool, total), now() - start)
        };
        let calls: Vec<_> = (0..warm_up + calls).map(call).skip(warm_up as usize).collect();
        calls.iter().map(|call| call.0).sum::<Time>() as f64
            / calls.iter().map(|call| call.1).sum::<Time>() as f64
    })
}

/// The speed-up of one large tree of joins, at a site that has only seen small ones.
fn speed_up_when_grown(count: usize, total: Time) -> f64 {
    simulate(Cores::Alike, count, move |pool| {
        (0..LEAST_CALLS).for_each(|_| _ = Shape::Tree.run(pool, 100 * US));
        let start = now();
        Shape::Tree.run(pool, total) as f64 / (now() - start) as f64
    })
}

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).map(|word| word.to_lowercase()).collect();
    let is_wanted = |name: &str| words.iter().all(|word| name.to_lowercase().contains(word));
    let is_efficient = |shares: &[f64]| shares.iter().all(|&share| share >= LEAST_EFFICIENCY);
    let (mut rows, mut misses) = (0, 0);
    let mut report = |name: &str, figures: &[f64], is_met: bool| {
        let figures: String = figures.iter().map(|figure| format!("{figure:8.2}")).collect();
        println!("{name:44}{figures}{}", if is_met { "" } else { "  missed" });
        (rows, misses) = (rows + 1, misses + usize::from(!is_met));
    };

    println!("Simulated share of the ideal speed-up on 4, 16, 64 and 256 cores; target {LEAST_EFFICIENCY}");
    for kind in [Cores::Alike, Cores::HalfSlow, Cores::Preempted] {
        for (state, each, pause) in [("awake", MS, 0), ("asleep", 10 * MS, 10 * MS)] {
            for shape in SHAPES {
                let name = format!("share {kind:?} {state} {shape:?}");
                if is_wanted(&name) {
                    let shares = CORES.map(|count| {
                        speed_up(kind, count, shape, each * count as Time, pause, WARM_UP_CALLS)
                            / kind.capacity(count)
                    });
                    report(&name, &shares, is_efficient(&shares));
                }
            }
        }
    }
    let name = "share grown Tree";
    if is_wanted(name) {
        let shares = CORES.map(|count| speed_up_when_grown(count, 10 * MS * count as Time) / count as f64);
        report(name, &shares, is_efficient(&shares));
    }

    println!(
        "\nSimulated speed-up of fixed work on 1, 4, 16, 64 and 256 cores; target: none {MOST_SLOWDOWN} times slower than fewer"
    );
    for (state, pause) in [("hot", 0), ("idle", MS)] {
        for micros in [10, 100, 1_000, 10_000] {
            for shape in SHAPES {
                let name = format!("fixed {state} {micros}us {shape:?}");
                if is_wanted(&name) {
                    let speeds = [1, 4, 16, 64, 256]
                        .map(|count| speed_up(Cores::Alike, count, shape, micros * US, pause, 40));
                    let keeps_up = |more: usize| {
                        speeds[..more].iter().all(|&fewer| fewer <= speeds[more] * MOST_SLOWDOWN)
                    };
                    report(&name, &speeds, (0..speeds.len()).all(keeps_up));
                }
            }
        }
    }
    println!("\n{misses} of {rows} rows missed");
    ExitCode::from(u8::from(rows == 0))
}
