//! Reduces a copy to as few axes as it can have, and names the kind of kernel that suits them.

#![forbid(unsafe_code)]

use crate::tensor::error::{Cause, Error};
use crate::tensor::{Layout, MAX_RANK};

/// Rows of this many bytes are worth a loop or a call of their own.
pub(super) const LONG_ROW: usize = 128;

/// One loop of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The number of steps.
    pub len: usize,
    /// Bytes for each step in the source.
    pub from: isize,
    /// Bytes for each step in the destination.
    pub to: isize,
}

impl Axis {
    pub(super) const UNIT: Self = Self { len: 1, from: 0, to: 0 };

    /// Whether `outer` goes on where this ends, on both sides.
    #[inline]
    fn is_continued_by(self, outer: Self) -> bool {
        let len = self.len as isize;
        (self.from.checked_mul(len), self.to.checked_mul(len)) == (Some(outer.from), Some(outer.to))
    }
}

/// How a copy is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Both sides are one row, perhaps an empty one.
    Memcpy,
    /// A `memcpy` or a vector loop for each row.
    LongRows,
    /// A fixed number of moves for each row.
    ShortRows,
    /// Rows of 1, 2, 4, 8 or 16 bytes, one move each: a gather, a scatter or both.
    Elements,
    /// The source's fastest axis is not the destination's but the one of this number, so go in blocks.
    Transpose(usize),
}

/// A copy as nested loops around one row of bytes that is contiguous on both sides.
///
/// Axes of length 1 are dropped, the others are turned to ascend in the destination and sorted by their stride
/// there, and neighbours that are contiguous on both sides are merged.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    axes: [Axis; MAX_RANK],
    rank: usize,
    row: usize,
    start: (isize, isize),
}

impl Plan {
    /// Plans a copy between two layouts.
    ///
    /// # Errors
    ///
    /// If the shapes differ, or a size or span in bytes exceeds `isize::MAX`.
    #[inline]
    pub fn new(from: &Layout, to: &Layout, element_size: usize) -> Result<Self, Error> {
        from.expect_shape_of(to)?;
        from.size(element_size)?;
        if from.span().end.max(to.span().end).saturating_mul(element_size) > isize::MAX as usize {
            return Err(Cause::TooLarge("span in bytes").into());
        }
        let mut plan = Self::EMPTY;
        plan.fill(from, to, element_size);
        Ok(plan)
    }

    pub(super) const EMPTY: Self =
        Self { axes: [Axis { len: 0, from: 0, to: 0 }; MAX_RANK], rank: 0, row: 0, start: (0, 0) };

    /// Like `new`, for an empty plan and layouts that pass its checks. It works in place, because moving a plan
    /// takes longer than making it.
    #[inline]
    pub(super) fn fill(&mut self, from: &Layout, to: &Layout, element_size: usize) {
        if from.is_empty() || element_size == 0 {
            return;
        }
        let size = element_size as isize;
        self.row = element_size;
        self.start = (from.offset() as isize * size, to.offset() as isize * size);
        // The last axis goes in first, so that a destination in C order needs no sorting.
        for ((&len, from), to) in from.shape().iter().zip(from.strides()).zip(to.strides()).rev() {
            if len > 1 {
                self.insert(Axis { len, from: from * size, to: to * size });
            }
        }
        self.merge();
    }

    #[inline]
    fn insert(&mut self, mut axis: Axis) {
        if axis.to < 0 {
            let last = axis.len as isize - 1;
            self.start = (self.start.0 + last * axis.from, self.start.1 + last * axis.to);
            (axis.from, axis.to) = (-axis.from, -axis.to);
        }
        let mut slot = self.rank;
        while slot > 0 && self.axes[slot - 1].to > axis.to {
            self.axes[slot] = self.axes[slot - 1];
            slot -= 1;
        }
        self.axes[slot] = axis;
        self.rank += 1;
    }

    #[inline]
    fn merge(&mut self) {
        for next in 0..core::mem::take(&mut self.rank) {
            let axis = self.axes[next];
            match self.axes[..self.rank].last_mut() {
                None if (axis.from, axis.to) == (self.row as isize, self.row as isize) => {
                    self.row *= axis.len
                }
                Some(inner) if inner.is_continued_by(axis) => inner.len *= axis.len,
                _ => {
                    self.axes[self.rank] = axis;
                    self.rank += 1;
                }
            }
        }
    }

    /// The bytes in a row; 0 if there is nothing to copy.
    #[inline]
    pub fn row(&self) -> usize {
        self.row
    }

    /// The loops around the row, innermost first. Each has at least two steps, and its `to` is not negative.
    #[inline]
    pub fn axes(&self) -> &[Axis] {
        &self.axes[..self.rank]
    }

    /// Where the first row lies in the source and in the destination, in bytes from their layouts' position 0.
    #[inline]
    pub fn start(&self) -> (usize, usize) {
        (self.start.0 as usize, self.start.1 as usize)
    }

    /// The bytes to copy.
    #[inline]
    pub fn size(&self) -> usize {
        self.axes().iter().fold(self.row, |size, axis| size * axis.len)
    }

    /// The kind of kernel that the host uses.
    #[inline]
    pub fn kind(&self) -> Kind {
        let Some(inner) = self.axes().first() else { return Kind::Memcpy };
        if self.row >= LONG_ROW {
            return Kind::LongRows;
        }
        let (mut fastest, mut least) = (0, inner.from.unsigned_abs());
        for (number, axis) in self.axes().iter().enumerate().skip(1) {
            if axis.from != 0 && axis.from.unsigned_abs() < least {
                (fastest, least) = (number, axis.from.unsigned_abs());
            }
        }
        match fastest {
            0 if self.row <= 16 && self.row.is_power_of_two() => Kind::Elements,
            0 => Kind::ShortRows,
            _ => Kind::Transpose(fastest),
        }
    }
}
