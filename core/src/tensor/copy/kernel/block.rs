//! What every kernel is given: two nested loops over a source and a destination.

use core::ops::Range;

use crate::tensor::copy::Axis;

/// The bytes in a cache line.
pub(in crate::tensor::copy) const LINE: usize = 64;
/// The most steps of the outer axis in one strip of a transpose. The next strip comes back for the next cache
/// line of each step. Each step may be on a page of its own, and a second-level TLB holds 1,024 or more.
pub(in crate::tensor::copy) const STRIP_HEIGHT: usize = 1024;

/// Two nested loops around a move of `width` bytes.
#[derive(Clone, Copy, Debug)]
pub(in crate::tensor::copy) struct Block {
    pub(in crate::tensor::copy) from: *const u8,
    pub(in crate::tensor::copy) to: *mut u8,
    pub(in crate::tensor::copy) width: usize,
    pub(in crate::tensor::copy) inner: Axis,
    pub(in crate::tensor::copy) outer: Axis,
    /// Whether stores may bypass the cache. If so, `end_streaming` must follow before the destination is used.
    pub(in crate::tensor::copy) may_stream: bool,
}

impl Block {
    #[inline(always)]
    pub(in crate::tensor::copy) fn shift(&mut self, axis: &Axis, steps: isize) {
        self.from = self.from.wrapping_offset(steps.wrapping_mul(axis.from));
        self.to = self.to.wrapping_offset(steps.wrapping_mul(axis.to));
    }

    /// The block that has only these steps of each loop.
    #[inline(always)]
    pub(in crate::tensor::copy) fn part(&self, inner: Range<usize>, outer: Range<usize>) -> Self {
        let mut part = *self;
        part.shift(&self.inner, inner.start as isize);
        part.shift(&self.outer, outer.start as isize);
        (part.inner.len, part.outer.len) = (inner.end - inner.start, outer.end - outer.start);
        part
    }

    /// Where the source and the destination are after these steps.
    #[inline(always)]
    pub(super) fn at(&self, inner: usize, outer: usize) -> (*const u8, *mut u8) {
        let part = self.part(inner..inner, outer..outer);
        (part.from, part.to)
    }

    /// How many inner steps it takes the destination to reach the start of a cache line. `None` if it is not
    /// dense, or never reaches one.
    #[inline(always)]
    pub(in crate::tensor::copy) fn steps_to_line(&self) -> Option<usize> {
        let bytes = self.to.addr().wrapping_neg() % LINE;
        (self.inner.to == self.width as isize && bytes.is_multiple_of(self.width)).then(|| bytes / self.width)
    }
}

/// Copies a block.
///
/// # Safety
///
/// The block has the width and strides for which the kernel was chosen, and any lengths. Its source can be read
/// and its destination written, with no byte in common or written twice.
pub(in crate::tensor::copy) type Kernel = unsafe fn(&Block);
