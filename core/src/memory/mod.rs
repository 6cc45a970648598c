//! What takes its memory from an allocator of the caller's. None of it needs a global allocator.

#[cfg(not(loom))]
mod pool;
mod scope;
mod vec;

#[cfg(feature = "alloc")]
pub use allocator_api2::alloc::Global;
pub use allocator_api2::alloc::{AllocError, Allocator};

#[cfg(not(feature = "alloc"))]
pub(crate) use self::no_global::Global;
#[cfg(not(loom))]
pub use self::pool::DynamicPool;
pub use self::scope::scope_in;
pub use self::vec::VecIn;

#[cfg(not(feature = "alloc"))]
mod no_global {
    use core::alloc::Layout;
    use core::ptr::NonNull;

    use super::{AllocError, Allocator};

    /// The default of each allocator parameter in a build that has no global allocator. It has no value.
    #[derive(Clone, Copy, Debug)]
    pub enum Global {}

    // SAFETY: no method can be called.
    unsafe impl Allocator for Global {
        fn allocate(&self, _: Layout) -> Result<NonNull<[u8]>, AllocError> {
            match *self {}
        }

        unsafe fn deallocate(&self, _: NonNull<u8>, _: Layout) {}
    }
}
