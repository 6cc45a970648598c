//! `join` and `scope`: work that is shared one job at a time, by work stealing (Blumofe and Leiserson, 1999).
//!
//! A thread pushes jobs on a job queue that it owns, and idle threads steal those that are public. A scope publishes every
//! task. At a `join`, the thread's `Recursion` asks the policy whether to publish the second half or to offer it
//! privately. Deep in a fine-grained recursion, nearly every `join` only counts down a thread-local number instead, and
//! makes two plain calls.

// Every function here is generic or `#[inline]`, so that a program which has only loops compiles none of them.

#[cfg(feature = "alloc")]
mod broadcast;
#[cfg(feature = "alloc")]
mod detached;
mod pair;
mod recursion;
mod scope;
#[cfg(feature = "alloc")]
mod yielding;

pub use self::pair::{join, join_as};
pub use self::recursion::{divide, wants_more_parts};
pub use self::scope::{Scope, TaskAllocator, scope_in};
#[cfg(feature = "alloc")]
pub use self::{
    broadcast::{BroadcastContext, broadcast},
    detached::{Order, spawn, spawn_broadcast},
    scope::{help_until, in_place_scope, scope, spawn_in_order, wake_scope},
    yielding::{Reach, has_pending_jobs, yield_from_outside, yield_now},
};
