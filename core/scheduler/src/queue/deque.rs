//! A bounded work-stealing deque of pointers.
//!
//! Its owner pushes and pops at the bottom, and thieves take from the top, as in Cilk-5 (Frigo, Leiserson and Randall,
//! 1998) and the deque of Chase and Lev (2005). Pushing is two plain stores. Unlike in those, taking from either end
//! holds a lock for a few instructions. Uncontended, the lock costs what their fence does. In return a thief can
//! inspect a job before it commits to it, since the owner cannot take the job back meanwhile.

use super::lock::Lock;
use crate::platform::Platform;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicUsize};

with_initial_values! {
    /// A deque's two ends, which count up and wrap.
    pub struct DequeEnds {
        /// Written under the lock. It moves whenever the oldest entry goes, so it tells that entry from later ones.
        top: AtomicUsize = AtomicUsize::new(0),
        /// Written by the owner.
        bottom: AtomicUsize = AtomicUsize::new(0),
        taking: Lock<()> = Lock::new(()),
    }
}

/// A place for one entry.
pub type DequeCell = AtomicPtr<()>;

/// A position at the owner's end.
#[derive(Clone, Copy)]
pub struct Mark(usize);

/// A look at a deque that is not empty. It may be out of date at once.
#[derive(Clone, Copy, Debug)]
pub struct Peek {
    /// The same for as long as the oldest entry is.
    pub oldest: usize,
    /// How many entries there are.
    pub len: usize,
}

/// A view of one deque, whose ends and cells are stored apart so that a pool can choose its capacity at run time.
#[derive(Clone, Copy)]
pub struct Deque<'a> {
    ends: &'a DequeEnds,
    cells: &'a [DequeCell],
}

impl<'a> Deque<'a> {
    /// The number of cells must be a power of two.
    pub fn new(ends: &'a DequeEnds, cells: &'a [DequeCell]) -> Self {
        Self { ends, cells }
    }

    fn cell(self, position: usize) -> &'a AtomicPtr<()> {
        &self.cells[position & (self.cells.len() - 1)]
    }

    /// For the owner: where the next entry goes.
    pub fn mark(self) -> Mark {
        // Relaxed: only the owner writes it.
        Mark(self.ends.bottom.load(Relaxed))
    }

    /// For the owner: adds an entry and returns the new length, or `None` if the deque is full.
    pub fn push(self, entry: *mut ()) -> Option<usize> {
        let Mark(bottom) = self.mark();
        // Acquire: pairs with `steal`, so that a thief has read a cell before it is used again.
        let len = bottom.wrapping_sub(self.ends.top.load(Acquire));
        (len < self.cells.len()).then(|| {
            self.cell(bottom).store(entry, Relaxed);
            // Release: pairs with `steal`, publishing the cell and what it points to.
            self.ends.bottom.store(bottom.wrapping_add(1), Release);
            len + 1
        })
    }

    /// For the owner: takes the newest entry, unless it was there before `mark`.
    pub fn pop(self, platform: &dyn Platform, mark: Mark) -> Option<*mut ()> {
        let Mark(bottom) = self.mark();
        // Relaxed: a thief that has moved the top to the bottom has its entry for good. Finding that without the
        // lock spares those who watch the deque a cache miss.
        if bottom == mark.0 || bottom == self.ends.top.load(Relaxed) {
            return None;
        }
        let _taking = self.ends.taking.lock(platform);
        // Relaxed, here and below: the lock orders all who take.
        let newest = bottom.wrapping_sub(1);
        match bottom.wrapping_sub(self.ends.top.load(Relaxed)) {
            0 => return None,
            1 => self.ends.top.store(bottom, Relaxed),
            _ => self.ends.bottom.store(newest, Relaxed),
        }
        Some(self.cell(newest).load(Relaxed))
    }

    /// Takes the oldest entry, if `wanted` agrees. Nobody else can take the entry during that call. Without a platform
    /// to `wait` on, it gives up if another thread is taking an entry, as waiting would hold up the owner too.
    pub fn steal(self, wait: Option<&dyn Platform>, wanted: impl FnOnce(*mut ()) -> bool) -> Option<*mut ()> {
        let lock = &self.ends.taking;
        let _taking = wait.map(|platform| lock.lock(platform)).or_else(|| lock.try_lock())?;
        let top = self.ends.top.load(Relaxed);
        // Acquire: pairs with `push`.
        if self.ends.bottom.load(Acquire) == top {
            return None;
        }
        let entry = self.cell(top).load(Relaxed);
        wanted(entry).then(|| {
            // Release: pairs with `push`.
            self.ends.top.store(top.wrapping_add(1), Release);
            entry
        })
    }

    /// `None` if the deque looks empty.
    pub fn peek(self) -> Option<Peek> {
        // Relaxed: a taker looks again under the lock, and a parking thread after its fence.
        let oldest = self.ends.top.load(Relaxed);
        let len = self.ends.bottom.load(Relaxed).wrapping_sub(oldest);
        (len.cast_signed() > 0).then_some(Peek { oldest, len })
    }

    /// Whether some thread is in the middle of taking an entry.
    pub(crate) fn is_locked(self) -> bool {
        self.ends.taking.is_locked()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use std::collections::VecDeque;

    use super::*;
    use crate::platform::Unported;

    #[test]
    fn behaves_as_a_bounded_deque_while_its_ends_wrap() {
        let (ends, cells) = (DequeEnds::new(), [const { DequeCell::new(core::ptr::null_mut()) }; 4]);
        ends.top.store(usize::MAX - 20, Relaxed);
        ends.bottom.store(usize::MAX - 20, Relaxed);
        let (deque, mut model) = (Deque::new(&ends, &cells), VecDeque::new());
        let (first, mut random) = (deque.mark(), fastrand::Rng::with_seed(1));
        for entry in (1..2_000).map(core::ptr::without_provenance_mut::<()>) {
            match random.u8(..5) {
                0 => assert_eq!(deque.pop(&Unported, first), model.pop_back()),
                1 => assert_eq!(deque.steal(Some(&Unported), |_| true), model.pop_front()),
                2 => {
                    assert_eq!(
                        deque.steal(Some(&Unported), |_| false).or(deque.pop(&Unported, deque.mark())),
                        None
                    )
                }
                _ if model.len() == 4 => assert_eq!(deque.push(entry), None),
                _ => {
                    model.push_back(entry);
                    assert_eq!(deque.push(entry), Some(model.len()));
                }
            }
            assert_eq!(deque.peek().map_or(0, |peek| peek.len), model.len());
        }
    }
}
