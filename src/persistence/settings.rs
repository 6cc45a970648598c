//! What a builder or the environment says about the store.

use std::ffi::OsStr;
use std::path::PathBuf;

use granule_core::model::embedded::Table;
use granule_runtime::environment::{Variable, warn};

use super::store::{Store, dir_from_environment};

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

/// Where a builder has been told that the store is.
#[derive(Default)]
pub(crate) enum Place {
    /// In `GRANULE_MODEL_DIR`, if that is set.
    #[default]
    IfNamed,
    /// In [`Store::default_dir`].
    Default,
    Dir(PathBuf),
    Nowhere,
}

/// What a builder has been told. The environment decides what is `None`.
#[derive(Default)]
pub(crate) struct Settings {
    pub(crate) place: Place,
    pub(crate) calibration: Option<Calibration>,
    pub(crate) log_samples: Option<bool>,
    pub(crate) table: Option<Table>,
}

impl Settings {
    pub(super) fn store(&self) -> Option<Store> {
        let dir = match &self.place {
            Place::IfNamed => &dir_from_environment()?,
            Place::Default => &Store::default_dir().or_else(|| {
                warn(format_args!(
                    "models will not be saved: there is no cache folder; set GRANULE_MODEL_DIR"
                ));
                None
            })?,
            Place::Dir(dir) => dir,
            Place::Nowhere => return None,
        };
        Some(Store::new(dir))
    }

    pub(super) fn calibration(&self) -> Calibration {
        self.calibration.or_else(calibration_from_environment).unwrap_or_default()
    }

    pub(super) fn logs_samples(&self) -> bool {
        self.log_samples.or_else(log_from_environment).unwrap_or(false)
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
    let parse = |value: &OsStr| match value.to_str()?.trim() {
        "0" => Some(false),
        "1" => Some(true),
        _ => None,
    };
    VARIABLE.read("0 or 1", parse)
}
