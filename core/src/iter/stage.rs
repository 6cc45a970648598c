//! The traits that the stages of a chain implement.

use core::ops::Range;

use crate::raw::{CallSite, Flow, Options, PoolLocator};

/// Declares the items by which a stage of a chain learns that its loop is shared, for a stage that need not know.
macro_rules! sharing_defaults {
    () => {
        /// Whether this stage, or one that it holds, clones a user's value on each thread. If not, `while_shared`
        /// need not be called.
        const CLONES: bool = false;

        /// Calls `op` once. Many threads may use this stage at once while `op` runs, and at most two otherwise, so a
        /// stage makes here what those threads will need.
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

/// How many threads may use a stage while its loop is shared.
#[derive(Clone, Copy, Debug)]
pub struct Sharing {
    pub(super) threads: usize,
    pool_threads: usize,
}

impl Sharing {
    /// For a loop of `len` indices, each of which occupies one thread at most.
    pub(super) fn new(len: usize, pool_threads: usize) -> Self {
        Self { threads: len.min(pool_threads), pool_threads }
    }

    /// For the stages that the loop's inner loops feed, which any of the pool's threads may help with.
    pub(super) fn nested(self) -> Self {
        Self { threads: self.pool_threads, ..self }
    }
}

/// A chain of a source and its adapters.
///
/// # Safety
///
/// If `exact_len` is `Some(len)`, then `drive` starts each accumulator at the index of its first item, and feeds
/// it only consecutive items. Each index is below `len` and fed at most once, by an iterator whose
/// `size_hint` is exact. Only for a consumer that [may stop](Consumer::MAY_STOP) can that iterator end sooner.
pub unsafe trait Pipeline: Sized + Send {
    /// What the chain yields. The name `Item` is left to `ParallelIterator`, where users spell it.
    type Yielded: Send;

    /// The number of items, if it is known and each has an index.
    fn exact_len(&self) -> Option<usize>;

    /// Runs the chain into `consumer`.
    fn drive<H: PoolLocator, C: Consumer<Self::Yielded>>(self, call: CallSite<H>, consumer: C) -> C::Output;
}

/// A chain whose items can be taken in any order, by index.
///
/// The chain owns its items until `release`. After that, each index below `index_count` is used up by one `get` or
/// `discard`, on any thread, even if that call panics; indices that get neither are leaked.
///
/// # Safety
///
/// `index_count` does not change and is the same in a clone, and the methods are sound when called as they describe.
pub unsafe trait Indexed: Pipeline + Sync {
    /// What each thread keeps for the length of a loop.
    type Local: Default;
    /// The pointers through which `get` reaches the items of one chunk.
    type ChunkPtr: Copy;

    sharing_defaults!();

    /// The number of indices.
    fn index_count(&self) -> usize;

    /// What the user has asked of the loop so far.
    #[inline]
    fn options(&self) -> Options {
        Options::NONE
    }

    /// Hands the items over to `get` and `discard`. If it panics, each has been dropped or is still owned.
    ///
    /// # Safety
    ///
    /// This is called once, and afterwards the chain is used only through this trait.
    unsafe fn release(&mut self) {}

    /// Calls `visit` once, with the pointers to the chunk `indices`.
    ///
    /// # Safety
    ///
    /// The indices are unused, and nothing else uses them until this returns.
    unsafe fn with_chunk<R>(&self, indices: Range<usize>, visit: impl FnOnce(Self::ChunkPtr) -> R) -> R;

    /// Takes one item.
    ///
    /// # Safety
    ///
    /// The index is unused, and in the chunk of `chunk_ptr`, whose visit is in progress. `local` has served no other chain.
    unsafe fn get(&self, chunk_ptr: Self::ChunkPtr, local: &mut Self::Local, index: usize) -> Self::Yielded;

    /// Drops what `indices` own.
    ///
    /// # Safety
    ///
    /// The indices are unused.
    unsafe fn discard(&self, indices: Range<usize>) {
        let _ = indices;
    }
}

/// Where a chain's items go. Each range of consecutive items is folded into an accumulator on one thread, and
/// the ranges' outputs are merged in order.
pub trait Consumer<T>: Sync {
    /// What each thread keeps for the length of a loop.
    type Local: Default;
    /// The state of one range.
    type Acc;
    /// The result of one range, and of the loop.
    type Output: Send;
    /// False if outputs carry nothing, so that merging can be skipped.
    const MERGES: bool = true;
    /// False if `is_pairwise` never holds, which spares compiling that path.
    const MAY_BE_PAIRWISE: bool = false;
    /// Whether an item or a token can make `flow` stop the loop. If so, threads check for a stop within their chunks.
    const MAY_STOP: bool = false;
    /// Whether the chain ends in a search for a find or a failure. A call of `feed` then costs nothing beyond its items,
    /// and where calls end does not change the result.
    const IS_SEARCH: bool = false;
    /// Whether ranges and their merging must depend on the loop's length alone.
    const REPRODUCIBLE: bool = false;
    /// False if `resume` is no better than `start`, which spares offering it an output.
    const RESUMES: bool = false;

    sharing_defaults!();

    /// Whether each index's output must be merged along one fixed tree, as floats need to be reproducible.
    fn is_pairwise(&self) -> bool {
        false
    }

    /// Begins a range at `index`. In a chain without an `exact_len` the index only tells the order of ranges: it is
    /// never less than that of an earlier range, and is 0 only if every earlier range was empty and has ended.
    fn start(&self, index: usize) -> Self::Acc;

    /// Like `start`, for a range that directly follows the output `earlier`. It may move the end of `earlier` into the new
    /// range, as the two will be merged.
    fn resume(&self, earlier: &mut Self::Output, index: usize) -> Self::Acc {
        let _ = earlier;
        self.start(index)
    }

    /// Extends a range.
    fn feed(&self, local: &mut Self::Local, acc: Self::Acc, items: impl Iterator<Item = T>) -> Self::Acc;

    /// Whether the rest of the loop still matters.
    fn flow(&self, acc: &Self::Acc) -> Flow {
        let _ = acc;
        Flow::Continue
    }

    /// Ends a range.
    fn finish(&self, local: &mut Self::Local, acc: Self::Acc) -> Self::Output;

    /// Joins the outputs of two ranges, `left` being the earlier.
    fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output;

    /// Whether the loop is to stop, whatever its ranges hold. If so, `flow` says so too.
    fn is_stopped(&self) -> bool {
        false
    }

    /// Like `flow`, for a range that has ended.
    fn flow_after(&self, output: &Self::Output) -> Flow {
        let _ = output;
        Flow::Continue
    }
}
