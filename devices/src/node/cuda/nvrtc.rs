//! Compiles CUDA C with NVRTC, in a version that suits the card and the driver.
//!
//! NVIDIA's rules are these. A driver loads machine code from any NVRTC of its own major version or an older
//! one, but PTX only from an NVRTC that is no newer than itself. Each major version of NVRTC drops old cards.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;
use std::{fmt, ptr};

use super::driver::{Object, text};
use super::library::library;
use crate::node::Source;
use crate::{Error, ErrorKind};

/// The library's names, newest first. The last is for versions after these, in a toolkit that has the link.
const FILES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"]
};
const OUT_OF_MEMORY: c_int = 1;

library! {
    Nvrtc {
        fn nvrtcVersion(major: *mut c_int, minor: *mut c_int);
        fn nvrtcGetNumSupportedArchs(count: *mut c_int);
        fn nvrtcGetSupportedArchs(capabilities: *mut c_int);
        fn nvrtcCreateProgram(
            program: *mut Object, source: *const c_char, name: *const c_char,
            count: c_int, headers: *const *const c_char, names: *const *const c_char
        );
        fn nvrtcCompileProgram(program: Object, count: c_int, options: *const *const c_char);
        fn nvrtcDestroyProgram(program: *mut Object);
        fn nvrtcGetProgramLogSize(program: Object, len: *mut usize);
        fn nvrtcGetProgramLog(program: Object, log: *mut u8);
        fn nvrtcGetPTXSize(program: Object, len: *mut usize);
        fn nvrtcGetPTX(program: Object, ptx: *mut u8);
        fn nvrtcGetCUBINSize(program: Object, len: *mut usize);
        fn nvrtcGetCUBIN(program: Object, image: *mut u8);
    }
}

/// A version of CUDA, or a compute capability.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Version {
    pub(super) major: c_int,
    pub(super) minor: c_int,
}

impl Version {
    /// Takes a capability as NVRTC writes it: 90 for 9.0.
    fn of_capability(number: c_int) -> Self {
        Self { major: number / 10, minor: number % 10 }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

struct Compiler {
    library: Nvrtc,
    version: Version,
    capabilities: Vec<Version>,
}

impl Compiler {
    fn load(file: &str) -> Option<Self> {
        let (library, mut version, mut count) = (Nvrtc::load(file)?.ok()?, Version { major: 0, minor: 0 }, 0);
        // SAFETY: the first two calls write single numbers, and the last as many as the second has said.
        unsafe {
            check((library.nvrtcVersion)(&mut version.major, &mut version.minor)).ok()?;
            check((library.nvrtcGetNumSupportedArchs)(&mut count)).ok()?;
            let mut numbers = vec![0; count as usize];
            check((library.nvrtcGetSupportedArchs)(numbers.as_mut_ptr())).ok()?;
            Some(Self {
                library,
                version,
                capabilities: numbers.into_iter().map(Version::of_capability).collect(),
            })
        }
    }

    fn target(&'static self, card: Version, driver: Version) -> Result<Target, String> {
        let version = self.version;
        let Some(&capability) = self.capabilities.iter().filter(|&&known| known <= card).max() else {
            return Err(format!("NVRTC {version} is too new for a card of compute capability {card}"));
        };
        let is_machine_code = capability == card;
        if version.major > driver.major || !is_machine_code && version > driver {
            return Err(format!("NVRTC {version} is too new for the driver, which is for CUDA {driver}"));
        }
        Ok(Target { library: &self.library, capability, is_machine_code })
    }
}

fn check(status: c_int) -> Result<(), Error> {
    match status {
        0 => Ok(()),
        OUT_OF_MEMORY => Err(Error::new(ErrorKind::OutOfMemory, "NVRTC ran out of memory")),
        _ => Err(Error::new(ErrorKind::Compile, format_args!("NVRTC gave error {status}"))),
    }
}

/// How to compile for one card.
#[derive(Clone, Copy)]
pub(super) struct Target {
    library: &'static Nvrtc,
    capability: Version,
    /// If not, the card is newer than the compiler, and the driver translates PTX for it.
    is_machine_code: bool,
}

impl Target {
    /// Takes the newest NVRTC that suits the compute capability of the `card` and the `driver`'s version.
    pub(super) fn choose(card: Version, driver: Version) -> Result<Self, Error> {
        static COMPILERS: LazyLock<Vec<Compiler>> =
            LazyLock::new(|| FILES.iter().copied().filter_map(Compiler::load).collect());
        let path = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };
        let mut why = format!(
            "NVIDIA's compiler library, NVRTC, could not be loaded; install version 12 or 13, and add its folder to {path}"
        );
        for compiler in COMPILERS.iter() {
            match compiler.target(card, driver) {
                Ok(target) => return Ok(target),
                Err(mismatch) => why = format!("{mismatch}; install an older NVRTC"),
            }
        }
        Err(Error::new(ErrorKind::NoDevice, why))
    }

    /// An image that the driver can load.
    pub(super) fn compile(self, source: &Source) -> Result<Vec<u8>, Error> {
        let Self { library, capability: Version { major, minor }, is_machine_code } = self;
        let texts = source.texts("")?;
        let kind = if is_machine_code { "sm" } else { "compute" };
        let architecture =
            CString::new(format!("--gpu-architecture={kind}_{major}{minor}")).unwrap_or_default();
        // OpenCL C marks no function as a device's, so here none needs the mark either.
        let options = [&*architecture, c"--device-as-default-execution-space"].into_iter();
        let options: Vec<_> =
            options.chain(texts.options.iter().map(|it| &**it)).map(|it| it.as_ptr()).collect();
        let (names, headers): (Vec<_>, Vec<_>) =
            texts.headers.iter().map(|(name, text)| (name.as_ptr(), text.as_ptr())).unzip();

        let mut program = Program(library, ptr::null_mut());
        // SAFETY: all strings end with a NUL and outlive the calls, and each array has the length that is given.
        let status = unsafe {
            let (text, name, count) = (texts.text.as_ptr(), c"kernel.cu".as_ptr(), names.len() as c_int);
            check((library.nvrtcCreateProgram)(
                &mut program.1,
                text,
                name,
                count,
                headers.as_ptr(),
                names.as_ptr(),
            ))?;
            (library.nvrtcCompileProgram)(program.1, options.len() as c_int, options.as_ptr())
        };
        if let Err(error) = check(status) {
            let log = program.output(library.nvrtcGetProgramLogSize, library.nvrtcGetProgramLog)?;
            return Err(Error::new(error.kind(), format_args!("{error}:\n{}", text(&log))));
        }
        match is_machine_code {
            true => program.output(library.nvrtcGetCUBINSize, library.nvrtcGetCUBIN),
            false => program.output(library.nvrtcGetPTXSize, library.nvrtcGetPTX),
        }
    }
}

struct Program(&'static Nvrtc, Object);

impl Program {
    /// One of the program's outputs, given NVRTC's pair of functions for it.
    fn output(
        &self,
        size: unsafe extern "system" fn(Object, *mut usize) -> c_int,
        read: unsafe extern "system" fn(Object, *mut u8) -> c_int,
    ) -> Result<Vec<u8>, Error> {
        let mut len = 0;
        // SAFETY: the program is alive.
        check(unsafe { size(self.1, &mut len) })?;
        // An option can suppress an output. The driver is given no length, so the image must still end.
        let mut bytes = vec![0; len.max(size_of::<u64>())];
        // SAFETY: the program is alive, and the buffer has the size that was asked for.
        check(unsafe { read(self.1, bytes.as_mut_ptr()) })?;
        Ok(bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if !self.1.is_null() {
            // SAFETY: it is ours, and not used again.
            unsafe { (self.0.nvrtcDestroyProgram)(&mut self.1) };
        }
    }
}

/// Compiles a source as for a card of this compute capability, such as 90, without a card or a driver.
#[cfg(feature = "test-util")]
pub fn compile_to_ptx(source: &str, capability: u16) -> Result<String, Error> {
    to_ptx(&Source::new(source), capability)
}

#[cfg(feature = "test-util")]
pub(crate) fn to_ptx(source: &Source, capability: u16) -> Result<String, Error> {
    let any_driver = Version { major: c_int::MAX, minor: 0 };
    let target = Target::choose(Version::of_capability(capability.into()), any_driver)?;
    Ok(text(&Target { is_machine_code: false, ..target }.compile(source)?))
}
