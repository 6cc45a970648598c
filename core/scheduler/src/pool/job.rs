//! What the scheduler knows of a loop's body, typed for the inline path and erased for the rest.

use core::alloc::Layout;
use core::ops::Range;

use super::runs::{Run, Runs};
use crate::chunk::{Limits, take_front};

/// Whether a loop should go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Carry on.
    Continue,
    /// Later positions no longer matter, but earlier ones do.
    SkipLater,
    /// No other position matters.
    Stop,
}

/// A loop over positions. The scheduler gives each position to `run` or to `discard`, exactly once. Each
/// participant works through *runs* of consecutive positions, whose parts are merged in order.
pub trait LoopBody: Sync {
    /// What one participant keeps from run to run. It stays on that participant's thread.
    type Local: Default;
    /// The result of a run.
    type Partial: Send;
    /// The result of the loop.
    type Output;
    /// If false, parts carry nothing and are dropped unmerged.
    const MERGES: bool;

    /// Runs the piece `first`, then each that `more` gives. The job pulls its pieces so that a run's
    /// accumulator lives in one function, where the optimiser knows as much about it as in a plain loop.
    ///
    /// # Safety
    ///
    /// The pieces are consecutive, and their positions are the loop's and have not been given before. Once
    /// given, they are used up even if this panics.
    unsafe fn run(&self, local: &mut Self::Local, first: Range<usize>, more: impl NextChunk)
    -> Self::Partial;

    /// Drops whatever `positions` own, without running them.
    ///
    /// # Safety
    ///
    /// The positions are the loop's and have not been given before. They are used up even if this panics.
    unsafe fn discard(&self, positions: Range<usize>);

    /// Joins the results of two adjacent runs.
    fn merge(&self, left: Self::Partial, right: Self::Partial) -> Self::Partial;

    /// How many items some positions stand for, in a profile.
    fn items_in(&self, positions: Range<usize>) -> usize {
        positions.len()
    }

    /// Calls `op` once. While it runs, and only then, up to `threads` threads may use this body at once. The thread that
    /// started the loop calls this, so a body can make here what each other thread will need.
    #[inline]
    fn while_shared(&self, threads: usize, op: &mut dyn FnMut()) {
        let _ = threads;
        op();
    }

    /// The result of a loop whose runs merged into `whole`.
    fn conclude(&self, local: &mut Self::Local, whole: Self::Partial) -> Self::Output;
}

/// Is told how the last piece of a run went, and gives the next.
pub trait NextChunk: FnMut(Flow) -> Option<Range<usize>> {}

impl<F: FnMut(Flow) -> Option<Range<usize>>> NextChunk for F {}

/// Discards the positions left in it, when a loop stops early or panics.
pub struct Remaining<'a, J: LoopBody> {
    job: &'a J,
    positions: Range<usize>,
}

impl<'a, J: LoopBody> Remaining<'a, J> {
    /// Takes charge of `positions`.
    ///
    /// # Safety
    ///
    /// The positions are the loop's and have not been given before.
    #[inline]
    pub unsafe fn new(job: &'a J, positions: Range<usize>) -> Self {
        Self { job, positions }
    }

    /// Gives up the first `len` positions, or all if there are fewer.
    #[inline]
    pub fn take(&mut self, len: usize) -> Range<usize> {
        take_front(&mut self.positions, len)
    }

    /// The rest of the loop, for `caller` to finish.
    #[inline]
    pub(super) fn task<'t>(&'t mut self, caller: &'t mut Member<'_, J>, limits: Limits) -> Task<'t> {
        Task { body: self.job, caller, unrun: &mut self.positions, limits }
    }
}

impl<J: LoopBody> Drop for Remaining<'_, J> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: positions leave this range as they are given out.
        unsafe { LoopBody::discard(self.job, self.positions.clone()) }
    }
}

/// A [`LoopBody`], as its participants share it.
pub(super) trait Body: Sync {
    /// Calls `attend` with a new participant, and drops it.
    fn participate(&self, attend: &mut dyn FnMut(&mut dyn Participant));

    /// # Safety
    ///
    /// As [`LoopBody::discard`].
    unsafe fn discard(&self, positions: Range<usize>);

    /// As [`LoopBody::items_in`].
    fn items_in(&self, positions: Range<usize>) -> usize;

    /// As [`LoopBody::while_shared`].
    fn while_shared(&self, threads: usize, op: &mut dyn FnMut());

    /// The layout of a finished run, if runs are merged.
    fn run_layout(&self) -> Option<Layout>;
}

/// One thread's state in a [`LoopBody`].
pub(super) trait Participant {
    /// Adds a run to the span of positions in hand.
    ///
    /// # Safety
    ///
    /// As [`LoopBody::run`].
    unsafe fn run(&mut self, first: Range<usize>, more: &mut dyn NextChunk);

    /// Ends the work on `span`, and hands its part to `runs`.
    ///
    /// # Safety
    ///
    /// `runs` was made for this job's `run_layout`, and is `None` only if that is.
    unsafe fn deposit(&mut self, runs: Option<&Runs<'_>>, span: Range<usize>);

    /// Empties `runs`, keeping the loop's result.
    ///
    /// # Safety
    ///
    /// `runs` was made for this job's `run_layout`.
    unsafe fn gather(&mut self, runs: &Runs<'_>);
}

/// A loop in progress on its caller. `unrun` always holds the positions that nobody has yet taken on.
pub(super) struct Task<'a> {
    pub(super) body: &'a dyn Body,
    pub(super) caller: &'a mut dyn Participant,
    pub(super) unrun: &'a mut Range<usize>,
    pub(super) limits: Limits,
}

pub(super) struct Member<'a, J: LoopBody> {
    job: &'a J,
    local: J::Local,
    /// The result of the span in hand.
    part: Option<J::Partial>,
}

impl<'a, J: LoopBody> Member<'a, J> {
    #[inline]
    pub(super) fn new(job: &'a J, local: J::Local, part: Option<J::Partial>) -> Self {
        Self { job, local, part }
    }

    /// For the caller, once the loop has ended.
    #[inline]
    pub(super) fn conclude(&mut self) -> J::Output {
        self.job.conclude(&mut self.local, self.part.take().expect("every loop has a run"))
    }
}

impl<J: LoopBody> Participant for Member<'_, J> {
    unsafe fn run(&mut self, first: Range<usize>, more: &mut dyn NextChunk) {
        // SAFETY: the caller's duty is the same.
        let part = unsafe { self.job.run(&mut self.local, first, more) };
        self.part = merge_present(self.job, self.part.take(), Some(part));
    }

    unsafe fn deposit(&mut self, runs: Option<&Runs<'_>>, span: Range<usize>) {
        if J::MERGES
            && let Some(runs) = runs
        {
            let run = Run { span, part: self.part.take() };
            // SAFETY: `run_layout` is that of this type of run.
            unsafe { runs.deposit(run, |left, right| merge_present(self.job, left, right)) };
        }
    }

    unsafe fn gather(&mut self, runs: &Runs<'_>) {
        // More than one run is left only after a panic, when all are to be dropped.
        while J::MERGES
            // SAFETY: `run_layout` is that of this type of run.
            && let Some(run) = unsafe { runs.pop::<Option<J::Partial>>() }
        {
            self.part = run.part;
        }
    }
}

/// A span whose positions were all discarded has no part.
fn merge_present<J: LoopBody>(
    job: &J,
    left: Option<J::Partial>,
    right: Option<J::Partial>,
) -> Option<J::Partial> {
    match (left, right) {
        (Some(left), Some(right)) => Some(job.merge(left, right)),
        (left, right) => left.or(right),
    }
}

impl<J: LoopBody> Body for J {
    fn participate(&self, attend: &mut dyn FnMut(&mut dyn Participant)) {
        attend(&mut Member::new(self, J::Local::default(), None));
    }

    unsafe fn discard(&self, positions: Range<usize>) {
        // SAFETY: the caller's duty is the same.
        unsafe { LoopBody::discard(self, positions) }
    }

    fn items_in(&self, positions: Range<usize>) -> usize {
        LoopBody::items_in(self, positions)
    }

    fn while_shared(&self, threads: usize, op: &mut dyn FnMut()) {
        LoopBody::while_shared(self, threads, op);
    }

    fn run_layout(&self) -> Option<Layout> {
        J::MERGES.then(Layout::new::<Run<Option<J::Partial>>>)
    }
}
