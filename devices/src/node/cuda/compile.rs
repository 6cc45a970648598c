//! CUDA C to a loaded module, through NVRTC.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUjit_option as JitOption};
use cudarc::nvrtc::result::{self as nvrtc, NvrtcError};
use cudarc::nvrtc::sys as nvrtc_sys;

use super::context::{Context, check};
use crate::node::Code;
use crate::{Error, ErrorKind};

const JIT_LOG_BYTES: usize = 16 << 10;

fn failed(NvrtcError(code): NvrtcError) -> Error {
    Error::new(ErrorKind::Compile, format_args!("NVRTC gave {code:?}"))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(CStr::from_bytes_until_nul(bytes).map_or(bytes, CStr::to_bytes)).trim_end().into()
}

/// Whether NVRTC can be loaded. If it cannot, any other call of it panics.
pub(crate) fn has_compiler() -> bool {
    // SAFETY: this runs the initialisers of NVIDIA's library.
    unsafe { nvrtc_sys::is_culib_present() }
}

/// A program that has compiled.
struct Program(nvrtc_sys::nvrtcProgram);

impl Program {
    /// Compiles for a compute capability such as 90. Also tells whether that gave machine code: NVRTC may be
    /// older than the device, and then gives PTX for the newest that it knows.
    fn compile(code: &Code, capability: c_int) -> Result<(Self, bool), Error> {
        if !has_compiler() {
            return Err(Error::new(
                ErrorKind::Compile,
                "NVIDIA's compiler library, NVRTC, could not be loaded",
            ));
        }
        let known = known_capabilities()?.into_iter().filter(|&known| known <= capability).max();
        let is_known = known == Some(capability);
        let target = if is_known { "sm" } else { "compute" };
        let option = format!("--gpu-architecture={target}_{}", known.unwrap_or(capability));
        let source = CString::new(code.with_prelude()?).map_err(|why| Error::new(ErrorKind::Compile, why))?;
        let program = Self(nvrtc::create_program(&source, Some(c"kernel.cu")).map_err(failed)?);
        // SAFETY: the program is alive.
        if let Err(error) = unsafe { nvrtc::compile_program(program.0, &[option]) } {
            // SAFETY: the program is still alive after a failed compilation.
            let log = unsafe { nvrtc::get_program_log(program.0) }.unwrap_or_default();
            let log = text(bytemuck::cast_slice(&log));
            return Err(Error::new(ErrorKind::Compile, format_args!("{}:\n{log}", failed(error))));
        }
        Ok((program, is_known))
    }

    /// The program's PTX, with its final NUL.
    fn ptx(&self) -> Result<Vec<u8>, Error> {
        // SAFETY: the program is alive.
        Ok(bytemuck::cast_slice(&unsafe { nvrtc::get_ptx(self.0) }.map_err(failed)?).to_vec())
    }

    fn machine_code(&self) -> Result<Vec<u8>, Error> {
        let mut len = 0;
        // SAFETY: the program is alive.
        unsafe { nvrtc_sys::nvrtcGetCUBINSize(self.0, &mut len) }.result().map_err(failed)?;
        let mut image = vec![0_u8; len];
        // SAFETY: the program is alive, and the buffer has the size that was asked for.
        unsafe { nvrtc_sys::nvrtcGetCUBIN(self.0, image.as_mut_ptr().cast()) }.result().map_err(failed)?;
        Ok(image)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: it is ours, and not used again.
        _ = unsafe { nvrtc_sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn known_capabilities() -> Result<Vec<c_int>, Error> {
    let mut count = 0;
    // SAFETY: it writes one number.
    unsafe { nvrtc_sys::nvrtcGetNumSupportedArchs(&mut count) }.result().map_err(failed)?;
    let mut capabilities = vec![0; count as usize];
    // SAFETY: it writes that many.
    unsafe { nvrtc_sys::nvrtcGetSupportedArchs(capabilities.as_mut_ptr()) }.result().map_err(failed)?;
    Ok(capabilities)
}

/// Compiles a kernel's source as a device of this compute capability would, without one.
#[cfg(feature = "test-util")]
pub fn compile_to_ptx(source: &str, capability: u16) -> Result<String, Error> {
    Ok(text(&Program::compile(&Code::new(source, ""), capability.into())?.0.ptx()?))
}

/// A device's modules, by source. A failure is kept too, so that nothing is compiled twice.
pub(super) type Modules = Mutex<HashMap<Arc<str>, Result<Module, Error>>>;

pub(super) struct Module(sys::CUmodule, Arc<Context>);

// SAFETY: any thread may use a module, with its context current.
unsafe impl Send for Module {}

impl Module {
    pub(super) fn compile(context: &Arc<Context>, code: &Code) -> Result<Self, Error> {
        let major = context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let (program, has_machine_code) = Program::compile(code, 10 * major + minor)?;
        // A driver refuses PTX from a newer NVRTC, but loads its machine code.
        let image = if has_machine_code { program.machine_code()? } else { program.ptx()? };

        let (mut module, mut log) = (ptr::null_mut(), vec![0_u8; JIT_LOG_BYTES]);
        let mut options = [JitOption::CU_JIT_ERROR_LOG_BUFFER, JitOption::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        let (image, options, values) = (image.as_ptr().cast(), options.as_mut_ptr(), values.as_mut_ptr());
        let load = || {
            // SAFETY: the image is NVRTC's, and the two options describe `log`.
            check("cuModuleLoadDataEx", unsafe {
                sys::cuModuleLoadDataEx(&mut module, image, 2, options, values)
            })
        };
        context
            .enter(load)
            .map_err(|error| Error::new(ErrorKind::Compile, format_args!("{error}:\n{}", text(&log))))?;
        Ok(Self(module, Arc::clone(context)))
    }

    pub(super) fn function(&self, code: &Code) -> Result<sys::CUfunction, Error> {
        let (mut function, name) =
            (ptr::null_mut(), CString::new(&*code.function).map_err(|why| code.lacks(why))?);
        let find = || {
            // SAFETY: the module is loaded, and the name ends with a NUL.
            check("cuModuleGetFunction", unsafe {
                sys::cuModuleGetFunction(&mut function, self.0, name.as_ptr())
            })
        };
        self.1.enter(find).map_err(|error| code.lacks(error))?;
        Ok(function)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: each stream that has one of its functions keeps the module.
        self.1.free(|| unsafe { sys::cuModuleUnload(self.0) });
    }
}
