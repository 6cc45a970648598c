//! OpenCL C to kernel objects, for one device.

use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::Arc;

use opencl3::context::Context;
use opencl3::device::Device as Id;
use opencl3::error_codes::{CL_COMPILER_NOT_AVAILABLE, CL_INVALID_KERNEL_NAME, CL_SUCCESS, ClError};
use opencl3::kernel::{Kernel, create_kernel};
use opencl3::program::{Program, link_program, release_program, retain_program};
use opencl3::types::cl_program;

use super::status::failed;
use crate::Error;
use crate::node::{Code, Compiled, Source};

pub(super) struct Compiler {
    /// By source, and by whether strides are narrow.
    programs: Compiled<(Arc<Source>, bool), Executable>,
    pub(super) context: Arc<Context>,
    pub(super) id: Id,
}

/// A program that has been built or linked.
struct Executable(cl_program);

// SAFETY: any thread may use a program.
unsafe impl Send for Executable {}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: this reference is ours. Each kernel object holds another.
        _ = unsafe { release_program(self.0) };
    }
}

impl Compiler {
    pub(super) fn new(context: Arc<Context>, id: Id) -> Self {
        Self { programs: Compiled::default(), context, id }
    }

    pub(super) fn kernel(&self, code: &Code, is_narrow: bool) -> Result<Kernel, Error> {
        let name = CString::new(&*code.function).map_err(|why| code.lacks(why))?;
        let find = |program: &Executable| match create_kernel(program.0, &name) {
            Ok(kernel) => Ok(Kernel::new(kernel)),
            Err(status @ CL_INVALID_KERNEL_NAME) => Err(code.lacks(ClError(status))),
            Err(status) => Err(failed("clCreateKernel")(status)),
        };
        let key = (Arc::clone(&code.source), is_narrow);
        self.programs.with(key, || self.compile(&code.source, is_narrow), find)
    }

    fn compile(&self, source: &Source, is_narrow: bool) -> Result<Executable, Error> {
        let texts = source.texts(if is_narrow { "#define GRANULE_NARROW_STRIDES\n" } else { "" })?;
        let create = |text: &CStr| {
            Program::create_from_source(&self.context, &text.to_string_lossy())
                .map_err(failed("clCreateProgramWithSource"))
        };
        let (mut program, device) = (create(&texts.text)?, [self.id.id()]);
        let options =
            texts.options.iter().map(|option| option.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let with_log = |program: &Program, error: Error| {
            let log = program.get_build_log(self.id.id()).unwrap_or_default();
            Error::new(error.kind(), format_args!("{error}:\n{}", log.trim_end()))
        };
        // Only separate compilation takes headers, but drivers keep only what `clBuildProgram` gives for the next run.
        if !source.may_include() {
            program
                .build(&device, &options)
                .map_err(|error| with_log(&program, failed("clBuildProgram")(error)))?;
            // SAFETY: the program is alive.
            unsafe { retain_program(program.get()) }.map_err(failed("clRetainProgram"))?;
            return Ok(Executable(program.get()));
        }
        let headers = texts.headers.iter().map(|(_, text)| create(text)).collect::<Result<Vec<_>, _>>()?;
        let ids: Vec<_> = headers.iter().map(Program::get).collect();
        let names: Vec<_> = texts.headers.iter().map(|(name, _)| name.as_ptr()).collect();
        // opencl3's `compile` passes the names as fat pointers, and its `link` a program for the context.
        let (options, none) = (CString::new(options).unwrap_or_default(), ptr::null_mut());
        let status = cl3::load_library().as_ref().ok().and_then(|library| {
            let (count, ids, names) = (ids.len() as u32, ids.as_ptr(), names.as_ptr());
            library.clCompileProgram(
                program.get(),
                1,
                device.as_ptr(),
                options.as_ptr(),
                count,
                ids,
                names,
                None,
                none,
            )
        });
        if status != Some(CL_SUCCESS) {
            return Err(with_log(
                &program,
                failed("clCompileProgram")(status.unwrap_or(CL_COMPILER_NOT_AVAILABLE)),
            ));
        }
        // SAFETY: the device is one of the context's, and with no callback the call returns once it has linked.
        unsafe { link_program(self.context.get(), &device, c"", &[program.get()], None, none) }
            .map(Executable)
            .map_err(|status| failed("clLinkProgram")(status).during("a function may lack its definition"))
    }
}
