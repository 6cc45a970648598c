//! Granule against the plain loop and other runtimes. `docs/performance.md` gives the method.
//!
//!     cargo bench --bench peers -- [--quick] [--peers granule,rayon] [--only TEXT]
//!
//! The surprises and the extremes run whenever Granule is among the peers, and always beside rayon.

#[macro_use]
mod kernels;
#[macro_use]
mod libraries;
mod algorithms;
mod extremes;
mod joins;
mod measure;
mod peer;
#[path = "../shared/programs/mod.rs"]
mod programs;
mod rayon_style;
mod report;
mod surprises;
#[path = "../shared/timing.rs"]
mod timing;
mod workload;

use std::hint::black_box;
use std::io::Read;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use report::Results;
use workload::Cell;

const USAGE: &str = "usage: cargo bench --bench peers -- [--quick] [--peers NAME,NAME] [--only TEXT]";

/// The targets are for two threads, so that is what every peer gets.
const THREADS: usize = 2;

#[derive(Default)]
struct Settings {
    quick: bool,
    /// Runs only the cells whose names contain this; "further", "algorithms", "programs",
    /// "surprises" and "extremes" select the other cases.
    only: String,
    /// The rounds of `mix` that take 1 ms.
    rounds_per_milli: u64,
}

impl Settings {
    fn budget(&self) -> Duration {
        Duration::from_millis(if self.quick { 45 } else { 400 })
    }

    fn selects(&self, name: &str) -> bool {
        name.contains(&self.only)
    }

    /// The indices of the selected `names` of a `group`.
    fn selected<'a>(&self, group: &str, names: impl Iterator<Item = &'a str>) -> Vec<usize> {
        let selected = names.enumerate().filter(|(_, name)| self.selects(&format!("{group} {name}")));
        selected.map(|(index, _)| index).collect()
    }

    fn rounds_for(&self, time: Duration) -> u64 {
        (self.rounds_per_milli as f64 * time.as_secs_f64() * 1e3) as u64
    }

    fn calibrate(&mut self) {
        let million_rounds = |_| {
            let start = Instant::now();
            black_box(kernels::mix(1, black_box(1_000_000)));
            start.elapsed().as_secs_f64()
        };
        self.rounds_per_milli = (1e3 / timing::median((0..9).map(million_rounds).collect())) as u64;
    }
}

fn main() -> ExitCode {
    let (mut settings, mut peers) = (Settings::default(), peer::PEERS.to_vec());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match (argument.as_str(), &mut arguments) {
            ("--bench", _) => {}
            ("--quick", _) => settings.quick = true,
            ("--only", values) => settings.only = values.next().unwrap_or_default(),
            ("--peers", values) => {
                let names = values.next().unwrap_or_default();
                let known = names.split(',').map(|name| peer::PEERS.into_iter().find(|&peer| peer == name));
                let Some(known) = known.collect() else {
                    eprintln!("unknown peer in {names:?}; there are {}", peer::PEERS.join(", "));
                    return ExitCode::from(2);
                };
                peers = known;
            }
            ("--child", values) => return child(settings, &values.collect::<Vec<_>>()),
            ("--spin", _) => return spin_until_input_ends(),
            _ => {
                eprintln!("unknown argument {argument:?}\n{USAGE}");
                return ExitCode::from(2);
            }
        }
    }

    let wants_loops =
        settings.selects("further") || Cell::all().iter().any(|cell| settings.selects(&cell.name()));
    peers.retain(|peer| wants_loops || peer::has_join(peer));
    // Everything is built first, so that no compiler runs beside a measurement.
    peers.retain(|peer| peer::build(peer).inspect_err(|cause| println!("Skipped {peer}: {cause}")).is_ok());
    settings.calibrate();
    let mut results = Results::new(&peers);
    for &peer in &peers {
        eprintln!("measuring {peer}");
        let mut jobs = Vec::new();
        if peer::has_loops(peer) {
            jobs.push(("cells", THREADS));
        }
        if settings.selects("further") && peer::has_loops(peer) && peer != "rayon-tuned" {
            let cpus = std::thread::available_parallelism().map_or(THREADS, usize::from);
            jobs.extend([("further", THREADS), ("crowded", 4 * cpus)]);
            jobs.extend([("first", THREADS); 9]);
            if peer::starts_lazily(peer) {
                jobs.extend([("cold", THREADS); 9]);
            }
        }
        if peer::has_join(peer) {
            jobs.push(("joins", THREADS));
        }
        if peer::has_algorithms(peer) {
            jobs.push(("algorithms", THREADS));
        }
        for (job, threads) in jobs {
            match run_child(&settings, peer, job, threads) {
                Ok(lines) => results.add(peer, &lines),
                Err(cause) => {
                    eprintln!("{peer} failed in {job}: {cause}");
                    return ExitCode::FAILURE;
                }
            }
        }
    }
    results.print();
    if peers.contains(&"granule")
        && let Err(cause) = surprises::report(&settings).and_then(|()| extremes::report(&settings))
    {
        eprintln!("{cause}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// The figures of one case of a `group` on Granule, and those on rayon just after.
fn on_both<const N: usize>(settings: &Settings, group: &str, case: usize) -> std::io::Result<[[f64; N]; 2]> {
    let figures = |peer| -> std::io::Result<[f64; N]> {
        let lines = run_child(settings, peer, &format!("{group} {case}"), THREADS).map_err(|cause| {
            std::io::Error::other(format!("{peer} failed in {group}, case {case}: {cause}"))
        })?;
        let mut figures = lines.lines().flat_map(str::parse);
        Ok([(); N].map(|()| figures.next().expect("a number from a child")))
    };
    Ok([figures("granule")?, figures("rayon")?])
}

/// Spinning pools disturb each other, so each measurement has a process to itself.
fn run_child(settings: &Settings, peer: &str, job: &str, threads: usize) -> std::io::Result<String> {
    let output = Command::new(std::env::current_exe()?)
        .args(settings.quick.then_some("--quick"))
        .args(["--only", &settings.only, "--child", peer, job])
        .args([threads as u64, settings.rounds_per_milli].map(|number| number.to_string()))
        .envs(["GRANULE_NUM_THREADS", "RAYON_NUM_THREADS"].map(|name| (name, threads.to_string())))
        .output()?;
    if !output.status.success() {
        return Err(std::io::Error::other(format!(
            "{}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        )));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn child(settings: Settings, arguments: &[String]) -> ExitCode {
    let [peer, job, numbers @ ..] = arguments else { return ExitCode::from(2) };
    let number = |index: usize| numbers[index].parse().expect("a number from the parent");
    let settings = Settings { rounds_per_milli: number(1), ..settings };
    if let Some((group, case)) = job.split_once(' ') {
        let measure = if group == surprises::GROUP { surprises::measure } else { extremes::measure };
        measure(peer, case.parse().expect("a number from the parent"), &settings);
        return ExitCode::SUCCESS;
    }
    if job == "joins" {
        let measure = || joins::measure(joins::start(peer, THREADS), &settings);
        if peer == "rayon-in" {
            rayon::scope(|_| measure())
        } else {
            measure()
        }
        return ExitCode::SUCCESS;
    }
    if job == "algorithms" {
        let library = if peer == "granule" { &algorithms::ON_GRANULE } else { &algorithms::ON_RAYON };
        let programs = match peer.as_str() {
            "granule" => &programs::on_granule::PROGRAMS,
            _ => &programs::on_rayon::PROGRAMS,
        };
        let measure = || {
            algorithms::measure(library, &settings);
            measure::programs(programs, &settings);
        };
        if peer == "rayon-in" {
            rayon::scope(|_| measure());
            return ExitCode::SUCCESS;
        }
        measure();
        if settings.selects("algorithms callers") {
            algorithms::four_callers(library, &settings);
        }
        return ExitCode::SUCCESS;
    }
    peer::with_loaded(peer, number(0) as usize, |peer| match job.as_str() {
        "cells" => measure::cells(peer, &settings),
        "further" => measure::further(peer, &settings),
        "crowded" => measure::contended(peer, &settings, "crowded"),
        _ => measure::first_call(peer, &settings, job == "cold"),
    });
    ExitCode::SUCCESS
}

/// The busy process. It ends with its parent, however that ends.
fn spin_until_input_ends() -> ExitCode {
    std::thread::spawn(|| black_box(kernels::mix(1, black_box(u64::MAX))));
    let _ = std::io::stdin().read_to_end(&mut Vec::new());
    ExitCode::SUCCESS
}
