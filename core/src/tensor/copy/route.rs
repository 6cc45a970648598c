//! Runs a plan: a kernel on two of its axes, and loops over the rest.

use core::ops::Range;

use super::kernel::{self, Block, Kernel};
use super::tiles::{TILE, Tiles};
use super::{Axis, Kind, Plan};
use crate::iter::{CallSite, PoolLocator};
use crate::tensor::layout::MAX_RANK;

/// A copy of this many bytes would push most of its own result out of the last cache. Writing past the cache then
/// saves reading each line first, which is a third of the traffic.
const LEAST_STREAMED: usize = 16 << 20;

impl Plan {
    /// Copies from the buffer at `from` to that at `to`, on the pool if that pays.
    ///
    /// # Safety
    ///
    /// The pointers are position 0 of the planned layouts. The source's elements are initialised bytes, and
    /// the destination's are distinct and can be written. The two have no byte in common, and nothing else
    /// writes either or reads the destination meanwhile.
    pub unsafe fn run(&self, call: CallSite<impl PoolLocator>, from: *const u8, to: *mut u8) {
        let size = self.size();
        // SAFETY: the caller's duty.
        unsafe {
            if size > TILE {
                Tiles::new(&Route::new(self, size, from, to)).run(call);
            } else if size > 0 {
                self.run_here(size, from, to);
            }
        }
    }

    /// # Safety
    ///
    /// As `run`.
    #[inline]
    unsafe fn run_here(&self, size: usize, from: *const u8, to: *mut u8) {
        let route = Route::new(self, size, from, to);
        // SAFETY: the caller's duty.
        unsafe {
            match route.blocks() {
                1 => (route.kernel)(&route.block),
                blocks => route.run_blocks(route.block, 0..blocks),
            }
        }
    }
}

pub(super) struct Route<'a> {
    kernel: Kernel,
    /// The first of the kernel's blocks.
    pub(super) block: Block,
    pub(super) is_transpose: bool,
    axes: &'a [Axis],
    /// Which of them is the block's outer one. The first is always the block's too.
    outer: usize,
}

impl<'a> Route<'a> {
    #[inline(always)]
    fn new(plan: &'a Plan, size: usize, from: *const u8, to: *mut u8) -> Self {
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
    pub(super) unsafe fn run_blocks(&self, mut part: Block, numbers: Range<usize>) {
        let (mut indices, mut number) = ([0; MAX_RANK - 1], numbers.start);
        for (index, axis) in indices.iter_mut().zip(self.loops()) {
            (*index, number) = (number % axis.len, number / axis.len);
            part.shift(axis, *index as isize);
        }
        for _ in numbers {
            // SAFETY: the caller's duty; the kernel was chosen for these strides.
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
