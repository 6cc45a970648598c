//! Adapters that turn each item into any number of others, on the spot.

use core::{error, fmt, iter};

use super::Halt;
use crate::iter::{CallSite, Consumer, Flow, Pipeline, PoolLocator};

/// What a [`Sifted`] does to its items.
pub trait Sieve<T>: Send + Sync {
    /// The new items.
    type Out: Send;
    /// Whether one item may become so many that a stop should not wait for them.
    const EXPANDS: bool = false;

    /// Transforms some consecutive items.
    fn sift(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = Self::Out>;

    /// Whether the whole loop is to stop.
    #[inline]
    fn is_shut(&self) -> bool {
        false
    }
}

/// Keeps the items that pass a test.
#[derive(Clone)]
pub struct Filtering<P>(pub P);

impl<T: Send, P: Fn(&T) -> bool + Send + Sync> Sieve<T> for Filtering<P> {
    type Out = T;

    #[inline]
    fn sift(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        items.filter(&self.0)
    }
}

/// Keeps what a function makes of some items.
#[derive(Clone)]
pub struct FilterMapping<F>(pub F);

impl<T, R: Send, F: Fn(T) -> Option<R> + Send + Sync> Sieve<T> for FilterMapping<F> {
    type Out = R;

    #[inline]
    fn sift(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = R> {
        items.filter_map(&self.0)
    }
}

/// Replaces each item by those of the plain iterator that a function makes of it.
#[derive(Clone)]
pub struct Expanding<F>(pub F);

impl<T, R: IntoIterator<Item: Send>, F: Fn(T) -> R + Send + Sync> Sieve<T> for Expanding<F> {
    type Out = R::Item;
    const EXPANDS: bool = true;

    #[inline]
    fn sift(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = R::Item> {
        items.flat_map(&self.0)
    }
}

/// Unwraps items, and stops the loop at a `None`.
pub struct UntilNone(Halt);

impl Default for UntilNone {
    fn default() -> Self {
        Self(Halt::new())
    }
}

impl Clone for UntilNone {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<T: Send> Sieve<Option<T>> for UntilNone {
    type Out = T;

    #[inline]
    fn sift(&self, items: impl Iterator<Item = Option<T>>) -> impl Iterator<Item = T> {
        until(&self.0, items).map_while(|item| {
            if item.is_none() {
                self.0.call();
            }
            item
        })
    }

    #[inline]
    fn is_shut(&self) -> bool {
        self.0.is_called()
    }
}

/// Stops the loops that were given it by `cancellable` or `until_cancelled`, from any thread or a signal handler.
pub struct CancelToken(Halt);

impl CancelToken {
    /// A token that has not been cancelled.
    pub const fn new() -> Self {
        Self(Halt::new())
    }

    /// Cancels it for good. This orders no other memory access.
    pub fn cancel(&self) {
        self.0.call();
    }

    /// Whether it has been cancelled. If not, no loop that has returned was cut short by it.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_called()
    }
}

impl Default for CancelToken {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for CancelToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelToken").field("is_cancelled", &self.is_cancelled()).finish()
    }
}

/// The error of a loop whose [`CancelToken`] was cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the loop was cancelled")
    }
}

impl error::Error for Cancelled {}

/// Passes items on until a token is cancelled.
#[derive(Clone)]
pub struct UntilCancelled<'a>(pub &'a CancelToken);

impl<T: Send> Sieve<T> for UntilCancelled<'_> {
    type Out = T;

    #[inline]
    fn sift(&self, items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
        until(&self.0.0, items)
    }

    #[inline]
    fn is_shut(&self) -> bool {
        self.0.is_cancelled()
    }
}

/// Looks before it takes each item, since making one may be the work.
#[inline]
fn until<T>(halt: &Halt, mut items: impl Iterator<Item = T>) -> impl Iterator<Item = T> {
    iter::from_fn(move || if halt.is_called() { None } else { items.next() })
}

/// A parallel iterator that turns each item of another into any number of items.
#[derive(Clone)]
#[must_use = "parallel iterators do nothing unless consumed"]
pub struct Sifted<I, S> {
    base: I,
    sieve: S,
}

impl<I, S> Sifted<I, S> {
    #[doc(hidden)]
    #[inline]
    pub fn new(base: I, sieve: S) -> Self {
        Self { base, sieve }
    }
}

debug_shows_base!(Sifted<S>);

// SAFETY: it claims no length.
unsafe impl<I: Pipeline, S: Sieve<I::Yielded>> Pipeline for Sifted<I, S> {
    type Yielded = S::Out;

    fn exact_len(&self) -> Option<usize> {
        None
    }

    #[inline]
    fn drive<H: PoolLocator, C: Consumer<S::Out>>(self, call: CallSite<H>, consumer: C) -> C::Output {
        self.base.drive(call, Layer { sieve: self.sieve, halt: Halt::new(), inner: consumer })
    }
}

struct Layer<S, C> {
    sieve: S,
    /// Tells other threads of a stop while they are within one item's expansion.
    halt: Halt,
    inner: C,
}

impl<T, S: Sieve<T>, C: Consumer<S::Out>> Consumer<T> for Layer<S, C> {
    pass_to_inner!(C, grouping, pairwise, start, finish);
    share_with!(inner: C);

    #[inline]
    fn feed(&self, local: &mut C::Local, acc: C::Acc, items: impl Iterator<Item = T>) -> C::Acc {
        let items = self.sieve.sift(items);
        if const { !(S::EXPANDS && C::MAY_STOP) } {
            return self.inner.feed(local, acc, items);
        }
        let feed = || self.inner.feed(local, acc, until(&self.halt, items));
        self.halt.unless(feed, |acc| self.inner.flow(acc) != Flow::Stop)
    }

    #[inline]
    fn flow(&self, acc: &C::Acc) -> Flow {
        if self.sieve.is_shut() { Flow::Stop } else { self.inner.flow(acc) }
    }

    #[inline]
    fn is_shut(&self) -> bool {
        self.sieve.is_shut() || self.inner.is_shut()
    }

    #[inline]
    fn verdict(&self, output: &C::Output) -> Flow {
        if self.sieve.is_shut() { Flow::Stop } else { self.inner.verdict(output) }
    }
}
