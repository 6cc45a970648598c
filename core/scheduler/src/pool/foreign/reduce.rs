//! The ordered reduction of accumulators that are plain bytes.

use core::mem::MaybeUninit;
use core::num::NonZeroUsize;
use core::ops::Range;

use super::cells::{Arena, ByValue, Cells, Grid};
use super::ranges::Failure;
use super::{Code, Operation, Schedule, Site, prepare};
use crate::chunk::Limits;
use crate::pool::{self, CallSite, LoopBody, NextChunk, Options, PoolLocator, RawPool};

/// An accumulator, which may have padding. It is aligned for any type of its size, up to 64 bytes.
pub type Bytes = [MaybeUninit<u8>];

/// The two steps of a reduction.
pub trait Reducer: Sync {
    /// Adds the items in `range`, which follow those already in `accumulator`.
    fn fold(&self, accumulator: &mut Bytes, range: Range<usize>) -> Code;
    /// Adds `right`, whose items follow those of `left`.
    fn merge(&self, left: &mut Bytes, right: &Bytes) -> Code;
}

/// Reduces `0..len` into `value`, which starts as the identity. With too little memory for every thread's
/// accumulators, it uses fewer threads.
#[inline]
pub fn reduce(
    handle: impl PoolLocator,
    pool: &RawPool<'_>,
    site: &'static Site,
    len: usize,
    value: &mut Bytes,
    reducer: &impl Reducer,
) -> Code {
    let Some(cells) = ByValue::new(value) else {
        return reduce_large(site.call(handle), pool, site, len, value, reducer);
    };
    let (code, mut whole) = run(site.call(handle), len, &cells, reducer);
    value.copy_from_slice(cells.bytes(&mut whole));
    code
}

#[inline(never)]
fn reduce_large(
    call: CallSite<impl PoolLocator>,
    pool: &RawPool<'_>,
    site: &'static Site,
    len: usize,
    value: &mut Bytes,
    reducer: &impl Reducer,
) -> Code {
    let (threads, mut code) = (pool.threads(), 0);
    let bytes = Grid::bytes_for(value.len(), Arena::cells_for(threads));
    site.spare.lend(bytes, &mut |memory| {
        let arena = Arena::new(pool.platform, value, memory);
        let limits = match arena.seats() {
            0 => return code = if len == 0 { 0 } else { reducer.fold(value, 0..len) },
            seats if seats < threads => Limits::new(len.div_ceil(seats), usize::MAX),
            _ => Limits::NONE,
        };
        let mut whole;
        (code, whole) = run(call.with(Options { limits, ..Options::NONE }), len, &arena, reducer);
        let whole = arena.bytes(&mut whole);
        value.copy_from_slice(whole);
    });
    code
}

#[inline]
fn run<C: Cells>(
    call: CallSite<impl PoolLocator>,
    len: usize,
    cells: &C,
    reducer: &impl Reducer,
) -> (Code, C::Cell) {
    // SAFETY: the job is new, and its positions own nothing.
    unsafe { pool::run(call, &Reduction { cells, reducer, failure: Failure::none() }, len) }
}

struct Reduction<'a, C, R> {
    cells: &'a C,
    reducer: &'a R,
    failure: Failure,
}

impl<C: Cells, R: Reducer> LoopBody for Reduction<'_, C, R> {
    type Local = ();
    type Partial = C::Cell;
    type Output = (Code, C::Cell);
    const MERGES: bool = true;

    #[inline]
    unsafe fn run(&self, (): &mut (), first: Range<usize>, more: impl NextChunk) -> C::Cell {
        let mut cell = self.cells.fresh();
        let accumulator = self.cells.bytes(&mut cell);
        self.failure.run(first, more, |piece| self.reducer.fold(accumulator, piece));
        cell
    }

    #[inline]
    unsafe fn discard(&self, _: Range<usize>) {}

    fn merge(&self, mut left: C::Cell, mut right: C::Cell) -> C::Cell {
        // After a failure the two may be half made, or not neighbours.
        if self.failure.code() == 0 {
            self.failure.note(self.reducer.merge(self.cells.bytes(&mut left), self.cells.bytes(&mut right)));
        }
        self.cells.release(right);
        left
    }

    #[inline]
    fn conclude(&self, (): &mut (), whole: C::Cell) -> Self::Output {
        (self.failure.code(), whole)
    }
}

/// There was no memory for a reproducible reduction's accumulators.
#[derive(Debug)]
pub struct OutOfMemory;

/// Like [`reduce`], but the grouping depends only on `len` and the size of `value`.
pub fn reduce_reproducibly(
    handle: impl PoolLocator,
    site: &'static Site,
    len: usize,
    value: &mut Bytes,
    reducer: &impl Reducer,
) -> Result<Code, OutOfMemory> {
    const MOST_FINE_BYTES: usize = 256;
    if len == 0 {
        return Ok(0);
    }
    let schedule = if value.len() <= MOST_FINE_BYTES { Schedule::Static } else { Schedule::Coarse };
    let max_subtasks = NonZeroUsize::MAX;
    let operation = Operation { site, len, schedule, max_subtasks, has_nested: false, reproducible: true };
    let (leaves, mut outcome) = (schedule.reproducible_subtasks(len), Err(OutOfMemory));
    site.spare.lend(Grid::bytes_for(value.len(), leaves), &mut |memory| {
        let grid = Grid::new(value.len(), memory);
        if grid.count() < leaves {
            return;
        }
        let code = prepare(handle, operation, |_, plan| {
            plan.execute(len, |range, leaf, _| {
                // SAFETY: each subtask is called once.
                let cell = unsafe { grid.cell(leaf) };
                cell.copy_from_slice(value);
                reducer.fold(cell, range)
            })
        });
        // SAFETY: the loop has ended, and each cell is taken once.
        let mut cells = (0..leaves).map(|leaf| unsafe { grid.cell(leaf) });
        let whole = cells.next().expect("there is a leaf");
        let merge_all = || cells.map(|cell| reducer.merge(whole, cell)).find(|&code| code != 0);
        let failure = Some(code).filter(|&code| code != 0).or_else(merge_all);
        if failure.is_none() {
            value.copy_from_slice(whole);
        }
        outcome = Ok(failure.unwrap_or(0));
    });
    outcome
}
