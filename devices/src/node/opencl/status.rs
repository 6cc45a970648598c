//! OpenCL's status codes as errors.

use opencl3::error_codes::{self as codes, ClError};

use crate::{Error, ErrorKind};

/// Names the call that gave an error.
pub(super) fn failed<E: Into<ClError>>(call: &str) -> impl FnOnce(E) -> Error {
    move |error| {
        let error = error.into();
        let kind = match error.0 {
            codes::CL_MEM_OBJECT_ALLOCATION_FAILURE
            | codes::CL_INVALID_BUFFER_SIZE
            | codes::CL_OUT_OF_HOST_MEMORY => ErrorKind::OutOfMemory,
            codes::CL_BUILD_PROGRAM_FAILURE
            | codes::CL_COMPILE_PROGRAM_FAILURE
            | codes::CL_LINK_PROGRAM_FAILURE
            | codes::CL_INVALID_BUILD_OPTIONS
            | codes::CL_INVALID_COMPILER_OPTIONS => ErrorKind::Compile,
            _ => ErrorKind::Driver,
        };
        Error::new(kind, format_args!("{call} gave {error}"))
    }
}
