//! `granule model`.

mod convert;
mod embed;
mod list;
mod output;
mod plot;
mod predict;
mod remove;
mod show;
mod source;
mod starpu_places;
mod unit;

use std::path::PathBuf;

use anyhow::Context;
use granule::model::{Arch, Heap, HeapModel, Series, Store};
use granule::raw::RawSeries;

pub(crate) use self::show::describe_kappa;

/// Look at, plot, combine and convert saved models
///
/// Wherever a command takes a MODEL, give a symbol in the store; a file in Granule's format or any of StarPU's; a
/// log in which firmware printed a report; or a symbol in StarPU's own folders. They are tried in that order.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  granule model list
  granule model show gemm
  granule model predict gemm --size 4000000
  granule model convert --to starpu-45 gemm gemm.myhost")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreArgs,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    List(list::Args),
    Show(show::Args),
    Predict(predict::Args),
    Plot(plot::Args),
    Merge(convert::MergeArgs),
    Remove(remove::Args),
    Convert(convert::Args),
    Embed(embed::Args),
}

pub(crate) fn run(Args { store, command }: Args) -> anyhow::Result<()> {
    match command {
        Command::List(args) => list::run(args, &store),
        Command::Show(args) => show::run(args, &store),
        Command::Predict(args) => predict::run(args, &store),
        Command::Plot(args) => plot::run(args, &store),
        Command::Merge(args) => convert::merge(args, &store),
        Command::Remove(args) => remove::run(args, &store),
        Command::Convert(args) => convert::run(args, &store),
        Command::Embed(args) => embed::run(args, &store),
    }
}

#[derive(clap::Args)]
pub(crate) struct StoreArgs {
    /// The store [default: GRANULE_MODEL_DIR, or granule in the cache folder]
    #[arg(long, global = true, value_hint = clap::ValueHint::DirPath)]
    dir: Option<PathBuf>,
}

impl StoreArgs {
    pub(crate) fn dir(&self) -> anyhow::Result<PathBuf> {
        self.dir
            .clone()
            .or_else(Store::default_dir)
            .context("there is no cache folder; give --dir or GRANULE_MODEL_DIR")
    }

    pub(crate) fn open(&self) -> anyhow::Result<Store> {
        self.dir().map(Store::new)
    }
}

/// Narrows a command to some of a model's series.
#[derive(clap::Args)]
struct Selection {
    /// Only this architecture, such as cpu, cpux4 or cuda1
    #[arg(long)]
    arch: Option<Arch>,
    /// Only the implementation with this number or name
    #[arg(long = "impl", value_name = "IMPL")]
    implementation: Option<String>,
}

impl Selection {
    /// The architecture and implementation of each selected series that holds any data.
    fn of(&self, model: &HeapModel) -> anyhow::Result<Vec<(Arch, usize)>> {
        let is_chosen = |series: &&Series<Heap>| {
            let is_its =
                |text: &str| text.parse() == Ok(series.implementation()) || series.name() == Some(text);
            self.arch.is_none_or(|arch| arch == series.arch())
                && self.implementation.as_deref().is_none_or(is_its)
        };
        let all = model.series().iter().filter(|series| has_data(series));
        let chosen: Vec<_> =
            all.filter(is_chosen).map(|series| (series.arch(), series.implementation())).collect();
        let is_narrowed = self.arch.is_some() || self.implementation.is_some();
        anyhow::ensure!(
            !chosen.is_empty() || !is_narrowed,
            "the model has no such architecture and implementation"
        );
        Ok(chosen)
    }
}

fn has_data(series: &Series<Heap>) -> bool {
    !series.rows().is_empty()
        || series.starpu_fits().is_some_and(|fits| fits.samples > 0 || !fits.coefficients.is_empty())
}

fn series_of(model: &HeapModel, arch: Arch, implementation: usize) -> Option<&Series<Heap>> {
    model.series().iter().find(|series| (series.arch(), series.implementation()) == (arch, implementation))
}
