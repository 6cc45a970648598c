//! A plan as a loop nest: a kernel runs two of its axes, and plain loops run the rest.

use core::ops::Range;

use super::kernel::{self, Block, Kernel};
use super::{Axis, Kind, Plan};
use crate::tensor::MAX_RANK;

/// A copy of this many bytes would push most of its own result out of the last cache. Writing past the cache then
/// saves reading each line first, which is a third of the traffic.
const LEAST_STREAMED: usize = 16 << 20;

/// A plan with its addresses and its kernel.
pub(super) struct LoopNest<'a> {
    pub(super) kernel: Kernel,
    /// The first of the kernel's blocks.
    pub(super) block: Block,
    pub(super) is_transpose: bool,
    axes: &'a [Axis],
    /// Which of `axes` the kernel runs as its outer loop. `axes[0]` is always the kernel's too.
    outer: usize,
}

impl<'a> LoopNest<'a> {
    #[inline(always)]
    pub(super) fn new(plan: &'a Plan, size: usize, from: *const u8, to: *mut u8) -> Self {
        let (kind, axes) = (plan.kind(), plan.axes());
        let axis = |number: usize| axes.get(number).copied().unwrap_or(Axis::UNIT);
        // A long row is an axis of bytes, so that tiles can cut it.
        let (width, inner, outer) = match kind {
            Kind::Memcpy | Kind::LongRows => (1, Axis { len: plan.row(), from: 1, to: 1 }, 0),
            Kind::ShortRows | Kind::Elements => (plan.row(), axis(0), 1),
            Kind::Transpose(fastest) => (plan.row(), axis(0), fastest),
        };
        let (from, to) = (from.wrapping_add(plan.start().0), to.wrapping_add(plan.start().1));
        let mut block =
            Block { from, to, width, inner, outer: axis(outer), may_stream: size >= LEAST_STREAMED };
        let is_transpose = matches!(kind, Kind::Transpose(_));
        if is_transpose && block.outer.from < 0 {
            let Axis { len, from, to } = block.outer;
            block = block.part(0..inner.len, len - 1..len);
            block.outer = Axis { len, from: -from, to: -to };
        }
        Self { kernel: kernel::choose(kind, &block), block, is_transpose, axes, outer }
    }

    /// The loops around the kernel, innermost first.
    #[inline]
    fn loops(&self) -> impl Iterator<Item = &Axis> {
        (1..self.axes.len()).filter(|&number| number != self.outer).map(|number| &self.axes[number])
    }

    #[inline]
    pub(super) fn blocks(&self) -> usize {
        self.loops().map(|axis| axis.len).product()
    }

    /// Copies `part` of the first block, shifted to each of the blocks that have these `numbers`.
    ///
    /// # Safety
    ///
    /// As `Plan::run`, for those elements.
    #[inline]
    pub(super) unsafe fn run_blocks(&self, mut part: Block, numbers: Range<usize>) {
        let (mut indices, mut number) = ([0; MAX_RANK - 1], numbers.start);
        for (index, axis) in indices.iter_mut().zip(self.loops()) {
            (*index, number) = (number % axis.len, number / axis.len);
            part.shift(axis, *index as isize);
        }
        for _ in numbers {
            // SAFETY: `part` is now within one of the numbered blocks, to which the caller guarantees access. The
            // kernel was chosen for these strides.
            unsafe { (self.kernel)(&part) };
            for (index, axis) in indices.iter_mut().zip(self.loops()) {
                *index += 1;
                if *index < axis.len {
                    part.shift(axis, 1);
                    break;
                }
                part.shift(axis, 1 - core::mem::take(index) as isize);
            }
        }
    }
}
