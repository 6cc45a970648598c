//! Making and using a [`ViewMut`].

use core::ops::IndexMut;
use core::slice;

use bytemuck::Pod;

use super::common::no_element;
use super::{Element, Error, Layout, Region, UntypedViewMut, View, ViewMut, expect_bytes};

impl<'a, T> ViewMut<'a, T> {
    /// The elements of `data` that `layout` names.
    ///
    /// # Errors
    ///
    /// If the layout reaches past the end, or two of its elements are in the same place.
    #[inline]
    pub fn new(data: &'a mut [T], layout: Layout) -> Result<Self, Error> {
        Region::expect_room(&layout, data.len(), size_of::<T>())?;
        layout.expect_distinct()?;
        let base = data.as_mut_ptr().cast();
        // SAFETY: the elements are distinct, and within `data`.
        Ok(unsafe { Self::from_region(Region { base, element_size: size_of::<T>(), layout }) })
    }

    /// A view around `first`, the element of index 0 on each axis.
    ///
    /// # Errors
    ///
    /// As [`Layout::new`], and if two elements are in the same place.
    ///
    /// # Safety
    ///
    /// The elements lie in one allocation, and each could be borrowed as a `&'a mut T`.
    #[inline]
    pub unsafe fn from_raw_parts(first: *mut T, shape: &[usize], strides: &[isize]) -> Result<Self, Error> {
        // SAFETY: the caller guarantees that each element could be borrowed as a `&'a mut T`.
        unsafe { Self::unless_overlapping(Region::around(first.cast(), size_of::<T>(), shape, strides)?) }
    }

    /// The elements as a slice, if they are dense in C order.
    #[inline]
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        self.view_mut().into_slice()
    }

    /// Like [`as_mut_slice`](Self::as_mut_slice), for all of `'a`.
    #[inline]
    pub fn into_slice(mut self) -> Option<&'a mut [T]> {
        let (len, first) = (self.layout().slice_len()?, self.as_mut_ptr().cast());
        // SAFETY: the slice has exactly our elements, which we give up.
        Some(if len == 0 { &mut [] } else { unsafe { slice::from_raw_parts_mut(first, len) } })
    }

    /// The same elements as bytes.
    #[inline]
    pub fn into_untyped(self) -> UntypedViewMut<'a>
    where
        T: Pod,
    {
        // SAFETY: each byte of such an element is initialised, and may have any value.
        unsafe { ViewMut::from_region(self.region) }
    }
}

impl<'a> UntypedViewMut<'a> {
    /// The elements of `element_size` bytes that `layout` names in `data`, which needs no alignment.
    ///
    /// # Errors
    ///
    /// If the layout reaches past the end, two of its elements are in the same place, or `element_size` is 0.
    #[inline]
    pub fn from_bytes(data: &'a mut [u8], element_size: usize, layout: Layout) -> Result<Self, Error> {
        expect_bytes(&layout, data.len(), element_size)?;
        // SAFETY: the elements are within `data`.
        unsafe { Self::unless_overlapping(Region { base: data.as_mut_ptr(), element_size, layout }) }
    }

    /// A view around `first`, the element of index 0 on each axis. Strides count elements.
    ///
    /// # Errors
    ///
    /// As [`Layout::new`], and if two elements are in the same place.
    ///
    /// # Safety
    ///
    /// The elements lie in one allocation, and each could be borrowed as a `&'a mut [u8]`.
    #[inline]
    pub unsafe fn from_raw_bytes(
        first: *mut u8,
        element_size: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self, Error> {
        // SAFETY: the caller guarantees that each element could be borrowed as a `&'a mut [u8]`.
        unsafe { Self::unless_overlapping(Region::around(first, element_size, shape, strides)?) }
    }
}

impl<'a, T: Element + ?Sized> ViewMut<'a, T> {
    /// # Safety
    ///
    /// Each element is a valid `T` that only we may use during `'a`.
    #[inline]
    unsafe fn unless_overlapping(region: Region) -> Result<Self, Error> {
        region.layout.expect_distinct()?;
        // SAFETY: the caller gives us the elements for `'a`, and the check showed them to be distinct.
        Ok(unsafe { Self::from_region(region) })
    }

    /// Lends the elements for reading.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: `self` cannot write while it is borrowed.
        unsafe { View::from_region(self.region) }
    }

    /// Lends the elements, to a method such as [`slice`](Self::slice) that would use this view up.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: `self` cannot be used while it is borrowed.
        unsafe { ViewMut::from_region(self.region) }
    }

    /// Like [`as_ptr`](Self::as_ptr), for writing.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.region.first::<T>()
    }

    /// The element at `index`, if there is one.
    #[inline]
    pub fn get(&self, index: &[usize]) -> Option<&T> {
        self.view().get(index)
    }

    /// The element at `index`, if there is one.
    #[inline]
    pub fn get_mut(&mut self, index: &[usize]) -> Option<&mut T> {
        // SAFETY: it is one of our elements, and is borrowed through `self`.
        self.region.element(index).map(|element| unsafe { &mut *element })
    }
}

impl<'a, T: Element + ?Sized> From<ViewMut<'a, T>> for View<'a, T> {
    #[inline]
    fn from(view: ViewMut<'a, T>) -> Self {
        // SAFETY: the right to write is given up.
        unsafe { Self::from_region(view.region) }
    }
}

impl<T: Element + ?Sized, const RANK: usize> IndexMut<[usize; RANK]> for ViewMut<'_, T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: [usize; RANK]) -> &mut T {
        let Some(element) = self.region.element(&index) else { no_element(&index, self.shape()) };
        // SAFETY: it is one of our elements, and is borrowed through `self`.
        unsafe { &mut *element }
    }
}
