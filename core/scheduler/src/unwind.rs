//! Keeps a result from leaking when a drop panics.

/// Drops `value`, and then returns `result`.
///
/// Rust drops a function's variables after it has set the return value, and leaks that value if one of them panics.
/// So a function that still owns something of the user's, such as a closure, returns through this.
#[inline(always)]
pub fn after_dropping<R>(value: impl Sized, result: R) -> R {
    drop(value);
    result
}
