//! Joins an indexed source to a consumer, as a job for the scheduler.

use core::ops::Range;

use super::pairwise::Pairwise;
use super::{CallSite, Consumer, Indexed, PoolLocator, Sharing, reproducible};
use crate::raw::after_dropping;
use crate::raw::{self, LoopBody, NextChunk, Remaining};

/// The `Pipeline::drive` of a chain that is read by position.
#[inline]
pub(crate) fn drive_indexed<S, H, C>(mut source: S, call: CallSite<H>, consumer: C) -> C::Output
where
    S: Indexed,
    H: PoolLocator,
    C: Consumer<S::Yielded>,
{
    let (len, call) = (source.span(), call.with(source.options()));
    // SAFETY: the source is ours and is released once, so its positions are all unused.
    unsafe {
        source.release();
        if C::REPRODUCIBLE {
            reproducible::run(call, InRuns { source, consumer }, len)
        } else if C::MAY_BE_PAIRWISE && consumer.is_pairwise() {
            run_and_drop(call, Pairwise { source, consumer }, len)
        } else {
            run_and_drop(call, InRuns { source, consumer }, len)
        }
    }
}

/// Runs `job`, and then drops it, with the user's closures.
///
/// # Safety
///
/// As [`raw::run`].
#[inline(always)]
pub(super) unsafe fn run_and_drop<H: PoolLocator, J: LoopBody>(
    call: CallSite<H>,
    job: J,
    len: usize,
) -> J::Output {
    // SAFETY: the caller's duty is the same.
    let output = unsafe { raw::run(call, &job, len) };
    after_dropping(job, output)
}

/// Folds each run into one accumulator.
pub(super) struct InRuns<S, C> {
    source: S,
    consumer: C,
}

impl<S: Indexed, C: Consumer<S::Yielded>> InRuns<S, C> {
    /// The one place that calls the user's body, so that the optimiser inlines even a long one here.
    ///
    /// # Safety
    ///
    /// As `with_items`.
    #[inline]
    unsafe fn feed(
        &self,
        source_local: &mut S::Local,
        local: &mut C::Local,
        acc: C::Acc,
        piece: Range<usize>,
    ) -> C::Acc {
        // SAFETY: the caller's duty is the same.
        unsafe {
            with_items(&self.source, source_local, piece, |items| self.consumer.feed(local, acc, items))
        }
    }
}

impl<S: Indexed, C: Consumer<S::Yielded>> LoopBody for InRuns<S, C> {
    type Local = (S::Local, C::Local);
    type Partial = C::Output;
    type Output = C::Output;
    const MERGES: bool = C::MERGES;

    #[inline]
    unsafe fn run(
        &self,
        (source_local, local): &mut Self::Local,
        mut piece: Range<usize>,
        mut more: impl NextChunk,
    ) -> C::Output {
        // SAFETY: the caller gives us these positions, and we take them back below.
        let mut unless_start_panics = unsafe { Remaining::new(self, piece.clone()) };
        let mut acc = self.consumer.start(piece.start);
        unless_start_panics.take(usize::MAX);
        loop {
            // SAFETY: the caller gives us these positions.
            acc = unsafe { self.feed(source_local, local, acc, piece) };
            match more(self.consumer.flow(&acc)) {
                Some(next) => piece = next,
                None => return self.consumer.finish(local, acc),
            }
        }
    }

    #[inline]
    fn while_shared(&self, threads: usize, op: &mut dyn FnMut()) {
        while_shared(&self.source, &self.consumer, threads, op);
    }

    #[inline]
    unsafe fn discard(&self, positions: Range<usize>) {
        // SAFETY: the caller gives us these positions.
        unsafe { self.source.discard(positions) }
    }

    #[inline]
    fn merge(&self, left: C::Output, right: C::Output) -> C::Output {
        self.consumer.merge(left, right)
    }

    #[inline]
    fn conclude(&self, _: &mut Self::Local, whole: C::Output) -> C::Output {
        whole
    }
}

/// The `LoopBody::while_shared` of a loop from `source` to `consumer`.
#[inline]
pub(super) fn while_shared<S: Indexed, C: Consumer<S::Yielded>>(
    source: &S,
    consumer: &C,
    threads: usize,
    op: &mut dyn FnMut(),
) {
    if const { S::CLONES || C::CLONES } {
        let sharing = Sharing::new(source.span(), threads);
        source.while_shared(sharing, &mut || consumer.while_shared(sharing, op));
    } else {
        op();
    }
}

/// Calls `visit` with the items at `positions`, and discards those that it does not take.
///
/// # Safety
///
/// The source is released, the positions are unused and ours, and `local` has served no other source.
#[inline(always)]
pub(super) unsafe fn with_items<S: Indexed, R>(
    source: &S,
    local: &mut S::Local,
    positions: Range<usize>,
    visit: impl FnOnce(Items<'_, S>) -> R,
) -> R {
    // SAFETY: the caller's duty. The iterator's borrows keep it within the visit.
    unsafe {
        source.with_window(positions.clone(), |window| {
            let mut untaken = Discard(source, positions.end..positions.end);
            let result = visit(Items { source, window, local, positions, untaken: &mut untaken.1 });
            after_dropping(untaken, result)
        })
    }
}

/// Discards unused positions when dropped, so also if something else panics first.
pub(super) struct Discard<'a, S: Indexed>(pub(super) &'a S, pub(super) Range<usize>);

impl<S: Indexed> Drop for Discard<'_, S> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: each is made for unused positions, and forgotten before they are put to another use.
        unsafe { self.0.discard(self.1.clone()) }
    }
}

/// Owns some unused positions within a window.
pub(super) struct Items<'a, S: Indexed> {
    source: &'a S,
    window: S::Window,
    local: &'a mut S::Local,
    positions: Range<usize>,
    /// Where it leaves the rest when it is dropped.
    untaken: &'a mut Range<usize>,
}

impl<S: Indexed> Iterator for Items<'_, S> {
    type Item = S::Yielded;

    #[inline]
    fn next(&mut self) -> Option<S::Yielded> {
        let position = self.positions.next()?;
        // SAFETY: the position was ours, and no longer is.
        Some(unsafe { self.source.get(self.window, self.local, position) })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.positions.size_hint()
    }
}

impl<S: Indexed> Drop for Items<'_, S> {
    #[inline]
    fn drop(&mut self) {
        *self.untaken = self.positions.clone();
    }
}
