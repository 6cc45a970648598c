//! Granule's scheduler, without `std` or an allocator.
//!
//! Programs use it through `granule`. The other `granule` crates use [`raw`]. `docs/architecture.md` defines the words
//! used here, and follows one loop through the code.
//!
//! The modules form layers, listed below from the bottom up. Each imports only from those before it, and
//! `.ci/layers` checks that.

#![no_std]
#![cfg_attr(
    not(all(feature = "alloc", target_has_atomic = "ptr")),
    allow(dead_code, unused_imports, reason = "the heap pool, and what only it needs, is left out")
)]
#![cfg_attr(loom, allow(dead_code, reason = "static pools, and their users, are left out"))]

#[cfg(feature = "alloc")]
extern crate alloc;
#[cfg(any(test, feature = "std"))]
extern crate std;

// Atomics, and guards against unwinding.
#[macro_use]
mod sync;
mod unwind;

// What a port supplies: a clock, parking, and each thread's state.
pub mod platform;

// Arithmetic on indices.
pub mod chunk;

// Every decision, as pure functions.
mod policy;

// The table of learned costs, and the concurrent data structures.
mod cost;
mod queue;

// The state of a pool and of its threads.
mod state;

// Finding work, parking and waking; and predicting, timing and learning.
mod idle;
mod meter;

// Jobs that other threads can take from a thread's stack.
#[cfg_attr(not(feature = "alloc"), path = "no_hand_over.rs")]
mod hand_over;
mod offer;

// The two kinds of parallel work.
mod join;
mod loops;

// What other crates see.
mod pool;
pub mod raw;

pub use self::cost::{LearnedLoop, Site};
#[cfg(feature = "alloc")]
pub use self::join::BroadcastContext;
pub use self::join::Scope;
pub use self::pool::Pool;
#[cfg(not(loom))]
pub use self::state::StaticPool;
