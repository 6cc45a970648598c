//! Parts for layers, which are consumers that pass items on to an inner consumer.

#![forbid(unsafe_code)]

/// The `Consumer` items of a layer whose output is that of its field `inner`, of type `$inner`. The words that
/// follow name further items that it leaves to `inner`. `or_stops_if` is for a layer that may stop a loop by itself.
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
        const RESUMES: bool = <$inner>::RESUMES;

        #[inline]
        fn start(&self, index: usize) -> Self::Acc {
            self.inner.start(index)
        }

        #[inline]
        fn resume(&self, earlier: &mut Self::Output, index: usize) -> Self::Acc {
            self.inner.resume(earlier, index)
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
    (@flow_after $inner:ty) => {
        #[inline]
        fn flow_after(&self, output: &Self::Output) -> $crate::iter::Flow {
            self.inner.flow_after(output)
        }

        #[inline]
        fn is_stopped(&self) -> bool {
            self.inner.is_stopped()
        }
    };
    ($inner:ty $(, $more:ident)* $(; or_stops_if $stops:expr)?) => {
        type Output = <$inner>::Output;
        const MERGES: bool = <$inner>::MERGES;
        const MAY_STOP: bool = <$inner>::MAY_STOP $(|| $stops)?;
        const IS_SEARCH: bool = <$inner>::IS_SEARCH;

        #[inline]
        fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output {
            self.inner.merge(left, right)
        }

        $(pass_to_inner!(@$more $inner);)*
    };
}

mod labelled;
mod linked;
mod resumed;
mod stop;
mod stoppable;

pub(super) use self::labelled::labelled;
pub(super) use self::linked::{Link, linked};
pub(super) use self::resumed::drive_after;
pub(super) use self::stop::{StopFlag, StopIndex};
pub(crate) use self::stoppable::stoppable;
