//! Where a participant's state, or a run's accumulator, comes from.

#![forbid(unsafe_code)]

/// Makes values on any thread.
pub trait Seed: Send + Sync {
    /// What it makes.
    type State;

    sharing_defaults!();

    /// Makes one.
    fn make(&self) -> Self::State;
}

/// Calls a function.
#[derive(Clone)]
pub struct Calling<F>(pub F);

impl<T, F: Fn() -> T + Send + Sync> Seed for Calling<F> {
    type State = T;

    #[inline]
    fn make(&self) -> T {
        (self.0)()
    }
}
