//! Lists the devices of every OpenCL driver.

use std::sync::{Mutex, PoisonError};

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, Device as Id};
use opencl3::error_codes as codes;
use opencl3::platform::{Platform, get_platforms};

use super::status::failed;
use crate::{Backend, DeviceInfo, Error, ErrorKind};

pub(super) struct Found {
    pub(super) info: DeviceInfo,
    /// The platform's number and the device. A driver that fails to list its devices stands for one with neither.
    pub(super) id: Option<(usize, Id)>,
}

pub(super) fn all() -> Result<Vec<Found>, Error> {
    // Some loaders and drivers answer wrongly while another thread's first call is in progress.
    static DISCOVERY: Mutex<()> = Mutex::new(());
    let _alone = DISCOVERY.lock().unwrap_or_else(PoisonError::into_inner);
    let platforms = get_platforms().map_err(|error| match error.0 {
        codes::DLOPEN_RUNTIME_LOAD_FAILED => {
            Error::new(ErrorKind::NoDevice, "the OpenCL library could not be loaded")
        }
        codes::CL_PLATFORM_NOT_FOUND_KHR => Error::new(ErrorKind::NoDevice, "no OpenCL driver is installed"),
        _ => failed("clGetPlatformIDs")(error),
    })?;
    let mut found = Vec::new();
    for (number, platform) in platforms.iter().enumerate() {
        match platform.get_devices(CL_DEVICE_TYPE_ALL) {
            Ok(ids) => found.extend(ids.into_iter().map(|id| describe(number, Id::new(id)))),
            Err(error) => found.push(describe_broken(platform, &failed("clGetDeviceIDs")(error))),
        }
    }
    // Models know a device by its number, so a broken driver comes last and shifts none.
    found.sort_by_key(|device| device.id.is_none());
    found.iter_mut().enumerate().for_each(|(number, device)| device.info.number = number);
    Ok(found)
}

fn describe(platform: usize, id: Id) -> Found {
    let bytes = |size: u64| usize::try_from(size).unwrap_or(usize::MAX);
    let problem = match (id.available(), id.compiler_available()) {
        (Ok(true), Ok(true)) => None,
        (Ok(false), _) => Some("its driver says that it is not available".into()),
        (_, Ok(false)) => Some("its driver has no compiler".into()),
        (Err(error), _) | (_, Err(error)) => Some(failed("clGetDeviceInfo")(error).to_string()),
    };
    let info = DeviceInfo {
        largest_buffer: id.max_mem_alloc_size().map_or(usize::MAX, bytes),
        is_cpu: id.dev_type().is_ok_and(|kind| kind & CL_DEVICE_TYPE_CPU != 0),
        problem,
        ..DeviceInfo::new(
            Backend::OpenCl,
            0,
            id.name().unwrap_or_default(),
            id.global_mem_size().ok().map(bytes),
        )
    };
    Found { info, id: Some((platform, id)) }
}

fn describe_broken(platform: &Platform, error: &Error) -> Found {
    let info = DeviceInfo::new(Backend::OpenCl, 0, platform.name().unwrap_or_default(), None);
    Found { info: DeviceInfo { problem: Some(error.to_string()), ..info }, id: None }
}
