//! The pool's places for loops that are being shared.

use super::scratch::Spare;
use super::sleep::Bell;
use super::{COMPACT, ThreadContext};
use crate::queue::{Door, Epoch};
use crate::sync::{AtomicBool, AtomicPtr, AtomicUsize, Ordering, Padded, RelaxedUsize};

/// A place for one loop. Its lanes are `RawPool::lanes_of` its number.
pub(super) struct Board {
    pub(super) notice: Padded<Notice>,
    /// Apart from the notice, so that taking a board does not fight the workers that poll it.
    tenancy: Padded<Tenancy>,
}

/// What visitors see, in one cache line. The holder writes each field before it opens the door, and the
/// door's orderings cover them all, so their own accesses are `Relaxed`.
#[repr(C)]
pub(super) struct Notice {
    pub(super) door: Door,
    /// The `SharedLoop`, to be read from inside only.
    pub(super) shared: AtomicPtr<()>,
    /// The job's address, to prefetch.
    pub(super) job: RelaxedUsize,
    /// The loop's `Frame::lineage`.
    pub(super) lineage: AtomicUsize,
    /// `SharedLoop::seats`, for those outside.
    pub(super) seats: RelaxedUsize,
    /// The nanoseconds of work that visitors report as they leave.
    pub(super) work: RelaxedUsize,
    /// Where the holder sleeps until the door is deserted.
    pub(super) bell: Bell,
    /// Not 0 if the loop is worth waking threads for. It is seldom read, so it may fall in the next line.
    pub(super) wakes: RelaxedUsize,
}

struct Tenancy {
    taken: AtomicBool,
    /// The holder's alone; `taken` orders it.
    epoch: AtomicUsize,
    spare: Spare,
}

impl Board {
    const_unless_loom! {
        pub(super) fn new() -> Self {
            Self {
                notice: Padded(Notice {
                    door: Door::shut(),
                    shared: AtomicPtr::new(core::ptr::null_mut()),
                    job: RelaxedUsize::new(0),
                    lineage: AtomicUsize::new(0),
                    seats: RelaxedUsize::new(0),
                    work: RelaxedUsize::new(0),
                    bell: Bell::new(),
                    wakes: RelaxedUsize::new(0),
                }),
                tenancy: Padded(Tenancy {
                    taken: AtomicBool::new(false),
                    epoch: AtomicUsize::new(Epoch::CLEARED.0),
                    spare: Spare::new(),
                }),
            }
        }
    }
}

/// The sole right to publish on a board. Its door must be deserted when this drops.
pub(super) struct Lease<'a> {
    pub(super) board: &'a Board,
    pub(super) number: usize,
}

impl<'a> Lease<'a> {
    /// Takes a free board, if there is one.
    #[inline]
    pub(super) fn take(context: ThreadContext<'a>) -> Option<Self> {
        let boards = context.pool.boards;
        // Workers start their search apart, so that each tends to keep its own board in cache.
        let first = (2 * context.index()) % boards.len();
        let number = (first..boards.len()).chain(0..first).find(|&number| {
            let taken = &boards[number].tenancy.taken;
            // Acquire: pairs with `drop`, ordering the last loop's use of the board before ours.
            !taken.load(Ordering::Relaxed) && !taken.swap(true, Ordering::Acquire)
        })?;
        if !COMPACT {
            context.pool.shared.boards_used.raise(number + 1);
        }
        Some(Self { board: &boards[number], number })
    }

    /// Makes every lane read as untouched.
    #[inline]
    pub(super) fn next_epoch(&self, context: ThreadContext<'_>) -> Epoch {
        let epoch = &self.board.tenancy.epoch;
        let clear_lanes = || context.pool.lanes_of(self.number).iter().for_each(|lane| lane.clear());
        let next = Epoch(epoch.load(Ordering::Relaxed)).next(clear_lanes);
        epoch.store(next.0, Ordering::Relaxed);
        next
    }

    #[inline]
    pub(super) fn spare(&self) -> &Spare {
        &self.board.tenancy.spare
    }
}

impl Drop for Lease<'_> {
    #[inline]
    fn drop(&mut self) {
        // Release: pairs with `take`.
        self.board.tenancy.taken.store(false, Ordering::Release);
    }
}
