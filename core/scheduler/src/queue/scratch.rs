//! Temporary memory for a loop's partial results: on the caller's stack, or in a buffer that is kept for reuse.

#[cfg(feature = "alloc")]
use alloc::vec::Vec;
use core::mem::MaybeUninit;

#[cfg(feature = "alloc")]
use super::lock::Lock;

/// Enough for a dozen threads with scalar accumulators.
const SMALL: usize = 512;
/// The most that a loop takes from the stack. Without an allocator, it limits the loop's threads.
const LARGE: usize = 4096;

type User<'a> = &'a mut dyn FnMut(&mut [MaybeUninit<u8>]);

/// A buffer that grows to what its loops need and is kept, so warm loops do not allocate.
pub struct ScratchBuffer {
    #[cfg(feature = "alloc")]
    buffer: Lock<Vec<u8>>,
}

impl ScratchBuffer {
    const_unless_loom! {
        /// A buffer that has not allocated yet.
        pub fn empty() -> Self {
            Self {
                #[cfg(feature = "alloc")]
                buffer: Lock::new(Vec::new()),
            }
        }
    }

    /// Calls `user` with `bytes` bytes or more, or else with as many as can be had.
    pub fn with(&self, bytes: usize, user: User<'_>) {
        if bytes == 0 {
            return user(&mut []);
        }
        if bytes <= SMALL {
            return on_stack::<SMALL>(user);
        }
        #[cfg(feature = "alloc")]
        if bytes > LARGE {
            // Nobody waits for the lock, since a `fork` may have left its holder behind. A new buffer will do.
            let mut buffer =
                self.buffer.try_lock().map(|mut kept| core::mem::take(&mut *kept)).unwrap_or_default();
            if buffer.try_reserve_exact(bytes).is_ok() {
                user(buffer.spare_capacity_mut());
                let _replaced = self.buffer.try_lock().map(|mut kept| core::mem::replace(&mut *kept, buffer));
                return;
            }
        }
        on_stack::<LARGE>(user);
    }
}

// Not inlined, so that a loop's stack holds only the size that it uses.
#[inline(never)]
fn on_stack<const BYTES: usize>(user: User<'_>) {
    user(&mut [MaybeUninit::uninit(); BYTES]);
}
