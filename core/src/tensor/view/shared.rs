//! Making and reading a [`View`].

use core::slice;

use bytemuck::NoUninit;

use super::{Element, Error, Layout, Region, UntypedView, View, expect_bytes};

impl<'a, T> View<'a, T> {
    /// The elements of `data` that `layout` names.
    ///
    /// # Errors
    ///
    /// If the layout reaches past the end.
    #[inline]
    pub fn new(data: &'a [T], layout: Layout) -> Result<Self, Error> {
        Region::expect_room(&layout, data.len(), size_of::<T>())?;
        let base = data.as_ptr().cast_mut().cast();
        // SAFETY: the elements are within `data`.
        Ok(unsafe { Self::from_region(Region { base, element_size: size_of::<T>(), layout }) })
    }

    /// A view around `first`, the element of index 0 on each axis.
    ///
    /// # Errors
    ///
    /// As [`Layout::new`].
    ///
    /// # Safety
    ///
    /// The elements lie in one allocation, and each could be borrowed as a `&'a T`.
    #[inline]
    pub unsafe fn from_raw_parts(first: *const T, shape: &[usize], strides: &[isize]) -> Result<Self, Error> {
        let region = Region::around(first.cast_mut().cast(), size_of::<T>(), shape, strides)?;
        // SAFETY: the caller guarantees that each element could be borrowed as a `&'a T`.
        Ok(unsafe { Self::from_region(region) })
    }

    /// The elements as a slice, if they are dense in C order.
    #[inline]
    pub fn as_slice(&self) -> Option<&'a [T]> {
        let len = self.layout().slice_len()?;
        // SAFETY: the slice has exactly our elements.
        Some(if len == 0 { &[] } else { unsafe { slice::from_raw_parts(self.as_ptr().cast(), len) } })
    }

    /// The same elements as bytes.
    #[inline]
    pub fn into_untyped(self) -> UntypedView<'a>
    where
        T: NoUninit,
    {
        // SAFETY: each byte of such an element is initialised, and stays as it is while shared.
        unsafe { View::from_region(self.region) }
    }
}

impl<'a> UntypedView<'a> {
    /// The elements of `element_size` bytes that `layout` names in `data`, which needs no alignment.
    ///
    /// # Errors
    ///
    /// If the layout reaches past the end, or `element_size` is 0.
    #[inline]
    pub fn from_bytes(data: &'a [u8], element_size: usize, layout: Layout) -> Result<Self, Error> {
        expect_bytes(&layout, data.len(), element_size)?;
        // SAFETY: the elements are within `data`.
        Ok(unsafe { Self::from_region(Region { base: data.as_ptr().cast_mut(), element_size, layout }) })
    }

    /// A view around `first`, the element of index 0 on each axis. Strides count elements.
    ///
    /// # Errors
    ///
    /// As [`Layout::new`].
    ///
    /// # Safety
    ///
    /// The elements lie in one allocation, and each could be borrowed as a `&'a [u8]`.
    #[inline]
    pub unsafe fn from_raw_bytes(
        first: *const u8,
        element_size: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self, Error> {
        let region = Region::around(first.cast_mut(), element_size, shape, strides)?;
        // SAFETY: the caller guarantees that each element could be borrowed as a `&'a [u8]`.
        Ok(unsafe { Self::from_region(region) })
    }
}

impl<'a, T: Element + ?Sized> View<'a, T> {
    /// The element at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: &[usize]) -> Option<&'a T> {
        // SAFETY: it is one of our elements.
        self.region.element(index).map(|element| unsafe { &*element })
    }

    /// Repeats elements to fill `shape`. See [`Layout::broadcast`].
    pub fn broadcast(self, shape: &[usize]) -> Result<Self, Error> {
        let region = self.region.with(self.layout().broadcast(shape)?).checked()?;
        // SAFETY: the elements are ours, and may be shared any number of times.
        Ok(unsafe { Self::from_region(region) })
    }
}

impl<T: Element + ?Sized> Clone for View<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Element + ?Sized> Copy for View<'_, T> {}
