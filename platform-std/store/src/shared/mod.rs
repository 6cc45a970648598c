//! A model that threads share and a pool saves.

mod calibrate;
mod choice;
mod save;

use std::convert::Infallible;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, MutexGuard};
use std::time::Instant;

use granule_core::model::raw::{RawArch, RawModel, UnsavedSamples, given, is_time};
use granule_core::model::{Arch, Axis, Basis, HeapModel, Kind, Prediction, Refused, Unit, Work};
use granule_cost_store::{Folder, warn};
use granule_platform_std::fork::{self, ForkMutex, Rank};

pub use self::calibrate::try_calibrate;
pub use self::choice::RawChoice;
pub use self::save::save_model;
use crate::sample_log::SampleLog;

/// A handle to a model that threads share, usually from `granule::model::shared` or `ThreadPool::model`. Clones
/// share the model. Its methods work as [`Model`](granule_core::model::Model)'s do, under a lock. It outlives its
/// pool, but is no longer saved then.
///
/// ```
/// # mod granule { pub mod model { pub use {granule_core::model::*, granule_store::*}; } }
/// use granule::model::{Arch, HeapModel, Kind, SharedModel, Work};
///
/// let sort = SharedModel::new("sort", HeapModel::new(Kind::Power));
/// let mut keys = vec![3, 1, 2];
/// let work = Work::new().buffer::<i32>(&[keys.len()]);
/// sort.time(Arch::CPU, 0, &work, || keys.sort());
/// assert_eq!(sort.predict(Arch::CPU, 0, &work).samples(), 1);
/// ```
#[derive(Clone)]
pub struct SharedModel(Arc<Shared>);

/// The microseconds of an implementation on an architecture. Unlike the function in a [`Kind`], it may hold data.
pub type CostFunction = Box<dyn Fn(Arch, usize, &Work) -> f64 + Send + Sync + RefUnwindSafe>;

struct Shared {
    symbol: String,
    /// The user's function, if the model is one. That may do anything, so it is never called under the lock.
    function: Option<CostFunction>,
    /// Whether the user has been warned of a guess, and of a full file. They publish nothing, so `Relaxed` will do.
    has_warned_of_guess: AtomicBool,
    has_warned_of_limit: AtomicBool,
    state: ForkMutex<State>,
}

struct State {
    model: HeapModel,
    /// Whether samples are ignored. Under `Calibration::AsNeeded` they are, until a prediction is unknown.
    is_paused: bool,
    /// Whether a name or a unit has changed since the last save.
    has_new_labels: bool,
    /// `fork::count` when the unsaved samples were taken.
    forks: usize,
    log: Option<SampleLog>,
}

impl State {
    #[inline]
    fn predict(&mut self, arch: Arch, implementation: usize, work: &Work) -> Prediction {
        let prediction = self.model.predict(arch, implementation, work);
        self.is_paused &= prediction.basis() != Basis::Unknown;
        prediction
    }

    /// In a forked child, forgets that the inherited samples are unsaved, since the parent will save them.
    #[inline]
    fn notice_fork(&mut self) {
        if self.forks != fork::count() {
            self.forks = fork::count();
            self.model.mark_saved();
            self.log.iter_mut().for_each(SampleLog::discard);
        }
    }

    /// Records a sample in a model that is paused or logged, for which its prediction is needed too. `given` is
    /// the answer of the user's function, if the model is one.
    #[cold]
    #[inline]
    fn predict_and_record(
        &mut self,
        arch: Arch,
        implementation: usize,
        work: &Work,
        micros: f64,
        given: Option<Prediction>,
    ) -> Result<(), Refused> {
        if !is_time(micros) {
            return Err(Refused::Sample);
        }
        let predicted = given.unwrap_or_else(|| self.predict(arch, implementation, work));
        if !self.is_paused {
            self.model.record(arch, implementation, work, micros)?;
        }
        self.log.iter_mut().for_each(|log| log.add(arch, implementation, work, micros, predicted));
        Ok(())
    }
}

impl SharedModel {
    /// A model that belongs to no pool, and is not saved.
    #[inline]
    pub fn new(symbol: &str, model: HeapModel) -> Self {
        Self::saved(symbol, model, None, false, None)
    }

    #[inline]
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    /// The answer of the user's function, if the model is one.
    #[inline]
    fn ask_function(&self, arch: Arch, implementation: usize, work: &Work) -> Option<Prediction> {
        self.0.function.as_ref().map(|cost| given(cost(arch, implementation, work)))
    }

    /// The name that the model is saved under.
    pub fn symbol(&self) -> &str {
        &self.0.symbol
    }

    /// Records that `work` took `micros`.
    ///
    /// # Errors
    ///
    /// If the time is zero, negative or not finite, or there is no room. No estimate has changed then.
    #[inline]
    pub fn record(&self, arch: Arch, implementation: usize, work: &Work, micros: f64) -> Result<(), Refused> {
        let given = self.ask_function(arch, implementation, work);
        let mut state = self.state();
        state.notice_fork();
        if state.is_paused || state.log.is_some() {
            return state.predict_and_record(arch, implementation, work, micros, given);
        }
        state.model.record(arch, implementation, work, micros)
    }

    /// Calls `op`, and records how long it took. Nothing is recorded if it panics.
    pub fn time<R>(&self, arch: Arch, implementation: usize, work: &Work, op: impl FnOnce() -> R) -> R {
        let Ok(result) = self.time_scaled(arch, implementation, work, 1.0, || Ok::<_, Infallible>(op()));
        result
    }

    /// How long `work` should take.
    #[inline]
    pub fn predict(&self, arch: Arch, implementation: usize, work: &Work) -> Prediction {
        self.ask_function(arch, implementation, work)
            .unwrap_or_else(|| self.state().predict(arch, implementation, work))
    }

    /// How long the measured task with this [`footprint`](Work::footprint) should take. A cost function does not answer this.
    #[inline]
    pub fn predict_footprint(&self, arch: Arch, implementation: usize, footprint: u32) -> Prediction {
        self.with_model(|model| model.predict_footprint(arch, implementation, footprint))
            .unwrap_or(given(f64::NAN))
    }

    /// The coefficients of the fit along `axis`; see [`Model::coefficients`](granule_core::model::Model::coefficients).
    #[inline]
    pub fn coefficients(&self, arch: Arch, implementation: usize, axis: Axis) -> Option<Vec<f64>> {
        Some(self.state().model.coefficients(arch, implementation, axis)?.to_vec())
    }

    /// How many samples calibrate a task: 10 unless set.
    #[inline]
    pub fn min_samples(&self) -> u64 {
        self.state().model.min_samples()
    }

    /// Sets how many samples calibrate a task. 0 is taken as 1.
    #[inline]
    pub fn set_min_samples(&self, samples: u64) {
        self.state().model.set_min_samples(samples);
    }

    /// Whether the model ignores samples.
    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.state().model.is_frozen()
    }

    /// A frozen model ignores samples, so every prediction and choice stays the same.
    #[inline]
    pub fn set_frozen(&self, frozen: bool) {
        self.state().model.set_frozen(frozen);
    }

    /// Names an implementation on an architecture, for tables and plots. The name may be any text, and is saved with the
    /// model. An implementation that [`record`](Self::record) has no room for stays unnamed.
    #[inline]
    pub fn set_name(&self, arch: Arch, implementation: usize, name: &str) {
        let state = &mut *self.state();
        let is_same = state
            .model
            .series_mut(arch, implementation)
            .is_ok_and(|series| series.name().unwrap_or("") == name);
        state.has_new_labels |= !is_same && state.model.set_name(arch, implementation, name).is_ok();
    }

    /// Says what its samples measure, which is saved with the model. No number is converted.
    #[inline]
    pub fn set_unit(&self, unit: Unit) {
        let state = &mut *self.state();
        state.has_new_labels |= state.model.unit() != unit;
        state.model.set_unit(unit);
    }

    /// Says what its tasks' sizes count, such as `"keys"`, which is saved with the model. Buffers need none: theirs are bytes.
    #[inline]
    pub fn set_size_unit(&self, unit: &str) {
        let state = &mut *self.state();
        let is_same = state.model.size_unit().unwrap_or("") == unit;
        state.has_new_labels |= !is_same && state.model.set_size_unit(unit).is_ok();
    }

    /// A copy of the model as it is now.
    #[inline]
    pub fn snapshot(&self) -> HeapModel {
        self.state().model.clone()
    }
}

/// What Granule's own crates need to make and use a [`SharedModel`].
pub trait RawSharedModel {
    /// A model that a pool saves. With `is_paused`, it records nothing until it is asked something that it cannot
    /// answer. With a `log`, every sample is also appended to a file in that folder. A `cost` replaces the model's kind.
    fn saved(
        symbol: &str,
        model: HeapModel,
        cost: Option<CostFunction>,
        is_paused: bool,
        log: Option<&Folder>,
    ) -> Self;

    /// Like [`SharedModel::time`], but it records the time multiplied by `scale`, and nothing if `op` fails.
    fn time_scaled<R, E>(
        &self,
        arch: Arch,
        implementation: usize,
        work: &Work,
        scale: f64,
        op: impl FnOnce() -> Result<R, E>,
    ) -> Result<R, E>;

    /// Warns that a frozen run must choose an implementation for `work` without having measured it. Each model warns once.
    fn warn_of_guess(&self, work: &Work);

    /// Calls `op` with the model under its lock, unless it is a function of the user's. An unknown prediction there
    /// ends no pause.
    fn with_model<R>(&self, op: impl FnOnce(&mut HeapModel) -> R) -> Option<R>;

    /// Whether it records nothing until it is asked something that it cannot answer.
    fn is_paused(&self) -> bool;

    /// Has a model that is paused record from now on.
    fn unpause(&self);
}

impl RawSharedModel for SharedModel {
    fn saved(
        symbol: &str,
        mut model: HeapModel,
        cost: Option<CostFunction>,
        is_paused: bool,
        log: Option<&Folder>,
    ) -> Self {
        if cost.is_some() {
            // The model under the lock is never asked for a time, but it must ignore samples.
            model.set_kind(Kind::PerArch(|_, _, _| f64::NAN));
        }
        let function = cost.or_else(|| match *model.kind() {
            Kind::Common(cost) => Some(Box::new(move |arch, _, work| cost(work) / arch.speed())),
            Kind::PerArch(cost) => Some(Box::new(cost)),
            _ => None,
        });
        let state = State {
            model,
            is_paused,
            has_new_labels: false,
            forks: fork::count(),
            log: log.map(|folder| SampleLog::new(folder, symbol)),
        };
        Self(Arc::new(Shared {
            symbol: symbol.into(),
            function,
            has_warned_of_guess: AtomicBool::new(false),
            has_warned_of_limit: AtomicBool::new(false),
            state: ForkMutex::new(Rank::Inner, state),
        }))
    }

    fn time_scaled<R, E>(
        &self,
        arch: Arch,
        implementation: usize,
        work: &Work,
        scale: f64,
        op: impl FnOnce() -> Result<R, E>,
    ) -> Result<R, E> {
        // On some other targets, reading the clock panics.
        let started = cfg!(any(unix, windows)).then(Instant::now);
        let result = op()?;
        if let Some(started) = started {
            // A model that is full only stops learning.
            let _ = self.record(arch, implementation, work, micros_since(started) * scale);
        }
        Ok(result)
    }

    fn with_model<R>(&self, op: impl FnOnce(&mut HeapModel) -> R) -> Option<R> {
        self.0.function.is_none().then(|| op(&mut self.state().model))
    }

    #[inline]
    fn is_paused(&self) -> bool {
        self.state().is_paused
    }

    #[inline]
    fn unpause(&self) {
        self.state().is_paused = false;
    }

    #[cold]
    #[inline]
    fn warn_of_guess(&self, work: &Work) {
        if !self.0.has_warned_of_guess.swap(true, Ordering::Relaxed) {
            warn(format_args!(
                "the model {:?} is frozen with too few samples of a task of size {}, so its choice is a guess; \
                 to measure such tasks, call `calibrate` for them in a run that is not frozen (GRANULE_CALIBRATE=learn)",
                self.symbol(),
                work.size()
            ));
        }
    }
}

/// The time since `started`, as a sample. It is positive even if a coarse clock has not moved.
#[inline]
pub fn micros_since(started: Instant) -> f64 {
    (started.elapsed().as_secs_f64() * 1e6).max(1e-3)
}

impl fmt::Debug for SharedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedModel").field("symbol", &self.symbol()).finish_non_exhaustive()
    }
}
