//! Keeps each thread's last error, and turns panics into errors.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use crate::status::{Failure, GRANULE_INTERNAL_ERROR, Outcome};

/// Room for the first screens of a compiler's log.
const CAPACITY: usize = 4096;

thread_local! {
    /// A C string. It is held in place, so that a thread's end has nothing to free.
    static LAST: Cell<[u8; CAPACITY]> = const { Cell::new([0; CAPACITY]) };
}

pub(crate) fn last_error() -> *const c_char {
    LAST.with(|last| last.as_ptr().cast_const().cast())
}

pub(crate) fn last_error_text() -> String {
    // SAFETY: the buffer always ends in a NUL.
    unsafe { CStr::from_ptr(last_error()) }.to_str().expect("it is cut between characters").to_owned()
}

pub(crate) fn record_error(cause: &CStr, detail: Option<&dyn Display>) {
    let cause = cause.to_string_lossy();
    let text = detail.map_or_else(|| cause.to_string(), |detail| format!("{cause}: {detail}"));
    let kept = &text[..text.floor_char_boundary(CAPACITY - 1)];
    let mut bytes = [0; CAPACITY];
    bytes[..kept.len()].copy_from_slice(kept.as_bytes());
    LAST.set(bytes);
}

#[inline]
pub(crate) fn without_panic(entry: impl FnOnce() -> Outcome) -> Outcome {
    // The pool stays usable after a panic, and the caller is told that its call may be half done.
    panic::catch_unwind(AssertUnwindSafe(entry)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        let message = message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Failure::new(GRANULE_INTERNAL_ERROR, c"internal error", Some(&message)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::enter;

    #[test]
    fn a_panic_becomes_a_status_and_a_text() {
        assert_eq!(enter(|| panic!("at {}", 7)), GRANULE_INTERNAL_ERROR);
        assert_eq!(last_error_text(), "internal error: at 7");
    }

    #[test]
    fn a_long_text_is_cut_between_characters() {
        record_error(c"ab", Some(&"é".repeat(CAPACITY)));
        assert_eq!(last_error_text(), format!("ab: {}", "é".repeat(CAPACITY / 2 - 3)));
    }
}
