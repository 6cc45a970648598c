//! Layouts made from others, over the same buffer.

use core::ops::{Bound, Range, RangeBounds};

use super::{Cause, Error, Layout, MAX_RANK};

impl Layout {
    /// Keeps `range` of `axis`.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or the range is not within it.
    #[inline]
    pub fn slice(mut self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        let len = self.axis_len(axis)?;
        self.narrow(axis, within(range, len)?);
        Ok(self)
    }

    /// Keeps one `index` of `axis`, and drops the axis.
    ///
    /// # Errors
    ///
    /// If there is no such axis or index.
    #[inline]
    pub fn select(self, axis: usize, index: usize) -> Result<Self, Error> {
        let mut layout = self.slice(axis, index..=index)?;
        layout.keep_axes(|other| other != axis);
        Ok(layout)
    }

    /// Keeps every `step`th element of `axis`, as NumPy's `::step` does: a negative step starts from the last.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or `step` is 0.
    #[inline]
    pub fn step(mut self, axis: usize, step: isize) -> Result<Self, Error> {
        let len = self.axis_len(axis)?;
        if step == 0 {
            return Err(Cause::Zero("a step").into());
        }
        if step < 0 && len > 0 {
            self.advance(axis, len - 1);
        }
        self.shape[axis] = len.div_ceil(step.unsigned_abs());
        // A lone element's stride is never used, and could overflow.
        if self.shape[axis] > 1 {
            self.strides[axis] *= step;
        }
        Ok(self)
    }

    /// Runs `axis` backwards.
    ///
    /// # Errors
    ///
    /// If there is no such axis.
    #[inline]
    pub fn reverse(self, axis: usize) -> Result<Self, Error> {
        self.step(axis, -1)
    }

    /// Makes the old `axes[k]` axis `k`, as NumPy's `transpose` does.
    ///
    /// # Errors
    ///
    /// Unless `axes` names each axis once.
    #[inline]
    pub fn permute(self, axes: &[usize]) -> Result<Self, Error> {
        self.expect_one_each("new positions", axes.len())?;
        let mut permuted = self;
        for (new, &old) in axes.iter().enumerate() {
            permuted.shape[new] = self.axis_len(old)?;
            permuted.strides[new] = self.strides[old];
            if axes[..new].contains(&old) {
                return Err(Cause::RepeatedAxis(old).into());
            }
        }
        Ok(permuted)
    }

    /// Reverses the order of the axes.
    #[inline]
    #[must_use]
    pub fn transpose(mut self) -> Self {
        let rank = self.rank();
        self.shape[..rank].reverse();
        self.strides[..rank].reverse();
        self
    }

    /// Repeats elements to fill `shape`, by NumPy's rule: axes are matched from the last, and those that are
    /// missing or have length 1 are stretched.
    ///
    /// # Errors
    ///
    /// If the shapes do not match in that way, or the new one is too large.
    #[inline]
    pub fn broadcast(self, shape: &[usize]) -> Result<Self, Error> {
        let mut wide = Self { offset: self.offset, ..Self::unstrided(shape)? };
        let added = wide.rank().checked_sub(self.rank()).ok_or_else(|| Error::shapes(self.shape(), shape))?;
        for (axis, &len) in self.shape().iter().enumerate() {
            if len == wide.shape[added + axis] {
                wide.strides[added + axis] = self.strides[axis];
            } else if len != 1 {
                return Err(Error::shapes(self.shape(), shape));
            }
        }
        Ok(wide)
    }

    /// Cuts `axis` before `index`.
    ///
    /// # Errors
    ///
    /// If there is no such axis, or it is shorter than `index`.
    #[inline]
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self), Error> {
        Ok((self.slice(axis, ..index)?, self.slice(axis, index..)?))
    }

    #[inline]
    pub(in crate::tensor) fn axis_len(&self, axis: usize) -> Result<usize, Error> {
        self.shape().get(axis).copied().ok_or_else(|| Cause::NoAxis { axis, rank: self.rank }.into())
    }

    /// Keeps `range`, which is within `axis`.
    #[inline]
    pub(super) fn narrow(&mut self, axis: usize, range: Range<usize>) {
        if !range.is_empty() {
            self.advance(axis, range.start);
        }
        self.shape[axis] = range.end - range.start;
    }

    /// Drops the other axes, which have length 1.
    #[inline]
    pub(super) fn keep_axes(&mut self, keeps: impl Fn(usize) -> bool) {
        let mut kept = Self { shape: [1; MAX_RANK], strides: [0; MAX_RANK], rank: 0, offset: self.offset };
        for axis in (0..self.rank()).filter(|&axis| keeps(axis)) {
            (kept.shape[kept.rank], kept.strides[kept.rank]) = (self.shape[axis], self.strides[axis]);
            kept.rank += 1;
        }
        *self = kept;
    }

    #[inline]
    fn advance(&mut self, axis: usize, index: usize) {
        self.offset = self.offset.wrapping_add_signed(index as isize * self.strides[axis]);
    }
}

/// `range` as a part of `0..len`.
#[inline]
pub(super) fn within(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>, Error> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    if start <= end && end <= len { Ok(start..end) } else { Err(Cause::Range { start, end, len }.into()) }
}
