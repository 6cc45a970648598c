//! A model file's contents, whatever its format.

use std::collections::HashMap;
use std::path::Path;

use granule_core::model::{HeapModel, Refused, Report};
use granule_core::raw::{BodyKey, KappaPrior, LoopKey, LoopPrior};

use super::{Contents, FileError, starpu, text};

/// The largest file that is read or written: 256 MiB.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// The most rows, or loops, in one file.
pub const MAX_ROWS: usize = 1_000_000;

/// A format that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Granule's own, which loses nothing.
    Granule,
    /// That of StarPU 1.3 and 1.4.
    Starpu45,
    /// StarPU's unversioned one of 2012. It has no flops, multiple regression or newer devices.
    Starpu2012,
}

/// What a file holds: a model, a program's loop costs, a machine's kappas, or several of these.
///
/// ```
/// # mod granule { pub mod model { pub use {granule_core::model::*, granule_store::*}; } }
/// use granule::model::{Arch, Format, HeapModel, Kind, ModelFile, Work};
///
/// let mut model = HeapModel::new(Kind::History);
/// model.record(Arch::cuda(0), 0, &Work::sized(4096), 12.5)?;
/// let for_starpu = ModelFile::new("scale", model).to_text(Format::Starpu45)?;
///
/// let model = ModelFile::parse(for_starpu.as_bytes())?.into_model().unwrap();
/// assert_eq!(model.series()[0].rows()[0].micros(), Some(12.5));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ModelFile {
    #[doc(hidden)]
    pub symbol: String,
    #[doc(hidden)]
    pub model: Option<HeapModel>,
    /// Those that ran most recently first.
    #[doc(hidden)]
    pub loops: Vec<SavedLoop>,
    #[doc(hidden)]
    pub kappa: KappaPrior,
}

impl ModelFile {
    /// A file of one model.
    pub fn new(symbol: impl Into<String>, model: HeapModel) -> Self {
        Self { symbol: symbol.into(), model: Some(model), ..Self::default() }
    }

    /// Reads Granule's format or any of StarPU's. A file of StarPU's gets its symbol from its name.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, goes on after its model, is beyond a limit or is from a newer
    /// release.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        Ok(Self::parse(&text::read(path)?).map_err(|error| error.at(path))?.named_after(path))
    }

    /// Like [`read`](Self::read), from memory.
    pub fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        Ok(Contents::parse_model(&text::decode(bytes)?)?.files.remove(0))
    }

    pub(super) fn named_after(mut self, path: &Path) -> Self {
        if self.symbol.is_empty() {
            self.symbol = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        self
    }

    /// The name that the contents were saved under.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// The model, unless the file holds only loops or kappas.
    pub fn model(&self) -> Option<&HeapModel> {
        self.model.as_ref()
    }

    /// Takes the model out.
    pub fn into_model(self) -> Option<HeapModel> {
        self.model
    }

    /// The file's text in `format`.
    ///
    /// # Errors
    ///
    /// If the format cannot hold the model, or the text would be too large to read back.
    pub fn to_text(&self, format: Format) -> Result<String, FileError> {
        let rows = self.model.iter().flat_map(|model| model.series()).map(|series| series.rows().len());
        if rows.sum::<usize>().max(self.loops.len()) > MAX_ROWS {
            return Err(FileError::unsupported(format!("more than the limit of {MAX_ROWS} rows")));
        }
        let text = match format {
            Format::Granule => {
                let loops: Vec<_> = self.loops.iter().map(|saved| (saved.key(), saved.prior)).collect();
                let report = Report::new(&self.symbol).saved(&loops, self.kappa);
                format!("{}\n", self.model.as_ref().map_or(report, |model| report.model(model)))
            }
            Format::Starpu45 => starpu::write_45(self.model_for_starpu()?)?,
            Format::Starpu2012 => starpu::write_2012(self.model_for_starpu()?)?,
        };
        text::check_len(text.len() as u64)?;
        Ok(text)
    }

    /// What `starpu_perfmodel_display` 1.4 prints for the model.
    #[doc(hidden)]
    pub fn starpu_display(&self) -> Result<String, FileError> {
        Ok(starpu::display(self.model_for_starpu()?))
    }

    fn model_for_starpu(&self) -> Result<&HeapModel, FileError> {
        self.model().ok_or_else(|| FileError::unsupported("StarPU has no form for loop costs or kappas"))
    }

    /// Pools the models. Of a loop or a kappa that both have, `later`'s stays.
    #[doc(hidden)]
    pub fn merge(&mut self, later: Self) -> Result<(), Refused> {
        self.put_loops(later.loops);
        self.put_kappa(later.kappa);
        match (&mut self.model, later.model) {
            (Some(ours), Some(theirs)) => ours.merge(&theirs)?,
            (ours, theirs) => *ours = ours.take().or(theirs),
        }
        Ok(())
    }

    /// Puts `latest` first, in place of the entries with the same keys and lengths. Two of `latest` have one key if
    /// their loops differ only in Granule's types. The more expensive stays, as estimates err on the high side.
    #[doc(hidden)]
    pub fn put_loops(&mut self, latest: Vec<SavedLoop>) {
        let identity = |saved: &SavedLoop| (saved.prior.digest, saved.prior.log2_len);
        let (earlier, mut places) = (std::mem::take(&mut self.loops), HashMap::new());
        for saved in latest {
            let place = *places.entry(identity(&saved)).or_insert(self.loops.len());
            match self.loops.get_mut(place) {
                Some(kept) if kept.prior.work < saved.prior.work => *kept = saved,
                Some(_) => {}
                None => self.loops.push(saved),
            }
        }
        self.loops.extend(earlier.into_iter().filter(|saved| !places.contains_key(&identity(saved))));
    }

    #[doc(hidden)]
    pub fn put_kappa(&mut self, latest: KappaPrior) {
        let newer = |new, old| if new == 0 { old } else { new };
        self.kappa = KappaPrior {
            awake: newer(latest.awake, self.kappa.awake),
            wake_latency: newer(latest.wake_latency, self.kappa.wake_latency),
            wake_cost: newer(latest.wake_cost, self.kappa.wake_cost),
        };
    }
}

/// A loop's cost, with its key in readable form.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedLoop {
    name_or_file: String,
    /// Line, column and body.
    source: Option<(u32, u32, String)>,
    pub prior: LoopPrior,
}

impl SavedLoop {
    pub fn new(key: LoopKey<'_>, prior: LoopPrior) -> Self {
        let prior = LoopPrior { digest: key.digest(), ..prior };
        match key {
            LoopKey::Name(name) => Self { name_or_file: name.into(), source: None, prior },
            LoopKey::Source { file, line, column, body } => {
                let body = BodyKey::new(body).to_string();
                Self { name_or_file: file.into(), source: Some((line, column, body)), prior }
            }
        }
    }

    pub fn key(&self) -> LoopKey<'_> {
        match self.source {
            Some((line, column, ref body)) => {
                LoopKey::Source { file: &self.name_or_file, line, column, body }
            }
            None => LoopKey::Name(&self.name_or_file),
        }
    }
}
