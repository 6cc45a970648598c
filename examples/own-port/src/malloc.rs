//! The allocator.

use core::{alloc::Layout, ptr::NonNull};
use granule::embedded::{AllocError, Allocator};

/// The C library's heap.
pub struct Malloc;

impl Malloc {
    /// Moves `value` to the heap. `take` or `libc::free` releases the block.
    pub(crate) fn store<T>(value: T) -> Option<NonNull<T>> {
        let block = Malloc.allocate(Layout::new::<T>()).ok()?.cast::<T>();
        // SAFETY: the block is new, and has the layout of `T`.
        unsafe { block.write(value) };
        Some(block)
    }

    /// Moves a value off the heap. `block` must come from `store`, and must not be used again.
    pub(crate) unsafe fn take<T>(block: *mut T) -> T {
        // SAFETY: the caller gives up the block, which holds a `T`.
        unsafe { (block.read(), libc::free(block.cast())).0 }
    }
}

// SAFETY: each block has the size and alignment asked for, and is valid until it is freed.
unsafe impl Allocator for Malloc {
    fn allocate(&self, layout: Layout) -> Result<NonNull<[u8]>, AllocError> {
        // SAFETY: the alignment is a power of two.
        let block = unsafe { libc::memalign(layout.align(), layout.size().max(1)) };
        Ok(NonNull::slice_from_raw_parts(NonNull::new(block.cast()).ok_or(AllocError)?, layout.size()))
    }

    unsafe fn deallocate(&self, block: NonNull<u8>, _: Layout) {
        // SAFETY: the caller passes a live block from `allocate`.
        unsafe { libc::free(block.as_ptr().cast()) }
    }
}
