//! The firmware's own allocator.

use core::alloc::Layout;
use core::cell::UnsafeCell;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use granule::embedded::{AllocError, Allocator};

/// Hands out each of its bytes once.
pub struct Arena<const BYTES: usize> {
    bytes: UnsafeCell<[u8; BYTES]>,
    /// Relaxed: no byte is used again, so it publishes nothing.
    used: AtomicUsize,
}

impl<const BYTES: usize> Arena<BYTES> {
    pub const fn new() -> Self {
        Self { bytes: UnsafeCell::new([0; BYTES]), used: AtomicUsize::new(0) }
    }
}

// SAFETY: no two blocks overlap, and the arena itself never touches their bytes.
unsafe impl<const BYTES: usize> Sync for Arena<BYTES> {}

// SAFETY: a block is aligned and inside the arena, which cannot move or go while it is borrowed.
unsafe impl<const BYTES: usize> Allocator for &Arena<BYTES> {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        let base = self.bytes.get().cast::<u8>();
        let start = |used: usize| (base.addr() + used).next_multiple_of(layout.align()) - base.addr();
        let end = |used| start(used).checked_add(layout.size()).filter(|&end| end <= BYTES);
        let used = self.used.fetch_update(Relaxed, Relaxed, end).map_err(|_| AllocError)?;
        let block = NonNull::new(base.wrapping_add(start(used))).ok_or(AllocError)?;
        Ok(NonNull::slice_from_raw_parts(block, layout.size()))
    }

    unsafe fn deallocate(&self, _: NonNull<u8>, _: Layout) {}
}
