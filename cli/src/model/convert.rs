//! `granule model convert` and `granule model merge`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use granule::model::{Format, HeapModel, Unit};
use granule::raw::{Form, KappaPrior, RawSaved, RawWork, Saved, unit_name};

use super::source::Source;
use super::unit::UnitArg;
use super::{StoreArgs, output};
use crate::terminal::note;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    /// Granule's own, which loses nothing
    Granule,
    /// That of StarPU 1.3 and 1.4
    #[value(name = "starpu-45")]
    Starpu45,
    /// StarPU's unversioned one
    #[value(name = "starpu-2012")]
    Starpu2012,
}

/// Write a model in another format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  granule model convert --to granule gemm.myhost gemm.json
  granule model convert --to starpu-45 gemm ~/.starpu/sampling/codelets/45/gemm.myhost")]
pub(super) struct Args {
    /// The format to write
    #[arg(long, value_name = "FORMAT")]
    to: Target,
    /// A MODEL
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// A file, or - for standard output
    #[arg(value_name = "OUT")]
    output: PathBuf,
    #[command(flatten)]
    unit: UnitArg,
}

/// Pool the samples of several models, into a file or into the store
///
/// The result has the first model's kind. Of a loop cost or a kappa that several have, the last is kept.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  granule model merge monday.json tuesday.json -o both.json
  granule model merge gemm.myhost --into gemm")]
pub(super) struct MergeArgs {
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", required_unless_present = "into")]
    output: Option<PathBuf>,
    /// The file's format
    #[arg(long, value_name = "FORMAT", default_value = "granule")]
    to: Target,
    /// Add them to what the store has under this symbol
    #[arg(long, value_name = "SYMBOL", conflicts_with_all = ["output", "to"])]
    into: Option<String>,
    #[command(flatten)]
    unit: UnitArg,
}

pub(super) fn run(args: Args, store: &StoreArgs) -> anyhow::Result<()> {
    let source = Source::find(&args.input, store)?;
    rewrite(&[source], &args.unit, args.to, &args.output)
}

pub(super) fn merge(args: MergeArgs, store: &StoreArgs) -> anyhow::Result<()> {
    let sources =
        args.models.iter().map(|name| Source::find(name, store)).collect::<anyhow::Result<Vec<_>>>()?;
    let Some(symbol) = args.into else {
        return rewrite(&sources, &args.unit, args.to, &args.output.context("no output was named")?);
    };
    let store = store.open()?;
    let folder = granule::raw::folder(&store);
    let locked = folder.lock()?;
    // The target's own file is left out of the sources, or its samples would count twice.
    let others: Vec<_> =
        sources.into_iter().filter(|source| !source.is_at(&folder.file_of(&symbol))).collect();
    let mut target = folder.load(&symbol)?;
    target.iter_mut().for_each(|target| args.unit.apply(target, Form::Granule));
    let mut merged = pool(target, &others, &args.unit)?;
    merged.symbol = symbol;
    Ok(locked.write(&merged)?)
}

fn pool(mut merged: Option<Saved>, sources: &[Source], unit: &UnitArg) -> anyhow::Result<Saved> {
    for source in sources {
        let file = source.read(unit)?;
        let unit_of = |file: &Saved| file.model.as_ref().map(|model| unit_name(model.unit()));
        if let Some((ours, theirs)) = merged.as_ref().and_then(unit_of).zip(unit_of(&file)) {
            let path = source.path().display();
            ensure!(
                ours == theirs,
                "{path}: it is in {theirs}, and the model before it in {ours}; see --unit"
            );
        }
        match &mut merged {
            Some(merged) => merged.merge(file).with_context(|| source.path().display().to_string())?,
            None => merged = Some(file),
        }
    }
    merged.context("there is nothing to merge")
}

/// Writes the pooled `sources` to `path`, which may be one of them.
fn rewrite(sources: &[Source], unit: &UnitArg, target: Target, path: &Path) -> anyhow::Result<()> {
    if let Some(replaced) = sources.iter().find(|source| source.is_at(path)) {
        replaced.expect_only_a_model().context("not replaced")?;
    }
    let file = pool(None, sources, unit)?;
    let format = match target {
        Target::Granule => Format::Granule,
        Target::Starpu45 => Format::Starpu45,
        Target::Starpu2012 => Format::Starpu2012,
    };
    output::write(path, file.to_text(format).with_context(|| file.symbol.clone())?.as_bytes())?;
    let works = || {
        file.model
            .iter()
            .flat_map(|model| model.series())
            .flat_map(|series| series.rows())
            .map(|row| row.work())
    };
    let has_labels = |model: &HeapModel| {
        let has_names = model.series().iter().any(|series| series.name().is_some());
        has_names || model.size_unit().is_some() || model.unit() != Unit::Microseconds
    };
    let losses = [
        ("names and units", file.model.as_ref().is_some_and(has_labels)),
        ("flop counts", target == Target::Starpu2012 && works().any(|work| work.flops().is_some())),
        ("tasks' parameters", works().any(|work| !work.parts().2.is_empty())),
        ("loop costs and kappas", !file.loops.is_empty() || file.kappa != KappaPrior::default()),
    ];
    for (what, _) in losses.into_iter().filter(|&(_, is_lost)| is_lost && target != Target::Granule) {
        note(format_args!("the {what} are left out, as this format has no place for them"));
    }
    Ok(())
}
