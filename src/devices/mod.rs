//! Tensors and tasks on devices.
//!
//! Register tensors, give a [`Kernel`] one or more implementations, and submit tasks. The [`Runtime`] orders them
//! by what they read and write, moves the data, and learns where each task ends soonest.
//!
//! ```
//! use granule::ThreadPool;
//! use granule::devices::{Kernel, Read, ReadWrite, Runtime};
//! use granule::tensor::{Layout, View, ViewMut};
//!
//! let axpy = Kernel::<(Read<f32>, ReadWrite<f32>), f32>::new("axpy")
//!     .cpu(|(x, mut y), a| y.iter_mut().zip(x.iter()).for_each(|(y, x)| *y += a * x));
//!
//! let (x, mut y) = (vec![1.0; 1000], vec![2.0; 1000]);
//! Runtime::new(ThreadPool::global())?.scope(|scope| {
//!     let x = scope.register_read_only(View::new(&x, Layout::c(&[1000])?)?);
//!     let y = scope.register(ViewMut::new(&mut y, Layout::c(&[1000])?)?);
//!     scope.submit(&axpy, (&x, &y), 3.0)?;
//!     scope.submit(&axpy, (&x, &y), 0.5)
//! })?;
//! assert_eq!(y, [5.5; 1000]);
//! # Ok::<(), granule::devices::Error>(())
//! ```
//!
//! The features `opencl` and `cuda` add those devices. Their drivers are loaded at run time, and without one there
//! is simply no such device. The CUDA code has not been run on a GPU.

use granule_core::model::Kind;
use granule_core::raw::RawPool;
use granule_devices::raw::Threads;
#[cfg(feature = "test-util")]
pub use granule_devices::testing;
pub use granule_devices::{
    Access, Acquired, AcquiredMut, Backend, Buffer, DeviceInfo, Error, ErrorKind, Grid, Handle, Kernel, Link,
    Node, Operands, Outcome, Pod, Read, ReadWrite, ReplicaState, Runtime, RuntimeBuilder, Scope, Stats,
    Tiles, Traffic, Write,
};

use crate::ThreadPool;
use crate::model::SharedModel;

impl Threads for ThreadPool {
    fn pool(&self) -> RawPool<'_> {
        granule_runtime::AsRawPool::pool(self)
    }

    fn model(&self, symbol: &str, kind: Kind) -> SharedModel {
        self.model(symbol, kind)
    }
}
