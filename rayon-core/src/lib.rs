//! A stand-in for `rayon-core` that runs on Granule. It moves rayon's iterators, and every crate that uses them:
//!
//! ```toml
//! [patch.crates-io]
//! rayon-core = { path = "../granule/rayon-core" }
//! ```
//!
//! The names and their meaning are rayon's, so rayon's documentation applies. `docs/from-rayon.md` in Granule's repository
//! lists the differences. A program that also uses `granule` has one global pool for both.
//!
//! ```
//! let (small, large) = rayon_core::join(|| (1..=10).sum::<u32>(), || (1..=100).sum::<u32>());
//! assert_eq!((small, large), (55, 5050));
//! ```

#![deny(unsafe_code)]

mod builder;
mod configuration;
mod current;
mod error;
mod global;
mod join;
mod pool;
mod scope;
mod tasks;

pub use granule_runtime::ThreadBuilder;
pub use granule_scheduler::BroadcastContext;

pub use self::builder::ThreadPoolBuilder;
#[allow(deprecated)]
pub use self::configuration::{Configuration, initialize};
pub use self::current::{
    Yield, current_num_threads, current_thread_has_pending_tasks, current_thread_index, max_num_threads,
    yield_local, yield_now,
};
pub use self::error::ThreadPoolBuildError;
pub use self::join::{FnContext, join, join_context};
pub use self::pool::ThreadPool;
pub use self::scope::{Scope, ScopeFifo};
pub use self::tasks::{
    broadcast, in_place_scope, in_place_scope_fifo, scope, scope_fifo, spawn, spawn_broadcast, spawn_fifo,
};
