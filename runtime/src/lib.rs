//! Granule's pools on an operating system: their threads, the global pool, the profiler and what happens at exit.
//!
//! This crate joins the scheduler to the platform crate for the target. It knows nothing of iterators, models or
//! tensors, so that several front ends in one program can share its global pool.
//!
//! Programs use this crate through `granule`. Only what that exports is kept from release to release.

mod config;
mod current;
pub mod environment;
mod error;
pub mod exit;
pub mod global;
mod growth;
mod native;
mod pool;
pub mod profile;
mod tasks;
mod threads;

pub use granule_platform_std::HostJob;

pub use self::config::{Config, expect_broadcast};
pub use self::current::{Current, StartGlobal, current_thread_index, join_sequentially, with_entered};
pub use self::error::ThreadPoolBuildError;
pub use self::growth::num_threads;
pub use self::native::Native;
pub use self::pool::{AsRawPool, Pool, Size, Storage};
pub use self::tasks::abort_after_panic;
pub use self::threads::ThreadBuilder;
