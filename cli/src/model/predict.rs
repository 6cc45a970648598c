//! `granule model predict`.

use std::path::PathBuf;

use anyhow::bail;
use granule::model::{Arch, HeapModel, MAX_PARAMETERS, Prediction, Row, Work};
use serde_json::json;

use super::source::Source;
use super::{Selection, StoreArgs};
use crate::failure::Usage;
use crate::table::Table;
use crate::terminal;
use crate::units::time;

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
        let work = self.work();
        let series = model
            .series()
            .iter()
            .filter(|series| (series.arch(), series.implementation()) == (arch, implementation));
        let rows = series.flat_map(|series| series.rows()).filter(|row| self.describes(row, &work));
        let measured = rows.max_by_key(|row| row.samples()).map(|row| *row.work());
        model.predict(arch, implementation, &measured.unwrap_or(work))
    }
}

pub(super) fn run(args: Args, store: &StoreArgs) -> anyhow::Result<()> {
    if args.task.parameters.len() > MAX_PARAMETERS {
        bail!(Usage(format!("a task has at most {MAX_PARAMETERS} parameters")));
    }
    let mut model = Source::find(&args.model, store)?.read_model()?;
    let chosen = args.selection.of(&model)?;
    let predictions =
        chosen.iter().map(|&(arch, number)| (arch, number, args.task.predict(&mut model, arch, number)));
    if args.json {
        let object = |(arch, implementation, prediction): (Arch, usize, Prediction)| {
            json!({"arch": arch.to_string(), "implementation": implementation, "basis": prediction.basis().to_string(),
                   "mean_us": prediction.micros(), "spread_us": prediction.spread(), "samples": prediction.samples()})
        };
        return terminal::print_json(&predictions.map(object).collect());
    }
    if chosen.is_empty() {
        return terminal::print("unknown: the model has no samples\n");
    }
    let mut table = Table::new(["arch", ">impl", ">time", ">spread", "basis"]);
    for (arch, implementation, prediction) in predictions {
        let [mean, spread] =
            [prediction.micros(), prediction.spread()].map(|value| value.map_or("-".into(), time));
        table.row([
            arch.to_string(),
            implementation.to_string(),
            mean,
            spread,
            prediction.basis().to_string(),
        ]);
    }
    terminal::print(table.to_string())
}
