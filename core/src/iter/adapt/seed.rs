//! Where a participant's state, or a run's accumulator, comes from.

#![forbid(unsafe_code)]

use crate::raw::{Lock, retry};

/// Makes values on any thread.
pub trait Seed: Send + Sync {
    /// What it makes.
    type State;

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

/// Clones a value. It need not be `Sync`, so threads take turns: each takes it out, clones it and puts it back.
pub struct Copies<T, B = fn(u32)> {
    /// Empty while a thread clones.
    original: Lock<Option<T>>,
    /// `PoolLocator::back_off` for the pool that the loop runs on.
    back_off: B,
}

impl<T, B> Copies<T, B> {
    #[doc(hidden)]
    pub fn of(value: T, back_off: B) -> Self {
        Self { original: Lock::new(Some(value)), back_off }
    }
}

/// Puts the original back when it is dropped, so also if `clone` panics.
struct Turn<'a, T, B: Fn(u32)> {
    copies: &'a Copies<T, B>,
    original: Option<T>,
}

impl<T, B: Fn(u32)> Drop for Turn<'_, T, B> {
    fn drop(&mut self) {
        *retry(|| self.copies.original.try_lock(), &self.copies.back_off) = self.original.take();
    }
}

impl<T: Clone + Send, B: Fn(u32) + Send + Sync> Seed for Copies<T, B> {
    type State = T;

    fn make(&self) -> T {
        let original = retry(|| self.original.try_lock()?.take(), &self.back_off);
        Turn { copies: self, original: None }.original.insert(original).clone()
    }
}

impl<T: Clone + Send> Clone for Copies<T> {
    fn clone(&self) -> Self {
        Self::of(self.make(), self.back_off)
    }
}
