//! A scope whose tasks are in an allocator of the caller's.

use core::alloc::{GlobalAlloc, Layout};
use core::ptr::{self, NonNull};

use super::{AllocError, Allocator};
use crate::pool::Scope;
use crate::raw::{self, CallSite, PoolLocator};

/// As `granule::scope_in`.
#[inline]
pub fn scope_in<'scope, R: Send>(
    call: CallSite<impl PoolLocator>,
    allocator: impl Allocator + Sync,
    op: impl FnOnce(&Scope<'scope>) -> R + Send,
) -> Result<R, AllocError> {
    raw::scope_in(call, Some(&AsGlobalAlloc(allocator)), op).ok_or(AllocError)
}

/// An allocator behind the trait of `core`'s, which spares the scheduler a dependency.
struct AsGlobalAlloc<A>(A);

// SAFETY: each call goes to the allocator. Only a scope calls these, and that catches their panics as it does a task's.
unsafe impl<A: Allocator> GlobalAlloc for AsGlobalAlloc<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.allocate(layout).map_or(ptr::null_mut(), |block| block.as_ptr().cast())
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` gave the block for this layout, so it is not null.
        unsafe { self.0.deallocate(NonNull::new_unchecked(block), layout) }
    }
}
