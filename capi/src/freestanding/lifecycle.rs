//! Making a context in the caller's storage, and entering and leaving it.

use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;
use core::ptr;

use portable_atomic::Ordering;

use super::platform::Platform;
use super::storage::{Size, TOO_SMALL, bump};
use crate::context::{self, Context, cleared};
use crate::status::{Failure, GRANULE_OUT_OF_MEMORY, enter, given};

fn size(cores: c_int, sites: usize) -> Option<Size> {
    Size::new(cores.try_into().ok()?, sites)
}

/// The bytes of storage, at any alignment, for a context of 1 to 64 `cores` and up to `sites` sites; or 0 if
/// there can be no such context. Freestanding only.
#[unsafe(no_mangle)]
pub extern "C" fn granule_storage_bytes(cores: c_int, sites: usize) -> usize {
    size(cores, sites).map(Size::bytes).filter(|&bytes| isize::try_from(bytes).is_ok()).unwrap_or(0)
}

/// Makes a context in `storage`, which belongs to it from then on. `platform` is copied. Loops run at once, and
/// use each further core from when it calls `granule_context_work`. Freestanding only.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_context_place(
    storage: *mut c_void,
    bytes: usize,
    platform: Option<&Platform>,
    cores: c_int,
    sites: usize,
    context: Option<&mut MaybeUninit<*mut Context>>,
) -> c_int {
    enter(|| {
        let (place, platform) = (cleared(context)?, given(platform, cause!("the platform is null"))?);
        let (timing, size) =
            (platform.timing()?, given(size(cores, sites), cause!("the cores must be 1 to 64"))?);
        // SAFETY: the header's contract gives us these bytes for as long as the context is used.
        let context = size.place(unsafe { bump(storage, bytes, size.bytes()) }?, *platform, timing);
        *place = ptr::from_ref(context.ok_or_else(|| Failure::new(GRANULE_OUT_OF_MEMORY, TOO_SMALL, None))?)
            .cast_mut();
        Ok(())
    })
}

/// Makes the calling core, which is not core 0, a worker of the context until `granule_context_shut_down`.
/// Each core may do so once. Freestanding only.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_work(context: Option<&Context>) -> c_int {
    enter(|| {
        let context = context::context(context)?;
        let current = context.state.cores.current().filter(|&(number, _)| number > 0);
        let (number, core) = given(current, cause!("only the context's cores from 1 on can work for it"))?;
        // Relaxed: only this core touches its flag.
        if context.pool.is_current() || core.has_worked.swap(true, Ordering::Relaxed) {
            return Err(Failure::invalid(cause!("this core has already entered the context")));
        }
        context.pool.work(number);
        Ok(())
    })
}

/// Makes each call of `granule_context_work` return; loops then run on their callers. Once they have all
/// returned and no other call is running, the storage may be reused. Freestanding only.
#[unsafe(no_mangle)]
pub extern "C" fn granule_context_shut_down(context: Option<&Context>) -> c_int {
    enter(|| context::context(context).map(|context| context.pool.shut_down()))
}
