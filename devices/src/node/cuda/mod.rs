//! CUDA devices, through the driver API.
//!
//! Each device uses its primary context, which the application's own CUDA code shares. A context is current per
//! thread, so each call here pushes it and pops it again, and leaves the thread as it was.

mod compile;
mod context;
mod descriptor;
mod geometry;
mod stream;

use std::any::Any;
use std::ffi::c_int;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::result::{self, DriverError, device};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use self::compile::Modules;
#[cfg(feature = "test-util")]
pub use self::compile::compile_to_ptx;
pub(crate) use self::compile::has_compiler;
use self::context::{Context, failed};
use super::info::Backend;
use super::{Device, DeviceInfo, Limits, Memory, Stream};
use crate::Error;

/// The shortest row to copy as a rectangle. A copy engine is assumed to spend about as long on a shorter row as
/// on one of a few hundred bytes; this has not been measured.
const LEAST_ROW: usize = 256;

pub(super) fn list() -> Result<Vec<DeviceInfo>, String> {
    // SAFETY: this runs the initialisers of NVIDIA's library. Any other call would panic if it were missing.
    if !unsafe { sys::is_culib_present() } {
        return Err("NVIDIA's driver library could not be loaded".into());
    }
    let describe = |number| {
        let id = device::get(number)?;
        // SAFETY: the driver gave us the device.
        let memory = unsafe { device::total_mem(id) }?;
        Ok(DeviceInfo::new(Backend::Cuda, number as usize, device::get_name(id)?, Some(memory)))
    };
    let devices = result::init().and_then(|()| (0..device::get_count()?).map(describe).collect());
    devices.map_err(|DriverError(code)| format!("the driver gave {code:?}"))
}

pub(crate) struct Cuda {
    info: DeviceInfo,
    most_pitch: usize,
    context: Arc<Context>,
    modules: Arc<Modules>,
}

pub(crate) fn open(info: &DeviceInfo, opened: &[Arc<dyn Device>]) -> Result<Cuda, Error> {
    let id = device::get(info.number as c_int).map_err(failed("cuDeviceGet"))?;
    let context = Arc::new(Context::retain(id)?);
    for other in opened.iter().filter_map(|device| Cuda::of(&**device)) {
        for (one, peer) in [(&context, &other.context), (&other.context, &context)] {
            // SAFETY: we hold both. Where this is refused, the driver stages copies between the two itself.
            one.enter(|| Ok(unsafe { sys::cuCtxEnablePeerAccess(peer.raw, 0) }))?;
        }
    }
    let most_pitch = context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_PITCH)? as usize;
    Ok(Cuda { info: info.clone(), most_pitch, context, modules: Arc::default() })
}

impl Cuda {
    pub(crate) fn of(device: &dyn Device) -> Option<&Self> {
        (device as &dyn Any).downcast_ref()
    }

    /// The `CUcontext`.
    pub(crate) fn context(&self) -> *mut () {
        self.context.raw.cast()
    }
}

struct Allocation(sys::CUdeviceptr, Arc<Context>);

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it came from `cuMemAlloc`, and no command uses it any more.
        self.1.free(|| unsafe { sys::cuMemFree_v2(self.0) });
    }
}

/// Pinned host memory, by its exposed address.
struct Pinned(usize, Arc<Context>);

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: it came from `cuMemHostAlloc`, and no command uses it any more.
        self.1.free(|| unsafe { sys::cuMemFreeHost(ptr::with_exposed_provenance_mut(self.0)) });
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
        // SAFETY: a context is current, and the size is not 0.
        let start = self
            .context
            .enter(|| unsafe { result::malloc_sync(len.max(1)) }.map_err(failed("cuMemAlloc")))?;
        let owner = Box::new(Allocation(start, Arc::clone(&self.context)));
        let address = ptr::without_provenance_mut(start as usize);
        Ok(Memory { address, len, context: self.context(), owner: Some(owner) })
    }

    fn allocate_pinned(&self, len: usize) -> Result<Memory, Error> {
        // SAFETY: a context is current.
        let allocate = || unsafe { result::malloc_host(len, 0) }.map_err(failed("cuMemHostAlloc"));
        let address = self.context.enter(allocate)?.cast::<u8>();
        // SAFETY: these are the new bytes.
        unsafe { address.write_bytes(0, len) };
        let owner = Box::new(Pinned(address.expose_provenance(), Arc::clone(&self.context)));
        Ok(Memory::on_host(address, len, Some(owner)))
    }

    fn is_peer_of(&self, other: &dyn Device) -> bool {
        Self::of(other).is_some()
    }

    fn stream(&self) -> Result<Box<dyn Stream>, Error> {
        Ok(Box::new(stream::CudaStream::new(&self.context, &self.modules)?))
    }
}
