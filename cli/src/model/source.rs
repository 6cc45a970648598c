//! Finds what a MODEL argument names.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use granule::model::HeapModel;
use granule::raw::{Contents, Form, bus_extension};
use granule::raw::{RawSaved, Saved};

use super::unit::UnitArg;
use super::{StoreArgs, has_data, starpu_places};
use crate::terminal;

pub(super) enum Source {
    Stored {
        symbol: String,
        path: PathBuf,
    },
    File(PathBuf),
    /// A file in StarPU's own folders.
    Starpu(PathBuf),
}

impl Source {
    pub(super) fn find(name: &Path, store: &StoreArgs) -> anyhow::Result<Self> {
        let store = store.open().ok();
        if let Some((store, symbol)) = store.as_ref().zip(name.to_str()) {
            let path = granule::raw::folder(store).file_of(symbol);
            if path.is_file() {
                return Ok(Self::Stored { symbol: symbol.into(), path });
            }
        }
        // If the system cannot tell whether the file exists, reading the file will say why.
        if name.try_exists().unwrap_or(true) {
            return Ok(Self::File(name.into()));
        }
        if let Some(path) = name.to_str().map(starpu_places::find).transpose()?.flatten() {
            return Ok(Self::Starpu(path));
        }
        match store {
            Some(store) => {
                bail!("{}: no such file, and no such symbol in {}", name.display(), store.path().display())
            }
            None => bail!("{}: no such file", name.display()),
        }
    }

    pub(super) fn path(&self) -> &Path {
        let (Self::Stored { path, .. } | Self::File(path) | Self::Starpu(path)) = self;
        path
    }

    pub(super) fn is_bus(&self) -> bool {
        bus_extension(self.path()).is_some()
    }

    /// Whether `path` names this file, by any route.
    pub(super) fn is_at(&self, path: &Path) -> bool {
        matches!((self.path().canonicalize(), path.canonicalize()), (Ok(own), Ok(other)) if own == other)
    }

    fn contents(&self) -> anyhow::Result<Contents> {
        match self {
            // A program would not take a log for its saved model, so neither does this.
            Self::Stored { symbol, path } => {
                let mut file = Saved::read(path)?;
                file.symbol.clone_from(symbol);
                Ok(Contents { files: vec![file], form: Form::Granule, left_out: None })
            }
            _ if self.is_bus() => {
                bail!("{}: this is a bus file, which only `show` reads", self.path().display())
            }
            _ => Ok(Contents::read(self.path())?),
        }
    }

    /// Fails unless the file is surely a model and nothing else, so that it may be deleted or rewritten.
    pub(super) fn expect_only_a_model(&self) -> anyhow::Result<()> {
        let (Contents { files, form, left_out }, path) = (self.contents()?, self.path().display());
        let mut series = files.iter().flat_map(|file| &file.model).flat_map(|model| model.series());
        match form {
            Form::Log => bail!("{path}: it is a log, with other text or reports beside a model's"),
            Form::Dump => bail!("{path}: it is a dump of a chip's memory, which may hold more than models"),
            // StarPU's formats have no signature, and an empty model is only a few small numbers.
            Form::Starpu if !series.any(has_data) => {
                bail!("{path}: it has no samples, so nothing shows that it is a model of StarPU's")
            }
            _ => left_out.map_or(Ok(()), |note| Err(note.into())),
        }
    }

    /// Reads the one entry of a model's file, or one for each undamaged report in a log.
    pub(super) fn read_all(&self) -> anyhow::Result<Vec<Saved>> {
        Ok(self.read_noting()?.0)
    }

    fn read_noting(&self) -> anyhow::Result<(Vec<Saved>, Form)> {
        let Contents { files, form, left_out } = self.contents()?;
        left_out.into_iter().for_each(terminal::note);
        Ok((files, form))
    }

    /// Reads one entry for each symbol, with its model in `unit`.
    pub(super) fn read_latest(&self, unit: &UnitArg) -> anyhow::Result<Vec<Saved>> {
        let (files, form) = self.read_noting()?;
        let mut files = latest(files);
        files.iter_mut().for_each(|file| unit.apply(file, form));
        Ok(files)
    }

    /// Reads the file as one entry. In a log, later reports of a symbol replace earlier ones, which they include.
    pub(super) fn read(&self, unit: &UnitArg) -> anyhow::Result<Saved> {
        let mut files = self.read_latest(unit)?;
        if files.iter().filter(|file| file.model.is_some()).count() > 1 {
            bail!(
                "{}: it reports several models; put the one you want in a file of its own",
                self.path().display()
            );
        }
        let first = files.iter().position(|file| file.model.is_some()).unwrap_or(0);
        let mut whole = files.remove(first);
        files.into_iter().try_for_each(|file| whole.merge(file))?;
        Ok(whole)
    }

    pub(super) fn read_model(&self, unit: &UnitArg) -> anyhow::Result<HeapModel> {
        self.read(unit)?
            .model
            .with_context(|| format!("{}: it holds only loop costs or kappas", self.path().display()))
    }
}

/// Keeps one entry for each symbol, with its latest model, loop costs and kappas.
pub(super) fn latest(files: Vec<Saved>) -> Vec<Saved> {
    let mut kept = std::collections::BTreeMap::<String, Saved>::new();
    for file in files {
        let whole = kept.entry(file.symbol.clone()).or_default();
        whole.put_loops(file.loops);
        whole.put_kappa(file.kappa);
        (whole.symbol, whole.model) = (file.symbol, file.model.or(whole.model.take()));
    }
    kept.into_values().collect()
}
