//! The pool that loops use when no other is installed. It is never freed, as any thread may keep a reference to it.

use std::sync::{Arc, OnceLock};

use granule_platform_std::{OsHooks, fork};
use granule_scheduler::platform::Local;
use granule_scheduler::raw::{self, RawPool};

use crate::config::Config;
use crate::error::{Cause, ThreadPoolBuildError};
use crate::native::Native;
use crate::pool::{AsRawPool, Pool, Size, Storage};

/// The error for a program that configures the global pool too late.
pub const ALREADY_STARTED: ThreadPoolBuildError = ThreadPoolBuildError(Cause::GlobalPoolExists);

static GLOBAL: OnceLock<Arc<Pool>> = OnceLock::new();

/// The global pool. If there is none yet, this starts it as [`Pool::start`] would. Otherwise it ignores its arguments,
/// so a caller that needs to know which happened can see whether `prepare` was called.
pub fn get_or_start(config: Config, prepare: &mut dyn FnMut(&mut Storage)) -> &'static Arc<Pool> {
    fork::get_or_init(&GLOBAL, || Pool::start_with_size(Size::global(&config), config, prepare).0)
}

/// Makes `pool` the global one, unless there is one already, and returns whether it did.
#[inline]
pub fn set(pool: &Arc<Pool>) -> bool {
    Arc::ptr_eq(fork::get_or_init(&GLOBAL, || Arc::clone(pool)), pool)
}

/// The global pool, if it has been started.
#[inline]
pub fn get() -> Option<&'static Arc<Pool>> {
    GLOBAL.get()
}

/// Call this before starting the global pool, while holding no lock. It keeps a plug-in loaded, which would otherwise
/// leak one pool each time that it is loaded.
pub fn stay_loaded() {
    Native::stay_loaded();
}

/// Whether `pool` is the global one.
#[inline]
pub fn is(pool: &Pool) -> bool {
    GLOBAL.get().is_some_and(|global| std::ptr::eq(&**global, pool))
}

/// Makes the global pool the default of the thread that owns `local`. `start` starts that pool if need be.
#[cold]
pub fn use_on_thread(local: &Local, start: fn() -> &'static Arc<Pool>) {
    static VIEW: OnceLock<RawPool<'static>> = OnceLock::new();
    let pool = start();
    raw::set_global_pool(local, fork::get_or_init(&VIEW, || pool.pool()));
}
