//! Guards that keep the scheduler's state right when user code panics.

use core::cell::Cell;

/// Drops `value`, and then returns `result`.
///
/// Rust drops a function's variables after it has set the return value, and leaks that value if one of them panics.
/// So a function that still owns something of the user's, such as a closure, returns through this.
#[inline(always)]
pub fn after_dropping<R>(value: impl Sized, result: R) -> R {
    drop(value);
    result
}

/// Sets a cell, and puts its old value back when dropped.
pub(crate) struct Restore<'a, T: Copy>(&'a Cell<T>, T);

impl<'a, T: Copy> Restore<'a, T> {
    #[inline]
    pub(crate) fn set(cell: &'a Cell<T>, value: T) -> Self {
        Self(cell, cell.replace(value))
    }
}

impl<T: Copy> Drop for Restore<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.0.set(self.1);
    }
}

/// Turns unwinding into an abort, by panicking a second time. It covers code during which other threads use this
/// thread's stack or wait for this thread, and is forgotten at the end of that code.
pub(crate) struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        panic!("a panic escaped from shared work; the platform must catch panics where they unwind");
    }
}
