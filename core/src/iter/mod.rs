//! Parallel iterators: sources, adapters and consumers.
//!
//! A chain is a [`Pipeline`]. Driving it wraps the final [`Consumer`] in one layer for each adapter, down to
//! the last [`Indexed`] stage, which the scheduler then reads by position. The `granule` crate gives these
//! rayon's spelling, and supplies the [`PoolLocator`] that names the pool.

/// Declares the items by which a stage of a chain learns that its loop is shared, for a stage that need not know.
macro_rules! sharing_defaults {
    () => {
        /// Whether this stage, or one that it holds, clones a user's value on each thread. If not, `while_shared`
        /// need not be called.
        const CLONES: bool = false;

        /// Calls `op` once. Several threads may use this stage at once while `op` runs, and only then, so a stage
        /// makes here what those threads will need.
        #[inline]
        fn while_shared(&self, sharing: $crate::iter::Sharing, op: &mut dyn FnMut()) {
            let _ = sharing;
            op();
        }
    };
}

/// Implements the items of `sharing_defaults` by passing the call to one or two fields.
macro_rules! share_with {
    ($field:tt: $stage:ty) => {
        const CLONES: bool = <$stage>::CLONES;

        #[inline]
        fn while_shared(&self, sharing: $crate::iter::Sharing, op: &mut dyn FnMut()) {
            self.$field.while_shared(sharing, op);
        }
    };
    ($first:tt: $first_stage:ty, $second:tt: $second_stage:ty) => {
        const CLONES: bool = <$first_stage>::CLONES || <$second_stage>::CLONES;

        #[inline]
        fn while_shared(&self, sharing: $crate::iter::Sharing, op: &mut dyn FnMut()) {
            self.$first.while_shared(sharing, &mut || self.$second.while_shared(sharing, op));
        }
    };
}
pub(crate) use share_with;

pub mod adapt;
pub mod consume;
mod drive;
mod forest;
pub mod label;
mod pairwise;
mod reproducible;
pub mod source;

use core::ops::Range;

pub(crate) use self::drive::drive_indexed;
pub use crate::chunk::Limits;
pub use crate::raw::{CallSite, Flow, Options, PoolLocator};

/// How many threads may use a stage while its loop is shared.
#[derive(Clone, Copy, Debug)]
pub struct Sharing {
    threads: usize,
    pool_threads: usize,
}

impl Sharing {
    /// For a loop of `len` indices, each of which occupies one thread at most.
    fn new(len: usize, pool_threads: usize) -> Self {
        Self { threads: len.min(pool_threads), pool_threads }
    }

    /// For the stages that the loop's inner loops feed, which any of the pool's threads may help with.
    fn nested(self) -> Self {
        Self { threads: self.pool_threads, ..self }
    }
}

/// A chain of a source and its adapters.
///
/// # Safety
///
/// If `exact_len` is `Some(len)`, then `drive` starts each accumulator at the index of its first item, and feeds
/// it only consecutive items. Each index is below `len` and fed at most once, by an iterator whose
/// `size_hint` is exact.
pub unsafe trait Pipeline: Sized + Send {
    /// What the chain yields. The name `Item` is left to `ParallelIterator`, where users spell it.
    type Yielded: Send;

    /// The number of items, if it is known and each has an index.
    fn exact_len(&self) -> Option<usize>;

    /// Runs the chain into `consumer`.
    fn drive<H: PoolLocator, C: Consumer<Self::Yielded>>(self, call: CallSite<H>, consumer: C) -> C::Output;
}

/// A chain whose items can be taken in any order, by position.
///
/// It owns its items until `release`. After that, each position below `span` is used up by one `get` or
/// `discard`, on any thread, even if that call panics; positions that get neither are leaked.
///
/// # Safety
///
/// `span` does not change and is the same in a clone, and the methods are sound when called as they describe.
pub unsafe trait Indexed: Pipeline + Sync {
    /// What each participant keeps for the length of a loop.
    type Local: Default;
    /// The pointers through which `get` reaches a range of positions.
    type Window: Copy;

    sharing_defaults!();

    /// The number of positions.
    fn span(&self) -> usize;

    /// What the user has asked of the loop so far.
    #[inline]
    fn options(&self) -> Options {
        Options::NONE
    }

    /// Hands the items over to `get` and `discard`. If it panics, each has been dropped or is still owned.
    ///
    /// # Safety
    ///
    /// Call it once, and afterwards use the chain only through this trait.
    unsafe fn release(&mut self) {}

    /// Calls `visit` once, with a window on `positions`.
    ///
    /// # Safety
    ///
    /// The positions are unused, and nothing else uses them until this returns.
    unsafe fn with_window<R>(&self, positions: Range<usize>, visit: impl FnOnce(Self::Window) -> R) -> R;

    /// Takes one item.
    ///
    /// # Safety
    ///
    /// The position is unused, and within `window`, whose visit is in progress. `local` has served no other chain.
    unsafe fn get(&self, window: Self::Window, local: &mut Self::Local, position: usize) -> Self::Yielded;

    /// Drops what `positions` own.
    ///
    /// # Safety
    ///
    /// The positions are unused.
    unsafe fn discard(&self, positions: Range<usize>) {
        let _ = positions;
    }
}

/// Where a chain's items go. Each run of consecutive items is folded into an accumulator on one thread, and
/// the runs' outputs are merged in order.
pub trait Consumer<T>: Sync {
    /// What each participant keeps for the length of a loop.
    type Local: Default;
    /// The state of one run.
    type Acc;
    /// The result of one run, and of the loop.
    type Output: Send;
    /// False if outputs carry nothing, so that merging can be skipped.
    const MERGES: bool = true;
    /// False if `is_pairwise` never holds, which spares compiling that path.
    const MAY_BE_PAIRWISE: bool = false;
    /// Whether an item can make `flow` stop the loop.
    const MAY_STOP: bool = false;
    /// Whether runs and their merging must depend on the loop's length alone.
    const REPRODUCIBLE: bool = false;

    sharing_defaults!();

    /// Whether each position's output must be merged along one fixed tree, as floats need to be reproducible.
    fn is_pairwise(&self) -> bool {
        false
    }

    /// Begins a run at `position`.
    fn start(&self, position: usize) -> Self::Acc;

    /// Extends a run.
    fn feed(&self, local: &mut Self::Local, acc: Self::Acc, items: impl Iterator<Item = T>) -> Self::Acc;

    /// Whether the rest of the loop still matters.
    fn flow(&self, acc: &Self::Acc) -> Flow {
        let _ = acc;
        Flow::Continue
    }

    /// Ends a run.
    fn finish(&self, local: &mut Self::Local, acc: Self::Acc) -> Self::Output;

    /// Joins the outputs of two runs, `left` being the earlier.
    fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output;

    /// Whether the loop is to stop, whatever its runs hold. If so, `flow` says so too.
    fn is_shut(&self) -> bool {
        false
    }

    /// Like `flow`, for a run that has ended.
    fn verdict(&self, output: &Self::Output) -> Flow {
        let _ = output;
        Flow::Continue
    }
}

/// Passes `visit` the start of `slice`, telling the optimiser that nothing else reaches the slice meanwhile.
/// A body that writes there can then keep its captured variables in registers and be vectorised, as in the
/// plain loop.
#[inline(always)]
pub(crate) fn exclusively<T, R, V: FnOnce(*mut T) -> R>(slice: &mut [T], visit: V) -> R {
    #[inline]
    fn with_noalias<T, R, V: FnOnce(*mut T) -> R>(slice: &mut [T], visit: V) -> R {
        visit(slice.as_mut_ptr())
    }
    // rustc's inliner would drop the argument's `noalias`; LLVM's keeps it, and sees through the pointer.
    let call: fn(&mut [T], V) -> R = with_noalias;
    call(slice, visit)
}
