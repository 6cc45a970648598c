//! `fold` and its kin: each range of items becomes one item.

use core::iter::once;

use super::Init;
use crate::iter::fallible::fold_until_failure;
use crate::iter::{CallSite, Consumer, Flow, Pipeline, PoolLocator, Try};

/// How a [`Folded`] makes one value of a range.
pub trait Folder<T>: Send + Sync {
    /// The accumulator.
    type Acc: Send;
    /// False if `is_over` never holds.
    const MAY_STOP: bool = false;

    sharing_defaults!();

    /// The value of no items.
    fn start(&self) -> Self::Acc;

    /// Folds `items` into `acc`.
    fn feed(&self, acc: Self::Acc, items: impl Iterator<Item = T>) -> Self::Acc;

    /// Whether the range takes no more items.
    fn is_over(&self, acc: &Self::Acc) -> bool;
}

/// Folds every item into what `S` makes.
#[derive(Clone)]
pub struct Folding<S, F>(pub S, pub F);

impl<T, S: Init<State: Send>, F: Fn(S::State, T) -> S::State + Send + Sync> Folder<T> for Folding<S, F> {
    type Acc = S::State;
    share_with!(0: S);

    #[inline]
    fn start(&self) -> S::State {
        self.0.make()
    }

    #[inline]
    fn feed(&self, acc: S::State, items: impl Iterator<Item = T>) -> S::State {
        items.fold(acc, &self.1)
    }

    #[inline]
    fn is_over(&self, _: &S::State) -> bool {
        false
    }
}

/// Folds items into what `S` makes, until that fails.
#[derive(Clone)]
pub struct TryFolding<S, F>(pub S, pub F);

impl<T, R, S, F> Folder<T> for TryFolding<S, F>
where
    R: Try<Output = S::State> + Send,
    S: Init,
    F: Fn(S::State, T) -> R + Send + Sync,
{
    type Acc = R;
    const MAY_STOP: bool = true;
    share_with!(0: S);

    #[inline]
    fn start(&self) -> R {
        R::from_output(self.0.make())
    }

    #[inline]
    fn feed(&self, acc: R, items: impl Iterator<Item = T>) -> R {
        fold_until_failure(acc, items, &self.1)
    }

    #[inline]
    fn is_over(&self, acc: &R) -> bool {
        acc.is_failure()
    }
}

/// A parallel iterator over the accumulators of another's ranges of items.
#[derive(Clone)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Folded<I, F> {
    base: I,
    folder: F,
}

impl<I, F> Folded<I, F> {
    /// Folds each range of `base` with `folder`.
    #[inline]
    pub fn new(base: I, folder: F) -> Self {
        Self { base, folder }
    }
}

debug_shows_base!(Folded<F>);

// SAFETY: `exact_len` is `None`, so the contract asks nothing.
unsafe impl<I: Pipeline, F: Folder<I::Yielded>> Pipeline for Folded<I, F> {
    type Yielded = F::Acc;

    fn exact_len(&self) -> Option<usize> {
        None
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<F::Acc>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        self.base.drive(call, Layer { folder: self.folder, inner: consumer })
    }
}

struct Layer<F, C> {
    folder: F,
    inner: C,
}

impl<T, F: Folder<T>, C: Consumer<F::Acc>> Consumer<T> for Layer<F, C> {
    pass_to_inner!(C, grouping, flow_after; or_stops_if F::MAY_STOP);
    share_with!(folder: F, inner: C);
    type Local = C::Local;
    /// The range's index, and its accumulator.
    type Acc = (usize, F::Acc);

    #[inline]
    fn start(&self, index: usize) -> Self::Acc {
        (index, self.folder.start())
    }

    #[inline]
    fn feed(&self, _: &mut C::Local, (index, acc): Self::Acc, items: impl Iterator<Item = T>) -> Self::Acc {
        (index, self.folder.feed(acc, items))
    }

    /// After a failure the later items may be skipped, as if the failed range had reached the loop's end.
    #[inline]
    fn flow(&self, (_, acc): &Self::Acc) -> Flow {
        if self.inner.is_stopped() {
            return Flow::Stop;
        }
        if self.folder.is_over(acc) { Flow::SkipLater } else { Flow::Continue }
    }

    #[inline]
    fn finish(&self, local: &mut C::Local, (index, folded): Self::Acc) -> C::Output {
        let acc = self.inner.feed(local, self.inner.start(index), once(folded));
        self.inner.finish(local, acc)
    }
}

/// A parallel iterator whose ranges, and the order in which they are merged, depend on its source's length alone.
#[derive(Clone, Debug)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Regrouped<I> {
    base: I,
}

impl<I> Regrouped<I> {
    /// Fixes the ranges of `base` and the order of their merging.
    #[inline]
    pub fn new(base: I) -> Self {
        Self { base }
    }
}

// SAFETY: `exact_len` is `None`, so the contract asks nothing.
unsafe impl<I: Pipeline> Pipeline for Regrouped<I> {
    type Yielded = I::Yielded;

    fn exact_len(&self) -> Option<usize> {
        None
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<I::Yielded>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        self.base.drive(call, Fixed { inner: consumer })
    }
}

struct Fixed<C> {
    inner: C,
}

impl<T, C: Consumer<T>> Consumer<T> for Fixed<C> {
    pass_to_inner!(C, start, flow, finish, flow_after);
    share_with!(inner: C);
    const REPRODUCIBLE: bool = true;

    #[inline]
    fn feed(&self, local: &mut C::Local, acc: C::Acc, items: impl Iterator<Item = T>) -> C::Acc {
        self.inner.feed(local, acc, items)
    }
}
