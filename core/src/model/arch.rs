//! Where work runs.

use core::str::FromStr;
use core::{error, fmt};

/// The kinds of device. The first nine have StarPU's numbers.
const NAMES: [&str; 11] =
    ["cpu", "cuda", "opencl", "mic", "fpga", "mpi_ms", "tcpip_ms", "hip", "sycl", "scc", "gordon"];
const MOST_ID: usize = 0xfff;
const MOST_CORES: usize = 0xffff;

/// An architecture: some CPU cores, or one device. StarPU's files may also join up to four of these.
///
/// Its text form is the device with its number, then `x` and the cores if there are several: `cpu0`, `cpu0x4`,
/// `cuda1`, `cpu0+opencl0`. A number of 0 may be left out. The constructors take a number beyond their limits as the
/// nearest within them.
///
/// ```
/// # use granule_core as granule;
/// use granule::model::Arch;
///
/// assert_eq!("cpux4".parse(), Ok(Arch::cores(4)));
/// assert_eq!(Arch::cuda(1).to_string(), "cuda1");
/// ```
// A word is 0 if unused. Otherwise it packs a device's kind plus 1, number and cores into 4, 12 and 16 bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Arch([u32; 4]);

/// One part of an [`Arch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device {
    /// One of the constants below, or another of StarPU's numbers for a kind of device.
    pub kind: usize,
    /// The device's number among those of its kind.
    pub id: usize,
    /// How many of its cores work together.
    pub cores: usize,
}

impl Device {
    /// CPU cores.
    pub const CPU: usize = 0;
    /// A CUDA device.
    pub const CUDA: usize = 1;
    /// An OpenCL device.
    pub const OPENCL: usize = 2;
    /// Intel's Xeon Phi.
    pub const MIC: usize = 3;
    /// An FPGA.
    pub const FPGA: usize = 4;
    /// A SYCL device, the last kind that format 45 has.
    pub const SYCL: usize = 8;
    /// Intel's Single-chip Cloud Computer, in formats 42 to 44.
    pub const SCC: usize = 9;
    /// The Cell processor, in the unversioned format.
    pub const GORDON: usize = 10;

    /// The name of the device's kind.
    pub fn name(self) -> &'static str {
        NAMES.get(self.kind).unwrap_or(&"unknown")
    }

    const fn word(self) -> u32 {
        let id = if self.id > MOST_ID { MOST_ID } else { self.id };
        let cores = if self.cores > MOST_CORES { MOST_CORES } else { self.cores };
        (self.kind as u32 + 1) << 28 | (id as u32) << 16 | cores as u32
    }

    #[inline]
    fn parse(text: &str) -> Option<Self> {
        let (kind, rest) =
            NAMES.iter().enumerate().find_map(|(kind, name)| Some((kind, text.strip_prefix(name)?)))?;
        let (id, cores) = rest.split_once('x').unwrap_or((rest, "1"));
        Some(Self { kind, id: if id.is_empty() { 0 } else { id.parse().ok()? }, cores: cores.parse().ok()? })
    }
}

impl Arch {
    /// What a series has until it is used.
    pub(super) const NONE: Self = Self([0; 4]);

    /// One CPU core.
    pub const CPU: Self = Self::cores(1);

    /// CPU cores working together, from 1 to 65,535.
    pub const fn cores(cores: usize) -> Self {
        Self::single(Device::CPU, 0, if cores == 0 { 1 } else { cores })
    }

    /// A CUDA device, numbered up to 4,095.
    pub const fn cuda(id: usize) -> Self {
        Self::single(Device::CUDA, id, 1)
    }

    /// An OpenCL device, numbered up to 4,095.
    pub const fn opencl(id: usize) -> Self {
        Self::single(Device::OPENCL, id, 1)
    }

    const fn single(kind: usize, id: usize, cores: usize) -> Self {
        Self([Device { kind, id, cores }.word(), 0, 0, 0])
    }
}

/// An [`Arch`] as a list of devices, which is how StarPU's files hold it.
pub trait RawArch: Sized {
    /// Returns `None` unless there are one to four devices, all within the limits.
    fn from_devices(devices: impl IntoIterator<Item = Device>) -> Option<Self>;

    /// The one to four devices.
    fn devices(self) -> impl Iterator<Item = Device> + Clone;

    /// What a common cost function's value is divided by. The factors are StarPU's.
    #[inline]
    fn speed(self) -> f64 {
        let factor = |kind| match kind {
            Device::CUDA => 13.33,
            Device::OPENCL => 12.22,
            _ => 1.0,
        };
        self.devices().map(|device| factor(device.kind) * device.cores as f64).sum()
    }
}

impl RawArch for Arch {
    fn from_devices(devices: impl IntoIterator<Item = Device>) -> Option<Self> {
        let mut words = [0; 4];
        for (index, device) in devices.into_iter().enumerate() {
            let fits = device.kind < NAMES.len() && device.id <= MOST_ID && device.cores <= MOST_CORES;
            *words.get_mut(index)? = fits.then(|| device.word())?;
        }
        (words[0] != 0).then_some(Self(words))
    }

    fn devices(self) -> impl Iterator<Item = Device> + Clone {
        self.0.into_iter().filter(|&word| word != 0).map(|word| Device {
            kind: (word >> 28) as usize - 1,
            id: (word >> 16) as usize & MOST_ID,
            cores: word as usize & MOST_CORES,
        })
    }
}

impl fmt::Display for Arch {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, device) in self.devices().enumerate() {
            write!(f, "{}{}{}", if index == 0 { "" } else { "+" }, device.name(), device.id)?;
            if device.cores != 1 {
                write!(f, "x{}", device.cores)?;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Arch {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Arch {
    type Err = ParseArchError;

    #[inline]
    fn from_str(text: &str) -> Result<Self, ParseArchError> {
        let devices = text.split('+').map(Device::parse);
        let all_parse = devices.clone().all(|device| device.is_some());
        all_parse.then(|| Self::from_devices(devices.flatten())).flatten().ok_or(ParseArchError(()))
    }
}

/// Text that names no [`Arch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParseArchError(());

impl fmt::Display for ParseArchError {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("expected an architecture such as cpu, cpux4, cuda0 or opencl1")
    }
}

impl error::Error for ParseArchError {}
