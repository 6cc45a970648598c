//! What is known of a device before it is opened.

use std::fmt;

use granule_core::model::Arch;

/// How a node is driven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The pool's threads.
    Cpu,
    /// An OpenCL driver.
    OpenCl,
    /// NVIDIA's driver.
    Cuda,
    /// Host memory that stands in for a device in tests.
    #[cfg(feature = "test-util")]
    Simulated,
}

impl Backend {
    pub(super) fn prefix(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::OpenCl => "opencl",
            Self::Cuda => "cuda",
            #[cfg(feature = "test-util")]
            Self::Simulated => "simulated",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Cpu => "CPU",
            Self::OpenCl => "OpenCL",
            Self::Cuda => "CUDA",
            #[cfg(feature = "test-util")]
            Self::Simulated => "simulated",
        })
    }
}

/// A device, or the host. It is displayed as `cpu`, `opencl0`, `cuda1` and so on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceInfo {
    pub(crate) backend: Backend,
    /// Its index among all of the backend's devices.
    pub(crate) number: usize,
    pub(crate) name: String,
    pub(crate) memory: Option<usize>,
    pub(crate) largest_buffer: usize,
    /// Whether it works on the cores that the pool's threads use, as PoCL does.
    pub(crate) is_cpu: bool,
    pub(crate) problem: Option<String>,
}

impl DeviceInfo {
    pub(crate) fn new(backend: Backend, number: usize, name: String, memory: Option<usize>) -> Self {
        Self { backend, number, name, memory, largest_buffer: usize::MAX, is_cpu: false, problem: None }
    }

    pub(crate) fn host() -> Self {
        Self::new(Backend::Cpu, 0, "the host".into(), None)
    }

    /// How it is driven.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// What its driver calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its memory in bytes. The host does not say.
    pub fn memory(&self) -> Option<usize> {
        self.memory
    }

    /// Why it cannot run kernels, if that shows before it is opened. For example, there may be no compiler for it.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    /// What models know it as.
    pub fn arch(&self) -> Arch {
        match self.backend {
            Backend::Cpu => Arch::CPU,
            Backend::OpenCl => Arch::opencl(self.number),
            Backend::Cuda => Arch::cuda(self.number),
            // Far from the number of any real device.
            #[cfg(feature = "test-util")]
            Backend::Simulated => Arch::opencl(4000 + self.number),
        }
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.backend {
            Backend::Cpu => f.pad("cpu"),
            backend => f.pad(&format!("{}{}", backend.prefix(), self.number)),
        }
    }
}
