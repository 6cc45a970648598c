//! The scheduler's state for one thread, as plain data. The layers above give it meaning.

use core::cell::Cell;
use core::{fmt, ptr};

use super::timing::{Nanos, Stamp};
use crate::sync::RelaxedU32;

with_initial_values! {
    /// The scheduler's state for one thread. A [`Platform`](super::Platform) keeps one for each.
    // Each pointer is null, or was set by a call further up this thread's stack, which restores it before it returns.
    // Only `pool`, `costs` and `last_job_queue` can be set for good. The fields that the fast path touches come first.
    #[repr(C)]
    #[cfg_attr(target_pointer_width = "64", repr(align(64)))]
    pub struct Local {
        /// The current `RawPool`.
        pub(crate) pool: Cell<*const ()> = Cell::new(ptr::null()),
        /// That pool's `[CostEntry]`, copied here to spare the fast path a cache miss.
        pub(crate) costs: Cell<*const [()]> = Cell::new(ptr::slice_from_raw_parts(ptr::null(), 0)),
        /// The `TaskNode` of the innermost parallel work that the thread is inside.
        pub(crate) node: Cell<*const ()> = Cell::new(ptr::null()),
        /// The `JobQueue` that the thread owns, and the one of that pool that it owned last.
        pub(crate) job_queue: Cell<*const ()> = Cell::new(ptr::null()),
        pub(crate) last_job_queue: Cell<*const ()> = Cell::new(ptr::null()),
        /// The scope whose tasks may go on that queue, for as long as its end is at this position, so that no other kind of
        /// job lies above them.
        pub(crate) scope: Cell<(*const (), usize)> = Cell::new((ptr::null(), 0)),
        /// The `Gate` of an enclosing loop that has all the threads that it can use.
        pub(crate) saturated_gate: Cell<*const ()> = Cell::new(ptr::null()),
        /// Whether `index` is the thread's at present.
        #[cfg(feature = "alloc")]
        pub(crate) index_state: Cell<IndexState> = Cell::new(IndexState::None),
        /// Whether `pool` was made current by a call further up the stack.
        #[cfg(feature = "alloc")]
        pub(crate) is_entered: Cell<bool> = Cell::new(false),
        /// How many more joins run as plain calls. A thief that takes the thread's last job sets it to 0, to ask for
        /// another, and so does the watcher.
        pub(crate) join_countdown: RelaxedU32 = RelaxedU32::new(0),
        /// The last reading of the clock by a meter or the fast path.
        pub(crate) last_reading: Cell<Stamp> = Cell::new(Stamp(0)),
        /// What it remembers of its recent calls.
        pub(crate) history: Cell<History> = Cell::new(History { burst_start: Stamp(0), wake_debt: 0, last_shareable_end: Stamp(0) }),
        /// How many loops the thread is inside that are timed or shared, and so take much stack.
        pub(crate) slow_loops: Cell<usize> = Cell::new(0),
        /// The number of the last job queue that it owned, in any pool.
        pub(crate) last_queue_number: Cell<usize> = Cell::new(0),
        /// The thread's index in its pool, or the last that it had.
        pub(crate) index: Cell<usize> = Cell::new(0),
        /// The exclusive index that it had when it entered the current pool.
        #[cfg(feature = "alloc")]
        pub(crate) outer_index: Cell<*const HeldIndex> = Cell::new(ptr::null()),
        /// The running total by which inner parallel work has exceeded the time that this thread spent on it. It wraps.
        pub(crate) nested_work: Cell<Nanos> = Cell::new(0),
        /// The innermost `Installed` pool, if this is the thread's home.
        pub(crate) installed: Cell<*const ()> = Cell::new(ptr::null()),
        /// The `Recursion` that the thread's joins belong to.
        pub(crate) recursion: Cell<*const ()> = Cell::new(ptr::null()),
        /// Whether the thread is in a parallel region that the pointers above do not show, such as another pool's.
        pub(crate) is_in_outer_region: Cell<bool> = Cell::new(false),
        /// Whether the thread is counted among its pool's active callers.
        pub(crate) is_active_caller: Cell<bool> = Cell::new(false),
        /// Running totals for a tracer: the time spent waiting, and the time within any span or wait.
        pub(crate) traced_waits: Cell<Nanos> = Cell::new(0),
        pub(crate) traced_time: Cell<Nanos> = Cell::new(0),
    }
}

/// How a thread has its index in the current pool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IndexState {
    /// It has none, as it is outside the pool's calls.
    None,
    /// It is a caller that has taken one, but must hand its further calls over.
    Reserved,
    /// It is a caller that has taken one.
    Taken,
    /// It is that index's worker.
    Own,
    /// Other threads may have the same one.
    Shared,
}

/// An exclusive thread index, with the fields of `Local` that go with it.
#[derive(Clone, Copy)]
pub(crate) struct HeldIndex {
    pub(crate) pool: *const (),
    pub(crate) index: usize,
    pub(crate) state: IndexState,
    pub(crate) job_queue: *const (),
    pub(crate) outer: *const HeldIndex,
}

/// What a thread remembers of its recent calls. Calls are *back to back* if a worker would spin through the gap.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct History {
    /// The start of the last loop that followed a pause. The loops since then are a *burst*.
    pub(crate) burst_start: Stamp,
    /// The time that parked threads would have saved the back-to-back calls up to `last_shareable_end`.
    pub(crate) wake_debt: Nanos,
    /// The end of the last call that could have used more than one thread.
    pub(crate) last_shareable_end: Stamp,
}

impl Local {
    /// Whether the thread is inside a loop, a scope or a `join`, or has a worker's index, so that others may be
    /// waiting for it.
    pub(crate) fn is_in_parallel_region(&self) -> bool {
        #[cfg(feature = "alloc")]
        if matches!(self.index_state.get(), IndexState::Taken | IndexState::Reserved) {
            return true;
        }
        self.is_in_outer_region.get()
            || !self.node.get().is_null()
            || !self.recursion.get().is_null()
            || !self.job_queue.get().is_null()
    }
}

impl Default for Local {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Local {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Local").finish_non_exhaustive()
    }
}
