//! Copies row by row, in the least code. A chip without a cache gains nothing from tiles or from kernels for each stride.

use core::ops::Range;

use super::Axis;
use super::kernel::{Block, aligned_words};
use crate::raw::{self, CallSite, Flow, LoopBody, NextChunk, PoolLocator};

/// A copy as a loop over the steps of all its axes, of which the last in `axes` varies fastest.
struct Rows<'a> {
    from: *const u8,
    to: *mut u8,
    /// The bytes that are contiguous on both sides.
    width: usize,
    axes: &'a [Axis],
}

// SAFETY: threads reach the memory only through `run`, each with steps of its own.
unsafe impl Sync for Rows<'_> {}

/// # Safety
///
/// As `Plan::run`, for the tensors whose elements of index 0 are at `from` and `to`. They have elements, and their count and
/// their spans in bytes fit in an `isize`.
pub(super) unsafe fn copy(
    call: CallSite<impl PoolLocator>,
    element_size: usize,
    shape: &[usize],
    (from, from_strides): (*const u8, &[isize]),
    (to, to_strides): (*mut u8, &[isize]),
) {
    // The axes that have several elements go in order of falling stride in the destination. As the count fits in an `isize`,
    // there are fewer of them than it has bits.
    let (mut axes, mut rank, mut count) = ([Axis::UNIT; isize::BITS as usize], 0, 1);
    for ((&len, from), to) in shape.iter().zip(from_strides).zip(to_strides).filter(|((len, _), _)| **len > 1)
    {
        let axis = Axis { len, from: from * element_size as isize, to: to * element_size as isize };
        let mut place = rank;
        while place > 0 && axes[place - 1].to.abs() < axis.to.abs() {
            axes[place] = axes[place - 1];
            place -= 1;
        }
        (axes[place], rank, count) = (axis, rank + 1, count * len);
    }
    let mut rows = Rows { from, to, width: element_size, axes: &axes[..rank] };
    while let [outer @ .., inner] = rows.axes
        && (inner.from, inner.to) == (rows.width as isize, rows.width as isize)
    {
        (rows.axes, rows.width, count) = (outer, rows.width * inner.len, count / inner.len);
    }
    // SAFETY: the body is new, and its indices are the steps of its axes.
    unsafe { raw::run_as::<(), _, _>(call, &rows, count) }
}

impl Rows<'_> {
    /// Copies the first of `steps` and those after it along the fastest axis, and returns how many those are.
    ///
    /// # Safety
    ///
    /// The steps are the caller's alone, and there is at least one.
    #[inline]
    unsafe fn copy_some(&self, steps: Range<usize>) -> usize {
        let Self { from, to, width, axes } = *self;
        let mut inner = axes.last().copied().unwrap_or(Axis::UNIT);
        inner.len = (inner.len - steps.start % inner.len).min(steps.len());
        let (mut block, mut step) =
            (Block { from, to, width, inner, outer: Axis::UNIT, may_stream: false }, steps.start);
        for axis in axes.iter().rev() {
            block.shift(axis, (step % axis.len) as isize);
            step /= axis.len;
        }
        // SAFETY: the block is some of these steps, to which the caller of `copy` guarantees access.
        unsafe { aligned_words(&block) };
        inner.len
    }
}

impl LoopBody for Rows<'_> {
    type Local = ();
    type Partial = ();
    type Output = ();
    const MERGES: bool = false;
    const MAY_UNWIND: bool = false;

    #[inline]
    unsafe fn run(&self, (): &mut (), mut steps: Range<usize>, mut next_chunk: impl NextChunk) {
        loop {
            while !steps.is_empty() {
                // SAFETY: the loop gives each step to one call.
                steps.start += unsafe { self.copy_some(steps.clone()) };
            }
            let Some(next) = next_chunk(Flow::Continue) else { return };
            steps = next;
        }
    }

    fn merge(&self, (): (), (): ()) {}

    fn conclude(&self, (): &mut (), (): ()) {}
}
