//! The part of the driver API that Granule calls, and its errors.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::LazyLock;

use super::descriptor::{Plane, Volume};
use super::library::library;
use crate::{Error, ErrorKind};

/// A `CUcontext`, `CUstream`, `CUevent`, `CUmodule` or `CUfunction`.
pub(super) type Object = *mut c_void;
/// A `CUdeviceptr`.
pub(super) type Address = usize;

pub(super) const OUT_OF_MEMORY: c_int = 2;
const NO_DEVICE: c_int = 100;

library! {
    /// NVIDIA's driver.
    Driver {
        fn cuInit(flags: c_uint);
        fn cuDriverGetVersion(version: *mut c_int);
        fn cuGetErrorName(status: c_int, name: *mut *const c_char);
        fn cuDeviceGetCount(count: *mut c_int);
        fn cuDeviceGet(device: *mut c_int, number: c_int);
        fn cuDeviceGetName(name: *mut u8, len: c_int, device: c_int);
        fn cuDeviceTotalMem_v2(bytes: *mut usize, device: c_int);
        fn cuDeviceGetAttribute(value: *mut c_int, attribute: c_int, device: c_int);
        fn cuDevicePrimaryCtxRetain(context: *mut Object, device: c_int);
        fn cuDevicePrimaryCtxRelease_v2(device: c_int);
        fn cuCtxPushCurrent_v2(context: Object);
        fn cuCtxPopCurrent_v2(context: *mut Object);
        fn cuCtxEnablePeerAccess(peer: Object, flags: c_uint);
        fn cuMemAlloc_v2(address: *mut Address, len: usize);
        fn cuMemFree_v2(address: Address);
        fn cuMemHostAlloc(address: *mut *mut u8, len: usize, flags: c_uint);
        fn cuMemFreeHost(address: *mut u8);
        fn cuMemcpyHtoDAsync_v2(to: Address, from: *const u8, len: usize, stream: Object);
        fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: Address, len: usize, stream: Object);
        fn cuMemcpyPeerAsync(to: Address, to_context: Object, from: Address, from_context: Object, len: usize, stream: Object);
        fn cuMemcpy2DAsync_v2(copy: *const Plane, stream: Object);
        fn cuMemcpy3DAsync_v2(copy: *const Volume, stream: Object);
        fn cuMemcpy3DPeerAsync(copy: *const Volume, stream: Object);
        fn cuStreamCreate(stream: *mut Object, flags: c_uint);
        fn cuStreamSynchronize(stream: Object);
        fn cuStreamDestroy_v2(stream: Object);
        fn cuEventCreate(event: *mut Object, flags: c_uint);
        fn cuEventRecord(event: Object, stream: Object);
        fn cuEventSynchronize(event: Object);
        fn cuEventDestroy_v2(event: Object);
        fn cuModuleLoadDataEx(module: *mut Object, image: *const u8, count: c_uint, options: *mut c_int, values: *mut *mut c_void);
        fn cuModuleGetFunction(function: *mut Object, module: Object, name: *const c_char);
        fn cuModuleUnload(module: Object);
        fn cuLaunchKernel(
            function: Object, x: c_uint, y: c_uint, z: c_uint, width: c_uint, height: c_uint, depth: c_uint,
            shared_bytes: c_uint, stream: Object, arguments: *mut *const c_void, extra: *mut *mut c_void
        );
    }
}

/// Calls a function of the driver, and turns its status into a `Result`.
macro_rules! call {
    ($driver:expr, $function:ident($($argument:expr),*)) => {
        $driver.check(stringify!($function), ($driver.$function)($($argument),*))
    };
}

pub(super) use call;

/// The values of `CUdevice_attribute` that are asked for.
#[derive(Clone, Copy)]
pub(super) enum Attribute {
    MostPitch = 11,
    CapabilityMajor = 75,
    CapabilityMinor = 76,
}

impl Driver {
    /// The initialised driver. The error's kind is `NoDevice` if the machine has no driver or no card, and
    /// another if the driver is there but does not work.
    pub(super) fn get() -> Result<&'static Self, Error> {
        static DRIVER: LazyLock<Result<Driver, Error>> = LazyLock::new(|| {
            let driver = Driver::load(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" })
                .ok_or_else(|| {
                    Error::new(ErrorKind::NoDevice, "NVIDIA's driver library could not be loaded")
                })?
                .map_err(|why| Error::new(ErrorKind::Driver, why))?;
            // SAFETY: it takes no pointer.
            match unsafe { (driver.cuInit)(0) } {
                NO_DEVICE => Err(Error::new(ErrorKind::NoDevice, "the driver lists none")),
                status => driver.check("cuInit", status).map(|()| driver),
            }
        });
        DRIVER.as_ref().map_err(Error::clone)
    }

    pub(super) fn check(&self, call: &str, status: c_int) -> Result<(), Error> {
        if status == 0 {
            return Ok(());
        }
        let mut name = ptr::null();
        // SAFETY: on success the driver gives a static string.
        let name = unsafe { ((self.cuGetErrorName)(status, &mut name) == 0).then(|| CStr::from_ptr(name)) };
        let name = name.map_or(format!("error {status}"), |name| name.to_string_lossy().into());
        let kind = if status == OUT_OF_MEMORY { ErrorKind::OutOfMemory } else { ErrorKind::Driver };
        Err(Error::new(kind, format_args!("{call} gave {name}")))
    }

    pub(super) fn attribute(&self, device: c_int, attribute: Attribute) -> Result<c_int, Error> {
        let mut value = 0;
        // SAFETY: it writes one number.
        unsafe { call!(self, cuDeviceGetAttribute(&mut value, attribute as c_int, device)) }?;
        Ok(value)
    }
}

/// The text before the first NUL.
pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).trim_end().into()
}
