//! The pool that loops use when no other is installed.

use std::sync::{Arc, OnceLock};

use granule_platform_std::fork;
use granule_runtime::{Pool, StartGlobal, global};

use crate::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

/// The runtime's global pool, together with its models.
static GLOBAL: OnceLock<ThreadPool> = OnceLock::new();

/// Starts the global pool with the default settings, which load the model store if the environment names one.
#[derive(Clone, Copy)]
pub(crate) struct WithDefaults;

impl StartGlobal for WithDefaults {
    fn global_pool() -> &'static Arc<Pool> {
        &ThreadPool::global().inner
    }
}

/// The global pool, and whether this call has started it from `builder`.
fn get_or_start(builder: ThreadPoolBuilder) -> (&'static ThreadPool, bool) {
    global::stay_loaded();
    let mut has_started = false;
    let start = || {
        builder.start_with(|config, prepare| {
            Arc::clone(global::get_or_start(config, &mut |storage| {
                has_started = true;
                prepare(storage);
            }))
        })
    };
    (fork::get_or_init(&GLOBAL, start), has_started)
}

impl ThreadPool {
    /// The pool that loops use outside [`install`](Self::install). This starts it, if nothing has yet.
    pub fn global() -> &'static Self {
        GLOBAL.get().unwrap_or_else(|| get_or_start(ThreadPoolBuilder::new()).0)
    }
}

impl ThreadPoolBuilder {
    /// Starts the pool as the global one, which loops use outside [`ThreadPool::install`].
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build); and if the global pool has been used, built or forbidden before.
    #[inline]
    pub fn build_global(self) -> Result<(), ThreadPoolBuildError> {
        self.config.check()?;
        if get_or_start(self).1 { Ok(()) } else { Err(global::ALREADY_STARTED) }
    }
}

/// Keeps the global pool from ever starting a thread. Loops outside [`ThreadPool::install`] then run on their
/// callers, whatever `GRANULE_NUM_THREADS` says. Any number of those work at once, each as thread 0.
///
/// # Errors
///
/// If the global pool has been used, built or forbidden before.
#[inline]
pub fn forbid_global_pool() -> Result<(), ThreadPoolBuildError> {
    let mut builder = ThreadPoolBuilder::new().num_threads(1);
    builder.config.forbids_threads = true;
    builder.build_global()
}
