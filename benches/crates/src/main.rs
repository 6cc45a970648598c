//! Compares unchanged crates on Granule's `rayon-core` and on rayon's own. The script `run` builds this program once
//! on each, and starts the comparison.

mod jobs;
mod measure;
mod peer;

use std::path::Path;

use jobs::{CRATES, Job, LOOPS};
use measure::{Figures, Peers};
use peer::{Cell, Peer, SIZES};

const LEGEND: &str = "\
A cell is Granule's time over rayon's, then the same for the CPU time of the whole process, then rayon's time.
Ratios are medians of paired samples. Beside a busy process they are ratios of means, and the third compares the 99th
percentiles of time. Mixed is twenty small calls and then a large one. The geometric means are of the crates alone.";

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve"] => peer::serve(),
        ["spin"] => peer::spin(),
        ["compare", on_granule] => compare(on_granule, "", false),
        ["compare", on_granule, "--quick"] => compare(on_granule, "", true),
        ["compare", on_granule, "--only", word] => compare(on_granule, word, false),
        ["compare", on_granule, "--only", word, "--quick"]
        | ["compare", on_granule, "--quick", "--only", word] => compare(on_granule, word, true),
        _ => refuse("usage: benches/crates/run [--only WORD] [--quick]"),
    }
}

fn refuse(reason: &str) -> ! {
    eprintln!("{reason}");
    std::process::exit(2)
}

fn compare(on_granule: &str, word: &str, is_quick: bool) {
    let jobs: Vec<_> =
        CRATES.iter().chain(LOOPS).enumerate().filter(|(_, job)| job.name.contains(word)).collect();
    if jobs.is_empty() {
        refuse(&format!("no job is named like: {word}"));
    }
    let on_rayon = std::env::current_exe().unwrap();
    let mut peers = [&on_rayon, Path::new(on_granule)].map(|program| Peer::start(program, "serve"));

    if is_quick {
        for (index, job) in jobs {
            for is_inside_pool in [false, true] {
                for size in 0..SIZES.len() {
                    measure::check(&mut peers, job, Cell { job: index, size, is_inside_pool });
                }
            }
            println!("{}: the results agree", job.name);
        }
        return;
    }

    println!("{LEGEND}");
    for is_contended in [false, true] {
        let _busy = is_contended.then(|| Peer::start(&on_rayon, "spin"));
        for is_inside_pool in [false, true] {
            print_table(&mut peers, &jobs, is_inside_pool, is_contended);
        }
    }
}

fn print_table(peers: &mut Peers, jobs: &[(usize, &Job)], is_inside_pool: bool, is_contended: bool) {
    let place = if is_inside_pool { "Inside" } else { "Outside" };
    let company = if is_contended { ", beside a busy process" } else { "" };
    println!();
    print_row(&format!("{place} the pool{company}"), |size| SIZES[size].0.into());
    print_row("---", |_| "---:".into());

    let mut crates: Vec<[Figures; SIZES.len()]> = Vec::new();
    for &(index, job) in jobs {
        let cell = |size| Cell { job: index, size, is_inside_pool };
        let row = std::array::from_fn(|size| measure::measure(peers, job, cell(size), is_contended));
        print_row(job.name, |size| {
            let Figures { ratios, rayon_micros } = &row[size];
            let ratios: Vec<_> = ratios.iter().map(|ratio| format!("{ratio:.2}")).collect();
            format!("{} ({rayon_micros:.0} µs)", ratios.join(", "))
        });
        if index < CRATES.len() {
            crates.push(row);
        }
    }

    let Some(first) = crates.first() else { return };
    for (at, name) in ["time", "CPU time", "99th percentile"][..first[0].ratios.len()].iter().enumerate() {
        print_row(&format!("**Geometric mean, {name}**"), |size| {
            let product: f64 = crates.iter().map(|row| row[size].ratios[at]).product();
            format!("**{:.2}**", product.powf(1.0 / crates.len() as f64))
        });
    }
}

fn print_row(name: &str, cell_of_size: impl Fn(usize) -> String) {
    println!("| {name} | {} |", (0..SIZES.len()).map(cell_of_size).collect::<Vec<_>>().join(" | "));
}
