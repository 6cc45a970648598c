//! Uses far from the cells, on Granule and on rayon: tiny inner loops, searches, large pools, many sites and deep
//! recursions.

#![allow(clippy::duplicate_mod, reason = "each library compiles the same source")]

mod timing;

use std::io;

use crate::Settings;

compiled_with!(on_granule, crate::libraries::on_granule::*);
compiled_with!(on_rayon, crate::libraries::on_rayon::*);

pub const GROUP: &str = "extremes";

pub struct Case {
    name: &'static str,
    threads: usize,
    figure: Figure,
    run: fn(&Settings) -> f64,
}

/// What a case reports, which also sets its target.
#[derive(Clone, Copy)]
enum Figure {
    AddedPerInnerLoop,
    AddedPerLoop,
    OverPlain,
    Micros,
    CpuMicros,
    StackBytes,
}

impl Figure {
    fn unit_and_target(self, rayon: f64) -> (&'static str, f64) {
        match self {
            Self::AddedPerInnerLoop => ("ns added", 10.0),
            Self::AddedPerLoop => ("ns added", 1.25 * rayon),
            Self::OverPlain => ("× plain", 0.7),
            Self::Micros => ("µs", 1.25 * rayon),
            Self::CpuMicros => ("CPU µs", 1.25 * rayon),
            Self::StackBytes => ("bytes", 2.0 * rayon),
        }
    }
}

pub fn measure(peer: &str, case: usize, settings: &Settings) {
    let case = &if peer == "granule" { on_granule::source::CASES } else { on_rayon::source::CASES }[case];
    println!("{}", (case.run)(settings));
}

pub fn report(settings: &Settings) -> io::Result<()> {
    let cases = on_granule::source::CASES;
    let selected = settings.selected(GROUP, cases.iter().map(|case| case.name));
    if selected.is_empty() {
        return Ok(());
    }
    println!("\n| {:<44} | threads | unit     |   granule |     rayon | ratio | target |", "Extremes");
    println!("|---|---:|---|---:|---:|---:|---|");
    for index in selected {
        let Case { name, threads, figure, .. } = cases[index];
        let [[ours], [rayon]] = crate::on_both(settings, GROUP, index)?;
        let (unit, target) = figure.unit_and_target(rayon);
        println!(
            "| {name:<44} | {threads:7} | {unit:<8} | {ours:9.2} | {rayon:9.2} | {:5.2} | ≤ {target:.2}: {} |",
            ours / rayon,
            if ours <= target { "met" } else { "MISSED" },
        );
    }
    Ok(())
}
