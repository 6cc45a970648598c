//! A layout at an address: what shared and mutable views have in common.

#![forbid(unsafe_code)]

use super::error::{Cause, Error};
use super::{Element, Layout};

/// Some elements in memory, with no claim on them. Their size, and that of their span, fit in an `isize`.
#[derive(Clone, Copy)]
pub struct Region {
    /// The address of the layout's position 0.
    pub(super) base: *mut u8,
    pub(super) element_size: usize,
    pub(super) layout: Layout,
}

impl Region {
    /// Fails unless `layout` fits in a buffer of `capacity` elements. This returns no region, as moving one out
    /// of a `Result` would cost as much as the check.
    #[inline]
    pub(super) fn expect_room(layout: &Layout, capacity: usize, element_size: usize) -> Result<(), Error> {
        let needed = layout.span().end;
        if needed > capacity {
            return Err(Cause::PastEnd { needed, given: capacity }.into());
        }
        layout.size(element_size).map(drop)
    }

    /// The elements around `first`, which is that of index 0 on each axis.
    #[inline]
    pub(super) fn around(
        first: *mut u8,
        element_size: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self, Error> {
        let layout = Layout::new(shape, strides)?;
        if layout.span().end.saturating_mul(element_size) > isize::MAX as usize {
            return Err(Cause::TooLarge("span in bytes").into());
        }
        let base = first.wrapping_sub(layout.offset().wrapping_mul(element_size));
        Self { base, element_size, layout }.checked()
    }

    /// Fails if the size in bytes overflows. A broadcast repeats elements, so its size can exceed that of any
    /// buffer.
    #[inline]
    pub(super) fn checked(self) -> Result<Self, Error> {
        self.layout.size(self.element_size)?;
        Ok(self)
    }

    #[inline]
    pub(super) fn with(&self, layout: Layout) -> Self {
        Self { layout, ..*self }
    }

    /// The bytes in one element, as a constant if `T` is sized.
    #[inline(always)]
    pub(super) fn size_of<T: Element + ?Sized>(&self) -> usize {
        T::SIZE.unwrap_or(self.element_size)
    }

    /// The address of a position. It wraps, as an empty layout's offset may be anywhere.
    #[inline(always)]
    pub(super) fn address<T: Element + ?Sized>(&self, position: usize) -> *mut u8 {
        self.base.wrapping_add(position.wrapping_mul(self.size_of::<T>()))
    }

    #[inline]
    pub(super) fn first<T: Element + ?Sized>(&self) -> *mut u8 {
        self.address::<T>(self.layout.offset())
    }

    #[inline]
    pub(super) fn element<T: Element + ?Sized>(&self, index: &[usize]) -> Option<*mut T> {
        Some(T::at(self.address::<T>(self.layout.position(index)?), self.element_size))
    }

    #[inline]
    pub(super) fn contains(&self, address: usize) -> bool {
        let distance = address.wrapping_sub(self.base.addr());
        distance.checked_div(self.element_size).is_some_and(|position| self.layout.contains(position))
    }
}
