//! `granule model embed`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use granule::model::{Heap, HeapModel, Kind, Row, Series};
use granule::raw::{KappaPrior, RawRow, RawSaved, RawSeries, RawWork, Saved, SavedLoop};

use super::show::loop_name;
use super::source::{Source, latest};
use super::{StoreArgs, has_data, output};

/// Write models, loop costs and kappas as a constant Rust table
///
/// A program includes the file and loads the table, with neither std nor an allocator.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  granule model embed fft granule.loops.filter granule.kappa -o src/models.rs
  granule model embed firmware.log --name LEARNED")]
pub(super) struct Args {
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// The file to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The constant's name
    #[arg(long, default_value = "MODELS", value_parser = parse_name)]
    name: String,
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    let is_constant = text.starts_with(|c: char| c.is_ascii_uppercase())
        && text.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    is_constant.then(|| text.into()).ok_or("expected a name in upper case, such as MODELS")
}

pub(super) fn run(args: Args, store: &StoreArgs) -> anyhow::Result<()> {
    let (mut models, mut rest) = (BTreeMap::<String, HeapModel>::new(), Saved::default());
    for name in &args.models {
        let source = Source::find(name, store)?;
        output::expect_elsewhere(&args.output, &source)?;
        for mut file in latest(source.read_all()?) {
            match (file.model.take(), models.get_mut(&file.symbol)) {
                (Some(model), Some(earlier)) => earlier.merge(&model)?,
                (model, _) => models.extend(model.map(|model| (file.symbol.clone(), model))),
            }
            rest.merge(file)?;
        }
    }
    rest.loops.sort_by_key(|saved| saved.prior);
    let models: String = models.iter().map(|(symbol, model)| model_source(symbol, model)).collect();
    let loops: String = rest.loops.iter().map(loop_source).collect();
    let (name, KappaPrior { awake, wake_latency, wake_cost }) = (args.name, rest.kappa);
    let source = format!(
        "// Written by `granule model embed`.

/// What earlier runs learned.
#[rustfmt::skip]
#[allow(clippy::all, clippy::pedantic)]
pub const {name}: granule::model::embedded::Table = {{
    use granule::model::embedded::*;
    Table::new(
        &[
{models}        ],
        &[
{loops}        ],
        kappa({awake}, {wake_latency}, {wake_cost}),
    )
}};
"
    );
    output::write(&args.output, source.as_bytes())
}

fn model_source(symbol: &str, model: &HeapModel) -> String {
    let kind = match model.kind() {
        Kind::Power => "Power".into(),
        Kind::PowerPlusConstant => "PowerPlusConstant".into(),
        Kind::Multiple(terms) => {
            let terms: Vec<_> = terms.exponents().map(|term| format!("&{term:?}")).collect();
            format!("Multiple(granule::model::Terms::new(&[{}]))", terms.join(", "))
        }
        _ => "History".into(),
    };
    let used: Vec<_> = model.series().iter().filter(|series| has_data(series)).collect();
    let (count, rows) = (used.len(), used.iter().map(|series| series.rows().len()).max().unwrap_or(0));
    let series: String = used.into_iter().map(series_source).collect();
    let (symbol, min_samples, indent) = (symbol.escape_default(), model.min_samples(), " ".repeat(12));
    format!(
        "{indent}// It fits an InlineModel<{count}, {rows}>.\n\
         {indent}model(\"{symbol}\", granule::model::Kind::{kind}, {min_samples}, &[\n{series}{indent}]),\n"
    )
}

fn series_source(series: &Series<Heap>) -> String {
    let curve = series.starpu_fits().and_then(|fits| {
        let (curve, [least, greatest]) = (fits.curve(1)?, fits.sizes);
        Some(vec![curve.a, curve.b, curve.c, least as f64, greatest as f64, fits.samples as f64])
    });
    let coefficients =
        series.starpu_fits().map(|fits| &fits.coefficients).filter(|values| values.are_fitted());
    let (curve, coefficients) = (curve.unwrap_or_default(), coefficients.map_or(&[][..], |values| values));
    let rows: String = series.rows().iter().map(row_source).collect();
    let (arch, number, indent) = (series.arch(), series.implementation(), " ".repeat(16));
    let name =
        series.name().map(|name| format!("{indent}// {}\n", name.escape_default())).unwrap_or_default();
    format!(
        "{name}{indent}series(\"{arch}\", {number}, &{curve:?}, &{coefficients:?}, &[\n{rows}{indent}]),\n"
    )
}

fn row_source(row: &Row) -> String {
    let (work, samples, level) = (row.work(), row.samples(), row.estimate().level);
    let ((key, _, parameters), size, flops) = (work.parts(), work.size(), work.flops().unwrap_or(0.0));
    let (mean, variance) = (row.micros().unwrap_or(0.0), level.variance);
    format!(
        "{:20}row({key:#x}, {size}, {flops:?}, &{parameters:?}, {samples}, {mean:?}, {variance:?}),\n",
        ""
    )
}

fn loop_source(saved: &SavedLoop) -> String {
    let (prior, name) = (saved.prior, loop_name(saved.key()));
    let figures =
        format!("{}, {}, {}, {}, {}", prior.log2_len, prior.work, prior.wide, prior.halvings, prior.threads);
    format!("{:12}loop_cost({:#018x}, {figures}), // {}\n", "", prior.digest, name.escape_default())
}
