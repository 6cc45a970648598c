//! The ordered reduction of accumulators that are plain bytes.

use core::num::NonZeroUsize;
use core::ops::Range;

use granule_core::chunk::Limits;
use granule_core::raw::{self, CallSite, LoopBody, NextChunk, Options, PoolLocator, RawPool};

use super::accumulators::{Arena, ByValue, Bytes, Cells, Grid, IS_SMALL};
use super::operation::{Operation, prepare};
use super::ranges::{Code, Failure};
use super::site::SiteState;
use super::subtasks::Schedule;

/// The two steps of a reduction.
pub(crate) trait Reducer: Sync {
    /// Adds the items in `range`, which follow those already in `accumulator`.
    fn fold(&self, accumulator: &mut Bytes, range: Range<usize>) -> Code;
    /// Adds `right`, whose items follow those of `left`.
    fn merge(&self, left: &mut Bytes, right: &Bytes) -> Code;
}

/// Reduces `0..len` into `value`, which starts as the identity. With too little memory for every thread's
/// accumulators, it uses fewer threads.
#[inline]
pub(crate) fn reduce(
    locator: impl PoolLocator,
    pool: &RawPool<'_>,
    site: &'static SiteState,
    len: usize,
    value: &mut Bytes,
    reducer: &impl Reducer,
) -> Code {
    let Some(cells) = ByValue::new(value).filter(|_| !IS_SMALL) else {
        return reduce_large(site.call(locator), pool, site, len, value, reducer);
    };
    let (code, mut whole) = run(site.call(locator), len, &cells, reducer);
    // SAFETY: the cell came from `cells`.
    let whole = unsafe { cells.bytes(&mut whole) };
    value.copy_from_slice(whole);
    code
}

#[inline(never)]
fn reduce_large(
    call: CallSite<impl PoolLocator>,
    pool: &RawPool<'_>,
    site: &'static SiteState,
    len: usize,
    value: &mut Bytes,
    reducer: &impl Reducer,
) -> Code {
    // A context's pool never grows, so the loop has no more threads than this.
    let (threads, mut code) = (pool.threads(), 0);
    let bytes = Grid::bytes_for(value.len(), Arena::cells_for(threads));
    site.scratch.with(bytes, &mut |memory| {
        let arena = Arena::new(pool.platform(), value, memory);
        let limits = match arena.max_threads() {
            0 => return code = if len == 0 { 0 } else { reducer.fold(value, 0..len) },
            most if most < threads => Limits::new(len.div_ceil(most), usize::MAX),
            _ => Limits::NONE,
        };
        let mut whole;
        (code, whole) = run(call.with(Options { limits, ..Options::NONE }), len, &arena, reducer);
        // SAFETY: the cell came from the arena, and its memory is borrowed until this closure returns. The arena, which
        // borrows `value`, is not used again.
        let whole = unsafe { arena.bytes(&mut whole) };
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
    // SAFETY: the body is new, and its indices own nothing.
    unsafe { raw::run_as::<(), _, _>(call, &Reduction { cells, reducer, failure: Failure::none() }, len) }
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
    const MAY_UNWIND: bool = false;

    #[inline]
    unsafe fn run(&self, (): &mut (), first: Range<usize>, next_chunk: impl NextChunk) -> C::Cell {
        self.cells.fresh(|accumulator| {
            self.failure.run(first, next_chunk, |chunk| self.reducer.fold(accumulator, chunk))
        })
    }

    fn merge(&self, mut left: C::Cell, mut right: C::Cell) -> C::Cell {
        // After a failure the two may be half made, or not neighbours.
        if self.failure.code() == 0 {
            // SAFETY: both cells came from `cells`, in `run`.
            let (left, right) = unsafe { (self.cells.bytes(&mut left), self.cells.bytes(&mut right)) };
            self.failure.note(self.reducer.merge(left, right));
        }
        // SAFETY: the cell came from `cells`, in `run`.
        unsafe { self.cells.release(right) };
        left
    }

    #[inline]
    fn conclude(&self, (): &mut (), whole: C::Cell) -> Self::Output {
        (self.failure.code(), whole)
    }
}

/// There was no memory for a reproducible reduction's accumulators.
#[derive(Debug)]
pub(crate) struct OutOfMemory;

/// Like [`reduce`], but the grouping depends only on `len` and the size of `value`.
pub(crate) fn reduce_reproducibly(
    pool: impl PoolLocator,
    site: &'static SiteState,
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
    site.scratch.with(Grid::bytes_for(value.len(), leaves), &mut |memory| {
        let grid = Grid::new(value.len(), memory);
        if grid.count() < leaves {
            return;
        }
        let code = prepare(pool, operation, |_, plan| {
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
