//! A layout cut into disjoint parts, which are numbered in C order.

use super::{Layout, MAX_RANK};

#[derive(Clone, Debug)]
pub(in crate::tensor) struct Grid {
    first: Layout,
    /// The parts along each axis of the whole.
    counts: [usize; MAX_RANK],
    /// The axes that have several parts, fastest first.
    cuts: [Cut; MAX_RANK],
    depth: usize,
}

#[derive(Clone, Copy, Debug, Default)]
struct Cut {
    count: usize,
    /// The distance in elements from one part to the next.
    stride: isize,
    /// If the last part is shorter: the axis, and its length there.
    ragged: Option<(usize, usize)>,
}

impl Grid {
    /// Tiles with these `sides`, one for each axis and none 0.
    #[inline]
    pub(in crate::tensor) fn tiles(whole: &Layout, sides: &[usize]) -> Self {
        Self::new(whole, |axis| Some(sides[axis]))
    }

    /// Parts that have one index of each axis that is `dropped`, and only the other axes.
    #[inline]
    pub(in crate::tensor) fn without(whole: &Layout, dropped: impl Fn(usize) -> bool) -> Self {
        let mut grid = Self::new(whole, |axis| dropped(axis).then_some(1));
        grid.first.keep_axes(|axis| !dropped(axis));
        grid
    }

    #[inline]
    fn new(whole: &Layout, side_on: impl Fn(usize) -> Option<usize>) -> Self {
        let mut grid = Self { first: *whole, counts: [1; MAX_RANK], cuts: Default::default(), depth: 0 };
        for (axis, &len) in whole.shape().iter().enumerate().rev() {
            let Some(side) = side_on(axis) else { continue };
            let count = len.div_ceil(side);
            (grid.counts[axis], grid.first.shape[axis]) = (count, side.min(len));
            if count > 1 {
                let ragged = (!len.is_multiple_of(side)).then_some((axis, len % side));
                grid.cuts[grid.depth] = Cut { count, stride: side as isize * whole.strides[axis], ragged };
                grid.depth += 1;
            }
        }
        grid
    }

    /// The parts along each axis of the whole, followed by ones.
    #[inline]
    pub(in crate::tensor) fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// The part of a number below the product of `counts`.
    #[inline(always)]
    pub(in crate::tensor) fn part(&self, mut number: usize) -> Layout {
        // Only constant indices reach the result, so the optimiser can leave out what a loop's body does not use.
        let (mut offset, mut shape) = (self.first.offset, self.first.shape);
        for cut in self.cuts.iter().take(self.depth) {
            let index;
            (index, number) =
                if number < cut.count { (number, 0) } else { (number % cut.count, number / cut.count) };
            offset = offset.wrapping_add_signed(index as isize * cut.stride);
            if let Some((ragged, len)) = cut.ragged.filter(|_| index + 1 == cut.count) {
                shape = core::array::from_fn(|axis| if axis == ragged { len } else { shape[axis] });
            }
        }
        Layout { shape, offset, ..self.first }
    }
}
