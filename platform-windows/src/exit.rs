//! Runs code within `ExitProcess`, through a TLS callback. Microsoft's "PE Format" describes those: the loader calls them
//! as it would a `DllMain`, but in programs too.

use std::ffi::c_void;
use std::hint::black_box;
use std::sync::OnceLock;

const DLL_PROCESS_DETACH: u32 = 0;

static CALLBACK: OnceLock<extern "C" fn()> = OnceLock::new();

/// The C runtime's list of TLS callbacks is the sections from `.CRT$XLA` to `.CRT$XLZ`, in the order of their names. This
/// one comes before the `.CRT$XLB` in which `std` destroys thread-locals.
// SAFETY: the section holds only pointers to functions of this type.
#[unsafe(link_section = ".CRT$XLAG")]
#[used]
static TLS_CALLBACK: extern "system" fn(*mut c_void, u32, *mut c_void) = on_event;

unsafe extern "C" {
    /// The C runtime's TLS directory, which points to that list.
    static _tls_used: u8;
}

extern "system" fn on_event(_module: *mut c_void, reason: u32, _reserved: *mut c_void) {
    if let (DLL_PROCESS_DETACH, Some(callback)) = (reason, CALLBACK.get()) {
        callback();
    }
}

/// Only the first `callback` is kept.
pub(crate) fn on_process_detach(callback: extern "C" fn()) {
    // The linker drops both of these unless code refers to them.
    black_box((&raw const TLS_CALLBACK, &raw const _tls_used));
    _ = CALLBACK.set(callback);
}
