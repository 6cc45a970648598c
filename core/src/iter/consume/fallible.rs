//! Consumers that stop early: at a failure, or at a find.

#![forbid(unsafe_code)]

use core::ops::ControlFlow::{Break, Continue};

use crate::iter::fallible::fold_until_failure;
use crate::iter::{Consumer, Flow, Try};
use crate::raw::after_dropping;

/// Calls a function on each item, until one fails.
pub struct TryForEach<F>(pub F);

impl<T, R: Try<Output = ()> + Send, F: Fn(T) -> R + Sync> Consumer<T> for TryForEach<F> {
    type Local = ();
    type Acc = R;
    type Output = R;
    const MAY_STOP: bool = true;
    const IS_SEARCH: bool = true;

    #[inline]
    fn start(&self, _: usize) -> R {
        R::from_output(())
    }

    #[inline]
    fn feed(&self, (): &mut (), acc: R, items: impl Iterator<Item = T>) -> R {
        if acc.is_failure() { acc } else { items.map(&self.0).find(R::is_failure).unwrap_or(acc) }
    }

    #[inline]
    fn flow(&self, acc: &R) -> Flow {
        stop_at_failure(acc)
    }

    #[inline]
    fn finish(&self, (): &mut (), acc: R) -> R {
        acc
    }

    #[inline]
    fn merge(&self, left: R, right: R) -> R {
        if left.is_failure() { left } else { right }
    }

    #[inline]
    fn flow_after(&self, output: &R) -> Flow {
        stop_at_failure(output)
    }
}

#[inline]
fn stop_at_failure(result: &impl Try) -> Flow {
    if result.is_failure() { Flow::Stop } else { Flow::Continue }
}

/// Like [`Reduce`](super::Reduce), for items and an operation that may fail.
pub struct TryReduce<ID, OP>(pub ID, pub OP);

impl<R, ID, OP> Consumer<R> for TryReduce<ID, OP>
where
    R: Try + Send,
    ID: Fn() -> R::Output + Sync,
    OP: Fn(R::Output, R::Output) -> R + Sync,
{
    type Local = ();
    type Acc = R;
    type Output = R;
    const MAY_STOP: bool = true;
    const IS_SEARCH: bool = true;

    #[inline]
    fn start(&self, _: usize) -> R {
        R::from_output((self.0)())
    }

    #[inline]
    fn feed(&self, (): &mut (), acc: R, items: impl Iterator<Item = R>) -> R {
        fold_until_failure(acc, items, |left, item| match item.branch() {
            Continue(right) => (self.1)(left, right),
            Break(residual) => R::from_residual(residual),
        })
    }

    #[inline]
    fn flow(&self, acc: &R) -> Flow {
        stop_at_failure(acc)
    }

    #[inline]
    fn finish(&self, (): &mut (), acc: R) -> R {
        acc
    }

    #[inline]
    fn merge(&self, left: R, right: R) -> R {
        self.feed(&mut (), left, core::iter::once(right))
    }

    #[inline]
    fn flow_after(&self, output: &R) -> Flow {
        stop_at_failure(output)
    }
}

/// Takes the first item of those that arrive, and then does to the loop what it holds.
pub struct Find(pub Flow);

impl<T: Send> Consumer<T> for Find {
    type Local = ();
    type Acc = Option<T>;
    type Output = Option<T>;
    const MAY_STOP: bool = true;
    const IS_SEARCH: bool = true;

    #[inline]
    fn start(&self, _: usize) -> Option<T> {
        None
    }

    #[inline]
    fn feed(&self, (): &mut (), found: Option<T>, mut items: impl Iterator<Item = T>) -> Option<T> {
        found.or_else(|| items.next())
    }

    #[inline]
    fn flow(&self, found: &Option<T>) -> Flow {
        if found.is_some() { self.0 } else { Flow::Continue }
    }

    #[inline]
    fn finish(&self, (): &mut (), found: Option<T>) -> Option<T> {
        found
    }

    #[inline]
    fn merge(&self, left: Option<T>, right: Option<T>) -> Option<T> {
        left.or(right)
    }

    #[inline]
    fn flow_after(&self, found: &Option<T>) -> Flow {
        self.flow(found)
    }
}

/// Keeps one of the failures among some items, while their successes go on to be collected.
pub struct FirstFailure<F>(spin::mutex::SpinMutex<Option<F>>);

impl<F> Default for FirstFailure<F> {
    fn default() -> Self {
        Self(spin::mutex::SpinMutex::new(None))
    }
}

impl<F> FirstFailure<F> {
    /// The item's success, if it is one.
    #[inline]
    pub fn divert<R: Try<Residual = F>>(&self, item: R) -> Option<R::Output> {
        match item.branch() {
            Continue(output) => return Some(output),
            // Whoever holds the lock leaves a failure there, so nobody need wait.
            Break(failure) => match self.0.try_lock() {
                Some(mut first) if first.is_none() => *first = Some(failure),
                _ => {}
            },
        }
        None
    }

    /// The failure, or else `output` as a success.
    pub fn or<R: Try<Residual = F>>(self, output: R::Output) -> R {
        match self.0.into_inner() {
            Some(failure) => R::from_residual(after_dropping(output, failure)),
            None => R::from_output(output),
        }
    }
}
