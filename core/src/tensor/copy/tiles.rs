//! Cuts a large copy into tiles, and runs them as a loop on the pool.

use core::ops::Range;

use super::kernel::{self, Block, LINE, STRIP_HEIGHT};
use super::nest::LoopNest;
use crate::iter::source::RangeIter;
use crate::iter::{CallSite, Consumer, Pipeline, PoolLocator};

/// The fewest bytes in a tile: about a microsecond's work in cache. A copy of no more than this runs on its
/// caller.
pub(super) const TILE: usize = 16 << 10;
/// A tile with streaming stores ends by waiting for them to reach memory, so such tiles are larger.
const STREAMED_TILE: usize = 8 * TILE;

/// A nest's tiles, numbered along the inner axis, then the outer, then the blocks. They have much the same
/// size in any copy, so what the pool learns from one holds for the next.
pub(super) struct Tiles<'a> {
    nest: &'a LoopNest<'a>,
    /// The inner axis, the outer one and the blocks.
    cuts: [Cut; 3],
}

/// An axis cut into `count` ranges of `side` steps. The first has `extra` more, and the last ends with the axis.
#[derive(Clone, Copy)]
struct Cut {
    len: usize,
    side: usize,
    extra: usize,
    count: usize,
}

impl Cut {
    /// Sides are powers of two, so that tiles end where vectors and cache lines do.
    #[inline]
    fn new(len: usize, about: usize, extra: usize) -> Self {
        let side = about.max(1).next_power_of_two().min(len);
        Self { len, side, extra, count: (len.saturating_sub(extra) / side).max(1) }
    }

    #[inline]
    fn edge(self, index: usize) -> usize {
        match index {
            0 => 0,
            _ if index == self.count => self.len,
            _ => self.extra + index * self.side,
        }
    }
}

// SAFETY: threads reach the nest's memory only through `copy`, each with tiles of its own.
unsafe impl Sync for Tiles<'_> {}

impl<'a> Tiles<'a> {
    #[inline]
    pub(super) fn new(nest: &'a LoopNest<'a>) -> Self {
        let Block { width, inner, outer, may_stream, .. } = nest.block;
        let bytes = if may_stream { STREAMED_TILE } else { TILE };
        let (moves, height) =
            (bytes / width, if nest.is_transpose { outer.len.min(STRIP_HEIGHT) } else { 1 });
        let inner =
            Cut::new(inner.len, (moves / height).max(LINE / width), nest.block.steps_to_line().unwrap_or(0));
        let outer = Cut::new(outer.len, (moves / inner.side).max(height), 0);
        Self { nest, cuts: [inner, outer, Cut::new(nest.blocks(), moves / (inner.side * outer.side), 0)] }
    }

    /// # Safety
    ///
    /// As `Plan::run`.
    pub(super) unsafe fn run(self, call: CallSite<impl PoolLocator>) {
        RangeIter::<usize, false>::from(0..self.cuts.iter().map(|cut| cut.count).product()).drive(call, self);
    }

    /// Copies a range of tiles. Neighbours that form a box go in one call of the kernel.
    ///
    /// # Safety
    ///
    /// As `Plan::run`, for those tiles.
    #[inline]
    unsafe fn copy(&self, mut tiles: Range<usize>) {
        while !tiles.is_empty() {
            let (mut number, mut most, mut taken) = (tiles.start, tiles.len(), 1);
            let [inner, outer, blocks] = self.cuts.map(|cut| {
                let index = number % cut.count;
                let along = most.min(cut.count - index);
                // A box that has only a part of this axis can have only one tile of each slower axis.
                most = if along == cut.count { most / along } else { 1 };
                (number, taken) = (number / cut.count, taken * along);
                cut.edge(index)..cut.edge(index + along)
            });
            // SAFETY: the box consists of tiles from `tiles`, to which the caller guarantees access.
            unsafe { self.nest.run_blocks(self.nest.block.part(inner, outer), blocks) };
            tiles.start += taken;
        }
        if self.nest.block.may_stream {
            kernel::end_streaming();
        }
    }
}

impl Consumer<usize> for Tiles<'_> {
    type Local = ();
    type Acc = ();
    type Output = ();
    const MERGES: bool = false;

    fn start(&self, _: usize) {}

    #[inline]
    fn feed(&self, (): &mut (), (): (), mut tiles: impl Iterator<Item = usize>) {
        if let Some(first) = tiles.next() {
            // SAFETY: only `run` drives this consumer. Its loop feeds each tile once, in chunks of consecutive
            // indices whose size hints are exact.
            unsafe { self.copy(first..first + 1 + tiles.size_hint().0) }
        }
    }

    fn finish(&self, (): &mut (), (): ()) {}

    fn merge(&self, (): (), (): ()) {}
}
