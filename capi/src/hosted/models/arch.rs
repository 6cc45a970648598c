//! Architectures.

use std::ffi::c_int;

use granule::model::Arch;
use granule::raw::{Device, RawArch};

use super::expect_unset;
use crate::status::{Failure, Outcome};

/// The host's cores. Each backend is a bit.
pub const GRANULE_CPU: c_int = 1;
/// OpenCL devices.
pub const GRANULE_OPENCL: c_int = 2;
/// CUDA devices.
pub const GRANULE_CUDA: c_int = 4;

/// Each backend with its kind of device in a model.
const KINDS: [(c_int, usize); 3] =
    [(GRANULE_CPU, Device::CPU), (GRANULE_OPENCL, Device::OPENCL), (GRANULE_CUDA, Device::CUDA)];

/// Where work runs: some CPU cores, or one device. All zeros is one CPU core, and so is a null pointer to one.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Architecture {
    /// `GRANULE_CPU`, `GRANULE_OPENCL` or `GRANULE_CUDA`. 0 is the CPU.
    pub backend: c_int,
    /// The device's number within its backend, up to 4,095. The CPU's is 0.
    pub device: c_int,
    /// How many CPU cores work together, up to 65,535. 0 is 1, which is all that a device may have.
    pub cores: c_int,
    /// Room for a later release's field. It must be zero.
    pub reserved: u32,
}

impl Architecture {
    pub(super) fn checked(&self) -> Outcome<Arch> {
        expect_unset(&[self.reserved.into()])?;
        let backend = if self.backend == 0 { GRANULE_CPU } else { self.backend };
        let Some(&(_, kind)) = KINDS.iter().find(|known| known.0 == backend) else {
            return Err(Failure::refused(c"the architecture's backend is unknown", backend));
        };
        let (last_device, most_cores) = if kind == Device::CPU { (0, 65_535) } else { (4_095, 1) };
        let within = |value: c_int, most, cause| match value {
            0.. if value <= most => Ok(value as usize),
            _ => Err(Failure::refused(cause, format_args!("{value} is not from 0 to {most}"))),
        };
        let id = within(self.device, last_device, c"the architecture's device is out of range")?;
        let cores = within(self.cores, most_cores, c"the architecture's cores are out of range")?.max(1);
        Ok(Arch::from_devices([Device { kind, id, cores }]).expect("the limits are those of `Arch`"))
    }
}

impl From<Arch> for Architecture {
    /// What C has no name for, as only StarPU's files hold it, gets the backend -1, which every function refuses.
    fn from(arch: Arch) -> Self {
        let mut devices = arch.devices();
        let only = devices.next().filter(|_| devices.next().is_none());
        let (backend, device, cores) = only
            .and_then(|device| {
                Some((KINDS.iter().find(|known| known.1 == device.kind)?.0, device.id, device.cores))
            })
            .unwrap_or((-1, 0, 0));
        Self { backend, device: device as c_int, cores: cores as c_int, reserved: 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_architecture_comes_back_from_c_or_is_refused() {
        for arch in [Arch::CPU, Arch::cores(usize::MAX), Arch::opencl(1), Arch::cuda(usize::MAX)] {
            assert_eq!(Architecture::from(arch).checked().ok(), Some(arch));
        }
        for text in ["cpu0+cuda0", "fpga0"] {
            assert!(Architecture::from(text.parse::<Arch>().unwrap()).checked().is_err());
        }
    }
}
