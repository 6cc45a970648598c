//! Parallel loops.
//!
//! A call starts in `entry`, where a loop that is known to be tiny takes the fast path. Any other goes to `adaptive`,
//! which runs it on the caller in timed chunks until its meter has a plan to share it. `parallel` then publishes the
//! rest in a loop slot, and the caller and each helper are a `participant` until no indices are left. `results` merges
//! their partial results in index order. `body` is what all of these know of the user's code.

mod adaptive;
mod body;
mod entry;
mod parallel;
mod participant;
mod results;

pub use self::body::{Flow, LoopBody, NextChunk, Remaining};
pub use self::entry::{run, run_metered};
