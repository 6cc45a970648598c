//! The concurrent data structures through which threads share work. They deal in indices and untyped pointers, and
//! never touch the work itself.

#![forbid(unsafe_code)]

mod deque;
mod gate;
mod index_lock;
mod lock;
mod parker;
mod range;
mod scratch;

#[cfg(loom)]
pub use self::index_lock::IndexLock;
#[cfg(not(loom))]
pub(crate) use self::index_lock::IndexLock;
pub(crate) use self::parker::*;
pub use self::{deque::*, gate::*, lock::*, range::*, scratch::*};
