//! What the environment says about the store.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use granule_platform_std::Files;
use granule_runtime::environment::Variable;

use crate::folder::Folder;
use crate::name::machine_key;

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

/// What `GRANULE_CALIBRATE` says.
pub fn calibration_from_environment() -> Option<Calibration> {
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

/// What `GRANULE_MODEL_DIR` says.
pub fn dir_from_environment() -> Option<PathBuf> {
    static MODEL_DIR: Variable = Variable::new("GRANULE_MODEL_DIR");
    MODEL_DIR.read("a folder", |path| Some(path.into()))
}

/// This machine's folder in the store `dir`. It is named by `GRANULE_HOSTNAME`, or else after the processor.
pub fn machine_folder(dir: &Path, files: Arc<dyn Files>) -> Folder {
    static HOSTNAME: Variable = Variable::new("GRANULE_HOSTNAME");
    let machine = HOSTNAME.read("text", |name| Some(name.to_str()?.trim().into()));
    Folder::new(dir, &machine.unwrap_or_else(|| machine_key(&*files)), files)
}
