//! Checks of arguments, and of callbacks' codes, that only the hosted library needs.

use std::alloc::Layout;
use std::ffi::{CStr, c_int};
use std::slice;

use crate::status::{Failure, Outcome, given};

/// The outcome of a callback that returned `code`, outside any site.
pub(crate) fn outcome(code: c_int) -> Outcome {
    if code == 0 { Ok(()) } else { Err(Failure::new(code, c"a callback returned a code", Some(&code))) }
}

/// Refuses a struct that a later release's field has been set in.
pub(crate) fn expect_unset(reserved: &[u64]) -> Outcome {
    given(reserved.iter().all(|&word| word == 0).then_some(()), c"a reserved word is not zero")
}

/// The caller's array.
///
/// # Safety
///
/// `items` is null, or holds `len` items that last for `'a`.
#[inline]
pub(crate) unsafe fn list<'a, T>(items: *const T, len: usize, if_null: &'static CStr) -> Outcome<&'a [T]> {
    match len {
        0 => Ok(&[]),
        _ if items.is_null() => Err(Failure::invalid(if_null)),
        _ if Layout::array::<T>(len).is_err() => Err(Failure::refused(c"no array is this long", len)),
        // SAFETY: `items` is not null here, so by this function's contract it holds `len` items.
        _ => Ok(unsafe { slice::from_raw_parts(items, len) }),
    }
}
