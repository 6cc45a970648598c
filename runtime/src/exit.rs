//! Saves models and writes profiles when the process ends normally, for the pools that are still alive then.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::{ffi, mem};

use granule_platform_std::fork::{self, without_forks};
use granule_platform_std::{OsHooks, ignore_panic};

use crate::environment::warn;
use crate::native::Native;

/// Something to do at exit, unless it has been dropped by then.
pub trait ExitHook: Send + Sync {
    /// Does it. Other threads may still be running.
    fn at_exit(&self);
}

/// Locked only within `without_forks`.
static HOOKS: Mutex<Vec<Weak<dyn ExitHook>>> = Mutex::new(Vec::new());

unsafe extern "C" {
    /// ISO C's `atexit`. It calls back on a return from `main` and on `exit`, or when this library is unloaded.
    safe fn atexit(callback: extern "C" fn()) -> ffi::c_int;
}

fn hooks() -> MutexGuard<'static, Vec<Weak<dyn ExitHook>>> {
    HOOKS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Has `hook` run at exit. Hooks run in the reverse of the order in which they were registered.
pub fn register(hook: Weak<dyn ExitHook>) {
    static REGISTRATION: OnceLock<ffi::c_int> = OnceLock::new();
    if cfg!(any(unix, windows)) {
        fork::get_or_init(&REGISTRATION, || {
            Native::at_direct_exit(run_hooks);
            atexit(run_hooks)
        });
    }
    without_forks(|| {
        let mut hooks = hooks();
        hooks.retain(|hook| hook.strong_count() > 0);
        hooks.push(hook);
    });
}

extern "C" fn run_hooks() {
    // The process may call this twice as it ends. Relaxed: the flag publishes nothing.
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    if HAS_RUN.swap(true, Ordering::Relaxed) {
        return;
    }
    // A killed thread never releases its lock, and may have left what that lock guards half changed.
    if Native::is_last_thread() && fork::is_any_lock_held() {
        return warn(format_args!("the process ended in the middle of a call; no model or profile is saved"));
    }
    let mut hooks = without_forks(|| mem::take(&mut *hooks()));
    while let Some(hook) = hooks.pop() {
        if let Some(hook) = hook.upgrade() {
            // A hook's panic has been printed, and must not change how the program ends.
            ignore_panic(|| hook.at_exit());
        }
    }
}
