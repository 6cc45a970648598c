//! Stands in for `alloc::sync::Arc`, which chips without compare-and-swap lack.

use alloc::boxed::Box;
use core::ops::Deref;
use core::ptr::{self, NonNull};

use crate::sync::{AtomicUsize, Ordering};

/// The scheduler leaks no clone, so the count cannot overflow.
pub(crate) struct Arc<T: ?Sized>(NonNull<(AtomicUsize, T)>);

// SAFETY: clones share the value, and any of them may drop it.
unsafe impl<T: ?Sized + Send + Sync> Send for Arc<T> {}
// SAFETY: as above.
unsafe impl<T: ?Sized + Send + Sync> Sync for Arc<T> {}

impl<T> Arc<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Box::leak(Box::new((AtomicUsize::new(1), value))).into())
    }

    pub(crate) fn as_ptr(this: &Self) -> *const T {
        &raw const this.shared().1
    }

    pub(crate) fn ptr_eq(this: &Self, other: &Self) -> bool {
        ptr::eq(this.shared(), other.shared())
    }
}

impl<T: ?Sized> Arc<T> {
    fn shared(&self) -> &(AtomicUsize, T) {
        // SAFETY: it is freed only when the last clone drops.
        unsafe { self.0.as_ref() }
    }
}

impl<T: ?Sized> Deref for Arc<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.shared().1
    }
}

impl<T: ?Sized> Clone for Arc<T> {
    fn clone(&self) -> Self {
        // Relaxed: this clone keeps the value alive.
        self.shared().0.fetch_add(1, Ordering::Relaxed);
        Self(self.0)
    }
}

impl<T: ?Sized> Drop for Arc<T> {
    fn drop(&mut self) {
        // AcqRel: pairs with the other clones' drops, so that their uses come before the last frees it.
        if self.shared().0.fetch_sub(1, Ordering::AcqRel) == 1 {
            // SAFETY: it came from a box, and this was the last clone.
            drop(unsafe { Box::from_raw(self.0.as_ptr()) });
        }
    }
}
