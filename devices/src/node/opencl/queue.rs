//! Copies and launches on one command queue.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use opencl3::command_queue::{self as raw, CommandQueue};
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::types::{CL_NON_BLOCKING, cl_event};

use super::compile::Compiler;
use super::status::failed;
use crate::node::{Code, DeviceLayout, Grid, Memory, Pitch, Rect, Region, Stream};
use crate::{Error, ErrorKind};

pub(super) struct Queue {
    /// An event for each command since the last `finish`.
    events: Vec<Event>,
    /// The last command before that.
    finished: Option<Event>,
    /// Each queue has kernel objects of its own, as only one thread at a time may set a kernel's arguments. The
    /// key also says whether strides are narrow.
    kernels: HashMap<(Code, bool), Kernel>,
    /// The device's limits: the bytes in a kernel's arguments, and a group's length along each axis.
    most_argument_bytes: usize,
    most_members: [usize; 3],
    queue: CommandQueue,
    compiler: Arc<Compiler>,
}

impl Queue {
    pub(super) fn new(queue: CommandQueue, compiler: &Arc<Compiler>) -> Result<Self, Error> {
        let most_members = compiler.id.max_work_item_sizes().map_err(failed("clGetDeviceInfo"))?;
        Ok(Self {
            events: Vec::new(),
            finished: None,
            kernels: HashMap::new(),
            most_argument_bytes: compiler.id.max_parameter_size().map_err(failed("clGetDeviceInfo"))?,
            most_members: [0, 1, 2].map(|axis| most_members.get(axis).copied().unwrap_or(1)),
            queue,
            compiler: Arc::clone(compiler),
        })
    }

    fn started(&mut self, call: &str, event: Result<cl_event, i32>) -> Result<(), Error> {
        self.events.push(Event::new(event.map_err(failed(call))?));
        // A driver may otherwise hold the command back while we pack the next piece. If this fails, `finish`
        // tells.
        _ = self.queue.flush();
        Ok(())
    }

    /// The kernel for such arguments, and whether its strides are narrow. They are only where that makes the
    /// arguments fit the device's limit. Where nothing does, the driver decides, as some enforce no limit.
    fn kernel(&mut self, code: &Code, operands: &[&Region], value: &[u8]) -> Result<(&Kernel, bool), Error> {
        let fits = |is_narrow| {
            operands.len() * (size_of::<u64>() + DeviceLayout::size(is_narrow)) + value.len()
                <= self.most_argument_bytes
        };
        let is_narrow =
            !fits(false) && fits(true) && operands.iter().all(|it| DeviceLayout::may_be_narrow(&it.layout));
        let key = (code.clone(), is_narrow);
        if !self.kernels.contains_key(&key) {
            self.kernels.insert(key.clone(), self.compiler.kernel(code, is_narrow)?);
        }
        let kernel = &self.kernels[&key];
        let declared = kernel.num_args().map_err(failed("clGetKernelInfo"))? as usize;
        let given = 2 * operands.len() + usize::from(!value.is_empty());
        if declared != given {
            let text = format!("`{}` has {declared} parameters, but is called with {given}", code.function);
            return Err(Error::new(ErrorKind::Compile, text));
        }
        Ok((kernel, is_narrow))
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

    fn prepare(&mut self, code: &Code, operands: &[&Region], value: &[u8]) -> Result<(), Error> {
        self.kernel(code, operands, value).map(drop)
    }

    unsafe fn launch(
        &mut self,
        code: &Code,
        grid: Grid,
        operands: &[&Region],
        value: &[u8],
    ) -> Result<(), Error> {
        let (queue, device, axes) = (self.queue.get(), self.compiler.id.id(), self.most_members);
        let (kernel, is_narrow) = self.kernel(code, operands, value)?;
        let mut indices = 0..;
        let mut set = |bytes: &[u8]| {
            let index = indices.next().unwrap_or_default();
            // SAFETY: the bytes are copied, and the caller vouches for their meaning.
            unsafe { set_kernel_arg(kernel.get(), index, bytes.len(), bytes.as_ptr().cast()) }
                .map_err(|code| failed(&format!("clSetKernelArg for parameter {index}"))(code))
        };
        for operand in operands {
            set(&operand.memory.address.expose_provenance().to_ne_bytes())?;
            set(&DeviceLayout::of(&operand.layout).bytes(is_narrow))?;
        }
        if !value.is_empty() {
            set(value)?;
        }
        // A driver that chooses the group takes a divisor of the size, which is 1 for a prime.
        let members = kernel.get_work_group_size(device).map_err(failed("clGetKernelWorkGroupInfo"))?;
        let group = grid.group_within(members, axes);
        let size = [0, 1, 2].map(|axis| grid.size[axis].div_ceil(group[axis]).saturating_mul(group[axis]));
        let (size, group) = (size.as_ptr(), group.as_ptr());
        // SAFETY: every argument has been set, and the caller guarantees that the code is sound for them. Both
        // arrays have three entries.
        let event = unsafe {
            raw::enqueue_nd_range_kernel(queue, kernel.get(), 3, ptr::null(), size, group, 0, ptr::null())
        };
        self.started("clEnqueueNDRangeKernel", event)
    }

    fn finish(&mut self) -> Result<(), Error> {
        // A command that has not been flushed may never start.
        self.events.last().filter(|_| self.queue.flush().is_ok()).inspect(|last| park_until_ended(last));
        let mut outcome = self.queue.finish().map_err(failed("clFinish"));
        // `clFinish` succeeds even if a command did not.
        for event in self.events.drain(..) {
            outcome = outcome.and_then(|()| {
                match event.command_execution_status().map_err(failed("clGetEventInfo"))?.0 {
                    status if status < 0 => Err(failed("a command")(status)),
                    _ => Ok(()),
                }
            });
            self.finished = Some(event);
        }
        outcome
    }

    fn micros_of_last_command(&self) -> Option<f64> {
        let event = self.finished.as_ref()?;
        let nanos = event.profiling_command_end().ok()?.checked_sub(event.profiling_command_start().ok()?)?;
        Some(nanos as f64 / 1e3)
    }
}

/// Waits for a command without `clFinish`, which spins in NVIDIA's driver and has in Intel's. A callback wakes the
/// thread. OpenCL does not say how soon, so the thread also looks by itself, ever more rarely.
fn park_until_ended(event: &Event) {
    const LEAST_PAUSE: Duration = Duration::from_micros(100);
    extern "C" fn wake(_: cl_event, _: i32, thread: *mut c_void) {
        // SAFETY: this is the box that is made below, and the driver calls once.
        unsafe { Box::from_raw(thread.cast::<Thread>()) }.unpark();
    }
    let thread = Box::into_raw(Box::new(thread::current()));
    if event.set_callback(CL_COMPLETE, wake, thread.cast()).is_err() {
        // SAFETY: the driver has not taken the box.
        drop(unsafe { Box::from_raw(thread) });
    }
    let start = Instant::now();
    while event.command_execution_status().is_ok_and(|status| status.0 > CL_COMPLETE) {
        thread::park_timeout(LEAST_PAUSE.max(start.elapsed() / 8));
    }
}
