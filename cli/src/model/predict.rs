//! `granule model predict`.

use std::path::PathBuf;

use anyhow::bail;
use granule::model::{Arch, HeapModel, MAX_PARAMETERS, Prediction, Row, Work};
use serde_json::json;

use super::source::Source;
use super::unit::{Quantity, UnitArg};
use super::{Selection, StoreArgs, series_of};
use crate::failure::Usage;
use crate::table::Table;
use crate::terminal;

/// Predict a task's time on each architecture and implementation
///
/// If several measured tasks fit the description, the one with the most samples answers.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  granule model predict sort --size 250000
  granule model predict gemm --flops 2e9 --arch cuda0
  granule model predict gemm --buffer 960x960/4 --buffer 960x960/4 --buffer 960x960/4
  granule model predict gemm-terms --parameters 128,256,64")]
pub(super) struct Args {
    model: PathBuf,
    #[command(flatten)]
    task: Task,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    unit: UnitArg,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[group(required = true, multiple = true)]
struct Task {
    /// The task's size: bytes, unless the program gave another
    #[arg(long, value_parser = parse_size)]
    size: Option<u64>,
    /// Its count of operations
    #[arg(long, value_parser = parse_flops)]
    flops: Option<f64>,
    /// One of its buffers: the shape, fastest axis first, and the element's bytes
    #[arg(long, value_name = "NXxNY/BYTES", value_parser = parse_buffer)]
    buffer: Vec<(Vec<usize>, usize)>,
    /// A multiple regression's parameters; for one of StarPU's, the values of its terms
    #[arg(long, value_delimiter = ',', value_parser = parse_real, allow_hyphen_values = true)]
    parameters: Vec<f64>,
    /// The footprint of a measured task, in hexadecimal, as `show` prints it
    #[arg(long, value_parser = parse_footprint, conflicts_with_all = ["size", "flops", "buffer", "parameters"])]
    footprint: Option<u32>,
}

fn parse_real(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|value: &f64| value.is_finite()).ok_or("expected a number")
}

fn parse_flops(text: &str) -> Result<f64, &'static str> {
    parse_real(text).ok().filter(|&flops| flops > 0.0).ok_or("expected a positive number")
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let is_whole = |value: &f64| value.fract() == 0.0 && (0.0..u64::MAX as f64).contains(value);
    let in_powers = || parse_real(text).ok().filter(is_whole).map(|value| value as u64);
    text.parse().ok().or_else(in_powers).ok_or("expected a whole number, such as 4096 or 1e6")
}

fn parse_footprint(text: &str) -> Result<u32, &'static str> {
    u32::from_str_radix(text.strip_prefix("0x").unwrap_or(text), 16)
        .map_err(|_| "expected up to 8 hexadecimal digits")
}

fn parse_buffer(text: &str) -> Result<(Vec<usize>, usize), &'static str> {
    let parse = |(shape, bytes): (&str, &str)| {
        Some((shape.split('x').map(|len| len.parse().ok()).collect::<Option<_>>()?, bytes.parse().ok()?))
    };
    text.split_once('/').and_then(parse).ok_or("expected a shape and an element size, such as 960x960/4")
}

impl Task {
    fn work(&self) -> Work {
        let work =
            self.buffer.iter().fold(Work::new(), |work, (shape, bytes)| work.untyped_buffer(shape, *bytes));
        let work = self.size.map_or(work, |size| work.with_size(size));
        work.with_flops(self.flops.unwrap_or(0.0)).with_parameters(&self.parameters)
    }

    /// Whether `row` agrees with all that was given. The row may have details that were not given.
    fn describes(&self, row: &Row, work: &Work) -> bool {
        let known = row.work();
        (self.size.is_none() && self.buffer.is_empty() || known.size() == work.size())
            && (self.buffer.is_empty() || known.footprint() == work.footprint())
            && (self.flops.is_none() || known.flops() == self.flops)
            && (self.parameters.is_empty() || known.parameters() == work.parameters())
    }

    fn predict(&self, model: &mut HeapModel, arch: Arch, implementation: usize) -> Prediction {
        if let Some(footprint) = self.footprint {
            return model.predict_footprint(arch, implementation, footprint);
        }
        let (work, series) = (self.work(), series_of(model, arch, implementation));
        let rows = series.iter().flat_map(|series| series.rows()).filter(|row| self.describes(row, &work));
        let measured = rows.max_by_key(|row| row.samples()).map(|row| *row.work());
        model.predict(arch, implementation, &measured.unwrap_or(work))
    }
}

pub(super) fn run(args: Args, store: &StoreArgs) -> anyhow::Result<()> {
    if args.task.parameters.len() > MAX_PARAMETERS {
        bail!(Usage(format!("a task has at most {MAX_PARAMETERS} parameters")));
    }
    let mut model = Source::find(&args.model, store)?.read_model(&args.unit)?;
    let chosen = args.selection.of(&model)?;
    let quantity = Quantity::of(model.unit());
    let predictions = chosen.iter().map(|&(arch, number)| {
        let name = series_of(&model, arch, number).and_then(|series| series.name()).map(String::from);
        (arch, number, name, args.task.predict(&mut model, arch, number))
    });
    if args.json {
        let object = |(arch, implementation, name, prediction): (Arch, usize, Option<String>, Prediction)| {
            json!({"arch": arch.to_string(), "implementation": implementation, "name": name,
                   "basis": prediction.basis().to_string(), quantity.field("mean"): prediction.micros(),
                   quantity.field("spread"): prediction.spread(), "samples": prediction.samples()})
        };
        return terminal::print_json(&predictions.map(object).collect());
    }
    if chosen.is_empty() {
        return terminal::print("unknown: the model has no samples\n");
    }
    let mut table = Table::new(["arch", ">impl", "name", &format!(">{}", quantity.name), ">spread", "basis"]);
    for (arch, implementation, name, prediction) in predictions {
        let [mean, spread] = [prediction.micros(), prediction.spread()]
            .map(|value| value.map_or("-".into(), |value| quantity.text(value)));
        table.row([
            arch.to_string(),
            implementation.to_string(),
            name.unwrap_or_default(),
            mean,
            spread,
            prediction.basis().to_string(),
        ]);
    }
    terminal::print(table.to_string())
}
