//! What a user can ask of a pool.

use std::any::Any;
use std::env;
use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use granule_platform_std::{HostJob, System, system_of};
use granule_scheduler::raw::MAX_THREADS;

use crate::environment::Variable;
use crate::error::{Cause, ThreadPoolBuildError};
use crate::native::Native;

/// A user's function that a worker calls with its index.
pub(crate) type Handler = Box<dyn Fn(usize) + Send + Sync>;
/// A user's function that takes a panic which has no caller to go to.
pub(crate) type PanicHandler = Arc<dyn Fn(Box<dyn Any + Send>) + Send + Sync>;

/// The settings of a pool. The methods of `granule::ThreadPoolBuilder` that have the same names describe them.
#[derive(Default)]
pub struct Config {
    /// How many threads work on a loop, its caller included, or 0 for the default.
    pub num_threads: usize,
    /// The size of each worker's stack, in bytes.
    pub stack_size: Option<usize>,
    /// The size without a `stack_size`. Callers still work, on their own stacks.
    pub default_stack_size: Option<usize>,
    /// Names each worker from its index.
    pub thread_name: Option<Box<dyn FnMut(usize) -> String>>,
    /// Called on each worker before it does any work.
    pub start_handler: Option<Handler>,
    /// Called on each worker as it ends.
    pub exit_handler: Option<Handler>,
    /// Takes the panics of detached tasks and of the other handlers.
    pub panic_handler: Option<PanicHandler>,
    /// Runs jobs on a host's threads. With this, the pool starts none of its own.
    pub host: Option<Box<dyn Fn(HostJob) + Send + Sync>>,
    /// What the pool runs on, unless that is the target's own platform.
    pub platform: Option<Arc<dyn System>>,
    /// Whether the pool may never start a thread, so that all its callers work at once.
    pub forbids_threads: bool,
    /// Whether the pool's creator will be its worker 0, so that no thread is started for that.
    pub adopts_creator: bool,
    /// Whether the pool is for code that was written for rayon. Dropping it then does not join its threads, `RUST_MIN_STACK`
    /// counts as a `stack_size`, and `HeapPool::follow_rayon` applies.
    pub follows_rayon: bool,
}

impl Config {
    /// Checks that a pool can have these settings.
    ///
    /// # Errors
    ///
    /// If they ask for too many threads.
    #[inline]
    pub fn check(&self) -> Result<(), ThreadPoolBuildError> {
        if self.num_threads > MAX_THREADS {
            return Err(ThreadPoolBuildError(Cause::TooManyThreads(self.num_threads)));
        }
        Ok(())
    }

    /// What the pool runs on.
    pub(crate) fn system(&self) -> Arc<dyn System> {
        match &self.platform {
            Some(platform) => Arc::clone(platform),
            None => system_of(Native::default(), |error| error),
        }
    }

    /// The number of threads that the program or a variable has chosen, if any has.
    pub(crate) fn chosen_threads(&self) -> Option<NonZeroUsize> {
        static VARIABLE: Variable = Variable::new("GRANULE_NUM_THREADS");
        let parse =
            |value: &OsStr| value.to_str()?.trim().parse().ok().filter(|&threads| threads <= MAX_THREADS);
        let chosen = match self.num_threads {
            0 => VARIABLE.read("a number from 1 to 4096", parse).unwrap_or(0),
            threads => threads,
        };
        NonZeroUsize::new(if chosen == 0 { threads_for_rayon().min(MAX_THREADS) } else { chosen })
    }

    /// Whether only the pool's own threads may run its work, as a caller's would lack what these settings give them.
    pub(crate) fn callers_hand_over(&self) -> bool {
        static VARIABLE: Variable = Variable::new("GRANULE_HAND_OVER");
        self.stack_size.is_some()
            || self.thread_name.is_some()
            || self.start_handler.is_some()
            || self.exit_handler.is_some()
            || self.follows_rayon && env::var_os("RUST_MIN_STACK").is_some()
            || VARIABLE.read_switch().unwrap_or(HAS_BROADCAST.load(Ordering::Relaxed))
    }
}

/// `Relaxed`: it is written as the program is loaded, before any other code here can run.
static HAS_BROADCAST: AtomicBool = AtomicBool::new(false);

/// Has the callers of all pools hand over, as rayon can broadcast to any. `granule-broadcast-mark` says when it is called, and why.
pub extern "C" fn expect_broadcast() {
    HAS_BROADCAST.store(true, Ordering::Relaxed);
}

/// What rayon's variables ask for, or 0. As in rayon, a malformed value is ignored in silence.
fn threads_for_rayon() -> usize {
    for name in ["RAYON_NUM_THREADS", "RAYON_RS_NUM_CPUS"] {
        if let Some(value) = env::var_os(name)
            && let Some(Ok(threads)) = value.to_str().map(str::parse)
        {
            return threads;
        }
    }
    0
}
