//! Halo faces beside MPI's subarray datatypes, and learned shares beside the ideal ones.
//!
//! `cargo bench [-- WORD...]` launches two ranks. Words select the cells whose names contain one of them.
//! Only the word `tenfold` selects faces of ten times the largest area, which need 9 GB of memory.

mod faces;
mod shares;

use std::process::{Command, ExitCode};
use std::time::Instant;

use granule_mpi::mpi::topology::SimpleCommunicator;
use granule_mpi::mpi::traits::CommunicatorCollectives;
use granule_mpi::{Ranks, mpi};

const LAUNCHED: &str = "GRANULE_BENCH_LAUNCHED";

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    if std::env::var_os(LAUNCHED).is_none() {
        let mut launch = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/launch"));
        launch.arg("2").arg(std::env::current_exe().unwrap()).args(words).env(LAUNCHED, "1");
        // MPI packs on one thread, so the comparison does too.
        let status = launch.env("GRANULE_NUM_THREADS", "1").status().expect("the launcher runs");
        return ExitCode::from(u8::from(!status.success()));
    }
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    let bench = Bench { ranks: Ranks::new(&universe.world()).unwrap(), world: universe.world(), words };
    faces::run(&bench);
    if bench.words.iter().any(|word| word == "tenfold") {
        faces::run_tenfold(&bench);
    }
    shares::run(&bench);
    ExitCode::SUCCESS
}

struct Bench {
    world: SimpleCommunicator,
    ranks: Ranks,
    words: Vec<String>,
}

impl Bench {
    fn selects(&self, name: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| name.contains(word))
    }

    /// The microseconds that one call takes, until both ranks are done.
    fn time(&self, calls: usize, mut call: impl FnMut()) -> f64 {
        self.world.barrier();
        let started = Instant::now();
        (0..calls).for_each(|_| call());
        self.world.barrier();
        started.elapsed().as_secs_f64() * 1e6 / calls as f64
    }

    fn print(&self, line: std::fmt::Arguments<'_>) {
        if self.ranks.rank() == 0 {
            println!("{line}");
        }
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
