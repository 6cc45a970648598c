//! Memory nodes: what the host and each kind of device must be able to do.

mod code;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod discover;
mod grid;
pub(crate) mod host;
pub(crate) mod info;
#[cfg(any(feature = "opencl", feature = "cuda"))]
mod layout;
mod memory;
#[cfg(feature = "opencl")]
pub(crate) mod opencl;
pub(crate) mod scatter;
#[cfg(feature = "test-util")]
pub(crate) mod simulated;

use std::any::Any;
use std::ffi::c_void;

pub(crate) use self::code::Code;
#[cfg(any(feature = "opencl", feature = "cuda"))]
use self::code::{Compiled, Source};
pub use self::grid::Grid;
use self::info::DeviceInfo;
#[cfg(any(feature = "opencl", feature = "cuda"))]
use self::layout::DeviceLayout;
pub use self::memory::Region;
pub(crate) use self::memory::{Limits, Memory, Pitch, Rect, no_memory};
use self::scatter::Scatter;
use crate::{Error, ErrorKind};

/// One of a runtime's memories, with the processor that works on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub(crate) usize);

impl Node {
    /// Main memory, and the pool's threads.
    pub const HOST: Self = Self(0);

    /// 0 for the host. Devices follow, in the order in which they were added.
    pub fn index(self) -> usize {
        self.0
    }
}

pub(crate) trait Device: Any + Send + Sync {
    fn info(&self) -> &DeviceInfo;

    fn limits(&self) -> Limits;

    /// Allocates `len` bytes, or one if that is 0. They are zeroed if the CPU can address them.
    fn allocate(&self, len: usize, align: usize) -> Result<Memory, Error>;

    /// Host memory that this device copies from and to at its full speed.
    fn allocate_pinned(&self, len: usize) -> Result<Memory, Error>;

    /// Whether this device's streams can copy from that device's memory.
    fn is_peer_of(&self, other: &dyn Device) -> bool;

    fn stream(&self) -> Result<Box<dyn Stream>, Error>;

    /// The device as its driver's API names it, if it has a driver.
    fn native(&self) -> Option<Native> {
        None
    }

    /// Fails if the driver tells that the user's `buffer` is not this device's, or has under `len` bytes.
    ///
    /// # Safety
    ///
    /// The buffer is one of this device's driver.
    unsafe fn check_buffer(&self, _buffer: *mut c_void, _len: usize) -> Result<(), Error> {
        Ok(())
    }

    /// A stream on the user's own `cl_command_queue` or `CUstream`. Dropping it does not wait.
    ///
    /// # Safety
    ///
    /// `queue` is null, or is one of this device's driver and outlives the result.
    unsafe fn borrow_stream(&self, _queue: *mut c_void) -> Result<Box<dyn Stream>, Error> {
        Err(Error::new(ErrorKind::NoDevice, format_args!("{} has no driver", self.info())))
    }
}

/// What the user's own calls to a driver need.
#[derive(Clone, Copy, Debug)]
pub struct Native {
    /// The `cl_context` or `CUcontext`.
    pub context: *mut c_void,
    /// The `cl_device_id`, or null.
    pub device: *mut c_void,
}

/// Commands that run in order. Each call may return before its command has run.
pub(crate) trait Stream: Send {
    /// # Safety
    ///
    /// One side is this device's; the other is the host's or, as the source, a peer's. The rectangle is within
    /// both and within the device's limits. Until `finish` has returned both stay, nothing else writes to the
    /// rectangle in either, and nothing reads it in `to`.
    unsafe fn copy(&mut self, rect: &Rect, from: &Memory, to: &Memory) -> Result<(), Error>;

    /// Compiles `code` for such arguments, unless the device has before.
    fn prepare(&mut self, code: &Code, operands: &[&Region], value: &[u8]) -> Result<(), Error>;

    /// If this fails, the kernel has not run.
    ///
    /// # Safety
    ///
    /// The code is sound for these arguments, which are this device's. They are its own until `finish`.
    unsafe fn launch(
        &mut self,
        code: &Code,
        grid: Grid,
        operands: &[&Region],
        value: &[u8],
    ) -> Result<(), Error>;

    /// # Safety
    ///
    /// Both regions are on this device, and their elements are ours until `finish`.
    unsafe fn scatter(&mut self, scatter: &Scatter<'_>) -> Result<(), Error> {
        let (operands, value) = ([scatter.packed, scatter.strided], scatter.value());
        // SAFETY: these are the kernel's parameters, and it touches only the elements that the caller gives us.
        unsafe { self.launch(Scatter::code(), scatter.grid(), &operands, bytemuck::cast_slice(&value)) }
    }

    /// Waits for every command, whether or not one fails, and gives the first failure.
    fn finish(&mut self) -> Result<(), Error>;

    /// After `finish`, how long the last command ran by the device's own clock, if the driver tells.
    fn micros_of_last_command(&self) -> Option<f64> {
        None
    }
}
