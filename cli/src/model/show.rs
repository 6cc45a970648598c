//! `granule model show`.

use std::path::PathBuf;

use anyhow::{Context, bail};
use granule::model::{Bus, HeapModel, Kind, Row};
use granule::raw::{
    ExportFits, KappaPrior, LoopKey, RawSeries, RawWork, Saved, SavedLoop, StarpuFits, kind_name,
    label_of_join_in_rayon,
};
use granule::raw::{RawSaved, text::Printable};
use serde_json::{Value, json};

use super::source::Source;
use super::unit::{Quantity, UnitArg};
use super::{StoreArgs, has_data};
use crate::failure::Usage;
use crate::table::Table;
use crate::terminal;
use crate::units::{nanos, number, time};

/// Print a model's rows and fits, a program's loop costs, or one of StarPU's bus files
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  granule model show gemm
  granule model show --json firmware.log
  granule model show --starpu ~/.starpu/sampling/codelets/45/gemm.myhost")]
pub(super) struct Args {
    model: PathBuf,
    /// Print JSON: one object, or one for each symbol in a log
    #[arg(long, conflicts_with = "starpu")]
    json: bool,
    /// Print what StarPU 1.4's starpu_perfmodel_display does
    #[arg(long)]
    starpu: bool,
    #[command(flatten)]
    unit: UnitArg,
}

pub(super) fn run(args: Args, store: &StoreArgs) -> anyhow::Result<()> {
    let source = Source::find(&args.model, store)?;
    if source.is_bus() {
        return show_bus(&Bus::read(source.path())?, &args);
    }
    if args.starpu {
        return terminal::print(
            source.read(&args.unit)?.starpu_display().with_context(|| source.path().display().to_string())?,
        );
    }
    let mut files = source.read_latest(&args.unit)?;
    if args.json {
        return files.iter_mut().try_for_each(|file| terminal::print_json(&to_json(file)));
    }
    terminal::print(files.iter_mut().map(to_text).collect::<Vec<_>>().join("\n"))
}

/// A series' curve or coefficients: ours where its rows give any, since those are what predicts.
fn fit(model: &mut HeapModel, index: usize) -> StarpuFits {
    model.fitted(index).or(model.series()[index].starpu_fits().copied()).unwrap_or(StarpuFits::NONE)
}

fn describe_fit(fits: &StarpuFits, kind: &Kind, unit: &str) -> Option<String> {
    if let (Kind::Multiple(terms), [constant, factors @ ..]) = (kind, &fits.coefficients[..]) {
        let power = |(parameter, &power): (usize, &u8)| match power {
            0 => String::new(),
            1 => format!("·p{parameter}"),
            _ => format!("·p{parameter}^{power}"),
        };
        let term = |(index, &factor): (usize, &f64)| {
            let product =
                terms.exponents().nth(index).map(|term| term.iter().enumerate().map(power).collect());
            format!(" + {}{}", number(factor), product.unwrap_or_else(|| format!("·p{index}")))
        };
        let sum: String =
            factors.iter().enumerate().filter(|(_, factor)| **factor != 0.0).map(term).collect();
        return fits.coefficients.are_fitted().then(|| format!("{}{sum} {unit}", number(*constant)));
    }
    let curve = fits.curve(1)?;
    let constant = if curve.c == 0.0 { String::new() } else { format!(" + {}", number(curve.c)) };
    let ([least, greatest], a, b) = (fits.sizes, number(curve.a), number(curve.b));
    Some(format!(
        "{a}·size^{b}{constant} {unit}, from {} samples of sizes {least} to {greatest}",
        fits.samples
    ))
}

fn by_size(rows: &[Row]) -> Vec<&Row> {
    let mut rows: Vec<_> = rows.iter().collect();
    rows.sort_by_key(|row| row.work().size());
    rows
}

fn to_text(file: &mut Saved) -> String {
    let mut text = Printable(&file.symbol).to_string();
    if let Some(model) = &mut file.model {
        let is_empty = !model.series().iter().any(has_data);
        text += &format!(": {}{}", kind_name(model.kind()), if is_empty { ", with no samples" } else { "" });
    }
    text.push('\n');
    if let Some(model) = &mut file.model {
        text.extend((0..model.series().len()).filter_map(|index| series_text(model, index)));
    }
    if !file.loops.is_empty() {
        text += &format!("\n{}", loops_table(&file.loops));
    }
    if file.kappa != KappaPrior::default() {
        text += &format!("\nkappa: {}\n", describe_kappa(file.kappa));
    }
    text
}

fn series_text(model: &mut HeapModel, index: usize) -> Option<String> {
    let quantity = Quantity::of(model.unit());
    let fit =
        describe_fit(&fit(model, index), model.kind(), quantity.symbol).map(|fit| format!("fit: {fit}\n"));
    let series = Some(&model.series()[index]).filter(|series| has_data(series))?;
    let size = format!(">{}", Printable(model.size_unit().unwrap_or("size")));
    let mut table =
        Table::new([&size, ">flops", "parameters", ">mean", ">spread", ">samples", "footprint", ""]);
    for row in by_size(series.rows()) {
        let (work, mean) = (row.work(), row.micros());
        table.row([
            work.size().to_string(),
            work.flops().map(number).unwrap_or_default(),
            work.parts().2.iter().map(f64::to_string).collect::<Vec<_>>().join(" "),
            mean.map_or("-".into(), |mean| quantity.text(mean)),
            mean.zip(row.spread())
                .map_or("-".into(), |(mean, spread)| format!("{:.1}%", 100.0 * spread / mean)),
            row.samples().to_string(),
            format!("{:08x}", work.footprint()),
            if row.samples() < model.min_samples() { "uncalibrated" } else { "" }.into(),
        ]);
    }
    let fit = fit.unwrap_or_else(|| if series.rows().is_empty() { "no fit yet\n" } else { "" }.into());
    let name = series.name().map(|name| format!(": {}", Printable(name))).unwrap_or_default();
    Some(format!("\n{}, implementation {}{name}\n{fit}{table}", series.arch(), series.implementation()))
}

pub(super) fn loop_name(key: LoopKey<'_>) -> String {
    match key {
        LoopKey::Name(name) => name.into(),
        LoopKey::Source { body, .. } if is_in_rayon(key) => label_of_join_in_rayon(body),
        LoopKey::Source { file, line, column, .. } => format!("{file}:{line}:{column}"),
    }
}

/// All of rayon's loops are joins at a few places in its source, so neither their place nor their length says anything.
fn is_in_rayon(key: LoopKey<'_>) -> bool {
    matches!(key, LoopKey::Source { body, .. } if body.starts_with("rayon::"))
}

pub(super) fn in_source_order(loops: &[SavedLoop]) -> Vec<&SavedLoop> {
    let mut loops: Vec<_> = loops.iter().collect();
    loops.sort_by_key(|saved| (saved.key(), saved.prior.log2_len));
    loops
}

fn loops_table(loops: &[SavedLoop]) -> Table {
    let mut table = Table::new(["loop", ">items", ">one thread", ">an item", ">shared"]);
    for saved in in_source_order(loops) {
        let (prior, items) = (saved.prior, 1_u64 << saved.prior.log2_len);
        let (items, each) = match is_in_rayon(saved.key()) {
            true => Default::default(),
            false => (items.to_string(), time(prior.work as f64 / 1e3 / items as f64)),
        };
        let shared = if prior.wide == 0 { String::new() } else { nanos(prior.wide) };
        table.row([loop_name(saved.key()), items, nanos(prior.work), each, shared]);
    }
    table
}

pub(crate) fn describe_kappa(kappa: KappaPrior) -> String {
    let parts =
        [("awake", kappa.awake), ("wake latency", kappa.wake_latency), ("wake cost", kappa.wake_cost)];
    let measured = parts.into_iter().filter(|(_, value)| *value > 0);
    measured.map(|(name, value)| format!("{name} {}", nanos(value))).collect::<Vec<_>>().join(", ")
}

fn to_json(file: &mut Saved) -> Value {
    let mut object = json!({"symbol": file.symbol});
    if let Some(model) = &mut file.model {
        object["kind"] = kind_name(model.kind()).into();
        object["size_unit"] = model.size_unit().into();
        object["series"] = (0..model.series().len()).filter_map(|index| series_json(model, index)).collect();
    }
    if !file.loops.is_empty() {
        let entry = |saved: &SavedLoop| {
            let (prior, name) = (saved.prior, loop_name(saved.key()));
            json!({"loop": name, "items": 1_u64 << prior.log2_len, "work_ns": prior.work, "wide_ns": prior.wide})
        };
        object["loops"] = in_source_order(&file.loops).into_iter().map(entry).collect();
    }
    if file.kappa != KappaPrior::default() {
        let KappaPrior { awake, wake_latency, wake_cost } = file.kappa;
        object["kappa"] =
            json!({"awake_ns": awake, "wake_latency_ns": wake_latency, "wake_cost_ns": wake_cost});
    }
    object
}

fn series_json(model: &mut HeapModel, index: usize) -> Option<Value> {
    let fits = fit(model, index);
    let fit = match fits.curve(1) {
        _ if fits.coefficients.are_fitted() => json!({"coefficients": fits.coefficients[..]}),
        Some(curve) => json!({"a": curve.a, "b": curve.b, "c": curve.c}),
        None => Value::Null,
    };
    let quantity = Quantity::of(model.unit());
    let row = |row: &Row| {
        let work = row.work();
        json!({"size": work.size(), "footprint": format!("{:08x}", work.footprint()), "flops": work.flops(),
               "parameters": work.parts().2, "samples": row.samples(),
               quantity.field("mean"): row.micros(), quantity.field("spread"): row.spread()})
    };
    let series = Some(&model.series()[index]).filter(|series| has_data(series))?;
    let starpu = series.starpu_fits().map(|fits| {
        let ([alpha, beta], [a, b, c]) = (fits.power, fits.power_plus_constant);
        json!({"samples": fits.samples, "alpha": alpha, "beta": beta, "a": a, "b": b, "c": c,
               "coefficients": fits.coefficients[..]})
    });
    let rows: Value = by_size(series.rows()).into_iter().map(row).collect();
    Some(
        json!({"arch": series.arch().to_string(), "implementation": series.implementation(), "name": series.name(),
                "fit": fit, "starpu": starpu, "rows": rows}),
    )
}

fn show_bus(bus: &Bus, args: &Args) -> anyhow::Result<()> {
    if args.starpu {
        bail!(Usage("--starpu shows models, and this is a bus file".into()));
    }
    let pairs = (0..bus.node_count()).flat_map(|from| (0..bus.node_count()).map(move |to| (from, to)));
    let links = pairs
        .filter(|(from, to)| from != to)
        .map(|(from, to)| (from, to, bus.bandwidth(from, to), bus.latency(from, to)));
    if args.json {
        let link = |(from, to, bandwidth, latency): (usize, usize, Option<f64>, Option<f64>)| json!({"from": from, "to": to, "bandwidth_mb_s": bandwidth, "latency_us": latency});
        let links: Value = links.map(link).collect();
        return terminal::print_json(
            &json!({"nodes": bus.node_count(), "device_counts": bus.device_counts(), "links": links}),
        );
    }
    let mut table = Table::new([">from", ">to", ">MB/s", ">latency"]);
    for (from, to, bandwidth, latency) in links {
        let bandwidth = bandwidth.map(|bandwidth| format!("{bandwidth:.0}")).unwrap_or_default();
        table.row([from.to_string(), to.to_string(), bandwidth, latency.map(time).unwrap_or_default()]);
    }
    let counts = bus.device_counts().iter().zip(["CPUs", "CUDA devices", "OpenCL devices"]);
    let counts: String = counts.map(|(count, name)| format!(", {count} {name}")).collect();
    terminal::print(format!("{} memory nodes{counts}\n{table}", bus.node_count()))
}
