//! The library's version. `make-header` writes the header's.

use core::ffi::c_char;

/// The version of the library that is running, such as "1.2.3". A shared library may be later than the
/// `GRANULE_VERSION_STRING` that the program was compiled with. The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn granule_version() -> *const c_char {
    // The second NUL gives the text a section of its own, as in `cause!`.
    concat!(env!("CARGO_PKG_VERSION"), "\0\0").as_ptr().cast()
}
