//! Why a builder refused.

use std::{error, fmt};

use granule_scheduler::raw::MAX_THREADS;

/// Why a pool could not be built.
#[derive(Debug)]
pub struct ThreadPoolBuildError(pub(crate) Cause);

#[derive(Debug)]
pub(crate) enum Cause {
    TooManyThreads(usize),
    GlobalPoolExists,
}

impl fmt::Display for ThreadPoolBuildError {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Cause::TooManyThreads(threads) => {
                write!(f, "{threads} threads were asked for, but a pool has at most {MAX_THREADS}")
            }
            Cause::GlobalPoolExists => f.write_str(
                "the global pool has already been used, built or forbidden; configure it before the first loop",
            ),
        }
    }
}

impl error::Error for ThreadPoolBuildError {}
