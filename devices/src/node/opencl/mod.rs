//! OpenCL devices, through calls that version 1.2 has.
//!
//! The chosen devices of one platform share a context, so they can copy from each other. No buffer is written
//! through one queue while another uses it, which the specification leaves undefined.

mod compile;
mod discover;
mod queue;
mod status;

use std::any::Any;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use opencl3::command_queue::{
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE, CommandQueue, retain_command_queue,
};
use opencl3::context::Context;
use opencl3::memory::{
    Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_CONTEXT, CL_MEM_READ_WRITE, CL_MEM_SIZE,
    ClMem, get_mem_object_info,
};
use opencl3::types::{CL_BLOCKING, cl_device_id, cl_mem_flags};

use self::compile::Compiler;
use self::queue::Queue;
use self::status::failed;
use super::{Device, DeviceInfo, Limits, Memory, Native, Stream};
use crate::{Error, ErrorKind};

/// The shortest row to copy as a rectangle: a cache line. From here up, rectangles reach over half of PoCL's
/// dense bandwidth.
const LEAST_ROW: usize = 64;

pub(super) fn list() -> Result<Vec<DeviceInfo>, Error> {
    Ok(discover::all()?.into_iter().map(|found| found.info).collect())
}

/// Opens `info`, in a context for all of its platform's devices that are `chosen`.
pub(crate) fn open(
    info: &DeviceInfo,
    chosen: &[&DeviceInfo],
    opened: &[Arc<dyn Device>],
) -> Result<OpenCl, Error> {
    let all = discover::all()?;
    let find = |info: &DeviceInfo| {
        all.iter().find(|it| it.info.arch() == info.arch() && it.info.problem.is_none())?.id
    };
    let (platform, id) = find(info).ok_or_else(|| Error::new(ErrorKind::NoDevice, "it is gone"))?;
    let create = |ids: &[cl_device_id]| {
        Context::from_devices(ids, &[], None, ptr::null_mut())
            .map(Arc::new)
            .map_err(failed("clCreateContext"))
    };
    let mut contexts = opened.iter().filter_map(|device| Some(&OpenCl::of(&**device)?.compiler.context));
    let context = match contexts.find(|context| context.devices().contains(&id.id())) {
        Some(context) => Arc::clone(context),
        None => {
            let peers = chosen.iter().filter_map(|info| find(info)).filter(|other| other.0 == platform);
            // One device that fails must not keep the others from opening.
            create(&peers.map(|(_, id)| id.id()).collect::<Vec<_>>()).or_else(|_| create(&[id.id()]))?
        }
    };
    Ok(OpenCl { info: info.clone(), compiler: Arc::new(Compiler::new(context, id)) })
}

pub(crate) struct OpenCl {
    info: DeviceInfo,
    compiler: Arc<Compiler>,
}

impl OpenCl {
    fn of(device: &dyn Device) -> Option<&Self> {
        (device as &dyn Any).downcast_ref()
    }

    /// The `cl_context`.
    fn context(&self) -> *mut () {
        self.compiler.context.get().cast()
    }

    fn buffer(&self, flags: cl_mem_flags, len: usize) -> Result<Buffer<u8>, Error> {
        // SAFETY: no host pointer is given.
        unsafe {
            Buffer::create(&self.compiler.context, CL_MEM_READ_WRITE | flags, len.max(1), ptr::null_mut())
        }
        .map_err(failed("clCreateBuffer"))
    }

    fn queue(&self) -> Result<CommandQueue, Error> {
        // SAFETY: the device is one of the context's.
        #[allow(deprecated, reason = "its successor needs OpenCL 2.0")]
        unsafe {
            CommandQueue::create(&self.compiler.context, self.compiler.id.id(), CL_QUEUE_PROFILING_ENABLE)
        }
        .map_err(failed("clCreateCommandQueue"))
    }
}

/// A buffer that stays mapped, which is how OpenCL gives pinned memory.
struct Mapping {
    address: *mut u8,
    buffer: Buffer<u8>,
    queue: CommandQueue,
}

// SAFETY: any thread may unmap.
unsafe impl Send for Mapping {}
// SAFETY: it has no methods.
unsafe impl Sync for Mapping {}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping's address, and nothing uses it any more.
        let unmapped =
            unsafe { self.queue.enqueue_unmap_mem_object(self.buffer.get(), self.address.cast(), &[]) };
        // Releasing the buffer is all that could be done about a failure.
        _ = unmapped.and_then(|event| event.wait());
    }
}

impl Device for OpenCl {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn limits(&self) -> Limits {
        // OpenCL states no limit, but drivers hand rectangles to engines whose pitches have 31 bits.
        Limits { most_pitch: i32::MAX as usize, least_row: LEAST_ROW }
    }

    fn allocate(&self, len: usize, _: usize) -> Result<Memory, Error> {
        let buffer = self.buffer(0, len)?;
        Ok(Memory {
            address: buffer.get().cast(),
            len,
            context: self.context(),
            owner: Some(Box::new(buffer)),
        })
    }

    fn allocate_pinned(&self, len: usize) -> Result<Memory, Error> {
        let (buffer, queue) = (self.buffer(CL_MEM_ALLOC_HOST_PTR, len)?, self.queue()?);
        let mut address = ptr::null_mut();
        // SAFETY: the range is the whole buffer, which has `len` bytes at `address` once the call returns.
        unsafe {
            queue
                .enqueue_map_buffer(
                    &buffer,
                    CL_BLOCKING,
                    CL_MAP_READ | CL_MAP_WRITE,
                    0,
                    len,
                    &mut address,
                    &[],
                )
                .map_err(failed("clEnqueueMapBuffer"))?;
            address.cast::<u8>().write_bytes(0, len);
        }
        let address = address.cast();
        Ok(Memory::on_host(address, len, Some(Box::new(Mapping { address, buffer, queue }))))
    }

    fn is_peer_of(&self, other: &dyn Device) -> bool {
        Self::of(other).is_some_and(|other| other.context() == self.context())
    }

    fn stream(&self) -> Result<Box<dyn Stream>, Error> {
        Ok(Box::new(Queue::new(self.queue()?, &self.compiler)?))
    }

    fn native(&self) -> Option<Native> {
        Some(Native { context: self.context().cast(), device: self.compiler.id.id() })
    }

    unsafe fn check_buffer(&self, buffer: *mut c_void, len: usize) -> Result<(), Error> {
        let ask = |name| get_mem_object_info(buffer, name).map_err(failed("clGetMemObjectInfo"));
        if ask(CL_MEM_CONTEXT)?.to_ptr().cast_unsigned() != self.context().addr() {
            return Err(Error::new(
                ErrorKind::Access,
                format_args!("the buffer is not in the context of {}", self.info),
            ));
        }
        match ask(CL_MEM_SIZE)?.to_size() {
            size if size < len => {
                Err(Error::new(ErrorKind::Layout, format_args!("the buffer has {size} bytes, not {len}")))
            }
            _ => Ok(()),
        }
    }

    unsafe fn borrow_stream(&self, queue: *mut c_void) -> Result<Box<dyn Stream>, Error> {
        let refused = |why| Err(Error::new(ErrorKind::Access, format_args!("the queue {why}")));
        if queue.is_null() {
            return refused("is null");
        }
        // SAFETY: the caller gives a live queue, and `CommandQueue` releases this reference.
        unsafe { retain_command_queue(queue) }.map_err(failed("clRetainCommandQueue"))?;
        let (queue, unknown) = (CommandQueue::new(queue, 3), || failed("clGetCommandQueueInfo"));
        let owner = (queue.context().map_err(unknown())?, queue.device().map_err(unknown())?);
        if owner != (self.context().cast(), self.compiler.id.id()) {
            return refused("is for another context or device");
        }
        if queue.properties().map_err(unknown())? & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return refused("runs its commands out of order");
        }
        Ok(Box::new(Queue::new(queue, &self.compiler)?))
    }
}
