//! Why a builder refused.

use std::{error, fmt, io};

/// Why a pool could not be built.
#[derive(Debug)]
pub struct ThreadPoolBuildError(pub(crate) Cause);

#[derive(Debug)]
pub(crate) enum Cause {
    GlobalPoolAlreadyInitialized,
    ThreadIsInPool,
    ThreadRefused(io::Error),
}

impl fmt::Display for ThreadPoolBuildError {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            // Programs compare this text, as the error has no kind to ask for. So it is part of the interface.
            Cause::GlobalPoolAlreadyInitialized => {
                f.write_str("The global thread pool has already been initialized.")
            }
            Cause::ThreadIsInPool => {
                f.write_str("`use_current_thread` was called on a thread that works in a pool")
            }
            Cause::ThreadRefused(error) => error.fmt(f),
        }
    }
}

impl error::Error for ThreadPoolBuildError {
    #[inline]
    fn source(&self) -> Option<&(dyn error::Error + 'static)> {
        if let Cause::ThreadRefused(error) = &self.0 { Some(error) } else { None }
    }
}
