//! OpenCL devices, through calls that version 1.2 has.
//!
//! The chosen devices of one platform share a context, so they can copy from each other. No buffer is written
//! through one queue while another uses it, which the specification leaves undefined.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::{ptr, slice};

use opencl3::command_queue::{self as raw, CommandQueue};
use opencl3::context::Context;
use opencl3::device::CL_DEVICE_TYPE_ALL;
use opencl3::error_codes::{self as codes, ClError};
use opencl3::event::Event;
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING, cl_event, cl_mem_flags};

use super::info::Backend;
use super::{Code, Device, DeviceInfo, DeviceLayout, Grid, Limits, Memory, Pitch, Rect, Region, Stream};
use crate::{Error, ErrorKind};

type Id = opencl3::device::Device;

const NVIDIA: u32 = 0x10de;
/// The shortest row to copy as a rectangle: a cache line. From here up, rectangles reach over half of PoCL's
/// dense bandwidth.
const LEAST_ROW: usize = 64;

/// Names the call that gave an error.
fn failed<E: Into<ClError>>(call: &str) -> impl FnOnce(E) -> Error {
    move |error| {
        let error = error.into();
        let kind = match error.0 {
            codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | codes::CL_INVALID_BUFFER_SIZE => ErrorKind::OutOfMemory,
            _ => ErrorKind::Driver,
        };
        Error::new(kind, format_args!("{call} gave {error}"))
    }
}

/// Each device, with its platform's number.
fn all() -> Result<Vec<(usize, Id)>, String> {
    // Some loaders and drivers answer wrongly while another thread's first call is in progress.
    static DISCOVERY: Mutex<()> = Mutex::new(());
    let _alone = DISCOVERY.lock().unwrap_or_else(PoisonError::into_inner);
    let platforms = get_platforms().map_err(|error| match error.0 {
        codes::DLOPEN_RUNTIME_LOAD_FAILED => "the OpenCL library could not be loaded".into(),
        codes::CL_PLATFORM_NOT_FOUND_KHR => "no OpenCL driver is installed".into(),
        _ => format!("clGetPlatformIDs gave {error}"),
    })?;
    let mut devices = Vec::new();
    for (number, platform) in platforms.iter().enumerate() {
        // One broken driver does not hide the others.
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default().into_iter().map(Id::new);
        devices.extend(ids.filter(|id| id.available().unwrap_or(false)).map(|id| (number, id)));
    }
    Ok(devices)
}

pub(super) fn list() -> Result<Vec<DeviceInfo>, String> {
    let bytes = |size: u64| usize::try_from(size).unwrap_or(usize::MAX);
    let describe = |(number, (_, id)): (usize, (usize, Id))| DeviceInfo {
        largest_buffer: id.max_mem_alloc_size().map_or(usize::MAX, bytes),
        is_nvidia: id.vendor_id().is_ok_and(|vendor| vendor == NVIDIA),
        ..DeviceInfo::new(
            Backend::OpenCl,
            number,
            id.name().unwrap_or_default(),
            id.global_mem_size().ok().map(bytes),
        )
    };
    Ok(all()?.into_iter().enumerate().map(describe).collect())
}

/// Opens `info`, in a context for all of its platform's devices that are `chosen`.
pub(crate) fn open(
    info: &DeviceInfo,
    chosen: &[DeviceInfo],
    opened: &[Arc<dyn Device>],
) -> Result<OpenCl, Error> {
    let all = all().map_err(|why| Error::new(ErrorKind::NoDevice, why))?;
    let &(platform, id) =
        all.get(info.number).ok_or_else(|| Error::new(ErrorKind::NoDevice, "it is gone"))?;
    let mut others = opened.iter().filter_map(|device| OpenCl::of(&**device));
    let context = match others.find(|other| other.platform == platform) {
        Some(other) => Arc::clone(&other.compiler.context),
        None => {
            let chosen = chosen.iter().filter(|info| info.backend == Backend::OpenCl);
            let ids = chosen.filter_map(|info| all.get(info.number).filter(|other| other.0 == platform));
            let ids: Vec<_> = ids.map(|(_, id)| id.id()).collect();
            Arc::new(
                Context::from_devices(&ids, &[], None, ptr::null_mut()).map_err(failed("clCreateContext"))?,
            )
        }
    };
    let compiler = Arc::new(Compiler { context, id, programs: Mutex::default() });
    Ok(OpenCl { info: info.clone(), platform, compiler })
}

pub(crate) struct OpenCl {
    info: DeviceInfo,
    platform: usize,
    compiler: Arc<Compiler>,
}

struct Compiler {
    /// The compiled programs, by source. A failure is kept too, so that nothing is compiled twice.
    programs: Mutex<HashMap<Arc<str>, Result<Program, Error>>>,
    context: Arc<Context>,
    id: Id,
}

impl Compiler {
    fn kernel(&self, code: &Code) -> Result<Kernel, Error> {
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let program = programs.entry(Arc::clone(&code.source)).or_insert_with(|| self.compile(code));
        Kernel::create(program.as_ref().map_err(Error::clone)?, &code.function)
            .map_err(|error| code.lacks(error))
    }

    fn compile(&self, code: &Code) -> Result<Program, Error> {
        let mut program = Program::create_from_source(&self.context, &code.with_prelude()?)
            .map_err(failed("clCreateProgramWithSource"))?;
        program.build(&[self.id.id()], "").map_err(|error| {
            let log = program.get_build_log(self.id.id()).unwrap_or_default();
            Error::new(ErrorKind::Compile, format_args!("clBuildProgram gave {error}:\n{}", log.trim_end()))
        })?;
        Ok(program)
    }
}

impl OpenCl {
    pub(crate) fn of(device: &dyn Device) -> Option<&Self> {
        (device as &dyn Any).downcast_ref()
    }

    /// The `cl_context`.
    pub(crate) fn context(&self) -> *mut () {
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
        unsafe { CommandQueue::create(&self.compiler.context, self.compiler.id.id(), 0) }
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
        let compiler = Arc::clone(&self.compiler);
        Ok(Box::new(Queue { events: Vec::new(), kernels: HashMap::new(), queue: self.queue()?, compiler }))
    }
}

struct Queue {
    /// An event for each command since the last `finish`.
    events: Vec<Event>,
    /// Each queue has kernel objects of its own, as only one thread at a time may set a kernel's arguments.
    kernels: HashMap<Code, Kernel>,
    queue: CommandQueue,
    compiler: Arc<Compiler>,
}

impl Queue {
    fn started(&mut self, call: &str, event: Result<cl_event, i32>) -> Result<(), Error> {
        self.events.push(Event::new(event.map_err(failed(call))?));
        // A driver may otherwise hold the command back while we pack the next piece.
        self.queue.flush().map_err(failed("clFlush"))
    }
}

/// An offset as bytes, rows and slices.
fn origin(pitch: Pitch) -> [usize; 3] {
    [pitch.offset % pitch.row, pitch.offset % pitch.slice / pitch.row, pitch.offset / pitch.slice]
}

impl Stream for Queue {
    unsafe fn copy(&mut self, rect: &Rect, from: &Memory, to: &Memory) -> Result<(), Error> {
        let (queue, none, wait) = (self.queue.get(), ptr::null(), CL_NON_BLOCKING);
        let (Rect { row, from: f, to: t, .. }, region) = (*rect, [rect.row, rect.rows, rect.slices]);
        let (source, target) = (from.address.cast(), to.address.cast());
        let (host_source, host_target) =
            (from.address.wrapping_add(f.offset).cast(), to.address.wrapping_add(t.offset).cast());
        let origins = [origin(f), origin(t), [0; 3], region];
        let [from_origin, to_origin, zero, region] = origins.each_ref().map(|triple| triple.as_ptr());
        // SAFETY: the caller keeps the rectangle valid and unshared in both memories until `finish`. The origins
        // are read before each call returns.
        #[rustfmt::skip]
        let (call, event) = unsafe {
            match (from.is_on_host(), to.is_on_host(), rect.is_linear()) {
                (true, _, true) => ("clEnqueueWriteBuffer",
                    raw::enqueue_write_buffer(queue, target, wait, t.offset, row, host_source, 0, none)),
                (_, true, true) => ("clEnqueueReadBuffer",
                    raw::enqueue_read_buffer(queue, source, wait, f.offset, row, host_target, 0, none)),
                (_, _, true) => ("clEnqueueCopyBuffer",
                    raw::enqueue_copy_buffer(queue, source, target, f.offset, t.offset, row, 0, none)),
                (true, _, false) => ("clEnqueueWriteBufferRect", raw::enqueue_write_buffer_rect(
                    queue, target, wait, to_origin, zero, region, t.row, t.slice, f.row, f.slice, host_source, 0, none)),
                (_, true, false) => ("clEnqueueReadBufferRect", raw::enqueue_read_buffer_rect(
                    queue, source, wait, from_origin, zero, region, f.row, f.slice, t.row, t.slice, host_target, 0, none)),
                (_, _, false) => ("clEnqueueCopyBufferRect", raw::enqueue_copy_buffer_rect(
                    queue, source, target, from_origin, to_origin, region, f.row, f.slice, t.row, t.slice, 0, none)),
            }
        };
        self.started(call, event)
    }

    fn prepare(&mut self, code: &Code) -> Result<(), Error> {
        if !self.kernels.contains_key(code) {
            self.kernels.insert(code.clone(), self.compiler.kernel(code)?);
        }
        Ok(())
    }

    unsafe fn launch(
        &mut self,
        code: &Code,
        grid: Grid,
        operands: &[&Region],
        value: &[u8],
    ) -> Result<(), Error> {
        self.prepare(code)?;
        let kernel = &self.kernels[code];
        let (declared, given) =
            (kernel.num_args().map_err(failed("clGetKernelInfo"))?, Code::arity(operands, value));
        if declared as usize != given {
            let text = format!("`{}` has {declared} parameters, but is called with {given}", code.function);
            return Err(Error::new(ErrorKind::Compile, text));
        }
        let mut indices = 0..;
        let mut set = |bytes: &[u8]| {
            let index = indices.next().unwrap_or_default();
            // SAFETY: the bytes are copied, and the caller vouches for their meaning.
            unsafe { set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast()) }
                .map_err(|code| failed(&format!("clSetKernelArg for parameter {index}"))(code))
        };
        for operand in operands {
            // SAFETY: these are the bytes of the `cl_mem`.
            set(unsafe {
                slice::from_raw_parts((&raw const operand.memory.address).cast(), size_of::<usize>())
            })?;
            set(bytemuck::cast_slice(&DeviceLayout::of(&operand.layout).0))?;
        }
        if !value.is_empty() {
            set(value)?;
        }
        let size = grid.group.map_or(grid.size, |group| grid.rounded_up(group));
        let group = grid.group.as_ref().map_or(ptr::null(), |group| group.as_ptr());
        let (queue, kernel, size) = (self.queue.get(), kernel.get(), size.as_ptr());
        // SAFETY: every argument has been set, and the caller guarantees that the code is sound for them. Both
        // arrays have three entries.
        let event = unsafe {
            raw::enqueue_nd_range_kernel(queue, kernel, 3, ptr::null(), size, group, 0, ptr::null())
        };
        self.started("clEnqueueNDRangeKernel", event)
    }

    fn finish(&mut self) -> Result<(), Error> {
        let drained = self.queue.finish().map_err(failed("clFinish"));
        // `clFinish` succeeds even if a command did not.
        let statuses = self.events.drain(..).map(|event| {
            match event.command_execution_status().map_err(failed("clGetEventInfo"))?.0 {
                status if status < 0 => Err(failed("a command")(status)),
                _ => Ok(()),
            }
        });
        statuses.fold(drained, Result::and)
    }
}
