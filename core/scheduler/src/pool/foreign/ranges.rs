//! The plain loop, whose body takes any ranges that the scheduler likes.

use core::ops::Range;

use super::{Code, Site};
use crate::chunk::share;
use crate::pool::{self, Flow, LoopBody, NextChunk, PoolLocator};
use crate::sync::{AtomicU32, Ordering};

/// Calls `body` on non-empty ranges that cover `0..len` once.
#[inline]
pub fn for_ranges(
    handle: impl PoolLocator,
    site: &'static Site,
    len: usize,
    body: impl Fn(Range<usize>) -> Code + Sync,
) -> Code {
    // SAFETY: the job is new, and its positions own nothing.
    unsafe { pool::run(site.call(handle), &Ranges::new(body, None), len) }
}

/// The first code of a call that is not 0.
// Relaxed: the join orders it before the caller's look, and the table of runs before a merge's.
pub(super) struct Failure(AtomicU32);

impl Failure {
    #[inline]
    pub(super) fn none() -> Self {
        Self(AtomicU32::new(0))
    }

    #[inline]
    pub(super) fn note(&self, code: Code) -> Flow {
        if code == 0 {
            return Flow::Continue;
        }
        let _ = self.0.compare_exchange(0, code.cast_unsigned(), Ordering::Relaxed, Ordering::Relaxed);
        Flow::Stop
    }

    #[inline]
    pub(super) fn code(&self) -> Code {
        self.0.load(Ordering::Relaxed).cast_signed()
    }

    /// Calls `body` on each piece of a run that is not empty.
    #[inline]
    pub(super) fn run(
        &self,
        first: Range<usize>,
        mut more: impl NextChunk,
        mut body: impl FnMut(Range<usize>) -> Code,
    ) {
        let mut next = Some(first);
        while let Some(piece) = next {
            next = more(self.note(if piece.is_empty() { 0 } else { body(piece) }));
        }
    }
}

pub(super) struct Ranges<F> {
    body: F,
    failure: Failure,
    /// If the positions are subtasks: how many items they share, and how many there are.
    split: Option<(usize, usize)>,
}

impl<F> Ranges<F> {
    #[inline]
    pub(super) fn new(body: F, split: Option<(usize, usize)>) -> Self {
        Self { body, failure: Failure::none(), split }
    }
}

impl<F: Fn(Range<usize>) -> Code + Sync> LoopBody for Ranges<F> {
    type Local = ();
    type Partial = ();
    type Output = Code;
    const MERGES: bool = false;

    #[inline]
    unsafe fn run(&self, (): &mut (), first: Range<usize>, more: impl NextChunk) {
        self.failure.run(first, more, &self.body);
    }

    #[inline]
    unsafe fn discard(&self, _: Range<usize>) {}

    #[inline]
    fn merge(&self, (): (), (): ()) {}

    fn items_in(&self, positions: Range<usize>) -> usize {
        let Some((len, subtasks)) = self.split else { return positions.len() };
        share(len, subtasks, positions.end).start - share(len, subtasks, positions.start).start
    }

    #[inline]
    fn conclude(&self, (): &mut (), (): ()) -> Code {
        self.failure.code()
    }
}
