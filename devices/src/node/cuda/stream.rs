//! Copies and launches on one CUDA stream.

use std::collections::HashMap;
use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::Arc;

use super::context::Context;
use super::descriptor::Descriptor;
use super::driver::{Address, Object, call};
use super::geometry::Geometry;
use super::module::Modules;
use crate::Error;
use crate::node::{Code, DeviceLayout, Grid, Memory, Rect, Region, Stream};

/// `CU_STREAM_NON_BLOCKING`: the stream does not wait for the application's default one.
const STREAM_FLAGS: c_uint = 1;
/// `CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING`.
const EVENT_FLAGS: c_uint = 1 | 2;

pub(super) struct CudaStream {
    raw: Object,
    /// Whether `raw` is the user's. Null then stands for the default stream.
    is_borrowed: bool,
    /// An event that marks the end of the stream's commands. Waiting for it parks the thread, whereas waiting for
    /// the stream would spin on a core that the pool needs.
    drained: Object,
    functions: HashMap<Code, Object>,
    modules: Arc<Modules>,
    context: Arc<Context>,
}

// SAFETY: any thread may use these objects, with their context current.
unsafe impl Send for CudaStream {}

impl CudaStream {
    pub(super) fn new(
        context: &Arc<Context>,
        modules: &Arc<Modules>,
        borrowed: Option<Object>,
    ) -> Result<Self, Error> {
        let mut stream = Self {
            raw: borrowed.unwrap_or(ptr::null_mut()),
            is_borrowed: borrowed.is_some(),
            drained: ptr::null_mut(),
            functions: HashMap::new(),
            modules: Arc::clone(modules),
            context: Arc::clone(context),
        };
        // SAFETY: a context is current, and `drop` destroys whatever has been created.
        context.enter(|driver| unsafe {
            if !stream.is_borrowed {
                call!(driver, cuStreamCreate(&mut stream.raw, STREAM_FLAGS))?;
            }
            call!(driver, cuEventCreate(&mut stream.drained, EVENT_FLAGS))
        })?;
        Ok(stream)
    }

    fn function(&mut self, code: &Code) -> Result<Object, Error> {
        if let Some(&function) = self.functions.get(code) {
            return Ok(function);
        }
        Ok(*self.functions.entry(code.clone()).or_insert(self.modules.function(code)?))
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        if !self.drained.is_null() {
            // SAFETY: it is ours, and not used again.
            self.context.attempt(|driver| unsafe { (driver.cuEventDestroy_v2)(self.drained) });
        }
        if !self.raw.is_null() && !self.is_borrowed {
            // SAFETY: the stream is ours, and not used again.
            self.context.attempt(|driver| unsafe { (driver.cuStreamDestroy_v2)(self.raw) });
        }
    }
}

impl Stream for CudaStream {
    unsafe fn copy(&mut self, rect: &Rect, from: &Memory, to: &Memory) -> Result<(), Error> {
        let stream = self.raw;
        // SAFETY: the descriptor names only the rectangle, which the caller keeps valid and unshared until
        // `finish`. With pageable memory a call may block, but is still in the stream's order.
        self.context.enter(|driver| unsafe {
            match Descriptor::new(rect, from, to) {
                Descriptor::Up { from, to, len } => {
                    call!(driver, cuMemcpyHtoDAsync_v2(to, from, len, stream))
                }
                Descriptor::Down { from, to, len } => {
                    call!(driver, cuMemcpyDtoHAsync_v2(to, from, len, stream))
                }
                Descriptor::Across { from, to, len } => {
                    call!(driver, cuMemcpyPeerAsync(to.0, to.1, from.0, from.1, len, stream))
                }
                Descriptor::Plane(copy) => call!(driver, cuMemcpy2DAsync_v2(&copy, stream)),
                Descriptor::Volume(copy) => call!(driver, cuMemcpy3DAsync_v2(&copy, stream)),
                Descriptor::VolumeAcross(copy) => call!(driver, cuMemcpy3DPeerAsync(&copy, stream)),
            }
        })
    }

    fn prepare(&mut self, code: &Code, _: &[&Region], _: &[u8]) -> Result<(), Error> {
        self.function(code).map(drop)
    }

    unsafe fn launch(
        &mut self,
        code: &Code,
        grid: Grid,
        operands: &[&Region],
        value: &[u8],
    ) -> Result<(), Error> {
        let function = self.function(code)?;
        let Geometry { blocks: [x, y, z], threads: [width, height, depth] } = Geometry::of(grid)?;
        let arguments: Vec<(Address, DeviceLayout)> = operands
            .iter()
            .map(|operand| (operand.memory.address.addr(), DeviceLayout::of(&operand.layout)))
            .collect();
        let mut pointers: Vec<*const c_void> = Vec::with_capacity(2 * operands.len() + 1);
        for (address, layout) in &arguments {
            pointers.extend([ptr::from_ref(address).cast::<c_void>(), ptr::from_ref(layout).cast()]);
        }
        pointers.extend((!value.is_empty()).then_some(value.as_ptr().cast()));
        let (pointers, extra) = (pointers.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the caller guarantees that the code is sound for these arguments. The driver copies them before
        // it returns.
        self.context.enter(|driver| unsafe {
            call!(
                driver,
                cuLaunchKernel(function, x, y, z, width, height, depth, 0, self.raw, pointers, extra)
            )
        })
    }

    fn finish(&mut self) -> Result<(), Error> {
        // SAFETY: both are ours, and their context is current.
        self.context.enter(|driver| unsafe {
            let slept = call!(driver, cuEventRecord(self.drained, self.raw))
                .and_then(|()| call!(driver, cuEventSynchronize(self.drained)));
            // This returns at once unless the event failed. It reports the failure of any earlier command.
            slept.and(call!(driver, cuStreamSynchronize(self.raw)))
        })
    }
}
