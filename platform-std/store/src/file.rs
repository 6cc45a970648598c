//! The public view of a file's contents.

use std::path::Path;

use granule_core::model::HeapModel;
use granule_cost_store::FileError;

use crate::format::Format;
use crate::saved::{RawSaved, Saved};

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
pub struct ModelFile(Saved);

impl ModelFile {
    /// A file of one model.
    pub fn new(symbol: impl Into<String>, model: HeapModel) -> Self {
        Self(Saved { symbol: symbol.into(), model: Some(model), ..Saved::default() })
    }

    /// Reads Granule's format or any of StarPU's. A file of StarPU's gets its symbol from its name.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, goes on after its model, is beyond a limit or is from a newer
    /// release.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Saved::read(path.as_ref()).map(Self)
    }

    /// Like [`read`](Self::read), from memory.
    #[inline]
    pub fn parse(bytes: &[u8]) -> Result<Self, FileError> {
        Saved::parse(bytes).map(Self)
    }

    /// The name that the contents were saved under.
    pub fn symbol(&self) -> &str {
        &self.0.symbol
    }

    /// The model, unless the file holds only loops or kappas.
    pub fn model(&self) -> Option<&HeapModel> {
        self.0.model.as_ref()
    }

    /// Takes the model out.
    #[inline]
    pub fn into_model(self) -> Option<HeapModel> {
        self.0.model
    }

    /// The file's text in `format`.
    ///
    /// # Errors
    ///
    /// If the format cannot hold the model, or the text would be too large to read back.
    #[inline]
    pub fn to_text(&self, format: Format) -> Result<String, FileError> {
        self.0.to_text(format)
    }
}

/// Gives a file's parts their public view.
#[inline]
pub fn model_file(parts: Saved) -> ModelFile {
    ModelFile(parts)
}
