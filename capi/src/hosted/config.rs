//! The settings of a context.

use std::env;
use std::ffi::{CStr, c_char, c_int};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use super::write_line;
use crate::status::{Failure, Outcome, enter, given};

/// Settings for new contexts. One thread at a time may change it. Not freestanding.
#[derive(Clone, Debug)]
pub struct Config {
    pub(super) threads: usize,
    pub(super) profiling: bool,
    pub(super) debugging: bool,
    pub(super) logging: bool,
    pub(super) reproducible: bool,
    pub(super) model_dir: Option<PathBuf>,
}

impl Config {
    pub(super) fn new() -> Self {
        let reproducible = reproducible_by_environment();
        Self { threads: 0, profiling: false, debugging: false, logging: false, reproducible, model_dir: None }
    }
}

fn reproducible_by_environment() -> bool {
    /// `Relaxed`: it publishes nothing.
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    let value = env::var_os("GRANULE_REPRODUCIBLE").unwrap_or_default();
    match value.to_string_lossy().trim() {
        "1" => return true,
        "0" | "" => {}
        _ if HAS_WARNED.swap(true, Ordering::Relaxed) => {}
        _ => write_line(format_args!("ignoring GRANULE_REPRODUCIBLE={value:?}: expected 0 or 1")),
    }
    false
}

fn change(config: Option<&mut Config>, change: impl FnOnce(&mut Config) -> Outcome) -> c_int {
    enter(|| change(given(config, c"the config is null")?))
}

fn set(config: Option<&mut Config>, flag: fn(&mut Config) -> &mut bool, on: bool) -> c_int {
    enter(|| given(config, c"the config is null").map(|config| *flag(config) = on))
}

/// The default settings. Never null.
#[unsafe(no_mangle)]
pub extern "C" fn granule_config_new() -> Box<Config> {
    Box::new(Config::new())
}

/// Frees a config, or ignores null. Contexts made from it are not affected.
#[unsafe(no_mangle)]
pub extern "C" fn granule_config_free(config: Option<Box<Config>>) {
    drop(config);
}

/// How many threads work on a loop, its caller included: up to 4096. With 0, the default, it is
/// `GRANULE_NUM_THREADS` or `RAYON_NUM_THREADS`, or else the CPUs that the process's affinity and quota allow.
#[unsafe(no_mangle)]
pub extern "C" fn granule_config_set_threads(config: Option<&mut Config>, threads: c_int) -> c_int {
    change(config, |config| {
        let allowed = usize::try_from(threads).ok().filter(|&threads| threads <= granule::max_num_threads());
        config.threads =
            allowed.ok_or_else(|| Failure::refused(c"the threads must be 0 to 4096", threads))?;
        Ok(())
    })
}

/// Whether the context profiles its loops from the start, for `granule_context_report`.
#[unsafe(no_mangle)]
pub extern "C" fn granule_config_set_profiling(config: Option<&mut Config>, on: bool) -> c_int {
    set(config, |config| &mut config.profiling, on)
}

/// Whether to write a line to standard error as the context starts and ends, for each new site, and for each
/// call that a callback stops.
#[unsafe(no_mangle)]
pub extern "C" fn granule_config_set_logging(config: Option<&mut Config>, on: bool) -> c_int {
    set(config, |config| &mut config.logging, on)
}

/// Whether to log, and also to write a line for every call, with its version and subtasks.
#[unsafe(no_mangle)]
pub extern "C" fn granule_config_set_debugging(config: Option<&mut Config>, on: bool) -> c_int {
    set(config, |config| &mut config.debugging, on)
}

/// Whether `granule_reduce` and `granule_prepare` cut by the length alone, so that floating-point results have
/// the same bits whatever the threads and the timing. `granule_for` is not affected. The default is whether
/// `GRANULE_REPRODUCIBLE` is 1.
#[unsafe(no_mangle)]
pub extern "C" fn granule_config_set_reproducible(config: Option<&mut Config>, on: bool) -> c_int {
    set(config, |config| &mut config.reproducible, on)
}

/// The folder that costs and models are loaded from and saved to. The path is copied; on Windows it is UTF-8.
/// The default is `GRANULE_MODEL_DIR`, and without either no file is touched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_config_set_model_dir(
    config: Option<&mut Config>,
    path: *const c_char,
) -> c_int {
    change(config, |config| {
        // SAFETY: the header requires text to be null or a C string that lasts for the call.
        let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) });
        let path = given(path.filter(|path| !path.is_empty()), c"the path is null or empty")?;
        #[cfg(unix)]
        let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes());
        #[cfg(not(unix))]
        let path = given(path.to_str().ok(), c"the path is not UTF-8")?;
        config.model_dir = Some(path.into());
        Ok(())
    })
}
