//! The two queues through which a pool's threads share work, for use without a pool. Neither allocates or needs `std`.
//!
//! A [`RangeQueue`] deals out the indices of one loop. A [`Deque`] holds jobs that are made as a recursion goes.

mod deque;
mod ranges;

pub use self::deque::{Deque, Owner, Stealer};
pub use self::ranges::{Claimer, RangeQueue};
