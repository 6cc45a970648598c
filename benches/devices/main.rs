//! Tasks beside StarPU's, and transfers on each device.
//!
//!     cargo bench --features opencl,cuda --bench devices [-- NAME...]
//!
//! A name selects the cases that contain it: `empty`, `cholesky`, `million`, `cores`, `transfers`, `grids`, `waits`
//! or `placement`. Each sample of the first three is a process of its own, as StarPU's idle workers spin, and the
//! runtimes take turns. Empty tasks are also timed through the C library.

mod cores;
mod devices;
#[path = "../../examples/cholesky/factor.rs"]
mod factor;
mod foreign;
#[path = "../../examples/cholesky/matrix.rs"]
mod matrix;
mod tasks;
#[path = "../../examples/cholesky/tiles.rs"]
mod tiles;

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::Command;

use granule::ThreadPool;
use granule::devices::{self as api, Backend, Node, Runtime, RuntimeBuilder};
use tasks::{CASES, Case, Granule};

const ROUNDS: usize = 5;

type Measure = fn(&mut Runtime<'_>, Node) -> Result<(), api::Error>;

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let pool = ThreadPool::global();
    if let [flag, peer, case, folder] = &arguments[..]
        && flag == "--sample"
    {
        let (.., case) = CASES.iter().find(|(name, ..)| name == case).ok_or("there is no such case")?;
        let figure = match &**peer {
            "granule" => case.measure(&mut Granule::new(RuntimeBuilder::new().build(pool)?)),
            _ => {
                case.measure(&mut foreign::Foreign::start(folder.as_ref(), peer, pool.current_num_threads()))
            }
        };
        println!("{figure}");
        return Ok(());
    }

    let is_selected =
        |name: &str| arguments.is_empty() || arguments.iter().any(|wanted| name.contains(wanted));
    if CASES.iter().any(|(name, ..)| is_selected(name)) {
        compare(&is_selected)?;
    }
    if is_selected("cores") {
        cores::compare(pool)?;
    }
    let cases =
        [("transfers", devices::transfers as Measure), ("grids", devices::grids), ("waits", devices::waits)];
    let cases: Vec<_> = cases.into_iter().filter(|(name, _)| is_selected(name)).collect();
    if cases.is_empty() && !is_selected("placement") {
        return Ok(());
    }
    let mut runtime = Runtime::new(pool)?;
    if runtime.nodes().len() == 1 {
        println!("\nThere is no device, so the cases that need one were not measured.");
        return Ok(());
    }
    for device in runtime.nodes().skip(1) {
        println!("\n== {}, {}", runtime.info(device), runtime.info(device).name());
        cases.iter().try_for_each(|(_, measure)| measure(&mut runtime, device))?;
    }
    if is_selected("placement") {
        println!("\nCholesky: GFLOP/s, and the time on both over that on the CPU (target: at most 1.05)");
        println!("{:>10} {:>6} {:>9} {:>9} {:>9} {:>9}", "rows", "tile", "CPU", "devices", "both", "ratio");
        devices::placement(pool, 2048, 256, 100)?;
        // Only a GPU ends this in reasonable time.
        if runtime.nodes().any(|node| runtime.info(node).backend() == Backend::Cuda) {
            devices::placement(pool, 8192, 1024, 4)?;
        }
    }
    Ok(())
}

fn compare(is_selected: &dyn Fn(&str) -> bool) -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let has_starpu =
        foreign::build_starpu(folder.path()).inspect_err(|why| println!("StarPU is left out: {why}")).is_ok();
    let has_c =
        foreign::build_granule_c(folder.path()).inspect_err(|why| println!("C is left out: {why}")).is_ok();
    println!(
        "{:<14} {:<10} {:>9} {:>9} {:>9} {:>7} {:>7} {:>7}",
        "case", "unit", "Granule", "from C", "StarPU", "ratio", "from C", "target"
    );
    for (name, unit, target, case) in CASES.iter().filter(|(name, ..)| is_selected(name)) {
        let sample = |peer, is_there| if is_there { sample(peer, name, folder.path()) } else { Ok(f64::NAN) };
        let mut rounds = Vec::new();
        for _ in 0..if matches!(case, Case::Memory) { 1 } else { ROUNDS } {
            let (theirs, ours) = (sample("starpu", has_starpu)?, sample("granule", true)?);
            let from_c = sample("granule-c", has_c && matches!(case, Case::Empty { .. }))?;
            rounds.push([ours, from_c, theirs, ours / theirs, from_c / theirs]);
        }
        let [ours, from_c, theirs, ratio, c_ratio] = std::array::from_fn(|column| {
            let figure = median(rounds.iter().map(|round| round[column]));
            if figure.is_nan() { String::new() } else { format!("{figure:.3}") }
        });
        let target = target.map_or(String::new(), |most| format!("{most:.3}"));
        println!(
            "{name:<14} {unit:<10} {ours:>9} {from_c:>9} {theirs:>9} {ratio:>7} {c_ratio:>7} {target:>7}"
        );
    }
    Ok(())
}

fn sample(peer: &str, case: &str, folder: &Path) -> Result<f64, Box<dyn Error>> {
    let mut command = Command::new(env::current_exe()?);
    command.args(["--sample", peer, case]).arg(folder);
    let output = command.env("STARPU_PERF_MODEL_DIR", folder).env("STARPU_SILENT", "1").output()?;
    if !output.status.success() {
        return Err(format!("{peer} failed at {case}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
