//! What the feature `store` adds to a pool and its builder.

use std::path::PathBuf;
use std::sync::Arc;

use granule_platform_std::Files;
use granule_store::raw::CostFunction;

use super::embedded::Table;
use super::{Calibration, FileError, Kind, SharedModel, Store};
use crate::builder::ThreadPoolBuilder;
use crate::persistence::Place;
use crate::thread_pool::ThreadPool;

impl ThreadPoolBuilder {
    /// Loads and saves models, loop costs and kappas in `dir`, whatever `GRANULE_MODEL_DIR` says.
    ///
    /// They are saved when the pool is dropped, when the process exits normally, and by
    /// [`ThreadPool::save`](crate::ThreadPool::save). A file that cannot be read or written costs one warning.
    pub fn model_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.store.place = Place::Dir(dir.into());
        self
    }

    /// With `true`, like [`model_dir`](Self::model_dir) in [`Store::default_dir`]. With `false`, no file is
    /// touched. If neither is called, there is a store only if `GRANULE_MODEL_DIR` is set.
    #[inline]
    pub fn model_store(mut self, wanted: bool) -> Self {
        self.store.place = if wanted { Place::Default } else { Place::Nowhere };
        self
    }

    /// Has the store lock, write and name its files as `files` says, in place of the target's own platform.
    pub fn model_files(mut self, files: impl Files + 'static) -> Self {
        self.store.files = Some(Arc::new(files));
        self
    }

    /// Overrides `GRANULE_CALIBRATE`.
    #[inline]
    pub fn calibration(mut self, calibration: Calibration) -> Self {
        self.store.calibration = Some(calibration);
        self
    }

    /// Whether each model's samples are also appended to a table in the store. It overrides
    /// `GRANULE_LOG_SAMPLES`.
    #[inline]
    pub fn log_samples(mut self, wanted: bool) -> Self {
        self.store.log_samples = Some(wanted);
        self
    }

    /// Starts from a table that `granule model embed` wrote, for whatever the store does not have.
    #[inline]
    pub fn embedded_models(mut self, table: Table) -> Self {
        self.store.table = Some(table);
        self
    }
}

impl ThreadPool {
    /// This pool's model called `symbol`, which may be any text. The first call loads it from the store, if there
    /// is one, and sets its kind; later calls give the same model. Keep the handle rather than asking again.
    #[inline]
    pub fn model(&self, symbol: &str, kind: Kind) -> SharedModel {
        self.persistence.model(symbol, kind, None).0
    }

    /// Where it loads and saves, if anywhere.
    #[inline]
    pub fn store(&self) -> Option<&Store> {
        self.persistence.store()
    }

    /// Adds the samples taken since the last save to the store, with the loop costs and kappas. It does nothing
    /// without a store, or if frozen.
    ///
    /// # Errors
    ///
    /// The first file that could not be saved. The others have been, and its samples wait for the next save.
    #[inline]
    pub fn save(&self) -> Result<(), FileError> {
        self.persistence.save()
    }
}

/// As [`ThreadPool::model`], unless `pool` has that model already. A `cost` replaces the `kind`.
#[inline]
pub fn new_model(
    pool: &ThreadPool,
    symbol: &str,
    kind: Kind,
    cost: Option<CostFunction>,
) -> Option<SharedModel> {
    let (model, is_new) = pool.persistence.model(symbol, kind, cost);
    is_new.then_some(model)
}

/// Drops `pool`, and returns the outcome of its last save.
///
/// # Errors
///
/// As [`ThreadPool::save`].
#[inline]
pub fn close(pool: ThreadPool) -> Result<(), FileError> {
    pool.shut_down();
    pool.persistence.close()
}
