//! What parallel iterators can do here and not in rayon.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::iter::{Product, Sum};

use granule_core::iter::adapt::{self, Regrouped};
use granule_core::iter::{Limits, Options};
use granule_core::memory::{AllocError, Allocator, VecIn};

use super::{
    IndexedParallelIterator, ParallelIterator, ReproducibleFold, UntilCancelled, WithSchedule, WithSite,
};
use crate::{CancelToken, Cancelled, Schedule, Site};

/// Methods of every [`ParallelIterator`] that rayon does not have.
pub trait ParallelIteratorExt: ParallelIterator {
    /// Learns, saves and profiles the loop under the name of `site`.
    ///
    /// ```
    /// use granule::{Site, prelude::*};
    ///
    /// static TOTAL: Site = Site::new("total");
    /// assert_eq!([1, 2, 3].par_iter().with_site(&TOTAL).sum::<i32>(), 6);
    /// ```
    #[inline]
    fn with_site(self, site: &'static Site) -> WithSite<Self> {
        WithSite::new(self, Options { site: Some(site), ..Options::NONE })
    }

    /// Deals the source's items to threads as `schedule` says, rather than as measurements suggest.
    ///
    /// ```
    /// use granule::{Schedule, prelude::*};
    ///
    /// let pool = granule::ThreadPoolBuilder::new().num_threads(3).build()?;
    /// let shares = (0..10).into_par_iter().with_schedule(Schedule::Static).fold(|| 0, |n, _| n + 1);
    /// assert_eq!(pool.install(|| shares.collect::<Vec<u32>>()), [4, 3, 3]);
    /// # Ok::<(), granule::ThreadPoolBuildError>(())
    /// ```
    #[inline]
    fn with_schedule(self, schedule: Schedule) -> WithSchedule<Self> {
        WithSchedule::new(self, Options { limits: Limits::scheduled(schedule), ..Options::NONE })
    }

    /// Groups the `fold` or reduction that follows, and any `fold` before it, by the source's length alone. The
    /// result then has the same bits for any number of threads, any timing and any learned state.
    ///
    /// The source is cut into 64 to 2,048 equal ranges, or fewer if it is shorter or `with_min_len` asks for
    /// longer ones, and those are combined along a fixed tree.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let norm = || (1..10_000).into_par_iter().map(f64::from).reproducible().reduce(|| 0.0, f64::hypot);
    /// let alone = granule::ThreadPoolBuilder::new().num_threads(1).build()?.install(norm);
    /// assert_eq!(norm().to_bits(), alone.to_bits());
    /// # Ok::<(), granule::ThreadPoolBuildError>(())
    /// ```
    #[inline]
    fn reproducible(self) -> Reproducible<Self> {
        Reproducible(Regrouped::new(self))
    }

    /// Has `finish` run the rest of the chain, which starts no more items once `token` is cancelled.
    ///
    /// ```
    /// use granule::{CancelToken, Cancelled, prelude::*};
    ///
    /// let token = CancelToken::new();
    /// let all_below = |limit| (0..1_000).into_par_iter().cancellable(&token, |items| items.all(|n| n < limit));
    /// assert_eq!(all_below(10), Ok(false));
    /// token.cancel();
    /// assert_eq!(all_below(10), Err(Cancelled));
    /// ```
    ///
    /// # Errors
    ///
    /// If the token has been cancelled by the time that `finish` returns. What `finish` made is then dropped, as it
    /// may lack items. So `Ok` always holds the result of the whole loop.
    #[inline]
    fn cancellable<R>(
        self,
        token: &CancelToken,
        finish: impl FnOnce(UntilCancelled<'_, Self>) -> R,
    ) -> Result<R, Cancelled> {
        let result = finish(self.until_cancelled(token));
        // The end of the loop orders this reading after each one that stopped a thread.
        if token.is_cancelled() { Err(Cancelled) } else { Ok(result) }
    }

    /// Passes items on until `token` is cancelled, for when a partial result is wanted. Otherwise use
    /// [`cancellable`](Self::cancellable).
    ///
    /// Later stages see only the items that got through, which are in order but need not be consecutive. Their result
    /// does not show that some are missing: `all` may give `true`, and a collected `Result` may be `Ok`.
    ///
    /// ```
    /// use granule::{CancelToken, prelude::*};
    ///
    /// let enough = CancelToken::new();
    /// let candidates = (0..u64::MAX).into_par_iter().until_cancelled(&enough);
    /// let best_so_far = candidates.inspect(|&n| if n == 1_000 { enough.cancel() }).max();
    /// assert!(best_so_far >= Some(1_000));
    /// ```
    #[inline]
    fn until_cancelled(self, token: &CancelToken) -> UntilCancelled<'_, Self> {
        UntilCancelled::new(self, adapt::UntilCancelled(token))
    }

    /// Tells `report` how many items are done: between this thread's own items, up to a hundred times a second,
    /// and once more at the end. It is called on this thread only, so it need not be `Send`; if the iterator
    /// is sent to another thread and run there, it is never called. So put it after any `chain`, whose second
    /// side may be.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// let mut done = 0;
    /// (0..500).into_par_iter().with_progress(|count| done = count).for_each(drop);
    /// assert_eq!(done, 500);
    /// ```
    #[cfg(feature = "std")]
    fn with_progress<F: FnMut(usize)>(self, report: F) -> super::WithProgress<Self, F> {
        super::WithProgress::new(self, super::progress::Progress::new(report))
    }

    /// Each item combined with all those before it. `op` must be associative, with `identity()` as its neutral
    /// value; it is grouped as by [`reduce`](ParallelIterator::reduce).
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// assert_eq!((1..=4).into_par_iter().prefix_scan(|| 0, |a, b| a + b), [1, 3, 6, 10]);
    /// ```
    #[cfg(feature = "alloc")]
    #[inline]
    #[track_caller]
    fn prefix_scan<ID, OP>(self, identity: ID, op: OP) -> Vec<Self::Item>
    where
        Self::Item: Clone + Sync,
        ID: Fn() -> Self::Item + Sync + Send,
        OP: Fn(&Self::Item, &Self::Item) -> Self::Item + Sync + Send,
    {
        granule_core::iter::consume::prefix_scan(self, identity, op, crate::current::here())
    }

    /// How often each number below `bins` occurs. Each thread counts in bins of its own, unless there are so
    /// many for so few items that shared, atomic ones are cheaper.
    ///
    /// ```
    /// use granule::prelude::*;
    ///
    /// assert_eq!((0..10).into_par_iter().map(|n| n % 3).histogram(4), [4, 3, 3, 0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an item is `bins` or more.
    #[cfg(feature = "alloc")]
    #[inline]
    #[track_caller]
    fn histogram(self, bins: usize) -> Vec<usize>
    where
        Self: ParallelIterator<Item = usize>,
    {
        granule_core::iter::consume::histogram(self, bins, crate::current::here())
    }

    /// Like `prefix_scan`, for an indexed iterator, in memory from `allocator`. It allocates the result and nothing else.
    ///
    /// ```
    /// use granule::{prelude::*, tensor::Global};
    ///
    /// assert_eq!(*(1..5).into_par_iter().prefix_scan_in(|a, b| a + b, Global)?, [1, 3, 6, 10]);
    /// # Ok::<(), granule::embedded::AllocError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the allocator has no memory for the result. No item has run then.
    #[inline]
    #[track_caller]
    fn prefix_scan_in<OP, A: Allocator>(
        self,
        op: OP,
        allocator: A,
    ) -> Result<VecIn<Self::Item, A>, AllocError>
    where
        Self: IndexedParallelIterator<Item: Sync>,
        OP: Fn(&Self::Item, &Self::Item) -> Self::Item + Sync + Send,
    {
        granule_core::iter::consume::prefix_scan_in(self, op, allocator, crate::current::here())
    }

    /// Like `histogram`, in memory from `allocator`. Besides the result it asks once for a set of bins for each of up to 16
    /// threads, and does without those if it is refused.
    ///
    /// # Errors
    ///
    /// If the allocator has no memory for the result. No item has run then.
    ///
    /// # Panics
    ///
    /// If an item is `bins` or more.
    #[inline]
    #[track_caller]
    fn histogram_in<A: Allocator + Clone>(
        self,
        bins: usize,
        allocator: A,
    ) -> Result<VecIn<usize, A>, AllocError>
    where
        Self: ParallelIterator<Item = usize>,
    {
        granule_core::iter::consume::histogram_in(self, bins, allocator, crate::current::here())
    }
}

impl<I: ParallelIterator> ParallelIteratorExt for I {}

/// Made by [`ParallelIteratorExt::reproducible`]. Its methods are those of [`ParallelIterator`].
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Reproducible<I>(Regrouped<I>);

impl<I: ParallelIterator> Reproducible<I> {
    /// Folds each of the fixed ranges. Whatever reduces the accumulators does so along the fixed tree.
    #[inline]
    pub fn fold<T: Send, ID, F>(self, identity: ID, fold_op: F) -> ReproducibleFold<I, ID, F>
    where
        F: Fn(T, I::Item) -> T + Sync + Send,
        ID: Fn() -> T + Sync + Send,
    {
        self.0.fold(identity, fold_op)
    }

    /// Combines the items in order, along the fixed tree.
    #[inline]
    #[track_caller]
    pub fn reduce<OP, ID>(self, identity: ID, op: OP) -> I::Item
    where
        OP: Fn(I::Item, I::Item) -> I::Item + Sync + Send,
        ID: Fn() -> I::Item + Sync + Send,
    {
        self.0.reduce(identity, op)
    }

    /// Like [`reduce`](Self::reduce) without an identity.
    #[inline]
    #[track_caller]
    pub fn reduce_with<OP: Fn(I::Item, I::Item) -> I::Item + Sync + Send>(self, op: OP) -> Option<I::Item> {
        self.0.reduce_with(op)
    }

    /// Adds the items up, along the fixed tree.
    #[inline]
    #[track_caller]
    pub fn sum<S: Send + Sum<I::Item> + Sum<S>>(self) -> S {
        self.0.sum()
    }

    /// Multiplies the items, along the fixed tree.
    #[inline]
    #[track_caller]
    pub fn product<P: Send + Product<I::Item> + Product<P>>(self) -> P {
        self.0.product()
    }
}
