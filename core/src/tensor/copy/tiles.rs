//! Cuts a large copy into tiles, and runs them as a loop on the pool.

use core::ops::Range;

use super::kernel::{self, Block, LINE, SWEEP};
use super::route::Route;
use crate::iter::source::RangeIter;
use crate::iter::{CallSite, Consumer, Pipeline, PoolLocator};

/// The bytes that the pool hands out at least: about a microsecond's work in cache. A copy of no more than
/// this is not offered to it.
pub(super) const TILE: usize = 16 << 10;
/// Each tile that streams ends by waiting for its stores to reach memory, so there are fewer.
const STREAMED_TILE: usize = 8 * TILE;

/// A route's tiles, numbered along the inner axis, then the outer, then the blocks. They have much the same
/// size in any copy, so what the pool learns from one holds for the next.
pub(super) struct Tiles<'a> {
    route: &'a Route<'a>,
    /// The inner axis, the outer one and the blocks.
    cuts: [Cut; 3],
}

/// An axis in `count` stretches of `side` steps. The first has `extra` more, and the last ends with the axis.
#[derive(Clone, Copy)]
struct Cut {
    len: usize,
    side: usize,
    extra: usize,
    count: usize,
}

impl Cut {
    /// Sides are powers of two, so that tiles end where vectors and cache lines do.
    fn new(len: usize, about: usize, extra: usize) -> Self {
        let side = about.max(1).next_power_of_two().min(len);
        Self { len, side, extra, count: (len.saturating_sub(extra) / side).max(1) }
    }

    fn edge(self, index: usize) -> usize {
        match index {
            0 => 0,
            _ if index == self.count => self.len,
            _ => self.extra + index * self.side,
        }
    }
}

// SAFETY: threads reach the route's memory only through `copy`, each with tiles of its own.
unsafe impl Sync for Tiles<'_> {}

impl<'a> Tiles<'a> {
    pub(super) fn new(route: &'a Route<'a>) -> Self {
        let Block { width, inner, outer, may_stream, .. } = route.block;
        let bytes = if may_stream { STREAMED_TILE } else { TILE };
        let (moves, sweep) = (bytes / width, if route.is_transpose { outer.len.min(SWEEP) } else { 1 });
        let inner =
            Cut::new(inner.len, (moves / sweep).max(LINE / width), route.block.steps_to_line().unwrap_or(0));
        let outer = Cut::new(outer.len, (moves / inner.side).max(sweep), 0);
        Self { route, cuts: [inner, outer, Cut::new(route.blocks(), moves / (inner.side * outer.side), 0)] }
    }

    /// # Safety
    ///
    /// As `Plan::run`.
    pub(super) unsafe fn run(self, call: CallSite<impl PoolLocator>) {
        RangeIter::<usize, false>::from(0..self.cuts.iter().map(|cut| cut.count).product()).drive(call, self);
    }

    /// Copies some tiles, neighbours in one go.
    ///
    /// # Safety
    ///
    /// As `Plan::run`, for those tiles.
    unsafe fn copy(&self, mut tiles: Range<usize>) {
        while !tiles.is_empty() {
            let (mut number, mut most, mut taken) = (tiles.start, tiles.len(), 1);
            let [inner, outer, blocks] = self.cuts.map(|cut| {
                let index = number % cut.count;
                let along = most.min(cut.count - index);
                // After an axis that is not whole, the slower ones cannot advance.
                most = if along == cut.count { most / along } else { 1 };
                (number, taken) = (number / cut.count, taken * along);
                cut.edge(index)..cut.edge(index + along)
            });
            // SAFETY: the caller's duty.
            unsafe { self.route.run_blocks(self.route.block.part(inner, outer), blocks) };
            tiles.start += taken;
        }
        if self.route.block.may_stream {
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
            // SAFETY: only `run` drives this, with a range that feeds each tile once, in runs of exact size.
            unsafe { self.copy(first..first + 1 + tiles.size_hint().0) }
        }
    }

    fn finish(&self, (): &mut (), (): ()) {}

    fn merge(&self, (): (), (): ()) {}
}
