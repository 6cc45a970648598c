//! What a builder or the environment says about the store.

use std::path::PathBuf;

use granule_core::model::embedded::Table;
use granule_cost_store::Session;
use granule_cost_store::settings::{Calibration, calibration_from_environment, dir_from_environment};
use granule_runtime::environment::{Variable, warn};

use super::store::Store;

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
    pub(super) fn session(&self) -> Session {
        let folder = self.store().map(|store| store.folder);
        Session::new(folder, self.calibration.or_else(calibration_from_environment).unwrap_or_default())
    }

    fn store(&self) -> Option<Store> {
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

    pub(super) fn logs_samples(&self) -> bool {
        self.log_samples.or_else(log_from_environment).unwrap_or(false)
    }
}

fn log_from_environment() -> Option<bool> {
    static VARIABLE: Variable = Variable::new("GRANULE_LOG_SAMPLES");
    VARIABLE.read_switch()
}
