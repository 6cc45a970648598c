//! `granule model list`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use granule::model::{Heap, Series};
use granule::raw::{KappaPrior, ParsedModel, RawSeries, Saved, kind_name};
use serde_json::json;

use super::source::{Source, latest};
use super::{StoreArgs, has_data};
use crate::table::Table;
use crate::terminal;

/// List what the store holds, or summarise the given models and folders
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  granule model list\n  granule model list ~/.starpu/sampling/codelets/45"
)]
pub(super) struct Args {
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: Args, store: &StoreArgs) -> anyhow::Result<()> {
    let (mut summaries, mut failures) = (Vec::new(), 0);
    for source in sources(&args.models, store)? {
        match source.read_all() {
            Ok(files) => summaries.extend(latest(files).iter().map(|file| Summary::new(file, &source))),
            Err(error) => {
                terminal::note(format_args!("{error:#}"));
                failures += 1;
            }
        }
    }
    if args.json {
        terminal::print_json(&summaries.iter().map(Summary::to_json).collect())?;
    } else if summaries.is_empty() && args.models.is_empty() {
        terminal::note(format_args!("no models in {}", store.open()?.path().display()));
    } else if summaries.is_empty() && failures == 0 {
        terminal::note(format_args!("no models there; to list a store, name its folder with --dir"));
    } else {
        let mut table = Table::new(["symbol", "kind", ">rows", ">samples", ">loops", "architectures"]);
        summaries.into_iter().for_each(|summary| table.row(summary.into_cells()));
        terminal::print(table.to_string())?;
    }
    anyhow::ensure!(failures == 0, "{failures} of the files could not be read");
    Ok(())
}

fn sources(names: &[PathBuf], store: &StoreArgs) -> anyhow::Result<Vec<Source>> {
    let mut sources = Vec::new();
    if names.is_empty() {
        let store = store.open()?;
        let folder = granule::raw::folder(&store);
        sources.extend(folder.files()?.into_iter().map(
            |path| match folder.symbol_of::<ParsedModel>(&path) {
                Some(symbol) => Source::Stored { symbol, path },
                None => Source::File(path),
            },
        ));
    }
    for name in names {
        match Source::find(name, store)? {
            Source::File(folder) if folder.is_dir() => {
                let entries = fs::read_dir(&folder).with_context(|| folder.display().to_string())?;
                let mut paths: Vec<_> =
                    entries.flatten().map(|entry| entry.path()).filter(|path| is_listed(path)).collect();
                paths.sort();
                sources.extend(paths.into_iter().map(Source::File).filter(|source| !source.is_bus()));
            }
            source => sources.push(source),
        }
    }
    Ok(sources)
}

/// Leaves out what a store keeps beside its models.
fn is_listed(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_aside = name.contains(".json.damaged")
        || [".json.tmp", ".samples.tsv", ".samples.tsv.held"].iter().any(|end| name.ends_with(end));
    path.is_file() && !name.starts_with('.') && !is_aside
}

struct Summary {
    symbol: String,
    path: String,
    kind: &'static str,
    architectures: Vec<String>,
    rows: usize,
    samples: u64,
    loops: usize,
}

impl Summary {
    fn new(file: &Saved, source: &Source) -> Self {
        let series = || file.model.iter().flat_map(|model| model.series()).filter(|series| has_data(series));
        let mut architectures: Vec<_> = series().map(Series::arch).collect();
        architectures.sort();
        architectures.dedup();
        let without_model =
            if file.loops.is_empty() && file.kappa != KappaPrior::default() { "kappa" } else { "loops" };
        Self {
            symbol: file.symbol.clone(),
            path: source.path().display().to_string(),
            kind: file.model.as_ref().map_or(without_model, |model| kind_name(model.kind())),
            architectures: architectures.iter().map(ToString::to_string).collect(),
            rows: series().map(|series| series.rows().len()).sum(),
            samples: series().map(samples).fold(0, u64::saturating_add),
            loops: file.loops.len(),
        }
    }

    fn to_json(&self) -> serde_json::Value {
        let Self { symbol, path, kind, architectures, rows, samples, loops } = self;
        json!({"symbol": symbol, "path": path, "kind": kind, "architectures": architectures, "rows": rows,
               "samples": samples, "loops": loops})
    }

    fn into_cells(self) -> [String; 6] {
        let count = |count: u64| if count == 0 { String::new() } else { count.to_string() };
        let [rows, samples, loops] = [self.rows as u64, self.samples, self.loops as u64].map(count);
        [self.symbol, self.kind.into(), rows, samples, loops, self.architectures.join(" ")]
    }
}

fn samples(series: &Series<Heap>) -> u64 {
    let in_rows = series.rows().iter().map(|row| row.samples()).fold(0, u64::saturating_add);
    in_rows.max(series.starpu_fits().map_or(0, |fits| fits.samples))
}
