//! The concurrent data structures through which threads share work. They deal in indices and untyped pointers, and
//! never touch the work itself.

#![forbid(unsafe_code)]

mod deque;
mod gate;
mod lock;
mod parker;
mod range;
mod scratch;

pub use self::deque::{Deque, DequeCell, DequeEnds, Mark, Peek};
pub use self::gate::JoinGate;
pub(crate) use self::lock::FirstPanic;
pub use self::lock::Lock;
pub(crate) use self::parker::{Parker, Unparked, fence_before_waking};
pub use self::range::{AtomicRange, Epoch, Partition};
pub use self::scratch::ScratchBuffer;
