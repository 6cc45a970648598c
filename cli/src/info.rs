//! `granule info`.

use std::env;
use std::hint::black_box;
use std::time::Instant;

use granule::ThreadPoolBuilder;
use granule::devices::{Backend, DeviceInfo, RuntimeBuilder};
use granule::raw::text::Printable;
use granule::raw::{CpuCount, Files, KAPPA_SYMBOL, Native, UnparsedModel, clock_name};

use crate::model::{StoreArgs, describe_kappa};
use crate::terminal;

/// Show the CPUs, clock, devices and model folder that a program would use here
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  granule info\n  taskset -c 0 granule info")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let mut facts = vec![("version", env!("CARGO_PKG_VERSION").to_string())];
    facts.extend(Native::default().processor().map(|processor| ("processor", processor)));
    facts.extend([("CPUs", cpus()), ("threads", threads()?), ("clock", clock())]);
    facts.extend(devices()?);
    facts.extend(store(&args.store));
    terminal::print(
        facts.iter().map(|(name, fact)| format!("{name:<14}{}\n", Printable(fact))).collect::<String>(),
    )
}

fn cpus() -> String {
    let (count, limits) = (Native::default().cpu_count().get(), Native::default().cpu_limits());
    let installed = Native::default().installed_cpus().unwrap_or(count);
    let reason = match limits.iter().find(|(_, limit)| *limit == count) {
        _ if count >= installed => "all that the machine has".into(),
        Some((name, _)) => format!("of {installed}, limited by the {name}"),
        None => format!("of {installed}, as the system reports"),
    };
    let limits: Vec<_> = limits.iter().map(|(name, limit)| format!("{name}: {limit}")).collect();
    let limits = if limits.is_empty() { String::new() } else { format!(" ({})", limits.join(", ")) };
    format!("{count}, {reason}{limits}")
}

fn threads() -> anyhow::Result<String> {
    // With a `host` that refuses every request, the pool starts no threads.
    let threads = ThreadPoolBuilder::new().model_store(false).host(drop).build()?.current_num_threads();
    let is_set = |name: &&str| env::var(name).is_ok_and(|value| value.trim().parse() == Ok(threads));
    Ok(match ["GRANULE_NUM_THREADS", "RAYON_NUM_THREADS", "RAYON_RS_NUM_CPUS"].into_iter().find(is_set) {
        Some(variable) => format!("{threads}, set by {variable}"),
        None => format!("{threads}, one for each CPU"),
    })
}

fn clock() -> String {
    use granule::embedded::Platform;
    const READINGS: u32 = 100_000;
    let platform = Native::default();
    let (first, started) = (platform.now(), Instant::now());
    let last = (0..READINGS).fold(first, |_, _| black_box(platform.now()));
    let nanos = started.elapsed().as_secs_f64() * 1e9;
    let (rate, cost) = (last.wrapping_sub(first) as f64 / nanos, nanos / f64::from(READINGS));
    format!("{}, {rate:.2} GHz, {cost:.0} ns a reading", clock_name())
}

/// A line for each device, with why it cannot be used if so, or for why a backend has none.
fn devices() -> anyhow::Result<Vec<(&'static str, String)>> {
    let pool = ThreadPoolBuilder::new().model_store(false).num_threads(1).build()?;
    let describe = |device: &DeviceInfo| {
        let memory = device.memory().map(|bytes| format!(", {:.1} GiB", bytes as f64 / f64::from(1 << 30)));
        let problem = RuntimeBuilder::new().device(device).build(&pool).err().map(|why| format!("; {why}"));
        format!("{device}: {}{}{}", device.name(), memory.unwrap_or_default(), problem.unwrap_or_default())
    };
    let mut facts = Vec::new();
    for (name, backend) in [("OpenCL", Backend::OpenCl), ("CUDA", Backend::Cuda)] {
        match backend.devices() {
            Ok(devices) => facts.extend(devices.iter().map(|device| (name, describe(device)))),
            Err(why) => facts.push((name, why.to_string())),
        }
    }
    Ok(facts)
}

fn store(args: &StoreArgs) -> Vec<(&'static str, String)> {
    let store = match args.open() {
        Ok(store) => store,
        Err(error) => return vec![("model folder", error.to_string())],
    };
    let is_set = env::var_os("GRANULE_MODEL_DIR").is_some_and(|dir| !dir.is_empty());
    let usage = if is_set {
        "on, by GRANULE_MODEL_DIR"
    } else {
        "off, unless a program asks or GRANULE_MODEL_DIR is set"
    };
    let saved = store.symbols().map_or_else(|error| error.to_string(), |symbols| symbols.len().to_string());
    let kappa = match granule::raw::folder(&store).load::<UnparsedModel>(KAPPA_SYMBOL) {
        Ok(Some(file)) => describe_kappa(file.kappa),
        Ok(None) => "not saved; see `granule calibrate`".into(),
        Err(error) => error.to_string(),
    };
    let folder = store.path().display().to_string();
    vec![("model folder", folder), ("saving", usage.into()), ("saved files", saved), ("kappa", kappa)]
}
