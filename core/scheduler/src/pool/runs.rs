//! Merges finished runs in index order, as they finish.
//!
//! A participant that ends a run takes a finished neighbour out of the table, merges with it outside the
//! lock, and repeats; with no neighbour it leaves its run there. So no two runs in the table touch. Each gap
//! between them is one seat's work, as a participant deposits before it steals, so `n` seats need `n + 1` cells.

use core::alloc::Layout;
use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Range;

use crate::platform::Platform;
use crate::sync::{Lock, prefetch};

/// The result of the positions in `span`.
pub(super) struct Run<T> {
    pub(super) span: Range<usize>,
    pub(super) part: T,
}

/// A table of runs of one type, which it does not know. Runs still in it when it drops are leaked.
pub(super) struct Runs<'a> {
    platform: &'a dyn Platform,
    cells: *mut u8,
    capacity: usize,
    /// Guards the cells too.
    state: Lock<State>,
    _memory: PhantomData<&'a mut [MaybeUninit<u8>]>,
}

// SAFETY: the cells are reached under the lock only, and hold only `Send` values.
unsafe impl Sync for Runs<'_> {}

struct State {
    /// The first `len` cells hold runs.
    len: usize,
    /// A panic lost a run, so gaps no longer close and further runs are dropped.
    abandoned: bool,
}

impl<'a> Runs<'a> {
    /// The bytes that `seats` seats need, at any alignment.
    #[inline]
    pub(super) fn bytes_for(layout: Layout, seats: usize) -> usize {
        layout.size().saturating_mul(seats + 1).saturating_add(layout.align())
    }

    /// A table in `memory` for runs of `layout`, which is not empty as a run has a span.
    #[inline]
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

    /// How many seats the table can serve.
    #[inline]
    pub(super) fn seats(&self) -> usize {
        self.capacity.saturating_sub(1)
    }

    /// To be called by a participant that has lost a run, before it takes on more positions.
    pub(super) fn abandon(&self) {
        self.state.lock(self.platform).abandoned = true;
    }

    /// # Safety
    ///
    /// Every call on this table is for the same `Run<T>`, whose layout it was made with.
    pub(super) unsafe fn deposit<T: Send>(&self, mut run: Run<T>, merge: impl Fn(T, T) -> T) {
        let cells = self.cells.cast::<Run<T>>();
        prefetch(cells.addr(), 2);
        loop {
            let mut state = self.state.lock(self.platform);
            if state.abandoned {
                // The guard drops before the argument, so no user code runs under the lock.
                return;
            }
            let touches = |index: &usize| {
                // SAFETY: the cell is below `len`, and we hold the lock.
                let other = unsafe { &(*cells.add(*index)).span };
                other.end == run.span.start || other.start == run.span.end
            };
            let Some(index) = (0..state.len).find(touches) else {
                assert!(state.len < self.capacity, "more runs than seats");
                // SAFETY: the cell is vacant, aligned and inside the memory, and we hold the lock.
                unsafe { cells.add(state.len).write(run) };
                state.len += 1;
                return;
            };
            state.len -= 1;
            // SAFETY: both cells hold runs; one moves out and the last takes its place, under the lock.
            let other = unsafe {
                let other = cells.add(index).read();
                if index < state.len {
                    cells.add(index).copy_from_nonoverlapping(cells.add(state.len), 1);
                }
                other
            };
            drop(state);
            let (left, right) = if other.span.end == run.span.start { (other, run) } else { (run, other) };
            run = Run { span: left.span.start..right.span.end, part: merge(left.part, right.part) };
        }
    }

    /// Removes any run.
    ///
    /// # Safety
    ///
    /// As for `deposit`.
    pub(super) unsafe fn pop<T: Send>(&self) -> Option<Run<T>> {
        let mut state = self.state.lock(self.platform);
        state.len = state.len.checked_sub(1)?;
        // SAFETY: the cell held a run, which the table has now forgotten.
        Some(unsafe { self.cells.cast::<Run<T>>().add(state.len).read() })
    }
}
