//! What a builder or the environment says about the store.

use std::ffi::OsStr;
use std::path::PathBuf;

use super::Store;
use super::embedded::Table;
use super::persistence::Persistence;
use super::store::dir_from_environment;
use crate::ThreadPoolBuilder;
use granule_runtime::environment::{Variable, warn};

/// Whether a pool loads, learns and saves. `GRANULE_CALIBRATE` takes the names and numbers in brackets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Calibration {
    /// Load, go on learning, and save (`learn`, `1`).
    #[default]
    Learn,
    /// Load, and change neither the models nor any file (`frozen`). Loops still adapt within the run.
    Frozen,
    /// Start from nothing, and delete each model's file when it is first used (`reset`, `2`).
    Reset,
    /// Load, and leave each model as it is until it cannot answer; then learn and save it (`0`).
    AsNeeded,
}

#[derive(Debug, Default)]
enum Place {
    #[default]
    IfNamed,
    Default,
    Dir(PathBuf),
    Nowhere,
}

#[derive(Debug, Default)]
pub(crate) struct Settings {
    place: Place,
    calibration: Option<Calibration>,
    log_samples: Option<bool>,
    table: Option<Table>,
}

impl Settings {
    /// Applies the environment's defaults. The result holds the pool's models even if there is no store.
    pub(crate) fn open(self) -> Persistence {
        let dir = match self.place {
            Place::IfNamed => dir_from_environment(),
            Place::Default => Store::default_dir().or_else(|| {
                warn(format_args!(
                    "models will not be saved: there is no cache folder; set GRANULE_MODEL_DIR"
                ));
                None
            }),
            Place::Dir(dir) => Some(dir),
            Place::Nowhere => None,
        };
        let calibration = self.calibration.or_else(calibration_from_environment).unwrap_or_default();
        let log_samples = self.log_samples.or_else(log_from_environment).unwrap_or(false);
        Persistence::new(dir.map(Store::new), calibration, log_samples, self.table)
    }
}

fn calibration_from_environment() -> Option<Calibration> {
    static VARIABLE: Variable = Variable::new("GRANULE_CALIBRATE");
    let parse = |value: &OsStr| match value.to_str()?.trim().to_ascii_lowercase().as_str() {
        "frozen" => Some(Calibration::Frozen),
        "0" => Some(Calibration::AsNeeded),
        "learn" | "1" => Some(Calibration::Learn),
        "reset" | "2" => Some(Calibration::Reset),
        _ => None,
    };
    VARIABLE.read("frozen, learn, reset, 0, 1 or 2", parse)
}

fn log_from_environment() -> Option<bool> {
    static VARIABLE: Variable = Variable::new("GRANULE_LOG_SAMPLES");
    VARIABLE
        .read("0 or 1", |value| {
            ["0", "1"].iter().position(|text| Some(*text) == value.to_str().map(str::trim))
        })
        .map(|position| position == 1)
}

impl ThreadPoolBuilder {
    /// Loads and saves models, loop costs and kappas in `dir`, whatever `GRANULE_MODEL_DIR` says.
    ///
    /// They are saved when the pool is dropped, when the process exits normally, and by
    /// [`ThreadPool::save`](crate::ThreadPool::save). A file that cannot be read or written costs one warning. On
    /// Windows, `std::process::exit` skips the saving at exit, so save before calling it.
    pub fn model_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.store.place = Place::Dir(dir.into());
        self
    }

    /// With `true`, like [`model_dir`](Self::model_dir) in [`Store::default_dir`]. With `false`, no file is
    /// touched. If neither is called, there is a store only if `GRANULE_MODEL_DIR` is set.
    pub fn model_store(mut self, wanted: bool) -> Self {
        self.store.place = if wanted { Place::Default } else { Place::Nowhere };
        self
    }

    /// Overrides `GRANULE_CALIBRATE`.
    pub fn calibration(mut self, calibration: Calibration) -> Self {
        self.store.calibration = Some(calibration);
        self
    }

    /// Whether each model's samples are also appended to a table in the store. It overrides
    /// `GRANULE_LOG_SAMPLES`.
    pub fn log_samples(mut self, wanted: bool) -> Self {
        self.store.log_samples = Some(wanted);
        self
    }

    /// Starts from a table that `granule model embed` wrote, for whatever the store does not have.
    pub fn embedded_models(mut self, table: Table) -> Self {
        self.store.table = Some(table);
        self
    }
}
