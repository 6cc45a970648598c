//! Copies and launches on one CUDA stream.

use std::collections::HashMap;
use std::ffi::{c_uint, c_void};
use std::ptr;
use std::sync::{Arc, PoisonError};

use cudarc::driver::sys::{self, CUevent_flags as EventFlags, CUstream_flags as StreamFlags};

use super::compile::{Module, Modules};
use super::context::{Context, check};
use super::descriptor::Descriptor;
use super::geometry::Geometry;
use crate::Error;
use crate::node::{Code, DeviceLayout, Grid, Memory, Rect, Region, Stream};

pub(super) struct CudaStream {
    raw: sys::CUstream,
    /// An event that marks the end of the stream's commands. Waiting for it parks the thread, whereas waiting for
    /// the stream would spin on a core that the pool needs.
    drained: sys::CUevent,
    functions: HashMap<Code, sys::CUfunction>,
    modules: Arc<Modules>,
    context: Arc<Context>,
}

// SAFETY: any thread may use these objects, with their context current.
unsafe impl Send for CudaStream {}

impl CudaStream {
    pub(super) fn new(context: &Arc<Context>, modules: &Arc<Modules>) -> Result<Self, Error> {
        let (raw, drained) = (ptr::null_mut(), ptr::null_mut());
        let mut stream = Self {
            raw,
            drained,
            functions: HashMap::new(),
            modules: Arc::clone(modules),
            context: Arc::clone(context),
        };
        let flags =
            EventFlags::CU_EVENT_BLOCKING_SYNC as c_uint | EventFlags::CU_EVENT_DISABLE_TIMING as c_uint;
        // SAFETY: a context is current. The stream does not wait for the application's default one.
        context.enter(|| unsafe {
            check(
                "cuStreamCreate",
                sys::cuStreamCreate(&mut stream.raw, StreamFlags::CU_STREAM_NON_BLOCKING as c_uint),
            )?;
            check("cuEventCreate", sys::cuEventCreate(&mut stream.drained, flags))
        })?;
        Ok(stream)
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        if !self.drained.is_null() {
            // SAFETY: it is ours, and not used again.
            self.context.free(|| unsafe { sys::cuEventDestroy_v2(self.drained) });
        }
        if !self.raw.is_null() {
            // SAFETY: the stream is ours, and not used again.
            self.context.free(|| unsafe { sys::cuStreamDestroy_v2(self.raw) });
        }
    }
}

impl Stream for CudaStream {
    unsafe fn copy(&mut self, rect: &Rect, from: &Memory, to: &Memory) -> Result<(), Error> {
        let stream = self.raw;
        // SAFETY: the descriptor names only the rectangle, which the caller keeps valid and unshared until
        // `finish`. With pageable memory a call may block, but is still in the stream's order.
        self.context.enter(|| unsafe {
            match Descriptor::new(rect, from, to) {
                Descriptor::Up { from, to, len } => {
                    check("cuMemcpyHtoDAsync", sys::cuMemcpyHtoDAsync_v2(to, from, len, stream))
                }
                Descriptor::Down { from, to, len } => {
                    check("cuMemcpyDtoHAsync", sys::cuMemcpyDtoHAsync_v2(to, from, len, stream))
                }
                Descriptor::Across { from, to, len } => check(
                    "cuMemcpyPeerAsync",
                    sys::cuMemcpyPeerAsync(to.0, to.1, from.0, from.1, len, stream),
                ),
                Descriptor::Plane(copy) => check("cuMemcpy2DAsync", sys::cuMemcpy2DAsync_v2(&copy, stream)),
                Descriptor::Volume(copy) => check("cuMemcpy3DAsync", sys::cuMemcpy3DAsync_v2(&copy, stream)),
                Descriptor::VolumeAcross(copy) => {
                    check("cuMemcpy3DPeerAsync", sys::cuMemcpy3DPeerAsync(&copy, stream))
                }
            }
        })
    }

    fn prepare(&mut self, code: &Code) -> Result<(), Error> {
        if !self.functions.contains_key(code) {
            let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
            let module = modules
                .entry(Arc::clone(&code.source))
                .or_insert_with(|| Module::compile(&self.context, code));
            self.functions.insert(code.clone(), module.as_ref().map_err(Error::clone)?.function(code)?);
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
        let Geometry { blocks: [x, y, z], threads: [width, height, depth] } = Geometry::of(grid)?;
        let arguments: Vec<(sys::CUdeviceptr, DeviceLayout)> = operands
            .iter()
            .map(|operand| (operand.memory.address.addr() as _, DeviceLayout::of(&operand.layout)))
            .collect();
        let mut pointers: Vec<*const c_void> = Vec::with_capacity(Code::arity(operands, value));
        for (address, layout) in &arguments {
            pointers.extend([ptr::from_ref(address).cast::<c_void>(), ptr::from_ref(layout).cast()]);
        }
        pointers.extend((!value.is_empty()).then_some(value.as_ptr().cast()));
        let (function, pointers, extra) =
            (self.functions[code], pointers.as_mut_ptr().cast(), ptr::null_mut());
        // SAFETY: the caller guarantees that the code is sound for these arguments. The driver copies them before
        // it returns.
        let launch = || unsafe {
            sys::cuLaunchKernel(function, x, y, z, width, height, depth, 0, self.raw, pointers, extra)
        };
        self.context.enter(|| check("cuLaunchKernel", launch()))
    }

    fn finish(&mut self) -> Result<(), Error> {
        // SAFETY: both are ours, and their context is current.
        self.context.enter(|| unsafe {
            let slept = check("cuEventRecord", sys::cuEventRecord(self.drained, self.raw))
                .and_then(|()| check("cuEventSynchronize", sys::cuEventSynchronize(self.drained)));
            // This returns at once unless the event failed. It reports the failure of any earlier command.
            slept.and(check("cuStreamSynchronize", sys::cuStreamSynchronize(self.raw)))
        })
    }
}
