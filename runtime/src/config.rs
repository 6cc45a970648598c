//! What a user can ask of a pool.

use std::ffi::OsStr;
use std::num::NonZeroUsize;

use granule_platform_std::HostJob;
use granule_scheduler::raw::MAX_THREADS;

use crate::environment::Variable;
use crate::error::{Cause, ThreadPoolBuildError};

/// A user's function that a worker calls with its index.
pub(crate) type Handler = Box<dyn Fn(usize) + Send + Sync>;

/// The settings of a pool. The methods of `granule::ThreadPoolBuilder` that have the same names describe them.
#[derive(Default)]
pub struct Config {
    /// How many threads work on a loop, its caller included, or 0 for the default.
    pub num_threads: usize,
    /// The size of each worker's stack, in bytes.
    pub stack_size: Option<usize>,
    /// Names each worker from its index.
    pub thread_name: Option<Box<dyn FnMut(usize) -> String>>,
    /// Called on each worker before it does any work.
    pub start_handler: Option<Handler>,
    /// Called on each worker as it ends.
    pub exit_handler: Option<Handler>,
    /// Runs jobs on a host's threads. With this, the pool starts none of its own.
    pub host: Option<Box<dyn Fn(HostJob) + Send + Sync>>,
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

    /// The number of threads that the program or `GRANULE_NUM_THREADS` has chosen, if either has.
    pub(crate) fn chosen_threads(&self) -> Option<NonZeroUsize> {
        static VARIABLE: Variable = Variable::new("GRANULE_NUM_THREADS");
        let parse =
            |value: &OsStr| value.to_str()?.trim().parse().ok().filter(|&threads| threads <= MAX_THREADS);
        NonZeroUsize::new(self.num_threads)
            .or_else(|| NonZeroUsize::new(VARIABLE.read("a number from 1 to 4096", parse)?))
    }
}
