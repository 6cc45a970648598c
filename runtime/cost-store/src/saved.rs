//! What one file holds, whatever its format.

use std::collections::HashMap;
use std::path::Path;

use granule_format::{BodyKey, LoopKey};
use granule_scheduler::raw::{KappaPrior, LoopPrior};

use crate::format::StoredModel;

/// The most rows, or loops, in one file.
pub const MAX_ROWS: usize = 1_000_000;

/// The parts of a file. `granule::model::ModelFile` is the public view of this.
#[derive(Clone, Debug)]
pub struct Saved<M: StoredModel> {
    /// The name that the file is saved under.
    pub symbol: String,
    /// The version of Granule's format that it was read from, or else 1.
    pub version: u64,
    /// The model, unless the file holds only loops or kappas.
    pub model: Option<M::Model>,
    /// The costs of loops, with the most recently run first.
    pub loops: Vec<SavedLoop>,
    /// The machine's kappas. One that was not measured is 0.
    pub kappa: KappaPrior,
}

impl<M: StoredModel> Default for Saved<M> {
    fn default() -> Self {
        Self {
            symbol: String::new(),
            version: 1,
            model: None,
            loops: Vec::new(),
            kappa: KappaPrior::default(),
        }
    }
}

impl<M: StoredModel> Saved<M> {
    /// Gives a file that has no symbol, as StarPU's have not, the name of `path`.
    pub fn named_after(mut self, path: &Path) -> Self {
        if self.symbol.is_empty() {
            self.symbol = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        self
    }

    /// Puts `latest` first, in place of the entries with the same keys and lengths. Two of `latest` have one key if
    /// their loops differ only in Granule's types. The more expensive stays, as estimates err on the high side.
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

    /// Replaces each kappa that `latest` has measured.
    pub fn put_kappa(&mut self, latest: KappaPrior) {
        self.kappa = latest.or(self.kappa);
    }
}

/// A loop's cost, with its key in readable form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedLoop {
    name_or_file: String,
    /// The line, column and body of a loop that has no name.
    source: Option<(u32, u32, String)>,
    /// The cost, under the digest of the key.
    pub prior: LoopPrior,
}

impl SavedLoop {
    /// The digest in `prior` is replaced by that of `key`.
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

    /// Which loop this is.
    pub fn key(&self) -> LoopKey<'_> {
        match self.source {
            Some((line, column, ref body)) => {
                LoopKey::Source { file: &self.name_or_file, line, column, body }
            }
            None => LoopKey::Name(&self.name_or_file),
        }
    }
}
