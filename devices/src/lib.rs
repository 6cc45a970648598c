//! Memory nodes, handles and task placement. Programs use these through `granule::devices`.
//!
//! A `node` is a memory with streams that copy and launch, and `transfer` moves a strided tensor between two. The
//! `engine` decides everything, under one lock and without waiting: which task may run, where, and what must be
//! moved or evicted first. `run` does the jobs that it hands out. The other modules are the public interface.

mod acquire;
mod buffer;
mod builder;
mod engine;
mod error;
mod handle;
mod kernel;
mod node;
mod run;
mod runtime;
mod scope;
mod stats;
mod tiles;
mod transfer;

pub use bytemuck::Pod;
use granule_core::model::Kind;
use granule_core::raw::RawPool;
use granule_store::SharedModel;

pub use self::acquire::{Acquired, AcquiredMut};
pub use self::buffer::Buffer;
pub use self::builder::RuntimeBuilder;
pub use self::error::{Error, ErrorKind};
pub use self::handle::{Handle, ReplicaState};
pub use self::kernel::{Access, Grid, Kernel, Operands, Outcome, Read, ReadWrite, Write};
pub use self::node::Node;
pub use self::node::info::{Backend, DeviceInfo};
pub use self::runtime::Runtime;
pub use self::scope::Scope;
pub use self::stats::{Stats, Traffic};
pub use self::tiles::Tiles;
pub use self::transfer::link::Link;

/// What Granule's own tests use. It may change in any release.
#[doc(hidden)]
pub mod testing {
    #[cfg(feature = "cuda")]
    pub use crate::node::cuda::compile_to_ptx;
    pub use crate::node::simulated::Simulated;
    pub use crate::run::FakeClock;
    pub use crate::transfer::SCATTER_SOURCE;
}

/// Implemented by `granule::ThreadPool` alone: the threads that run CPU tasks, and the models that they save.
#[doc(hidden)]
pub trait Threads: Sync {
    fn pool(&self) -> RawPool<'_>;

    fn model(&self, symbol: &str, kind: Kind) -> SharedModel;
}
