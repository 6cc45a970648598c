//! Memory nodes, handles and task placement. Programs use these through `granule::devices`.
//!
//! The modules form layers, and each imports only from those listed before it:
//!
//! 1. A `node` is a memory with streams that copy and launch.
//! 2. `transfer` moves a strided tensor between two nodes.
//! 3. The `engine` decides everything, under one lock and without waiting: which task may run, where, and what
//!    must be moved or evicted first.
//! 4. `run` has the threads that do the tasks and transfers which the engine hands out.
//! 5. The other modules are the public interface, from `context` and `handle` up to `runtime` and `builder`.
//!
//! The *submitter* is the thread that calls `Runtime::scope`. A *replica* is one node's copy of a registered
//! tensor.

mod acquire;
mod buffer;
mod builder;
mod calibrate;
mod context;
mod engine;
mod error;
mod handle;
mod kernel;
mod node;
mod notes;
mod open;
pub mod raw;
mod request;
mod run;
mod runtime;
mod scope;
mod stats;
mod tiles;
mod transfer;

pub use bytemuck::Pod;

pub use self::acquire::{Acquired, AcquiredMut};
pub use self::buffer::Buffer;
pub use self::builder::RuntimeBuilder;
pub use self::engine::ReplicaState;
pub use self::error::{Error, ErrorKind};
pub use self::handle::Handle;
pub use self::kernel::{Access, Kernel, Operands, Outcome, Read, ReadWrite, Write};
pub use self::node::info::{Backend, DeviceInfo};
pub use self::node::{Grid, Node};
pub use self::runtime::Runtime;
pub use self::scope::Scope;
pub use self::stats::{Stats, Traffic};
pub use self::tiles::Tiles;
pub use self::transfer::link::Link;

/// Simulated devices and a fake clock, for Granule's own tests. This may change in any release.
#[cfg(feature = "test-util")]
pub mod testing {
    #[cfg(feature = "cuda")]
    pub use crate::node::cuda::compile_to_ptx;
    pub use crate::node::scatter::SCATTER_SOURCE;
    pub use crate::node::simulated::Simulated;
    pub use crate::run::{FakeClock, FakeTask};
}
