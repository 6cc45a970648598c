//! A device's primary context, and the errors of calls in it.

use std::ffi::c_int;
use std::ptr;

use cudarc::driver::result::{DriverError, device, primary_ctx};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use crate::{Error, ErrorKind};

/// Names the call that gave an error.
pub(super) fn failed(call: &str) -> impl FnOnce(DriverError) -> Error {
    move |DriverError(code)| {
        let is_full = code == CUresult::CUDA_ERROR_OUT_OF_MEMORY;
        let kind = if is_full { ErrorKind::OutOfMemory } else { ErrorKind::Driver };
        Error::new(kind, format_args!("{call} gave {code:?}"))
    }
}

pub(super) fn check(call: &str, code: CUresult) -> Result<(), Error> {
    code.result().map_err(failed(call))
}

/// A counted reference to a device's primary context.
pub(super) struct Context {
    id: sys::CUdevice,
    pub(super) raw: sys::CUcontext,
}

// SAFETY: a context may be current on any number of threads.
unsafe impl Send for Context {}
// SAFETY: the driver's calls on a context are thread-safe, and the fields never change.
unsafe impl Sync for Context {}

impl Context {
    pub(super) fn retain(id: sys::CUdevice) -> Result<Self, Error> {
        // SAFETY: the driver checks the device's number, and `drop` releases the context.
        let raw = unsafe { primary_ctx::retain(id) }.map_err(failed("cuDevicePrimaryCtxRetain"))?;
        Ok(Self { id, raw })
    }

    /// Calls `op` with this context current.
    pub(super) fn enter<R>(&self, op: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
        // SAFETY: we hold the context.
        check("cuCtxPushCurrent", unsafe { sys::cuCtxPushCurrent_v2(self.raw) })?;
        let outcome = op();
        // SAFETY: this undoes the push.
        let popped = check("cuCtxPopCurrent", unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) });
        outcome.and_then(|value| popped.map(|()| value))
    }

    /// Calls `op` with this context current and ignores a failure, about which a destructor can do nothing.
    pub(super) fn free(&self, op: impl FnOnce() -> CUresult) {
        _ = self.enter(|| Ok(op()));
    }

    pub(super) fn attribute(&self, attribute: Attribute) -> Result<c_int, Error> {
        // SAFETY: the driver gave us the device.
        unsafe { device::get_attribute(self.id, attribute) }.map_err(failed("cuDeviceGetAttribute"))
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: `retain` retained it, and all that was made in it holds this `Context`.
        _ = unsafe { primary_ctx::release(self.id) };
    }
}
