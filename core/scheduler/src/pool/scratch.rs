//! Memory for a loop's table of runs: the caller's stack, or a buffer that the board keeps.

#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::mem::MaybeUninit;

#[cfg(feature = "alloc")]
use crate::sync::Lock;

/// Enough for a dozen threads with scalar accumulators.
const SMALL: usize = 512;
/// The most that a loop takes from the stack. Without an allocator, it caps the participants.
const LARGE: usize = 4096;

type Borrower<'a> = &'a mut dyn FnMut(&mut [MaybeUninit<u8>]);

/// A board's buffer. It grows to what its loops need and is kept, so warm loops do not allocate.
pub(super) struct Spare {
    #[cfg(feature = "alloc")]
    buffer: Lock<Vec<u8>>,
}

impl Spare {
    const_unless_loom! {
        pub(super) fn new() -> Self {
            Self {
                #[cfg(feature = "alloc")]
                buffer: Lock::new(Vec::new()),
            }
        }
    }

    /// Calls `borrower` with `bytes` bytes or more, or else with as many as can be had.
    pub(super) fn lend(&self, bytes: usize, borrower: Borrower<'_>) {
        if bytes <= SMALL {
            return on_stack::<SMALL>(borrower);
        }
        #[cfg(feature = "alloc")]
        if bytes > LARGE {
            // Nobody waits for the lock, since a `fork` may have left its holder behind. A new buffer will do.
            let mut buffer =
                self.buffer.try_lock().map(|mut kept| core::mem::take(&mut *kept)).unwrap_or_default();
            if buffer.try_reserve_exact(bytes).is_ok() {
                borrower(buffer.spare_capacity_mut());
                let _replaced = self.buffer.try_lock().map(|mut kept| core::mem::replace(&mut *kept, buffer));
                return;
            }
        }
        on_stack::<LARGE>(borrower);
    }
}

// Not inlined, so that a loop's stack holds only the size that it uses.
#[inline(never)]
fn on_stack<const BYTES: usize>(borrower: Borrower<'_>) {
    borrower(&mut [MaybeUninit::uninit(); BYTES]);
}
