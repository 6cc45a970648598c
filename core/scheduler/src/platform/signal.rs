//! The word that a thread parks on.

use core::fmt;

use crate::sync::{AtomicU32, Ordering};

/// The word that a thread parks on: 0 while it should sleep, then 1.
#[repr(transparent)]
pub struct Signal(pub(crate) AtomicU32);

impl Signal {
    pub(crate) const LOWERED: u32 = 0;
    pub(crate) const RAISED: u32 = 1;

    /// Whether the parked thread should get up.
    #[inline]
    pub fn is_raised(&self) -> bool {
        // Acquire: pairs with `Parker::unpark`, so that the parked thread sees why it was woken.
        self.0.load(Ordering::Acquire) == Self::RAISED
    }

    /// The word's address, for a futex or the like. Never write through it.
    #[inline]
    pub fn as_ptr(&self) -> *const u32 {
        core::ptr::from_ref(self).cast()
    }
}

impl fmt::Debug for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signal").field("is_raised", &self.is_raised()).finish()
    }
}
