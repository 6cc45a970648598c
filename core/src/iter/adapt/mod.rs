//! Stages between a source and a consumer.

/// The `Indexed` methods of an adapter whose positions are those of its field `base`.
macro_rules! positions_of_base {
    ($base:ty) => {
        type Window = <$base>::Window;

        #[inline]
        fn span(&self) -> usize {
            self.base.span()
        }

        #[inline]
        unsafe fn release(&mut self) {
            // SAFETY: the caller's duty is the same.
            unsafe { self.base.release() }
        }

        #[inline(always)]
        unsafe fn with_window<R>(
            &self,
            positions: core::ops::Range<usize>,
            visit: impl FnOnce(Self::Window) -> R,
        ) -> R {
            // SAFETY: the caller's duty is the same.
            unsafe { self.base.with_window(positions, visit) }
        }

        #[inline]
        unsafe fn discard(&self, positions: core::ops::Range<usize>) {
            // SAFETY: the caller's duty is the same.
            unsafe { self.base.discard(positions) }
        }
    };
}

/// The `Consumer` items of a layer whose output is that of its field `inner`, of type `$inner`. The words that
/// follow name further items that it leaves to `inner`.
macro_rules! pass_to_inner {
    (@grouping $inner:ty) => {
        const REPRODUCIBLE: bool = <$inner>::REPRODUCIBLE;
    };
    (@pairwise $inner:ty) => {
        const MAY_BE_PAIRWISE: bool = <$inner>::MAY_BE_PAIRWISE;

        #[inline]
        fn is_pairwise(&self) -> bool {
            self.inner.is_pairwise()
        }
    };
    (@start $inner:ty) => {
        type Acc = <$inner>::Acc;

        #[inline]
        fn start(&self, position: usize) -> Self::Acc {
            self.inner.start(position)
        }
    };
    (@finish $inner:ty) => {
        type Local = <$inner>::Local;

        #[inline]
        fn finish(&self, local: &mut Self::Local, acc: Self::Acc) -> Self::Output {
            self.inner.finish(local, acc)
        }
    };
    (@flow $inner:ty) => {
        #[inline]
        fn flow(&self, acc: &Self::Acc) -> $crate::iter::Flow {
            self.inner.flow(acc)
        }
    };
    (@verdict $inner:ty) => {
        #[inline]
        fn verdict(&self, output: &Self::Output) -> $crate::iter::Flow {
            self.inner.verdict(output)
        }

        #[inline]
        fn is_shut(&self) -> bool {
            self.inner.is_shut()
        }
    };
    ($inner:ty $(, $more:ident)*) => {
        type Output = <$inner>::Output;
        const MERGES: bool = <$inner>::MERGES;
        const MAY_STOP: bool = <$inner>::MAY_STOP;

        #[inline]
        fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output {
            self.inner.merge(left, right)
        }

        $(pass_to_inner!(@$more $inner);)*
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
mod copies;
mod flatten;
mod fold;
mod index;
mod labelled;
mod linked;
mod map;
mod reindex;
mod seed;
mod sift;
mod zip;

pub use self::chain::Chain;
pub use self::copies::Copies;
pub use self::flatten::Flattened;
pub use self::fold::{Folded, Folding, Regrouped, TryFolding};
pub use self::index::{Configured, Enumerate};
pub(crate) use self::labelled::labelled;
pub(crate) use self::linked::{Halt, linked};
pub use self::map::{Apply, Cloning, Copying, Inspecting, Mapped, Mapping, WithState};
pub use self::reindex::{Rev, StepBy, Trimmed};
pub use self::seed::{Calling, Seed};
pub use self::sift::{
    CancelToken, Cancelled, Expanding, FilterMapping, Filtering, Sieve, Sifted, UntilCancelled, UntilNone,
};
pub use self::zip::Zip;
use super::drive::Discard;
