//! Dense tensors that own their memory.

use core::alloc::Layout as Allocation;
use core::fmt;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use core::slice;

use bytemuck::Zeroable;

use super::error::{Cause, Error};
use super::region::Region;
use super::{Element, Layout, Order, Plain, View, ViewMut};
use crate::memory::{Allocator, Global};

/// What `malloc` gives, and enough for any number that an untyped element may stand for.
const UNTYPED_ALIGNMENT: usize = 16;

/// A dense tensor in memory from the allocator `A`. Use it through [`view`](Self::view) and
/// [`view_mut`](Self::view_mut).
///
/// ```
/// # use granule_core as granule;
/// use granule::tensor::{Order, Tensor};
///
/// let mut tensor = Tensor::<u8>::zeroed(&[2, 2], Order::Fortran)?;
/// tensor.view_mut()[[0, 1]] = 7;
/// assert_eq!(tensor.as_slice(), [0, 0, 7, 0]);
/// # Ok::<(), granule::tensor::Error>(())
/// ```
pub struct Tensor<T: Element + ?Sized, A: Allocator = Global> {
    /// Dense from `start`, initialised, and with nothing to drop.
    region: Region,
    start: NonNull<u8>,
    allocation: Allocation,
    allocator: A,
    _elements: PhantomData<T>,
}

// SAFETY: as for `Box<[T], A>`.
unsafe impl<T: Element + Send + ?Sized, A: Allocator + Send> Send for Tensor<T, A> {}
// SAFETY: as for `Box<[T], A>`.
unsafe impl<T: Element + Sync + ?Sized, A: Allocator + Sync> Sync for Tensor<T, A> {}

#[cfg(feature = "alloc")]
impl<T: Copy> Tensor<T> {
    /// A tensor of zeros.
    ///
    /// # Errors
    ///
    /// If there are too many axes, the size overflows or there is no memory.
    pub fn zeroed(shape: &[usize], order: Order) -> Result<Self, Error>
    where
        T: Zeroable,
    {
        Self::zeroed_in(shape, order, Global)
    }

    /// A tensor with `value` everywhere. It fails as [`zeroed`](Self::zeroed) does.
    pub fn filled(shape: &[usize], order: Order, value: T) -> Result<Self, Error> {
        Self::filled_in(shape, order, value, Global)
    }
}

impl<T: Copy, A: Allocator> Tensor<T, A> {
    /// Like [`zeroed`](Tensor::zeroed), in memory from `allocator`.
    pub fn zeroed_in(shape: &[usize], order: Order, allocator: A) -> Result<Self, Error>
    where
        T: Zeroable,
    {
        // SAFETY: the size and alignment are those of `T`, for which zeros are valid.
        unsafe { Self::allocate(Layout::dense(shape, order)?, size_of::<T>(), align_of::<T>(), allocator) }
    }

    /// Like [`filled`](Tensor::filled), in memory from `allocator`.
    pub fn filled_in(shape: &[usize], order: Order, value: T, allocator: A) -> Result<Self, Error> {
        let layout = Layout::dense(shape, order)?;
        // SAFETY: the size and alignment are those of `T`, and each element is written before any is read.
        unsafe {
            let tensor = Self::allocate(layout, size_of::<T>(), align_of::<T>(), allocator)?;
            slice::from_raw_parts_mut(tensor.start.as_ptr().cast(), layout.len())
                .fill(MaybeUninit::new(value));
            Ok(tensor)
        }
    }
}

#[cfg(feature = "alloc")]
impl Tensor<[u8]> {
    /// A tensor of zeroed elements of `element_size` bytes, the first aligned to 16. It fails as
    /// [`zeroed`](Tensor::zeroed) does, and if `element_size` is 0.
    #[inline]
    pub fn untyped(shape: &[usize], order: Order, element_size: usize) -> Result<Self, Error> {
        Self::untyped_in(shape, order, element_size, Global)
    }
}

impl<A: Allocator> Tensor<[u8], A> {
    /// Like [`untyped`](Tensor::untyped), in memory from `allocator`.
    pub fn untyped_in(
        shape: &[usize],
        order: Order,
        element_size: usize,
        allocator: A,
    ) -> Result<Self, Error> {
        if element_size == 0 {
            return Err(Cause::Zero("an element's size").into());
        }
        // SAFETY: bytes may have any value and address.
        unsafe { Self::allocate(Layout::dense(shape, order)?, element_size, UNTYPED_ALIGNMENT, allocator) }
    }
}

impl<T: Element + ?Sized, A: Allocator> Tensor<T, A> {
    /// # Safety
    ///
    /// The layout is dense, and the size and alignment suit `T`. Unless zeros are a valid `T`, the caller
    /// writes each element.
    unsafe fn allocate(
        layout: Layout,
        element_size: usize,
        align: usize,
        allocator: A,
    ) -> Result<Self, Error> {
        let size = layout.size(element_size)?;
        let allocation =
            Allocation::from_size_align(size, align).map_err(|_| Cause::TooLarge("size in bytes"))?;
        let start = allocator.allocate_zeroed(allocation).map_err(|_| Cause::OutOfMemory(size))?.cast();
        let region = Region { base: start.as_ptr(), element_size, layout };
        Ok(Self { region, start, allocation, allocator, _elements: PhantomData })
    }

    /// Where the elements lie.
    pub fn layout(&self) -> &Layout {
        &self.region.layout
    }

    /// Lends the elements for reading.
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the elements are ours, and are borrowed through `self`.
        unsafe { View::from_region(self.region) }
    }

    /// Lends the elements for writing.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: the elements are ours and distinct, and are borrowed through `self`.
        unsafe { ViewMut::from_region(self.region) }
    }
}

impl<T: Plain + ?Sized, A: Allocator> Tensor<T, A> {
    /// The elements in the tensor's order; for an untyped one, their bytes.
    pub fn as_slice(&self) -> &[T::Packed] {
        // SAFETY: the slice is our whole allocation, and is borrowed through `self`.
        unsafe { slice::from_raw_parts(self.start.as_ptr().cast(), self.view().packed_len()) }
    }

    /// Like [`as_slice`](Self::as_slice), for writing.
    pub fn as_mut_slice(&mut self) -> &mut [T::Packed] {
        // SAFETY: the slice is our whole allocation, and is borrowed through `self`.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr().cast(), self.view().packed_len()) }
    }
}

impl<T: Element + ?Sized, A: Allocator> Drop for Tensor<T, A> {
    fn drop(&mut self) {
        // SAFETY: `allocate` got this block from this allocator.
        unsafe { self.allocator.deallocate(self.start, self.allocation) }
    }
}

impl<T: Element + ?Sized, A: Allocator> fmt::Debug for Tensor<T, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tensor").field(&self.view()).finish()
    }
}
