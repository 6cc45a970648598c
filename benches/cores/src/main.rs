//! Times three programs on 1, 2, 4 … all of this machine's CPUs: on rayon, on rayon with the patch, and on Granule's own
//! iterators. It writes a table and a chart.
//!
//!     cargo run --release --manifest-path benches/cores/Cargo.toml -- [--quick] [--threads N,N]

mod chart;
#[path = "../../shared/programs/mod.rs"]
mod programs;
mod table;
#[path = "../../shared/timing.rs"]
mod timing;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{array, env, fs, iter, thread};

use anyhow::{Context, Result, bail, ensure};

use programs::Case;

const USAGE: &str =
    "usage: cargo run --release --manifest-path benches/cores/Cargo.toml -- [--quick] [--threads N,N]
--quick        Takes few samples, to check only that it works.
--threads N,N  Runs on these numbers of threads, in place of 1, 2, 4 and so on up to all CPUs.";

/// The time for all samples. Building, and making the inputs, come on top.
const SAMPLING_TIME: Duration = Duration::from_secs(90);

const LIBRARIES: [&str; 3] = ["rayon", "rayon with the patch", "Granule's iterators"];

/// What was measured of one case.
#[derive(Default)]
struct Row {
    name: String,
    /// For each of the `LIBRARIES`, the speed-up over the plain program at each number of threads.
    speed_ups: [Vec<f64>; 3],
}

fn main() -> Result<()> {
    let cpus = thread::available_parallelism()?.get();
    let mut threads: Vec<_> =
        iter::successors(Some(1), |&count| (count < cpus).then(|| cpus.min(2 * count))).collect();
    let (mut arguments, mut sampling_time) = (env::args().skip(1), SAMPLING_TIME);
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().with_context(|| format!("{argument} needs a value\n{USAGE}"));
        match argument.as_str() {
            "--quick" => sampling_time = Duration::ZERO,
            "--threads" => threads = parse_threads(&value()?)?,
            "--child" => return child(&value()?, Duration::from_micros(value()?.parse()?)),
            _ => bail!("unknown argument {argument:?}\n{USAGE}"),
        }
    }
    ensure!(!cfg!(debug_assertions), "an unoptimised build says nothing about speed\n{USAGE}");

    let rows = measure(&threads, sampling_time)?;
    let machine = table::describe_machine(cpus);
    let table = table::write(&machine, &threads, &rows);
    println!("{table}");
    fs::write("cores.md", table).context("cannot write cores.md")?;
    chart::draw(Path::new("cores.svg"), &machine, &threads, &rows).context("cannot write cores.svg")?;
    println!("wrote cores.md and cores.svg");
    Ok(())
}

fn parse_threads(list: &str) -> Result<Vec<usize>> {
    let parse =
        |count: &str| count.parse().ok().filter(|count| (1..=granule::max_num_threads()).contains(count));
    let counts = list
        .split(',')
        .map(|count| parse(count).with_context(|| format!("{count:?} is not a number of threads")));
    let mut counts = counts.collect::<Result<Vec<_>>>()?;
    counts.sort_unstable();
    counts.dedup();
    Ok(counts)
}

/// A row for each case, and last their mean.
fn measure(threads: &[usize], sampling_time: Duration) -> Result<Vec<Row>> {
    let this = env::current_exe()?;
    let patched = build_patched(&this)?;
    let mut rows: Vec<_> = Case::all().map(|_| Row::default()).collect();
    let budget = sampling_time / (rows.len() * LIBRARIES.len() * threads.len()) as u32;
    for &count in threads {
        for (index, (program, library)) in
            [(&this, "rayon"), (&patched, "rayon"), (&this, "granule")].into_iter().enumerate()
        {
            eprintln!("timing {}, threads: {count}", LIBRARIES[index]);
            // Spinning pools disturb each other, so each has a process to itself.
            let output = Command::new(program)
                .args(["--child", library, &budget.as_micros().to_string()])
                .envs(["GRANULE_NUM_THREADS", "RAYON_NUM_THREADS"].map(|name| (name, count.to_string())))
                .stderr(Stdio::inherit())
                .output()?;
            ensure!(output.status.success(), "{} failed: {}", LIBRARIES[index], output.status);
            for ((row, case), line) in
                rows.iter_mut().zip(Case::all()).zip(String::from_utf8(output.stdout)?.lines())
            {
                let (ratio, nanos) = line.split_once(' ').context("a line without two figures")?;
                row.speed_ups[index].push(1.0 / ratio.parse::<f64>()?);
                if row.name.is_empty() {
                    row.name = format!(
                        "{}: {:.1?}",
                        case.name(),
                        Duration::from_secs_f64(nanos.parse::<f64>()? / 1e9)
                    );
                }
            }
        }
    }
    let mean = |library: usize, at: usize| {
        rows.iter().map(|row| row.speed_ups[library][at]).product::<f64>().powf(1.0 / rows.len() as f64)
    };
    let speed_ups = array::from_fn(|library| (0..threads.len()).map(|at| mean(library, at)).collect());
    rows.push(Row { name: "geometric mean".into(), speed_ups });
    Ok(rows)
}

/// Builds this program again with the patch, beside `this` one, so that both use the same builds of the other crates.
fn build_patched(this: &Path) -> Result<PathBuf> {
    let status = Command::new(env!("CARGO"))
        .args(["build", "--release", "--locked", "--manifest-path"])
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/patched/Cargo.toml"))
        .arg("--target-dir")
        .arg(this.ancestors().nth(2).context("this program is not in Cargo's target folder")?)
        .status()?;
    ensure!(status.success(), "the build with the patch failed");
    Ok(this.with_file_name(format!("cores-patched{}", env::consts::EXE_SUFFIX)))
}

/// Prints a line for each case: its time over the plain program's, and the plain program's nanoseconds.
fn child(library: &str, budget: Duration) -> Result<()> {
    let peer =
        if library == "granule" { &programs::on_granule::PROGRAMS } else { &programs::on_rayon::PROGRAMS };
    for case in Case::all() {
        let (ratio, nanos) = case.measure(peer, budget);
        println!("{ratio} {nanos}");
    }
    Ok(())
}
