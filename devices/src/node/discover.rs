//! Asks each driver for its devices.

use super::info::{Backend, DeviceInfo};
use crate::{Error, ErrorKind};

impl Backend {
    /// Its devices on this machine, of which there is at least one.
    ///
    /// ```
    /// use granule::devices::Backend;
    ///
    /// match Backend::Cuda.devices() {
    ///     Ok(devices) => devices.iter().for_each(|device| println!("{device}: {}", device.name())),
    ///     Err(why) => println!("{why}"),
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If there are none. It says whether the feature, the driver or the device is missing.
    pub fn devices(self) -> Result<Vec<DeviceInfo>, Error> {
        let found = match self {
            Self::Cpu => Ok(vec![DeviceInfo::host()]),
            #[cfg(feature = "opencl")]
            Self::OpenCl => super::opencl::list(),
            #[cfg(feature = "cuda")]
            Self::Cuda => super::cuda::list(),
            #[allow(unreachable_patterns, reason = "a build may have every driver")]
            _ => Err(format!("this program was built without granule's `{}` feature", self.prefix())),
        };
        let why = match found {
            Ok(devices) if !devices.is_empty() => return Ok(devices),
            Ok(_) => "the driver lists none".into(),
            Err(why) => why,
        };
        Err(Error::new(ErrorKind::NoDevice, format_args!("no {self} device: {why}")))
    }
}
