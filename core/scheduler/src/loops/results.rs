//! Merges a loop's partial results in index order, as they are finished.
//!
//! A thread that ends a range takes the result of a finished adjacent range out of a table, merges the two outside the
//! lock, and repeats. When it finds no adjacent range, it leaves its result in the table. So no two ranges in the table
//! touch, and at the end one is left. Each gap between them holds a thread's current range, or an initial
//! range that no thread has come for, as a thread deposits before it steals. Indices that nobody has claimed in a
//! loop that runs in order come after them all. So `n` threads need `n + 1` cells.

use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;

use crate::platform::Platform;
use crate::queue::Lock;
use crate::sync::prefetch;

/// The result of the indices in `range`.
pub(super) struct PartialResult<T> {
    pub(super) range: Range<usize>,
    pub(super) value: T,
}

/// A table of results of one type, which it does not know. Results still in it when it drops are leaked.
pub(super) struct PartialResults<'a> {
    platform: &'a dyn Platform,
    cells: *mut u8,
    capacity: usize,
    /// Guards the cells too.
    state: Lock<State>,
    _memory: PhantomData<&'a mut [MaybeUninit<u8>]>,
}

// SAFETY: the cells are reached under the lock only, and hold only `Send` values.
unsafe impl Sync for PartialResults<'_> {}

struct State {
    /// The first `len` cells hold results.
    len: usize,
    /// Whether a panic has lost a result. The gaps then no longer close, so further results are dropped.
    abandoned: bool,
}

impl<'a> PartialResults<'a> {
    /// The bytes that so many `threads` need, at any alignment.
    pub(super) fn bytes_for(layout: Layout, threads: usize) -> usize {
        layout.size().saturating_mul(threads + 1).saturating_add(layout.align())
    }

    /// A table in `memory` for results of `layout`, whose size is not 0 as each has a range.
    pub(super) fn new(platform: &'a dyn Platform, layout: Layout, memory: &'a mut [MaybeUninit<u8>]) -> Self {
        let padding = memory.as_ptr().addr().wrapping_neg() & (layout.align() - 1);
        let memory = memory.get_mut(padding..).unwrap_or_default();
        Self {
            platform,
            capacity: memory.len() / layout.size(),
            cells: memory.as_mut_ptr().cast(),
            state: Lock::new(State { len: 0, abandoned: false }),
            _memory: PhantomData,
        }
    }

    /// How many threads the table can serve.
    pub(super) fn max_threads(&self) -> usize {
        self.capacity.saturating_sub(1)
    }

    /// To be called by a thread that has lost a result, before it takes more indices.
    pub(super) fn abandon(&self) {
        self.state.lock(self.platform).abandoned = true;
    }

    /// # Safety
    ///
    /// Every call on this table is for the same `PartialResult<T>`, whose layout it was made with.
    pub(super) unsafe fn deposit<T: Send>(&self, mut result: PartialResult<T>, merge: impl Fn(T, T) -> T) {
        let cells = self.cells.cast::<PartialResult<T>>();
        prefetch(cells.addr(), 2);
        loop {
            let mut state = self.state.lock(self.platform);
            if state.abandoned {
                // The guard drops before the argument, so no user code runs under the lock.
                return;
            }
            let touches = |index: &usize| {
                // SAFETY: the cell is below `len`, and we hold the lock.
                let other = unsafe { &(*cells.add(*index)).range };
                other.end == result.range.start || other.start == result.range.end
            };
            let Some(index) = (0..state.len).find(touches) else {
                assert!(state.len < self.capacity, "more partial results than threads");
                // SAFETY: the cell is vacant, aligned and inside the memory, and we hold the lock.
                unsafe { cells.add(state.len).write(result) };
                state.len += 1;
                return;
            };
            state.len -= 1;
            // SAFETY: both cells hold results; one moves out and the last takes its place, under the lock.
            let other = unsafe {
                let other = cells.add(index).read();
                if index < state.len {
                    cells.add(index).copy_from_nonoverlapping(cells.add(state.len), 1);
                }
                other
            };
            drop(state);
            let (left, right) =
                if other.range.end == result.range.start { (other, result) } else { (result, other) };
            result = PartialResult {
                range: left.range.start..right.range.end,
                value: merge(left.value, right.value),
            };
        }
    }

    /// Removes any result.
    ///
    /// # Safety
    ///
    /// As for `deposit`.
    pub(super) unsafe fn pop<T: Send>(&self) -> Option<PartialResult<T>> {
        let mut state = self.state.lock(self.platform);
        state.len = state.len.checked_sub(1)?;
        // SAFETY: the cell held a result, which the table has now forgotten.
        Some(unsafe { self.cells.cast::<PartialResult<T>>().add(state.len).read() })
    }
}
