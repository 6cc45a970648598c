//! The optional table of every sample.

use std::fmt::Write as _;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use granule_core::model::raw::RawWork;
use granule_core::model::{Arch, Prediction, Work};
use granule_cost_store::{FileError, Folder, RawFileError, append};
use granule_platform_std::Files;

const HEADER: &str =
    "arch\timplementation\tfootprint\tsize\tflops\tparameters\tmeasured_us\tpredicted_us\tbasis\n";
const BUFFER_BYTES: usize = 64 << 10;

pub(super) struct SampleLog {
    path: PathBuf,
    lines: String,
    files: Arc<dyn Files>,
    /// The error from writing a full buffer, which is kept for the next `flush` to return.
    failure: Option<io::Error>,
}

impl SampleLog {
    pub(super) fn new(folder: &Folder, symbol: &str) -> Self {
        Self {
            path: folder.log_of(symbol),
            lines: String::new(),
            files: Arc::clone(folder.system()),
            failure: None,
        }
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        arch: Arch,
        implementation: usize,
        work: &Work,
        micros: f64,
        predicted: Prediction,
    ) {
        let text = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
        let parameters = work.parts().2.iter().map(f64::to_string).collect::<Vec<_>>().join(" ");
        let _ = writeln!(
            self.lines,
            "{arch}\t{implementation}\t{:08x}\t{}\t{}\t{parameters}\t{micros}\t{}\t{}",
            work.footprint(),
            work.size(),
            text(work.flops()),
            text(predicted.micros()),
            predicted.basis(),
        );
        if self.lines.len() >= BUFFER_BYTES {
            self.write();
        }
    }

    pub(super) fn discard(&mut self) {
        self.lines.clear();
    }

    #[inline]
    pub(super) fn flush(&mut self) -> Result<(), FileError> {
        if !self.lines.is_empty() {
            self.write();
        }
        self.failure.take().map_or(Ok(()), Err).map_err(FileError::io(&self.path))
    }

    #[inline]
    fn write(&mut self) {
        self.failure = append(&*self.files, &self.path, HEADER, &self.lines).err().or(self.failure.take());
        self.lines.clear();
    }
}
