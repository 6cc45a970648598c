//! Asks each driver for its devices.

use super::info::{Backend, DeviceInfo};
use crate::{Error, ErrorKind};

impl Backend {
    /// Its devices on this machine, of which there is at least one. Some may have a [problem](DeviceInfo::problem).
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
    /// If there are none. It says whether the feature, the driver or the device is missing. Its kind is
    /// [`NoDevice`](ErrorKind::NoDevice), unless a driver is installed and fails.
    pub fn devices(self) -> Result<Vec<DeviceInfo>, Error> {
        let found = match self {
            Self::Cpu => Ok(vec![DeviceInfo::host()]),
            #[cfg(feature = "opencl")]
            Self::OpenCl => super::opencl::list(),
            #[cfg(feature = "cuda")]
            Self::Cuda => super::cuda::list(),
            #[allow(unreachable_patterns, reason = "a build may have every driver")]
            _ => {
                let why = format!("this program was built without granule's `{}` feature", self.prefix());
                Err(Error::new(ErrorKind::NoDevice, why))
            }
        };
        let why = match found {
            Ok(devices) if !devices.is_empty() => return Ok(devices),
            Ok(_) => Error::new(ErrorKind::NoDevice, "the driver lists none"),
            Err(why) => why,
        };
        Err(why.during(format_args!("no {self} device")))
    }
}
