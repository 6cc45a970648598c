//! A model that threads share and a pool saves.

use std::fmt;
use std::sync::{Arc, MutexGuard};
use std::time::Instant;

use granule_core::model::raw::{UnsavedSamples, is_time};
use granule_core::model::{
    Arch, Basis, HeapModel, InlineModel, Kind, MAX_IMPLEMENTATIONS, Prediction, Refused, Work,
};
use granule_cost_store::{FileError, Folder};
use granule_platform_std::fork::{self, ForkMutex, Rank};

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

struct Shared {
    symbol: String,
    /// The kind, if it is a function of the user's. That may do anything, so it is never called under the lock.
    function: Option<Kind>,
    state: ForkMutex<State>,
}

struct State {
    model: HeapModel,
    /// Whether samples are ignored. Under `Calibration::AsNeeded` they are, until a prediction is unknown.
    is_paused: bool,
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
        Self::saved(symbol, model, false, None)
    }

    #[inline]
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock()
    }

    /// The answer of the user's function, if the model is one.
    #[inline]
    fn ask_function<R>(&self, question: impl FnOnce(&mut InlineModel<1, 1>) -> R) -> Option<R> {
        self.0.function.as_ref().map(|kind| question(&mut InlineModel::new(*kind)))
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
        let given = self.ask_function(|model| model.predict(arch, implementation, work));
        let mut state = self.state();
        state.notice_fork();
        if state.is_paused || state.log.is_some() {
            return state.predict_and_record(arch, implementation, work, micros, given);
        }
        state.model.record(arch, implementation, work, micros)
    }

    /// Calls `op`, and records how long it took. Nothing is recorded if it panics.
    pub fn time<R>(&self, arch: Arch, implementation: usize, work: &Work, op: impl FnOnce() -> R) -> R {
        self.time_scaled(arch, implementation, work, 1.0, op)
    }

    /// How long `work` should take.
    #[inline]
    pub fn predict(&self, arch: Arch, implementation: usize, work: &Work) -> Prediction {
        self.ask_function(|model| model.predict(arch, implementation, work))
            .unwrap_or_else(|| self.state().predict(arch, implementation, work))
    }

    /// Which of the implementations `0..count` to run and record next; see [`Model::choose`](granule_core::model::Model::choose).
    #[inline]
    pub fn choose(&self, arch: Arch, count: usize, work: &Work) -> usize {
        if let Some(choice) = self.ask_function(|model| model.choose(arch, count, work)) {
            return choice;
        }
        let mut state = self.state();
        if state.is_paused {
            (0..count.min(MAX_IMPLEMENTATIONS)).for_each(|each| _ = state.predict(arch, each, work));
        }
        match state.is_paused {
            true => state.model.fastest(arch, count, work).unwrap_or(0),
            false => state.model.choose(arch, count, work),
        }
    }

    /// Which of the implementations `0..count` is expected to be fastest, if anything is known of any.
    #[inline]
    pub fn fastest(&self, arch: Arch, count: usize, work: &Work) -> Option<usize> {
        self.ask_function(|model| model.fastest(arch, count, work))
            .unwrap_or_else(|| self.state().model.fastest(arch, count, work))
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

    /// A copy of the model as it is now.
    #[inline]
    pub fn snapshot(&self) -> HeapModel {
        self.state().model.clone()
    }
}

/// What a pool needs to load and save a [`SharedModel`].
pub trait RawSharedModel {
    /// A model that a pool saves. With `is_paused`, it records nothing until it is asked something that it cannot
    /// answer. With a `log`, every sample is also appended to a file in that folder.
    fn saved(symbol: &str, model: HeapModel, is_paused: bool, log: Option<&Folder>) -> Self;

    /// Like [`SharedModel::time`], but it records the time multiplied by `scale`.
    fn time_scaled<R>(
        &self,
        arch: Arch,
        implementation: usize,
        work: &Work,
        scale: f64,
        op: impl FnOnce() -> R,
    ) -> R;

    /// Returns a copy of the model if it has samples to save, and counts them as saved. It also writes out the
    /// sample log, and returns the outcome of that.
    fn take_unsaved(&self) -> (Option<HeapModel>, Result<(), FileError>);

    /// Counts the samples of a `copy` from `take_unsaved` as unsaved again, after saving it has failed.
    fn restore_unsaved(&self, copy: &HeapModel);
}

impl RawSharedModel for SharedModel {
    fn saved(symbol: &str, model: HeapModel, is_paused: bool, log: Option<&Folder>) -> Self {
        let function = Some(*model.kind()).filter(|kind| matches!(kind, Kind::Common(_) | Kind::PerArch(_)));
        let state = State {
            model,
            is_paused,
            forks: fork::count(),
            log: log.map(|folder| SampleLog::new(folder, symbol)),
        };
        Self(Arc::new(Shared { symbol: symbol.into(), function, state: ForkMutex::new(Rank::Inner, state) }))
    }

    fn time_scaled<R>(
        &self,
        arch: Arch,
        implementation: usize,
        work: &Work,
        scale: f64,
        op: impl FnOnce() -> R,
    ) -> R {
        // On some other targets, reading the clock panics.
        let started = cfg!(any(unix, windows)).then(Instant::now);
        let result = op();
        if let Some(started) = started {
            // A coarse clock may not have moved. A model that is full only stops learning.
            let micros = (started.elapsed().as_secs_f64() * 1e6).max(1e-3);
            let _ = self.record(arch, implementation, work, micros * scale);
        }
        result
    }

    #[inline]
    fn take_unsaved(&self) -> (Option<HeapModel>, Result<(), FileError>) {
        let mut state = self.state();
        state.notice_fork();
        let copy = state.model.has_unsaved().then(|| state.model.clone());
        state.model.mark_saved();
        (copy, state.log.as_mut().map_or(Ok(()), SampleLog::flush))
    }

    #[inline]
    fn restore_unsaved(&self, copy: &HeapModel) {
        self.state().model.mark_unsaved(copy);
    }
}

impl fmt::Debug for SharedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedModel").field("symbol", &self.symbol()).finish_non_exhaustive()
    }
}
