//! `granule model remove`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, bail};
use granule::raw::text::Printable;

use super::StoreArgs;
use super::source::Source;
use crate::terminal;

/// Delete models, so that they are learned afresh
///
/// A file outside the store is deleted only if it is a model and nothing else: not a log, nor a file of StarPU's
/// without samples. Nothing is deleted unless all can be.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  granule model remove gemm\n  granule model remove ./old.json")]
pub(super) struct Args {
    #[arg(value_name = "MODEL", required = true)]
    models: Vec<PathBuf>,
}

pub(super) fn run(args: Args, store: &StoreArgs) -> anyhow::Result<()> {
    let mut sources = Vec::new();
    for name in &args.models {
        let source = Source::find(name, store)?;
        match &source {
            Source::Stored { .. } => {}
            Source::File(_) => source.expect_only_a_model().context("not removed")?,
            Source::Starpu(path) => {
                bail!("only StarPU has that symbol; to remove it, name {}", path.display())
            }
        }
        if sources.iter().all(|earlier: &Source| earlier.path() != source.path()) {
            sources.push(source);
        }
    }
    let mut report = String::new();
    for source in &sources {
        match source {
            Source::Stored { symbol, .. } => _ = store.open()?.remove(symbol)?,
            _ => fs::remove_file(source.path()).with_context(|| source.path().display().to_string())?,
        }
        report += &format!("removed {}\n", Printable(source.path().display()));
    }
    terminal::print(report)
}
