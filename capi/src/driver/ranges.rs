//! The plain loop, whose body takes any ranges that the scheduler likes.

use core::ops::Range;

use granule_core::chunk::even_range;
use granule_core::raw::{self, AtomicU32, Flow, LoopBody, NextChunk, Ordering, PoolLocator};

use super::site::SiteState;

/// What a body returns. Anything but 0 stops its call, and is the call's result.
pub(crate) type Code = i32;

/// Calls `body` on non-empty ranges that cover `0..len` once.
#[inline]
pub(crate) fn for_ranges(
    pool: impl PoolLocator,
    site: &'static SiteState,
    len: usize,
    body: impl Fn(Range<usize>) -> Code + Sync,
) -> Code {
    // SAFETY: the body is new, and its indices own nothing.
    unsafe { raw::run_as::<(), _, _>(site.call(pool), &Ranges::new(body, None), len) }
}

/// The first code of a call that is not 0.
// Relaxed: the end of the loop orders it before the caller's look, and the table of partial results before a merge's.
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

    /// Calls `body` on each chunk of a range that is not empty.
    #[inline]
    pub(super) fn run(
        &self,
        first: Range<usize>,
        mut next_chunk: impl NextChunk,
        mut body: impl FnMut(Range<usize>) -> Code,
    ) {
        let mut next = Some(first);
        while let Some(chunk) = next {
            next = next_chunk(self.note(if chunk.is_empty() { 0 } else { body(chunk) }));
        }
    }
}

pub(super) struct Ranges<F> {
    body: F,
    failure: Failure,
    /// If the indices are subtasks: how many items they share, and how many there are.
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
    const MAY_UNWIND: bool = false;

    #[inline]
    unsafe fn run(&self, (): &mut (), first: Range<usize>, next_chunk: impl NextChunk) {
        self.failure.run(first, next_chunk, &self.body);
    }

    #[inline]
    fn merge(&self, (): (), (): ()) {}

    fn items_in(&self, indices: Range<usize>) -> usize {
        let Some((len, subtasks)) = self.split else { return indices.len() };
        even_range(len, subtasks, indices.end).start - even_range(len, subtasks, indices.start).start
    }

    #[inline]
    fn conclude(&self, (): &mut (), (): ()) -> Code {
        self.failure.code()
    }
}
