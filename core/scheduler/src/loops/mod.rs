//! Parallel loops.
//!
//! A call starts in `entry`, where a loop that is known to be tiny takes the fast path. Any other goes to `adaptive`,
//! which runs it on the caller in timed chunks until its meter has a plan to share it. `parallel` then publishes the
//! rest in a loop slot, and the caller and each helper are a `participant` until no indices are left. `results` merges
//! their partial results in index order. `body` is what all of these know of the user's code.
//!
//! Predictions can be wrong. So a loop on its caller offers its `rest` to other threads, and a parallel loop that lacks
//! some of them offers its `widening`. `chunks` runs the caller's chunks for `adaptive`, and offers the rest during each.

mod adaptive;
mod body;
mod chunks;
mod entry;
#[cfg(feature = "alloc")]
mod handed_over;
mod parallel;
mod participant;
mod rest;
mod results;
mod widening;

pub use self::body::{Flow, LoopBody, NextChunk, Remaining};
pub use self::entry::{run, run_as, run_metered};
