//! A loop's body. It is typed on the fast path, so that it can be inlined. Everywhere else it is a trait object, so
//! that the scheduler is compiled once and not for each loop.

use core::alloc::Layout;
use core::ops::Range;

use super::rest::{Rest, Runner};
use super::results::{PartialResult, PartialResults};
use crate::chunk::{Limits, take_front};
use crate::policy::{self, IfWatches};
use crate::state::ThreadContext;

/// Whether a loop should go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// Carry on.
    Continue,
    /// Later indices no longer matter, but earlier ones do.
    SkipLater,
    /// No other index matters.
    Stop,
}

/// A loop over indices. The scheduler gives each index to `run` or to `discard`, exactly once; until then the index is
/// *unused*. Each thread folds ranges of consecutive indices into partial results, which are merged in index order.
pub trait LoopBody: Sync {
    /// What one thread keeps from range to range. It stays on that thread.
    type Local: Default;
    /// The result of a range.
    type Partial: Send;
    /// The result of the loop.
    type Output;
    /// If false, partial results carry nothing and are dropped unmerged.
    const MERGES: bool;
    /// Whether `run` may panic. If so, a shared loop has short chunks, so that its other threads soon stop too.
    const MAY_UNWIND: bool = cfg!(panic = "unwind");

    /// Runs the chunk `first`, and then each that `next` gives. The body pulls its chunks so that a range's accumulator
    /// lives in one function, where the optimiser knows as much about it as in a plain loop.
    ///
    /// # Safety
    ///
    /// The chunks are consecutive, and their indices are the loop's and unused. Once given, they are used up even if
    /// this panics.
    unsafe fn run(&self, local: &mut Self::Local, first: Range<usize>, next: impl NextChunk)
    -> Self::Partial;

    /// Drops whatever some indices own, without running them.
    ///
    /// # Safety
    ///
    /// The indices are the loop's and unused. They are used up even if this panics.
    unsafe fn discard(&self, _indices: Range<usize>) {}

    /// Joins the results of two adjacent ranges.
    fn merge(&self, left: Self::Partial, right: Self::Partial) -> Self::Partial;

    /// How many items some indices stand for, in a profile.
    fn items_in(&self, indices: Range<usize>) -> usize {
        indices.len()
    }

    /// Calls `op` once. While it runs, up to so many threads may use this body at once. At other times one does, or more if
    /// the caller's rest has been stolen. So a body can make here what each other thread will need.
    #[inline]
    fn while_shared(&self, _threads: usize, op: &mut dyn FnMut()) {
        op();
    }

    /// The result of a loop whose partial results merged into `whole`.
    fn conclude(&self, local: &mut Self::Local, whole: Self::Partial) -> Self::Output;
}

/// Is told how the last chunk of a range went, and gives the next.
pub trait NextChunk: FnMut(Flow) -> Option<Range<usize>> {}

impl<F: FnMut(Flow) -> Option<Range<usize>>> NextChunk for F {}

/// A [`NextChunk`] as a trait object. A `dyn FnMut` would put a second copy of each closure in firmware, for
/// `call_once`.
pub(super) trait DynNextChunk {
    fn call(&mut self, flow: Flow) -> Option<Range<usize>>;
}

impl<F: NextChunk> DynNextChunk for F {
    fn call(&mut self, flow: Flow) -> Option<Range<usize>> {
        self(flow)
    }
}

/// Owns some unused indices, and discards those that are left when a loop stops early or panics.
pub struct Remaining<'a, B: LoopBody> {
    pub(super) body: &'a B,
    pub(super) indices: Range<usize>,
}

impl<'a, B: LoopBody> Remaining<'a, B> {
    /// Takes ownership of `indices`.
    ///
    /// # Safety
    ///
    /// The indices are the loop's and unused, and nothing else will use them.
    #[inline]
    pub unsafe fn new(body: &'a B, indices: Range<usize>) -> Self {
        Self { body, indices }
    }

    /// Gives up the first `len` indices, or all if there are fewer.
    #[inline]
    pub fn take(&mut self, len: usize) -> Range<usize> {
        take_front(&mut self.indices, len)
    }
}

impl<B: LoopBody> Drop for Remaining<'_, B> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: indices leave this range as they are given out, so those that are left are unused.
        unsafe { LoopBody::discard(self.body, self.indices.clone()) }
    }
}

/// A loop in progress on its caller.
///
/// Between the functions that are given a cursor, `remaining` holds the indices that no thread has taken yet, and ends at
/// the loop's length. `folder` has run all those before it.
pub(super) struct LoopCursor<'a> {
    pub(super) body: &'a dyn DynLoopBody,
    pub(super) folder: &'a mut dyn DynFolder,
    pub(super) remaining: &'a mut Range<usize>,
    pub(super) limits: Limits,
    pub(super) runner: IfWatches<Runner<'a>>,
}

impl<'a> LoopCursor<'a> {
    /// If the caller is a thief: the rest that it took. The folder has then run only the indices from its start.
    #[inline(always)]
    pub(super) fn stolen(&self) -> Option<&'a Rest<'a>> {
        if let Some(&Runner::Thief(rest)) = self.runner.get() { Some(rest) } else { None }
    }

    /// How many items `indices` stand for, if a tracer wants to know.
    pub(super) fn items_in(&self, context: ThreadContext<'_>, indices: Range<usize>) -> usize {
        context.pool.tracer().map_or(0, |_| self.body.items_in(indices))
    }
}

/// A [`LoopBody`] as a trait object. Its methods are those of the same name there.
pub(super) trait DynLoopBody: Sync {
    /// Calls `op` with a new folder, and drops that.
    fn with_folder(&self, op: &mut dyn FnMut(&mut dyn DynFolder));

    /// # Safety
    ///
    /// The indices are the loop's and unused.
    unsafe fn discard(&self, indices: Range<usize>);

    fn items_in(&self, indices: Range<usize>) -> usize;

    fn while_shared(&self, threads: usize, op: &mut dyn FnMut());

    /// The layout of an element of the loop's `PartialResults`, if partial results are merged.
    fn result_layout(&self) -> Option<Layout>;

    fn may_unwind(&self) -> bool;
}

/// A [`Folder`] as a trait object.
pub(super) trait DynFolder {
    /// Folds more chunks into the current range.
    ///
    /// # Safety
    ///
    /// As for [`LoopBody::run`]; and the chunks follow those run since the last `deposit`.
    unsafe fn run(&mut self, first: Range<usize>, next: &mut dyn DynNextChunk);

    /// Ends the current range, which is `range`, and hands its result to `results`.
    ///
    /// # Safety
    ///
    /// `results` was made for this body's `result_layout`, and is `None` only if that is.
    unsafe fn deposit(&mut self, results: Option<&PartialResults<'_>>, range: Range<usize>);

    /// Empties `results`, and keeps the result of the whole loop.
    ///
    /// # Safety
    ///
    /// `results` was made for this body's `result_layout`.
    unsafe fn gather(&mut self, results: &PartialResults<'_>);

    /// Ends the current range, and leaves its result in `later`.
    ///
    /// # Safety
    ///
    /// `later` is a `LaterResult::place` for this body, which no other thread uses meanwhile.
    unsafe fn move_result_to(&mut self, later: *mut ());

    /// Calls `wait` with this folder between two ranges, and then extends the current range by the result in `later`.
    ///
    /// # Safety
    ///
    /// `later` is a `LaterResult::place` for this body, which no other thread uses once `wait` has returned.
    unsafe fn merge_later(&mut self, later: *mut (), wait: &mut dyn FnMut(&mut dyn DynFolder));
}

/// One thread's state in one loop.
pub(super) struct Folder<'a, B: LoopBody> {
    pub(super) body: &'a B,
    pub(super) local: B::Local,
    /// The result of the current range so far.
    pub(super) partial: Option<B::Partial>,
}

impl<'a, B: LoopBody> Folder<'a, B> {
    #[inline]
    pub(super) fn fresh(body: &'a B) -> Self {
        Self { body, local: B::Local::default(), partial: None }
    }
}

impl<B: LoopBody> DynFolder for Folder<'_, B> {
    unsafe fn run(&mut self, first: Range<usize>, next: &mut dyn DynNextChunk) {
        // SAFETY: our own contract says that the chunks are consecutive and unused.
        let partial = unsafe { self.body.run(&mut self.local, first, |flow| next.call(flow)) };
        self.partial = merge_present(self.body, self.partial.take(), Some(partial));
    }

    unsafe fn deposit(&mut self, results: Option<&PartialResults<'_>>, range: Range<usize>) {
        if let Some(results) = results.filter(|_| B::MERGES) {
            let result = PartialResult { range, value: self.partial.take() };
            // SAFETY: `result_layout` is that of this type of result.
            unsafe { results.deposit(result, |left, right| merge_present(self.body, left, right)) };
        }
    }

    unsafe fn gather(&mut self, results: &PartialResults<'_>) {
        // More than one result is left only after a panic, when all are to be dropped.
        while B::MERGES
            // SAFETY: `result_layout` is that of this type of result.
            && let Some(result) = unsafe { results.pop::<Option<B::Partial>>() }
        {
            self.partial = result.value;
        }
    }

    unsafe fn move_result_to(&mut self, later: *mut ()) {
        if policy::WATCHES {
            // SAFETY: the place holds this type, and is ours.
            unsafe { *later.cast() = self.partial.take() };
        }
    }

    unsafe fn merge_later(&mut self, later: *mut (), wait: &mut dyn FnMut(&mut dyn DynFolder)) {
        if policy::WATCHES {
            let earlier = self.partial.take();
            wait(self);
            // SAFETY: the place holds this type, and is ours now.
            let later = unsafe { (*later.cast::<Option<B::Partial>>()).take() };
            self.partial =
                if B::MERGES { merge_present(self.body, earlier, later) } else { earlier.or(later) };
        }
    }
}

/// Merges two results, where a range whose indices were all discarded has none.
fn merge_present<B: LoopBody>(
    body: &B,
    left: Option<B::Partial>,
    right: Option<B::Partial>,
) -> Option<B::Partial> {
    match (left, right) {
        (Some(left), Some(right)) => Some(body.merge(left, right)),
        (left, right) => left.or(right),
    }
}

impl<B: LoopBody> DynLoopBody for B {
    fn with_folder(&self, op: &mut dyn FnMut(&mut dyn DynFolder)) {
        op(&mut Folder::fresh(self));
    }

    unsafe fn discard(&self, indices: Range<usize>) {
        // SAFETY: our own contract says that the indices are unused.
        unsafe { LoopBody::discard(self, indices) }
    }

    fn items_in(&self, indices: Range<usize>) -> usize {
        LoopBody::items_in(self, indices)
    }

    fn while_shared(&self, threads: usize, op: &mut dyn FnMut()) {
        LoopBody::while_shared(self, threads, op);
    }

    fn result_layout(&self) -> Option<Layout> {
        B::MERGES.then(Layout::new::<PartialResult<Option<B::Partial>>>)
    }

    fn may_unwind(&self) -> bool {
        B::MAY_UNWIND
    }
}
