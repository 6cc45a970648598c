//! Why loading or saving failed.

use core::{error, fmt};

use crate::model::Refused;

/// Why a [`Store`](super::Store) failed, where `E` is its storage's error. After a failed save, the state from before is whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error<E> {
    /// The storage failed.
    Storage(E),
    /// A bank is too small for the models, and for the loops that have run.
    Full,
    /// What was written did not read back, or a record is not as Granule writes it.
    Damaged,
    /// A newer release saved the state. It is neither used nor replaced, until it is cleared.
    Newer,
    /// The model has no room for all that was saved. It has what fitted.
    Model(Refused),
    /// That `LoadedLoops` is already in use.
    AlreadyLoaded,
}

impl<E: fmt::Debug> fmt::Display for Error<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Storage(error) => return write!(f, "the storage failed: {error:?}"),
            Self::Model(refused) => return refused.fmt(f),
            Self::Full => "a bank of the storage is too small for what is to be saved",
            Self::Damaged => "the storage does not hold what was written to it",
            Self::Newer => "the saved state is from a newer release of Granule",
            Self::AlreadyLoaded => "loops have been loaded into this room before",
        })
    }
}

impl<E: fmt::Debug> error::Error for Error<E> {}
