//! `join` and `scope`: work that is shared one job at a time, by work stealing (Blumofe and Leiserson, 1999).
//!
//! A thread pushes jobs on a job queue that it owns, and idle threads steal them. A scope pushes every task. Nearly
//! every `join` only counts down a thread-local number and makes two plain calls. When the countdown ends, the thread's
//! `Recursion` asks the policy whether to push this join's second half, and how long to count down next.

mod pair;
mod recursion;
#[cfg(feature = "alloc")]
mod scope;

pub use self::pair::join;
pub use self::recursion::divide;
#[cfg(feature = "alloc")]
pub use self::scope::{Scope, help_until, scope, wake_scope};
