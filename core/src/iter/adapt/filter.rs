//! Adapters that turn each item into any number of others on the same thread, as `filter` and `flat_map_iter` do.

use core::{error, fmt, iter};

use crate::iter::layer::{StopFlag, stoppable};
use crate::iter::{CallSite, Consumer, Flow, Pipeline, PoolLocator};

/// The plain iterator adapter that an [`Adapted`] applies to each chunk.
pub trait ChunkAdapter<T>: Send + Sync {
    /// The new items.
    type Out: Send;
    /// Whether one item may become so many that a stop should not wait for them.
    const EXPANDS: bool = false;
    /// False if `is_stopped` never holds.
    const MAY_STOP: bool = false;

    /// Transforms some consecutive items.
    fn adapt(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = Self::Out>;

    /// Whether the whole loop is to stop.
    #[inline]
    fn is_stopped(&self) -> bool {
        false
    }
}

/// Keeps the items that pass a test.
#[derive(Clone)]
pub struct Filtering<P>(pub P);

impl<T: Send, P: Fn(&T) -> bool + Send + Sync> ChunkAdapter<T> for Filtering<P> {
    type Out = T;

    #[inline]
    fn adapt(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        items.filter(&self.0)
    }
}

/// Keeps what a function makes of some items.
#[derive(Clone)]
pub struct FilterMapping<F>(pub F);

impl<T, R: Send, F: Fn(T) -> Option<R> + Send + Sync> ChunkAdapter<T> for FilterMapping<F> {
    type Out = R;

    #[inline]
    fn adapt(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = R> {
        items.filter_map(&self.0)
    }
}

/// Replaces each item by those of the plain iterator that a function makes of it.
#[derive(Clone)]
pub struct Expanding<F>(pub F);

impl<T, R: IntoIterator<Item: Send>, F: Fn(T) -> R + Send + Sync> ChunkAdapter<T> for Expanding<F> {
    type Out = R::Item;
    const EXPANDS: bool = true;

    #[inline]
    fn adapt(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = R::Item> {
        items.flat_map(&self.0)
    }
}

/// Unwraps items, and stops the loop at a `None`.
pub struct UntilNone(StopFlag);

impl Default for UntilNone {
    fn default() -> Self {
        Self(StopFlag::new())
    }
}

impl Clone for UntilNone {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T: Send> ChunkAdapter<Option<T>> for UntilNone {
    type Out = T;
    const MAY_STOP: bool = true;

    #[inline]
    fn adapt(&self, items: impl Iterator<Item = Option<T>>) -> impl Iterator<Item = T> {
        until(&self.0, items).map_while(|item| {
            if item.is_none() {
                self.0.set();
            }
            item
        })
    }

    #[inline]
    fn is_stopped(&self) -> bool {
        self.0.is_set()
    }
}

/// Stops the loops that were given it by `cancellable` or `until_cancelled`, from any thread or a signal handler.
pub struct CancelToken(StopFlag);

impl CancelToken {
    /// A token that has not been cancelled.
    pub const fn new() -> Self {
        Self(StopFlag::new())
    }

    /// Cancels it for good. This orders no other memory access.
    pub fn cancel(&self) {
        self.0.set();
    }

    /// Whether it has been cancelled. If not, no loop that has returned was cut short by it.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_set()
    }
}

impl Default for CancelToken {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for CancelToken {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelToken").field("is_cancelled", &self.is_cancelled()).finish()
    }
}

/// The error of a loop whose [`CancelToken`] was cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the loop was cancelled")
    }
}

impl error::Error for Cancelled {}

/// Passes items on until a token is cancelled.
#[derive(Clone)]
pub struct UntilCancelled<'a>(pub &'a CancelToken);

impl<T: Send> ChunkAdapter<T> for UntilCancelled<'_> {
    type Out = T;
    const MAY_STOP: bool = true;

    #[inline]
    fn adapt(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        until(&self.0.0, items)
    }

    #[inline]
    fn is_stopped(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// The items until `stop` is set. It checks before it takes each item, since making the item may be the expensive part.
#[inline]
fn until<T>(stop: &StopFlag, mut items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    iter::from_fn(move || if stop.is_set() { None } else { items.next() })
}

/// A parallel iterator that turns each item of another into any number of items.
#[derive(Clone)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Adapted<I, S> {
    base: I,
    adapter: S,
}

impl<I, S> Adapted<I, S> {
    /// Applies `adapter` to each chunk of `base`.
    #[inline]
    pub fn new(base: I, adapter: S) -> Self {
        Self { base, adapter }
    }
}

debug_shows_base!(Adapted<S>);

// SAFETY: `exact_len` is `None`, so the contract asks nothing.
unsafe impl<I: Pipeline, S: ChunkAdapter<I::Yielded>> Pipeline for Adapted<I, S> {
    type Yielded = S::Out;

    fn exact_len(&self) -> Option<usize> {
        None
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<S::Out>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        let Self { base, adapter } = self;
        if const { S::EXPANDS && C::MAY_STOP } {
            base.drive(call, Layer { adapter, inner: stoppable(consumer) })
        } else {
            base.drive(call, Layer { adapter, inner: consumer })
        }
    }
}

struct Layer<S, C> {
    adapter: S,
    inner: C,
}

impl<T, S: ChunkAdapter<T>, C: Consumer<S::Out>> Consumer<T> for Layer<S, C> {
    pass_to_inner!(C, grouping, pairwise, start, finish; or_stops_if S::MAY_STOP);
    share_with!(inner: C);

    #[inline]
    fn feed(&self, local: &mut C::Local, acc: C::Acc, items: impl Iterator<Item = T>) -> C::Acc {
        self.inner.feed(local, acc, self.adapter.adapt(items))
    }

    #[inline]
    fn flow(&self, acc: &C::Acc) -> Flow {
        if self.adapter.is_stopped() { Flow::Stop } else { self.inner.flow(acc) }
    }

    #[inline]
    fn is_stopped(&self) -> bool {
        self.adapter.is_stopped() || self.inner.is_stopped()
    }

    #[inline]
    fn flow_after(&self, output: &C::Output) -> Flow {
        if self.adapter.is_stopped() { Flow::Stop } else { self.inner.flow_after(output) }
    }
}
