//! The pool that loops use when no other is installed.

use std::sync::OnceLock;

use granule_core::platform::Local;
use granule_core::raw::RawPool;
use granule_platform_std::{Guest, fork};

use crate::builder::Cause;
use crate::native::Native;
use crate::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

static OWNER: OnceLock<ThreadPool> = OnceLock::new();

/// The global pool, which this starts if need be.
pub(crate) fn pool() -> &'static ThreadPool {
    get_or_start(|| ThreadPoolBuilder::new().start())
}

fn get_or_start(start: impl FnOnce() -> ThreadPool) -> &'static ThreadPool {
    OWNER.get().unwrap_or_else(|| {
        // The pool is never freed, as any thread may keep a reference to it. A plug-in that was really unloaded would
        // therefore leak one with each load.
        Native::stay_loaded();
        fork::get_or_init(&OWNER, start)
    })
}

pub(crate) fn is(pool: &ThreadPool) -> bool {
    OWNER.get().is_some_and(|global| std::ptr::eq(global, pool))
}

pub(crate) fn initialise(start: impl FnOnce() -> ThreadPool) -> Result<(), ThreadPoolBuildError> {
    let mut outcome = Err(ThreadPoolBuildError(Cause::GlobalPoolExists));
    get_or_start(|| {
        outcome = Ok(());
        start()
    });
    outcome
}

/// Keeps the global pool from ever starting a thread. Loops outside [`ThreadPool::install`] then run on their
/// callers, whatever `GRANULE_NUM_THREADS` says.
///
/// # Errors
///
/// If the global pool has been used, built or forbidden before.
pub fn forbid_global_pool() -> Result<(), ThreadPoolBuildError> {
    ThreadPoolBuilder::new().num_threads(1).build_global()
}

/// Makes the global pool this thread's default.
#[cold]
pub(crate) fn adopt(local: &Local) {
    static POOL: OnceLock<RawPool<'static>> = OnceLock::new();
    let owner = pool();
    granule_core::raw::set_default_pool(local, fork::get_or_init(&POOL, || owner.pool()));
}
