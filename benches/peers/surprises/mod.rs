//! Sites whose earlier calls mispredict the next, on Granule and on rayon.
//!
//! Each shape has a new process and a new pool for each library. All its calls are made inside `install`, since
//! rayon's cost of entering a pool, paid by every cheap call, would hide what Granule loses on the expensive ones.

#![allow(clippy::duplicate_mod, reason = "each library compiles the same source")]

mod calls;
mod shapes;

use std::io;

use crate::Settings;
use shapes::SHAPES;

compiled_with!(on_granule, crate::libraries::on_granule::*);
compiled_with!(on_rayon, crate::libraries::on_rayon::*);

pub const GROUP: &str = "surprises";

/// Prints the milliseconds of all the shape's calls, and of its first expensive one.
pub fn measure(peer: &str, shape: usize, settings: &Settings) {
    let run = if peer == "granule" { on_granule::source::run } else { on_rayon::source::run };
    let times = run(&SHAPES[shape], settings);
    for time in [times.total, times.first_expensive] {
        println!("{}", time.as_secs_f64() * 1e3);
    }
}

pub fn report(settings: &Settings) -> io::Result<()> {
    let selected = settings.selected(GROUP, SHAPES.iter().map(|shape| shape.name));
    if selected.is_empty() {
        return Ok(());
    }
    println!("\nTimes in ms. The allowance is 1.15 × rayon + 1 ms per expensive call + 20 ms.\n");
    println!(
        "| {:<44} | threads | expensive calls | granule |   rayon | ratio | allowance | first: granule | first: rayon | verdict |",
        "Surprises"
    );
    println!("|---|{}---|", "---:|".repeat(8));
    for index in selected {
        let shape = &SHAPES[index];
        let [[ours, our_first], [rayon, rayon_first]] = crate::on_both(settings, GROUP, index)?;
        let calls = shape.expensive_calls(settings);
        let allowance = 1.15 * rayon + f64::from(calls) + 20.0;
        println!(
            "| {:<44} | {:7} | {calls:15} | {ours:7.0} | {rayon:7.0} | {:5.2} | {allowance:9.0} | {our_first:14.1} | {rayon_first:12.1} | {} |",
            shape.name,
            shape.threads,
            ours / rayon,
            if ours <= allowance { "met" } else { "MISSED" },
        );
    }
    Ok(())
}
