//! Results that may be failures.

#![forbid(unsafe_code)]

use core::convert::Infallible;
use core::ops::ControlFlow::{self, Break, Continue};

mod sealed {
    pub trait Sealed {}
    impl<T> Sealed for Option<T> {}
    impl<T, E> Sealed for Result<T, E> {}
    impl<B, C> Sealed for core::ops::ControlFlow<B, C> {}
}

/// A stable stand-in for `core::ops::Try`: `Option`, `Result` or `ControlFlow`.
pub trait Try: sealed::Sealed + Sized {
    /// The value of a success.
    type Output;
    /// What is left of a failure.
    type Residual;

    /// Wraps a success.
    fn from_output(output: Self::Output) -> Self;
    /// Wraps a failure.
    fn from_residual(residual: Self::Residual) -> Self;
    /// Tells the two apart.
    fn branch(self) -> ControlFlow<Self::Residual, Self::Output>;
    /// Whether this is a failure.
    fn is_failure(&self) -> bool;
}

impl<T> Try for Option<T> {
    type Output = T;
    type Residual = Option<Infallible>;

    fn from_output(output: T) -> Self {
        Some(output)
    }

    fn from_residual(_: Option<Infallible>) -> Self {
        None
    }

    fn branch(self) -> ControlFlow<Option<Infallible>, T> {
        self.map_or(Break(None), Continue)
    }

    fn is_failure(&self) -> bool {
        self.is_none()
    }
}

impl<T, E> Try for Result<T, E> {
    type Output = T;
    type Residual = E;

    fn from_output(output: T) -> Self {
        Ok(output)
    }

    fn from_residual(error: E) -> Self {
        Err(error)
    }

    fn branch(self) -> ControlFlow<E, T> {
        self.map_or_else(Break, Continue)
    }

    fn is_failure(&self) -> bool {
        self.is_err()
    }
}

impl<B, C> Try for ControlFlow<B, C> {
    type Output = C;
    type Residual = B;

    fn from_output(output: C) -> Self {
        Continue(output)
    }

    fn from_residual(residual: B) -> Self {
        Break(residual)
    }

    fn branch(self) -> Self {
        self
    }

    fn is_failure(&self) -> bool {
        self.is_break()
    }
}

/// Folds `items` into `acc`, unless it is a failure or until it becomes one.
#[inline]
pub(super) fn fold_until_failure<T, R: Try>(
    acc: R,
    mut items: impl Iterator<Item = T>,
    op: impl Fn(R::Output, T) -> R,
) -> R {
    let folded = match acc.branch() {
        Continue(acc) => items.try_fold(acc, |acc, item| op(acc, item).branch()),
        failure => failure,
    };
    match folded {
        Continue(acc) => R::from_output(acc),
        Break(residual) => R::from_residual(residual),
    }
}
