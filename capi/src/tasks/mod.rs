//! Tasks and devices: argument checks around `granule_devices::raw`.

// In the order of the header.
mod runtime;

mod handle;

mod access;

mod buffer;

mod callbacks;

mod kernel;

mod submit;

mod operands;

use std::ffi::c_int;

use granule::devices::{Error, ErrorKind};
use granule_devices::raw::{self, Mode};

pub(crate) use self::runtime::describing;
use crate::status::{self, Failure, Outcome};

/// The access mode of data that is only read.
pub const GRANULE_READ: c_int = 1;
/// The access mode of data that is replaced without being read, so that nothing need be copied first.
pub const GRANULE_WRITE: c_int = 2;
/// The access mode of data that is updated.
pub const GRANULE_READ_WRITE: c_int = 3;

/// The node that is main memory, with the context's threads. Devices follow from 1.
#[expect(dead_code, reason = "it is for the header")]
pub const GRANULE_HOST: c_int = 0;

fn mode_of(mode: c_int) -> Outcome<Mode> {
    match mode {
        GRANULE_READ => Ok(Mode::Read),
        GRANULE_WRITE => Ok(Mode::Write),
        GRANULE_READ_WRITE => Ok(Mode::ReadWrite),
        _ => Err(Failure::refused(c"the access mode is unknown", mode)),
    }
}

/// The failure of a call to the runtime, as the cause of `what`.
fn failed(what: &'static std::ffi::CStr) -> impl Fn(Error) -> Failure {
    move |error| {
        let status = raw::code_of(&error).unwrap_or(match error.kind() {
            ErrorKind::Access | ErrorKind::Layout => status::GRANULE_INVALID_ARGUMENT,
            ErrorKind::OutOfMemory => status::GRANULE_OUT_OF_MEMORY,
            ErrorKind::NoDevice => status::GRANULE_NO_DEVICE,
            ErrorKind::Compile => status::GRANULE_COMPILE_ERROR,
            ErrorKind::Driver => status::GRANULE_DRIVER_ERROR,
            ErrorKind::DeviceLost => status::GRANULE_DEVICE_LOST,
            _ => status::GRANULE_INTERNAL_ERROR,
        });
        Failure::new(status, what, Some(&error))
    }
}
