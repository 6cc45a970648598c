//! Where shared work waits. These types hand out indices and pointers, and count visitors; they never touch a job.

#![forbid(unsafe_code)]

mod deque;
mod door;
mod lane;

pub use self::deque::{Deque, Ends, Glimpse, Mark, Slot};
pub use self::door::Door;
pub use self::lane::{Epoch, Lane, Round};
