//! Stages between a source and a consumer.
//!
//! Those that `granule` exports by name are made by functions here, so that they have no constructor that users see.

/// The `Indexed` methods of an adapter whose indices are those of its field `base`.
macro_rules! indices_of_base {
    ($base:ty) => {
        type ChunkPtr = <$base>::ChunkPtr;

        #[inline]
        fn index_count(&self) -> usize {
            self.base.index_count()
        }

        #[inline]
        unsafe fn release(&mut self) {
            // SAFETY: the base is released only here, and this is called once.
            unsafe { self.base.release() }
        }

        #[inline(always)]
        unsafe fn with_chunk<R>(
            &self,
            indices: core::ops::Range<usize>,
            visit: impl FnOnce(Self::ChunkPtr) -> R,
        ) -> R {
            // SAFETY: the indices are the base's own, so what the caller promises of them holds for the base.
            unsafe { self.base.with_chunk(indices, visit) }
        }

        #[inline]
        unsafe fn discard(&self, indices: core::ops::Range<usize>) {
            // SAFETY: the indices are the base's own, so what the caller promises of them holds for the base.
            unsafe { self.base.discard(indices) }
        }
    };
}

/// Implements `Debug` for an adapter of `I` whose other parameters are closures.
macro_rules! debug_shows_base {
    ($adapter:ident<$($other:ident),*>) => {
        impl<I: core::fmt::Debug, $($other),*> core::fmt::Debug for $adapter<I, $($other),*> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($adapter)).field("base", &self.base).finish_non_exhaustive()
            }
        }
    };
}

mod chain;
mod clones;
mod filter;
mod flatten;
mod fold;
mod index;
mod init;
mod map;
mod reindex;
mod zip;

pub use self::chain::{Chain, chain};
pub use self::clones::Clones;
pub use self::filter::{
    Adapted, CancelToken, Cancelled, ChunkAdapter, Expanding, FilterMapping, Filtering, UntilCancelled,
    UntilNone,
};
pub use self::flatten::Flattened;
pub use self::fold::{Folded, Folding, Regrouped, TryFolding};
pub use self::index::{Configured, Enumerate, enumerate};
pub use self::init::{FromFn, Init};
pub use self::map::{Apply, Cloning, Copying, Inspecting, Mapped, Mapping, WithState};
pub use self::reindex::{Rev, StepBy, Trimmed, rev, step_by};
pub use self::zip::{Zip, zip};
