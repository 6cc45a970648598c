//! CUDA devices, through the driver API.
//!
//! Each device uses its primary context, which the application's own CUDA code shares. A context is current per
//! thread, so each call here pushes it and pops it again, and leaves the thread as it was.

mod context;
mod descriptor;
mod driver;
mod geometry;
mod library;
mod module;
mod nvrtc;
mod stream;

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;

use self::context::Context;
use self::driver::{Address, Attribute, Driver, call, text};
use self::module::Modules;
#[cfg(feature = "test-util")]
pub use self::nvrtc::compile_to_ptx;
#[cfg(feature = "test-util")]
pub(crate) use self::nvrtc::to_ptx;
use self::nvrtc::{Target, Version};
use super::info::Backend;
use super::{Device, DeviceInfo, Limits, Memory, Native, Stream};
use crate::Error;

/// The shortest row to copy as a rectangle. A copy engine is assumed to spend about as long on a shorter row as
/// on one of a few hundred bytes; this has not been measured.
const LEAST_ROW: usize = 256;

pub(super) fn list() -> Result<Vec<DeviceInfo>, Error> {
    let (driver, mut count) = (Driver::get()?, 0);
    // SAFETY: it writes one number.
    unsafe { call!(driver, cuDeviceGetCount(&mut count)) }?;
    let describe = |number| {
        let mut info = DeviceInfo::new(Backend::Cuda, number, String::new(), None);
        info.problem = find(driver, number)
            .and_then(|device| {
                let (mut name, mut memory) = ([0; 256], 0);
                // SAFETY: they write at most the 256 bytes, and one number.
                unsafe {
                    call!(driver, cuDeviceGetName(name.as_mut_ptr(), name.len() as c_int, device))?;
                    call!(driver, cuDeviceTotalMem_v2(&mut memory, device))?;
                }
                (info.name, info.memory) = (text(&name), Some(memory));
                target(driver, device)
            })
            .err()
            .map(|error| error.to_string());
        info
    };
    Ok((0..count as usize).map(describe).collect())
}

/// The `CUdevice` with this number.
fn find(driver: &Driver, number: usize) -> Result<c_int, Error> {
    let mut device = 0;
    // SAFETY: it writes one number.
    unsafe { call!(driver, cuDeviceGet(&mut device, number as c_int)) }?;
    Ok(device)
}

fn target(driver: &Driver, device: c_int) -> Result<Target, Error> {
    let major = driver.attribute(device, Attribute::CapabilityMajor)?;
    let (minor, mut version) = (driver.attribute(device, Attribute::CapabilityMinor)?, 0);
    // SAFETY: it writes one number.
    unsafe { call!(driver, cuDriverGetVersion(&mut version)) }?;
    Target::choose(Version { major, minor }, Version { major: version / 1000, minor: version % 1000 / 10 })
}

pub(crate) struct Cuda {
    info: DeviceInfo,
    most_pitch: usize,
    context: Arc<Context>,
    modules: Arc<Modules>,
}

pub(crate) fn open(info: &DeviceInfo, opened: &[Arc<dyn Device>]) -> Result<Cuda, Error> {
    let driver = Driver::get()?;
    let device = find(driver, info.number)?;
    let context = Arc::new(Context::retain(driver, device)?);
    for other in opened.iter().filter_map(|device| Cuda::of(&**device)) {
        for (one, peer) in [(&context, &other.context), (&other.context, &context)] {
            // SAFETY: we hold both. Where this is refused, the driver stages copies between the two itself.
            one.attempt(|driver| unsafe { (driver.cuCtxEnablePeerAccess)(peer.raw, 0) });
        }
    }
    let most_pitch = driver.attribute(device, Attribute::MostPitch)? as usize;
    let modules = Arc::new(Modules::new(&context, target(driver, device)?));
    Ok(Cuda { info: info.clone(), most_pitch, context, modules })
}

impl Cuda {
    fn of(device: &dyn Device) -> Option<&Self> {
        (device as &dyn Any).downcast_ref()
    }

    /// The `CUcontext`.
    fn context(&self) -> *mut () {
        self.context.raw.cast()
    }
}

struct Allocation(Address, Arc<Context>);

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it came from `cuMemAlloc`, and no command uses it any more.
        self.1.attempt(|driver| unsafe { (driver.cuMemFree_v2)(self.0) });
    }
}

/// Pinned host memory, by its exposed address.
struct Pinned(usize, Arc<Context>);

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: it came from `cuMemHostAlloc`, and no command uses it any more.
        self.1.attempt(|driver| unsafe { (driver.cuMemFreeHost)(ptr::with_exposed_provenance_mut(self.0)) });
    }
}

impl Device for Cuda {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn limits(&self) -> Limits {
        Limits { most_pitch: self.most_pitch, least_row: LEAST_ROW }
    }

    fn allocate(&self, len: usize, _: usize) -> Result<Memory, Error> {
        let mut start = 0;
        // SAFETY: a context is current, and the size is not 0.
        self.context.enter(|driver| unsafe { call!(driver, cuMemAlloc_v2(&mut start, len.max(1))) })?;
        let owner = Box::new(Allocation(start, Arc::clone(&self.context)));
        let address = ptr::without_provenance_mut(start);
        Ok(Memory { address, len, context: self.context(), owner: Some(owner) })
    }

    fn allocate_pinned(&self, len: usize) -> Result<Memory, Error> {
        let mut address = ptr::null_mut();
        // SAFETY: a context is current.
        self.context.enter(|driver| unsafe { call!(driver, cuMemHostAlloc(&mut address, len, 0)) })?;
        // SAFETY: these are the new bytes.
        unsafe { address.write_bytes(0, len) };
        let owner = Box::new(Pinned(address.expose_provenance(), Arc::clone(&self.context)));
        Ok(Memory::on_host(address, len, Some(owner)))
    }

    fn is_peer_of(&self, other: &dyn Device) -> bool {
        Self::of(other).is_some()
    }

    fn stream(&self) -> Result<Box<dyn Stream>, Error> {
        Ok(Box::new(stream::CudaStream::new(&self.context, &self.modules, None)?))
    }

    fn native(&self) -> Option<Native> {
        Some(Native { context: self.context().cast(), device: ptr::null_mut() })
    }

    unsafe fn borrow_stream(&self, queue: *mut c_void) -> Result<Box<dyn Stream>, Error> {
        Ok(Box::new(stream::CudaStream::new(&self.context, &self.modules, Some(queue))?))
    }
}
