//! A device's loaded modules.

use std::ffi::{CString, c_int, c_void};
use std::ptr;
use std::sync::Arc;

use super::context::Context;
use super::driver::{Object, text};
use super::nvrtc::Target;
use crate::node::{Code, Compiled, Source};
use crate::{Error, ErrorKind};

const LOG_BYTES: usize = 16 << 10;
/// `CU_JIT_ERROR_LOG_BUFFER` and `CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES`.
const LOG_OPTIONS: [c_int; 2] = [5, 6];
/// The statuses that blame the image, which will never load: it is invalid, is for another card, has invalid
/// or too new PTX, finds no translator for PTX, or has an unresolved symbol.
const BAD_IMAGE: [c_int; 7] = [200, 209, 218, 222, 221, 300, 302];
const NOT_FOUND: c_int = 500;

pub(super) struct Modules {
    context: Arc<Context>,
    target: Target,
    loaded: Compiled<Arc<Source>, Module>,
}

impl Modules {
    pub(super) fn new(context: &Arc<Context>, target: Target) -> Self {
        Self { context: Arc::clone(context), target, loaded: Compiled::default() }
    }

    /// The `CUfunction`, which lives as long as these modules.
    pub(super) fn function(&self, code: &Code) -> Result<Object, Error> {
        let (mut function, name) =
            (ptr::null_mut(), CString::new(&*code.function).map_err(|why| code.lacks(why))?);
        let find = |module: &Module| {
            self.context.enter(|driver| {
                // SAFETY: the module is loaded, and the name ends with a NUL.
                match unsafe { (driver.cuModuleGetFunction)(&mut function, module.0, name.as_ptr()) } {
                    NOT_FOUND => Err(code.lacks("it must be `GRANULE_KERNEL` or `extern \"C\" __global__`")),
                    status => driver.check("cuModuleGetFunction", status),
                }
            })
        };
        self.loaded.with(Arc::clone(&code.source), || self.load(&code.source), find)?;
        Ok(function)
    }

    fn load(&self, source: &Source) -> Result<Module, Error> {
        let image = self.target.compile(source)?;
        let (mut module, mut options, mut log) = (ptr::null_mut(), LOG_OPTIONS, vec![0_u8; LOG_BYTES]);
        let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        self.context.enter(|driver| {
            // SAFETY: the image is NVRTC's, and the two options describe `log`.
            let status = unsafe {
                (driver.cuModuleLoadDataEx)(
                    &mut module,
                    image.as_ptr(),
                    2,
                    options.as_mut_ptr(),
                    values.as_mut_ptr(),
                )
            };
            driver.check("cuModuleLoadDataEx", status).map_err(|error| match BAD_IMAGE.contains(&status) {
                true => Error::new(ErrorKind::Compile, format_args!("{error}:\n{}", text(&log))),
                false => error,
            })
        })?;
        Ok(Module(module, Arc::clone(&self.context)))
    }
}

struct Module(Object, Arc<Context>);

// SAFETY: any thread may use a module, with its context current.
unsafe impl Send for Module {}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: each stream that has one of its functions keeps the module.
        self.1.attempt(|driver| unsafe { (driver.cuModuleUnload)(self.0) });
    }
}
