//! What a builder or the environment says about the store.

use std::path::PathBuf;
use std::sync::Arc;

use granule_core::model::embedded::Table;
use granule_cost_store::settings::{
    Calibration, calibration_from_environment, dir_from_environment, machine_folder,
};
use granule_cost_store::{Folder, Session};
use granule_platform_std::Files;
use granule_runtime::Native;
use granule_runtime::environment::{Variable, warn};

use super::store::default_dir;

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
    pub(crate) files: Option<Arc<dyn Files>>,
}

impl Settings {
    pub(super) fn session(&self) -> Session {
        Session::new(
            self.folder(),
            self.calibration.or_else(calibration_from_environment).unwrap_or_default(),
        )
    }

    fn folder(&self) -> Option<Folder> {
        let files = || self.files.clone().unwrap_or_else(|| Arc::new(Native::default()));
        let dir = match &self.place {
            Place::IfNamed => &dir_from_environment()?,
            Place::Default => &default_dir(&*files()).or_else(|| {
                warn(format_args!(
                    "models will not be saved: there is no cache folder; set GRANULE_MODEL_DIR"
                ));
                None
            })?,
            Place::Dir(dir) => dir,
            Place::Nowhere => return None,
        };
        Some(machine_folder(dir, files()))
    }

    pub(super) fn logs_samples(&self) -> bool {
        self.log_samples.or_else(log_from_environment).unwrap_or(false)
    }
}

fn log_from_environment() -> Option<bool> {
    static VARIABLE: Variable = Variable::new("GRANULE_LOG_SAMPLES");
    VARIABLE.read_switch()
}
