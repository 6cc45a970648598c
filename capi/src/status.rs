//! Status codes, and the checks that every entry point makes.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::fmt::Display;
use core::mem::MaybeUninit;

use crate::backend;

/// A failure's message, as a `&CStr`. The compiler puts all C strings in one section, which GNU ld keeps whole, so firmware would
/// hold the messages of functions that it never calls. With a second NUL, each has a section of its own.
macro_rules! cause {
    ($text:literal) => {
        const {
            let Ok(text) = core::ffi::CStr::from_bytes_until_nul(concat!($text, "\0\0").as_bytes()) else {
                panic!()
            };
            text
        }
    };
}

/// Success. The library's own failures are negative. Any other status is a body's code, passed on unchanged.
pub const GRANULE_OK: c_int = 0;
/// An argument was null or out of range. Nothing was done.
pub const GRANULE_INVALID_ARGUMENT: c_int = -1;
/// There was too little memory or storage. Nothing was done.
pub const GRANULE_OUT_OF_MEMORY: c_int = -2;
/// A fault in the library itself. The call may be half done.
#[cfg(not(freestanding))]
pub const GRANULE_INTERNAL_ERROR: c_int = -3;
/// A file could not be written. After `granule_context_sync`, nothing has been lost and the call may be repeated.
/// After `granule_context_free`, the context is gone, with what it had not saved. Freestanding, the flash could not
/// be used.
pub const GRANULE_FILE_ERROR: c_int = -4;
/// There is no such driver or node, or none that can run the kernel.
#[cfg(not(freestanding))]
pub const GRANULE_NO_DEVICE: c_int = -5;
/// A kernel's source did not compile. The text has the compiler's log.
#[cfg(not(freestanding))]
pub const GRANULE_COMPILE_ERROR: c_int = -6;
/// A driver or the system refused a call.
#[cfg(not(freestanding))]
pub const GRANULE_DRIVER_ERROR: c_int = -7;
/// A device has stopped working for good. The text lists the data that was only there.
#[cfg(not(freestanding))]
pub const GRANULE_DEVICE_LOST: c_int = -8;

/// Why the calling thread's last failed call failed; never null, and empty if none has. The text lasts until
/// this thread's next failure. Freestanding, it is the last failure on any core.
#[unsafe(no_mangle)]
pub extern "C" fn granule_last_error() -> *const c_char {
    backend::last_error()
}

/// The status of a failure whose text has been recorded.
pub(crate) struct Failure(c_int);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    /// Only the hosted library has room for the `detail`.
    #[cold]
    pub(crate) fn new(status: c_int, cause: &'static CStr, detail: Option<&dyn Display>) -> Self {
        backend::record_error(cause, detail);
        Self(status)
    }

    #[cfg(not(freestanding))]
    pub(crate) fn status(&self) -> c_int {
        self.0
    }

    pub(crate) fn invalid(cause: &'static CStr) -> Self {
        Self::new(GRANULE_INVALID_ARGUMENT, cause, None)
    }

    pub(crate) fn refused(cause: &'static CStr, detail: impl Display) -> Self {
        Self::new(GRANULE_INVALID_ARGUMENT, cause, Some(&detail))
    }
}

/// Runs an entry point, and turns its outcome or its panic into a status.
#[inline]
pub(crate) fn enter(entry: impl FnOnce() -> Outcome) -> c_int {
    match backend::without_panic(entry) {
        Ok(()) => GRANULE_OK,
        Err(Failure(status)) => status,
    }
}

/// An argument that must not be null. Pointers arrive as `Option<&T>`, which has the same layout.
#[inline]
pub(crate) fn given<T>(argument: Option<T>, cause: &'static CStr) -> Outcome<T> {
    argument.ok_or_else(|| Failure::invalid(cause))
}

/// The place for a result, which must not be null.
#[inline]
pub(crate) fn place<T>(place: Option<&mut MaybeUninit<T>>) -> Outcome<&mut MaybeUninit<T>> {
    given(place, cause!("the place for the result is null"))
}

/// A name: text that is not null or empty.
///
/// # Safety
///
/// `text` is null, or a C string that lasts for `'a`.
pub(crate) unsafe fn name<'a>(text: *const c_char) -> Outcome<&'a str> {
    // SAFETY: `text` is not null here, so by this function's contract it is a C string that lasts for `'a`.
    let text = given((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }), cause!("the name is null"))?;
    // Unlike `to_str`, this links no validator that is tuned for long texts.
    let whole = text.to_bytes().utf8_chunks().next().filter(|chunk| chunk.invalid().is_empty());
    given(whole.map(|chunk| chunk.valid()), cause!("the name is empty or is not UTF-8"))
}

/// The caller's pointer for its callbacks.
#[derive(Clone, Copy)]
pub(crate) struct Data(pub(crate) *mut c_void);

// SAFETY: we only hand the pointer back, to callbacks that the header says are called from any thread.
unsafe impl Sync for Data {}
// SAFETY: as above.
unsafe impl Send for Data {}

impl Data {
    /// The pointer. This is a method so that closures capture the wrapper and not its field.
    #[inline]
    pub(crate) fn get(&self) -> *mut c_void {
        self.0
    }
}
