//! Performance models: what a task costs, per architecture and implementation.
//!
//! Times are microseconds, as in StarPU; joules work alike, in a model of that [`Unit`]. Nothing here
//! reads a clock or shares memory, and only a model on a `Heap` allocates.
//!
//! A model has a *series* for each architecture and implementation, and a series has a *row* for each task that was
//! measured. A row with enough samples is *calibrated*, and answers for its task. A *fit* to the rows answers for
//! any other task.

#![forbid(unsafe_code)]

// Most programs use no model. The larger functions here are therefore generic or `#[inline]`, which leaves compiling
// them to the crates that call them.

mod arch;
pub(crate) mod binary;
mod choice;
pub mod embedded;
mod estimate;
mod export;
mod fit;
pub mod footprint;
mod heap;
mod kind;
mod labels;
mod merge;
mod prediction;
mod query;
pub mod raw;
mod report;
mod row;
mod series;
mod storage;
mod work;

use core::fmt;

use arrayvec::ArrayVec;

use self::arch::RawArch;
pub use self::arch::{Arch, ParseArchError};
pub use self::fit::Axis;
pub use self::heap::Heap;
use self::kind::Settings;
pub use self::kind::{Kind, MAX_TERMS, Terms};
pub use self::labels::Unit;
pub use self::prediction::{Basis, Prediction, Refused};
pub use self::report::Report;
pub use self::row::Row;
pub use self::series::Series;
use self::storage::InlineSeries;
pub use self::storage::{Inline, Storage};
pub use self::work::{MAX_PARAMETERS, Work};
use crate::memory::Allocator;

/// Implementations are numbered below this.
pub const MAX_IMPLEMENTATIONS: usize = 256;
/// The most pairs of architecture and implementation in one model.
pub const MAX_SERIES: usize = 4096;

/// The costs of one operation.
///
/// ```
/// # use granule_core as granule;
/// use granule::model::{Arch, Basis, InlineModel, Kind, Work};
///
/// let mut model = InlineModel::<1, 8>::new(Kind::Power);
/// for size in [1_000, 100_000] {
///     for _ in 0..10 {
///         model.record(Arch::CPU, 0, &Work::sized(size), 0.002 * size as f64)?;
///     }
/// }
/// let prediction = model.predict(Arch::CPU, 0, &Work::sized(10_000));
/// assert_eq!(prediction.basis(), Basis::Interpolated);
/// assert!((prediction.micros().unwrap() - 20.0).abs() < 1e-6);
/// # Ok::<(), granule::model::Refused>(())
/// ```
#[derive(Clone)]
pub struct Model<S: Storage> {
    settings: Settings,
    frozen: bool,
    /// Whether `choose` retries rows early. It does so only in a model from a file that keeps count of the retries, as each
    /// run would otherwise pay for one.
    retries_early: bool,
    unit: Unit,
    size_unit: S::Label,
    series: S::SeriesList,
    storage: S,
}

/// A model that needs no allocator. It has room for `SERIES` pairs of architecture and implementation, at about
/// 1.2 KB each, and for `ROWS` tasks in each, at 320 bytes.
///
/// In a `static`, one that starts as [`Kind::History`] is all zeros and takes no flash. For another kind, call
/// [`set_kind`](Model::set_kind) at run time.
pub type InlineModel<const SERIES: usize, const ROWS: usize> = Model<Inline<SERIES, ROWS>>;

/// A model that grows as needed.
#[cfg(feature = "alloc")]
pub type HeapModel = Model<Heap>;

impl<const SERIES: usize, const ROWS: usize> InlineModel<SERIES, ROWS> {
    /// An empty model.
    pub const fn new(kind: Kind) -> Self {
        Self {
            settings: Settings::new(kind),
            frozen: false,
            retries_early: false,
            unit: Unit::Microseconds,
            size_unit: ArrayVec::new_const(),
            series: InlineSeries::EMPTY,
            storage: Inline,
        }
    }
}

#[cfg(feature = "alloc")]
impl HeapModel {
    /// An empty model.
    pub fn new(kind: Kind) -> Self {
        Self::new_in(kind, crate::memory::Global)
    }
}

impl<A: Allocator + Clone> Model<Heap<A>> {
    /// An empty model whose tables are in `allocator`.
    pub fn new_in(kind: Kind, allocator: A) -> Self {
        Self::with_storage(kind, Heap::new(allocator, 0, 0))
    }
}

impl<S: Storage> Model<S> {
    fn with_storage(kind: Kind, storage: S) -> Self {
        Self {
            settings: Settings::new(kind),
            frozen: false,
            retries_early: false,
            unit: Unit::Microseconds,
            size_unit: storage.label(),
            series: storage.series_list(),
            storage,
        }
    }

    /// Records that `work` took `micros`. A frozen model, or one with a cost function, ignores it.
    ///
    /// # Errors
    ///
    /// If the time is zero, negative or not finite, or there is no room. A full model makes room by dropping the older half of
    /// its uncalibrated tasks, and refuses the sample if that fails or leaves too little to predict from.
    #[inline]
    pub fn record(
        &mut self,
        arch: Arch,
        implementation: usize,
        work: &Work,
        micros: f64,
    ) -> Result<(), Refused> {
        if !estimate::is_time(micros) {
            return Err(Refused::Sample);
        }
        if self.frozen || !self.settings.kind.learns() {
            return Ok(());
        }
        let index = self.find_or_add(arch, implementation)?;
        self.series[index].record(work, micros, &self.settings)
    }

    /// How long `work` should take. It borrows mutably because it fits curves only when they are needed.
    #[inline]
    pub fn predict(&mut self, arch: Arch, implementation: usize, work: &Work) -> Prediction {
        match self.settings.kind {
            Kind::Common(cost) => prediction::given(cost(work) / arch.speed()),
            Kind::PerArch(cost) => prediction::given(cost(arch, implementation, work)),
            _ => match self.find(arch, implementation) {
                Some(index) => self.series[index].predict(&self.settings, work),
                None => Prediction::UNKNOWN,
            },
        }
    }

    /// How the model predicts what it has not measured.
    pub fn kind(&self) -> &Kind {
        &self.settings.kind
    }

    /// Changes the kind. No sample is lost, as every kind is fitted to the same rows.
    pub fn set_kind(&mut self, kind: Kind) {
        self.settings.kind = kind;
        self.forget_fits();
    }

    /// How many samples calibrate a task, or a fit: 10 unless set.
    pub fn min_samples(&self) -> u64 {
        self.settings.min_samples()
    }

    /// Sets how many samples calibrate a task. 0 is taken as 1.
    pub fn set_min_samples(&mut self, samples: u64) {
        self.settings = Settings::with(self.settings.kind, samples.max(1));
        self.forget_fits();
    }

    /// Whether the model ignores samples.
    pub fn is_frozen(&self) -> bool {
        self.frozen
    }

    /// A frozen model ignores samples, so every prediction and choice stays the same.
    pub fn set_frozen(&mut self, frozen: bool) {
        self.frozen = frozen;
        self.forget_fits();
    }

    /// The series of each architecture and implementation, in the order of their first samples or names.
    pub fn series(&self) -> &[Series<S>] {
        &self.series
    }

    #[inline]
    fn find(&self, arch: Arch, implementation: usize) -> Option<usize> {
        self.series.iter().position(|series| series.implementation() == implementation && series.arch == arch)
    }

    #[inline]
    fn find_or_add(&mut self, arch: Arch, implementation: usize) -> Result<usize, Refused> {
        match self.find(arch, implementation) {
            Some(index) => Ok(index),
            None => self.add_series(arch, implementation),
        }
    }

    #[cold]
    fn add_series(&mut self, arch: Arch, implementation: usize) -> Result<usize, Refused> {
        let implementation = u8::try_from(implementation).ok().filter(|_| self.series.len() < MAX_SERIES);
        let (implementation, index) = (implementation.ok_or(Refused::Full)?, self.series.len());
        self.storage.add_series(&mut self.series)?;
        self.series[index].begin(arch, implementation);
        Ok(index)
    }

    fn forget_fits(&mut self) {
        self.series.iter_mut().for_each(Series::forget_fits);
    }
}

/// What reading files, drawing plots and calibrating need of a [`Model`].
pub trait RawModel<S: Storage> {
    /// An empty model in the default storage, for code that is generic over the storage.
    fn empty(kind: Kind) -> Self
    where
        S: Default;

    /// What the fit alone predicts for `work`, even if that has been measured.
    fn infer(&mut self, arch: Arch, implementation: usize, work: &Work) -> Prediction;

    /// The series of an architecture and implementation. It is added if it is new.
    fn series_mut(&mut self, arch: Arch, implementation: usize) -> Result<&mut Series<S>, Refused>;

    /// Says that the model came from a file in Granule's format, so that its slow implementations are retried early.
    fn retry_early(&mut self);

    /// How many more samples would calibrate `work`. None would in a model that ignores them.
    fn missing_samples(&self, arch: Arch, implementation: usize, work: &Work) -> u64;
}

impl<S: Storage> RawModel<S> for Model<S> {
    fn empty(kind: Kind) -> Self
    where
        S: Default,
    {
        Self::with_storage(kind, S::default())
    }

    fn infer(&mut self, arch: Arch, implementation: usize, work: &Work) -> Prediction {
        let index = self.find(arch, implementation);
        index.map_or(Prediction::UNKNOWN, |index| self.series[index].infer(&self.settings, work))
    }

    #[inline]
    fn series_mut(&mut self, arch: Arch, implementation: usize) -> Result<&mut Series<S>, Refused> {
        let index = self.find_or_add(arch, implementation)?;
        Ok(&mut self.series[index])
    }

    fn retry_early(&mut self) {
        self.retries_early = true;
    }

    fn missing_samples(&self, arch: Arch, implementation: usize, work: &Work) -> u64 {
        let min_samples = self.min_samples();
        match self.find(arch, implementation).and_then(|index| self.series[index].row_for(work, min_samples))
        {
            _ if self.frozen || !self.settings.kind.learns() => 0,
            // A row from a file may have samples but no mean.
            Some(row) => min_samples.saturating_sub(row.samples()).max(row.micros().is_none().into()),
            None => min_samples,
        }
    }
}

impl<S: Storage> fmt::Debug for Model<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("kind", self.kind())
            .field("series", &self.series())
            .finish_non_exhaustive()
    }
}
