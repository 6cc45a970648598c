//! Device memory that the user keeps.

use std::ffi::c_void;
use std::sync::Arc;
use std::{alloc, fmt, ptr};

use bytemuck::Pod;
use granule_core::tensor::{Layout, ViewMut};

use crate::context::Machine;
use crate::node::{Device, Memory, Rect, Region};
use crate::{Error, ErrorKind};

/// The alignment of CUDA's allocations. With it, any element suits any buffer.
const ALIGNMENT: usize = 256;

/// Bytes on one node, which outlast scopes. [`Scope::register_buffer`](crate::Scope::register_buffer) makes them
/// a handle's home, and [`Scope::attach`](crate::Scope::attach) a replica.
///
/// ```
/// # use granule::{ThreadPool, devices::*, tensor::Layout};
/// let mut runtime = Runtime::new(ThreadPool::global())?;
/// let mut buffer = runtime.buffer(runtime.nodes().last().unwrap(), &[1_u32, 2, 3, 4])?;
/// runtime.scope(|scope| {
///     let odd = scope.register_buffer::<u32>(&mut buffer, Layout::new(&[2], &[2])?)?;
///     odd.acquire_mut()?.view_mut()[[1]] *= 10;
///     Ok(())
/// })?;
/// let mut values = [0_u32; 4];
/// buffer.read(&mut values)?;
/// assert_eq!(values, [1, 2, 30, 4]);
/// # Ok::<(), Error>(())
/// ```
pub struct Buffer {
    memory: Arc<Memory>,
    device: Arc<dyn Device>,
}

impl Buffer {
    /// The user's own `len` bytes on `device`.
    ///
    /// # Safety
    ///
    /// `raw` is a buffer of the device's driver, unless `len` is 0.
    pub(crate) unsafe fn borrowed(
        device: Arc<dyn Device>,
        raw: *mut c_void,
        len: usize,
    ) -> Result<Self, Error> {
        if len > 0 {
            // SAFETY: the contract is the same.
            unsafe { device.check_buffer(raw, len) }?;
        }
        let context = device.native().map_or(ptr::null_mut(), |native| native.context.cast());
        Ok(Self { memory: Arc::new(Memory { address: raw.cast(), len, context, owner: None }), device })
    }

    pub(crate) fn with_contents<T: Pod>(device: Arc<dyn Device>, contents: &[T]) -> Result<Self, Error> {
        let len = size_of_val(contents);
        let buffer = Self { memory: Arc::new(device.allocate(len, ALIGNMENT)?), device };
        // SAFETY: the slice is only read, and the buffer is new.
        unsafe {
            buffer.copy(&Memory::on_host(contents.as_ptr().cast_mut().cast(), len, None), &buffer.memory)
        }?;
        Ok(buffer)
    }

    /// Its length in bytes.
    pub fn size(&self) -> usize {
        self.memory.len
    }

    /// Its `cl_mem`, its `CUdeviceptr` or, on the host, its address.
    pub fn as_raw(&self) -> *mut c_void {
        self.memory.address.cast()
    }

    /// Copies all of it to the host, and waits.
    ///
    /// # Errors
    ///
    /// If the sizes differ, or the driver fails.
    pub fn read<T: Pod>(&self, contents: &mut [T]) -> Result<(), Error> {
        let (len, size) = (size_of_val(contents), self.size());
        if len != size {
            return Err(Error::new(
                ErrorKind::Layout,
                format_args!("the slice has {len} bytes, but the buffer {size}"),
            ));
        }
        // SAFETY: the slice is ours, and no scope has the buffer, as it would have borrowed it mutably.
        unsafe { self.copy(&self.memory, &Memory::on_host(contents.as_mut_ptr().cast(), len, None)) }
    }

    /// # Safety
    ///
    /// One of `from` and `to` is this buffer's memory, and the other as many bytes of the host's. We may read
    /// `from` and write `to`.
    unsafe fn copy(&self, from: &Memory, to: &Memory) -> Result<(), Error> {
        if self.size() == 0 {
            return Ok(());
        }
        let mut stream = self.device.stream()?;
        // SAFETY: the caller gives us `size` bytes on each side, and the stream is finished before this returns.
        unsafe { stream.copy(&Rect::linear(self.size(), 0, 0), from, to) }.and(stream.finish())
    }

    /// The buffer's node, and the elements of `layout` in the buffer.
    pub(crate) fn region(
        &self,
        machine: &Machine<'_>,
        layout: Layout,
        element: alloc::Layout,
    ) -> Result<(usize, Region), Error> {
        let node = machine.devices.iter().position(|device| Arc::ptr_eq(device, &self.device));
        let node =
            node.ok_or_else(|| Error::new(ErrorKind::NoDevice, "the buffer belongs to another runtime"))?;
        // A view of elements that take no room checks the bounds and the overlap, and touches nothing.
        ViewMut::new(&mut vec![(); self.size() / element.size().max(1)], layout)?;
        let is_handle = self.device.info().backend == crate::Backend::OpenCl;
        if !is_handle && !self.memory.address.addr().is_multiple_of(element.align()) {
            return Err(Error::new(ErrorKind::Layout, "the buffer is not aligned for such elements"));
        }
        Ok((node, Region { memory: Arc::clone(&self.memory), layout, element_size: element.size() }))
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("device", self.device.info()).field("size", &self.size()).finish()
    }
}
