//! `granule model plot`: decides what to draw.

mod draw;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use granule::model::{Arch, HeapModel, Kind, Row, Work, footprint};
use granule::raw::{RawModel, RawSeries, SavedLoop, kind_name};

use self::draw::{Figure, Sample, Trace};
use super::show::{in_source_order, loop_name};
use super::source::Source;
use super::unit::{Quantity, UnitArg};
use super::{Selection, StoreArgs, output, series_of};
use crate::failure::Usage;

/// The limit keeps the picture readable, as more would only overlap.
const MOST_SAMPLES: usize = 1000;
const CURVE_STEPS: u32 = 48;

/// Draw a model's samples, their spread and its fit, on log axes
///
/// A multiple regression is drawn as measured against predicted time, and loop costs as time against items.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  granule model plot gemm -o gemm.svg\n  granule model plot gemm --flops --arch cuda0 -o gpu.png"
)]
pub(super) struct Args {
    model: PathBuf,
    /// The picture: a name that ends in .svg or .png, or - for SVG on standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Put flops on the horizontal axis, in place of size
    #[arg(long)]
    flops: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    unit: UnitArg,
}

pub(super) fn run(args: Args, store: &StoreArgs) -> anyhow::Result<()> {
    let extension = args.output.extension().unwrap_or_default().to_ascii_lowercase();
    let render = match extension.to_str() {
        Some("png") => Figure::to_png,
        Some("svg") => Figure::to_svg,
        _ if args.output == Path::new("-") => Figure::to_svg,
        _ => bail!(Usage(format!("{}: the picture's name must end in .svg or .png", args.output.display()))),
    };
    let source = Source::find(&args.model, store)?;
    output::expect_elsewhere(&args.output, &source)?;
    let file = source.read(&args.unit)?;
    let quantity = file.model.as_ref().map_or(Quantity::TIME, |model| Quantity::of(model.unit()));
    let (title, x_label, traces) = match file.model {
        Some(mut model) => {
            let is_multiple = matches!(model.kind(), Kind::Multiple(_));
            let x_label = if is_multiple {
                format!("predicted {} ({})", quantity.name, quantity.symbol)
            } else if args.flops {
                "flops".into()
            } else {
                format!("size ({})", size_unit(&model))
            };
            let chosen = args.selection.of(&model)?.into_iter();
            let traces =
                chosen.map(|(arch, number)| series_trace(&mut model, arch, number, args.flops)).collect();
            (format!("{} ({})", file.symbol, kind_name(model.kind())), x_label, traces)
        }
        None => (file.symbol, "items".into(), loop_traces(&file.loops)),
    };
    let figure = Figure::new(title, x_label.clone(), quantity, traces);
    let figure = figure
        .with_context(|| format!("{}: there are no samples to draw by {x_label}", source.path().display()))?;
    output::write(&args.output, &render(&figure)?)
}

/// What the model's sizes count. A task that has a footprint of its own was described by its buffers.
fn size_unit(model: &HeapModel) -> &str {
    let is_of_buffers = |row: &Row| row.work().footprint() != footprint::of_size(row.work().size());
    let is_bytes = model.series().iter().flat_map(|series| series.rows()).all(is_of_buffers);
    model.size_unit().unwrap_or(if is_bytes { "bytes" } else { "in the program's unit" })
}

fn series_trace(model: &mut HeapModel, arch: Arch, implementation: usize, by_flops: bool) -> Trace {
    let series = series_of(model, arch, implementation).cloned();
    let name = match series.as_ref().and_then(|series| series.name()) {
        Some(name) => format!("{arch}, {name}"),
        None => format!("{arch}, impl {implementation}"),
    };
    let mut trace = Trace { name, samples: Vec::new(), curve: Vec::new() };
    let Some(series) = series else { return trace };
    let is_multiple = matches!(model.kind(), Kind::Multiple(_));
    let min_samples = model.min_samples();
    let mut fitted = |work: Work| model.infer(arch, implementation, &work).micros();
    for row in series.rows().iter().step_by(series.rows().len().div_ceil(MOST_SAMPLES).max(1)) {
        let work = row.work();
        let x = if is_multiple {
            fitted(*work)
        } else if by_flops {
            work.flops()
        } else {
            Some(work.size() as f64)
        };
        let sample =
            |(x, (mean, spread))| Sample { x, mean, spread, is_calibrated: row.samples() >= min_samples };
        trace.samples.extend(x.filter(|&x| x > 0.0).zip(row.micros().zip(row.spread())).map(sample));
    }
    let fits = series.starpu_fits().filter(|fits| !by_flops && fits.curve(1).is_some());
    let xs = trace
        .samples
        .iter()
        .map(|sample| sample.x)
        .chain(fits.into_iter().flat_map(|fits| fits.sizes.map(|size| size as f64)));
    let (least, greatest) =
        xs.fold((f64::INFINITY, 0.0_f64), |(least, greatest), x| (least.min(x), greatest.max(x)));
    for step in (0..=CURVE_STEPS).filter(|_| least < greatest) {
        let x = least * (greatest / least).powf(f64::from(step) / f64::from(CURVE_STEPS));
        let (x, y) = match (is_multiple, by_flops) {
            (true, _) => (x, Some(x)),
            (_, true) => (x, fitted(Work::new().with_flops(x))),
            _ => (x.round(), fitted(Work::sized(x.round() as u64))),
        };
        trace.curve.extend(y.map(|y| (x, y)));
    }
    trace
}

fn loop_traces(loops: &[SavedLoop]) -> Vec<Trace> {
    let trace = |entries: &[&SavedLoop]| {
        let point =
            |saved: &&SavedLoop| (2_f64.powi(saved.prior.log2_len.into()), saved.prior.work as f64 / 1e3);
        let curve: Vec<_> = entries.iter().map(point).collect();
        let samples =
            curve.iter().map(|&(x, mean)| Sample { x, mean, spread: 0.0, is_calibrated: true }).collect();
        Trace { name: loop_name(entries[0].key()), samples, curve }
    };
    in_source_order(loops).chunk_by(|a, b| a.key() == b.key()).map(trace).collect()
}
