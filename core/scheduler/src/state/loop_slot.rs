//! The places where a pool's parallel loops are published.

#![forbid(unsafe_code)]

use core::ptr;

use super::context::ThreadContext;
use crate::queue::{Epoch, Gate, Parker, ScratchBuffer};
use crate::sync::{AtomicBool, AtomicPtr, AtomicUsize, CachePadded, Ordering, RelaxedUsize};

with_initial_values! {
    /// A place for one parallel loop. Its ranges are `RawPool::ranges` of its number.
    pub(crate) struct LoopSlot {
        pub(crate) header: CachePadded<SlotHeader> = CachePadded(SlotHeader::new()),
        /// The rest is outside the header's cache lines, so that taking a slot does not disturb the threads that poll
        /// it.
        is_taken: AtomicBool = AtomicBool::new(false),
        /// `Relaxed`: only the slot's owner touches it, and `is_taken` orders the owners.
        epoch: AtomicUsize = AtomicUsize::new(Epoch::CLEARED.0),
        pub(crate) scratch: ScratchBuffer = ScratchBuffer::empty(),
    }
}

with_initial_values! {
    /// What idle threads poll. The slot's owner writes each field before it opens the gate, whose orderings cover that, so
    /// their own accesses are `Relaxed`. Only `width` and `wakes` change afterwards, when the loop is widened.
    #[repr(C)]
    pub(crate) struct SlotHeader {
        pub(crate) gate: Gate = Gate::drained(),
        /// The loop's `Job`, which may be followed only from inside the gate.
        pub(crate) job: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut()),
        /// The address of the loop's body, to prefetch.
        pub(crate) body_address: RelaxedUsize = RelaxedUsize::new(0),
        /// The loop's `TaskNode::ancestor_mask`.
        pub(crate) ancestor_mask: AtomicUsize = AtomicUsize::new(0),
        /// The loop's width, for threads outside the gate. Helpers raise it when they add threads.
        pub(crate) width: RelaxedUsize = RelaxedUsize::new(0),
        /// The nanoseconds of work that helpers add as they leave.
        pub(crate) helpers_work: RelaxedUsize = RelaxedUsize::new(0),
        /// Where the owner parks until the gate is drained.
        pub(crate) parker: Parker = Parker::new(),
        /// Whether the loop is worth waking threads for. It is seldom read, so it may fall in the second cache line.
        pub(crate) wakes: AtomicBool = AtomicBool::new(false),
        /// The owner's `JobQueue`, if that has jobs which are older than the loop. Helpers take those first.
        pub(crate) older_jobs: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut()),
    }
}

/// The ownership of a slot. Its gate must be drained when this is dropped.
pub(crate) struct SlotGuard<'a> {
    pub(crate) slot: &'a LoopSlot,
    pub(crate) number: usize,
}

impl<'a> SlotGuard<'a> {
    /// Takes a free slot, if there is one.
    pub(crate) fn take(context: ThreadContext<'a>) -> Option<Self> {
        let slots = context.pool.loop_slots;
        // Threads start their searches apart, so that each tends to keep its own slot in cache.
        let first = (2 * context.index()) % slots.len();
        let number = (first..slots.len()).chain(0..first).find(|&number| {
            let is_taken = &slots[number].is_taken;
            // Acquire: pairs with `drop`, ordering the last loop's use of the slot before ours.
            !is_taken.load(Ordering::Relaxed) && !is_taken.swap(true, Ordering::Acquire)
        })?;
        slots[number].header.parker.mark_running();
        Some(Self { slot: &slots[number], number })
    }

    /// Starts a new epoch, in which all the slot's ranges are untouched.
    pub(crate) fn next_epoch(&self, context: ThreadContext<'_>) -> Epoch {
        let epoch = &self.slot.epoch;
        let clear_ranges = || context.pool.ranges(self.number).iter().for_each(|range| range.clear());
        let next = Epoch(epoch.load(Ordering::Relaxed)).next(clear_ranges);
        epoch.store(next.0, Ordering::Relaxed);
        next
    }
}

impl Drop for SlotGuard<'_> {
    fn drop(&mut self) {
        // Release: pairs with `take`.
        self.slot.is_taken.store(false, Ordering::Release);
    }
}
