//! Where a thread's state, or a range's accumulator, comes from.

#![forbid(unsafe_code)]

/// Makes values on any thread.
pub trait Init: Send + Sync {
    /// The type of the values.
    type State;

    sharing_defaults!();

    /// Makes a value.
    fn make(&self) -> Self::State;
}

/// Calls a function.
#[derive(Clone)]
pub struct FromFn<F>(pub F);

impl<T, F: Fn() -> T + Send + Sync> Init for FromFn<F> {
    type State = T;

    #[inline]
    fn make(&self) -> T {
        (self.0)()
    }
}
