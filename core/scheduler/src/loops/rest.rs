//! Keeps the rest of a loop within other threads' reach while its caller runs one part.
//!
//! Before each part the caller offers the indices after it, and afterwards it takes them back. A thief that gets them
//! shares them as a loop of its own, of which nothing is known, and leaves the result for the caller. The caller ends
//! its part, helps the thief, and merges the two results.
//!
//! If the thief finds no loop slot, it runs the rest alone. It offers the last few items in turn, as they may wait for each
//! other; offering more would nest without bound.
//!
//! The last part offers an empty rest, so that the watcher notices if that part alone is slow.

use core::cell::{Cell, UnsafeCell};
use core::ops::Range;
use core::ptr::{self, NonNull};

use super::body::{DynFolder, DynLoopBody, Flow, LoopCursor};
use crate::chunk::Limits;
use crate::cost::Origin;
use crate::offer::StackJob;
use crate::platform::Nanos;
use crate::policy::IfWatches;
use crate::queue::{Popped, Position};
use crate::state::{Job, QueueGuard, ThreadContext};
use crate::sync::RelaxedU32;

/// Where a thief leaves the result of the rest. The caller makes it before the `Rest`, and so drops it after that.
pub(super) struct LaterResult<T>(UnsafeCell<Option<T>>);

impl<T> LaterResult<T> {
    #[inline]
    pub(super) fn none() -> Self {
        Self(UnsafeCell::new(None))
    }

    /// Points to an `Option<T>`.
    #[inline]
    pub(super) fn place(&self) -> *mut () {
        self.0.get().cast()
    }
}

/// Who runs a loop.
#[derive(Clone, Copy)]
pub(super) enum Runner<'a> {
    /// The thread that called it, with a `LaterResult::place` for the body, which holds nothing and outlives this.
    Caller(*mut ()),
    /// The thief of this rest. Until it is done, that rest's place serves its own thieves.
    Thief(&'a Rest<'a>),
}

impl<'a> Runner<'a> {
    /// The rest that the thread has stolen, and the place for the result of one that it offers.
    #[inline(always)]
    fn parts(self) -> (Option<&'a Rest<'a>>, *mut ()) {
        match self {
            Self::Caller(later) => (None, later),
            Self::Thief(rest) => (Some(rest), rest.later),
        }
    }
}

/// The job that stands for the rest of a loop.
#[repr(C)]
pub(super) struct Rest<'a> {
    pub(super) job: StackJob<'a>,
    body: &'a dyn DynLoopBody,
    origin: Origin,
    limits: Limits,
    /// The unused indices. The caller sets the start only while the job is not on its queue.
    pub(super) start: Cell<usize>,
    end: usize,
    /// A `LaterResult::place` for the body.
    later: *mut (),
    /// The rest that this is the rest of, if its caller is a thief.
    outer: Option<&'a Rest<'a>>,
    /// Not 0 once the caller or the thief has stopped the loop. Seeing it late only runs a few more items.
    is_stopped: RelaxedU32,
    /// Whether a thief has the job, and the caller has yet to wait for it. No other thread touches this.
    is_stolen: Cell<bool>,
    /// The caller's folder while it waits for the thief. No other thread touches this.
    folder: Cell<Option<NonNull<dyn DynFolder>>>,
}

// SAFETY: each field says when it changes, and the job's queue orders `start` before a thief's reading. The result that
// goes through `later` is `Send`.
unsafe impl Sync for Rest<'_> {}

impl<'a> Rest<'a> {
    /// The job for a loop that ends at `end`.
    ///
    /// # Safety
    ///
    /// The `runner` is this thread, for this body.
    #[inline(always)]
    pub(super) unsafe fn new(
        owner: &QueueGuard<'a>,
        body: &'a dyn DynLoopBody,
        (origin, limits, end): (Origin, Limits, usize),
        runner: Runner<'a>,
    ) -> Self {
        let (outer, later) = runner.parts();
        let (job, start, folder) = (StackJob::new(owner, run_stolen), Cell::new(end), Cell::new(None));
        Self {
            job,
            body,
            origin,
            limits,
            start,
            end,
            later,
            outer,
            is_stopped: RelaxedU32::new(0),
            is_stolen: Cell::new(false),
            folder,
        }
    }

    /// For its thief and helpers: whether a caller has stopped the loop.
    pub(super) fn is_stopped(&self) -> bool {
        self.is_stopped.get() != 0 || self.outer.is_some_and(Self::is_stopped)
    }

    /// For a helper or a thief: calls `op` with the folder of this rest's caller or an outer one's, if this thread is that
    /// caller and is waiting. A loop makes each thread's state only once, so that thread must not get a new one.
    pub(super) fn with_own_folder(
        &self,
        context: ThreadContext<'_>,
        op: &mut dyn FnMut(Option<&mut dyn DynFolder>),
    ) {
        let is_caller = ptr::eq(context.local, self.job.owner.local);
        match (if is_caller { self.folder.take() } else { None }, self.outer) {
            (Some(mut folder), _) => {
                // SAFETY: this thread is the caller, so it set the pointer in `RestGuard::finish`, further up this stack.
                // That call does not use the folder while it waits, and the pointer has just been taken.
                op(Some(unsafe { folder.as_mut() }));
                self.folder.set(Some(folder));
            }
            (None, Some(outer)) => outer.with_own_folder(context, op),
            (None, None) => op(None),
        }
    }
}

/// # Safety
///
/// `job` points to a `Rest` that this thread has taken from a queue of the context's pool.
// This is compiled into the user's crate, whose loops then have its address without reading a table on another page.
#[inline]
unsafe fn run_stolen(job: Job, context: ThreadContext<'_>) {
    // SAFETY: the contract is the same.
    unsafe { share_stolen(job, context) }
}

/// # Safety
///
/// As `run_stolen`.
#[inline(never)]
unsafe fn share_stolen(job: Job, context: ThreadContext<'_>) {
    let mut run = || {
        // SAFETY: the caller waits until this has returned.
        let rest = unsafe { job.0.cast::<Rest<'_>>().as_ref() };
        let (body, limits, later) = (rest.body, rest.limits, rest.later);
        let mut remaining = DiscardOnDrop(body, rest.start.get()..rest.end);
        if remaining.1.is_empty() {
            return;
        }
        let mut finish = |folder: &mut dyn DynFolder| {
            let runner = IfWatches::new(|| Some(Runner::Thief(rest)));
            let mut cursor = LoopCursor { body, folder, remaining: &mut remaining.1, limits, runner };
            if super::adaptive::run_stolen(context, rest.origin, &mut cursor) {
                rest.is_stopped.set(1);
            }
            // SAFETY: the place is for this body, and the caller leaves it to us until the job is done.
            unsafe { folder.move_result_to(later) };
        };
        rest.with_own_folder(context, &mut |own| match own {
            Some(folder) => finish(folder),
            None => body.with_folder(&mut finish),
        });
    };
    // SAFETY: a `Rest` starts with a `StackJob`, and the job is ours.
    unsafe { StackJob::run_stolen(job, context, None, &mut run) }
}

/// Owns the unused indices of a rest.
struct DiscardOnDrop<'a>(&'a dyn DynLoopBody, Range<usize>);

impl Drop for DiscardOnDrop<'_> {
    fn drop(&mut self) {
        // SAFETY: this is made only by the one thread that has the job, and indices leave it as they run.
        unsafe { self.0.discard(self.1.clone()) }
    }
}

/// A caller's ownership of a `Rest` and of its indices. If it is dropped, as when the caller unwinds, it discards them, or
/// stops their thief and waits for that.
pub(super) struct RestGuard<'a>(&'a Rest<'a>);

impl<'a> RestGuard<'a> {
    /// # Safety
    ///
    /// The result is not leaked, and the guard that `rest` was made for outlives it.
    #[inline(always)]
    pub(super) unsafe fn new(rest: &'a Rest<'a>) -> Self {
        Self(rest)
    }

    /// Offers the indices from `start` on, and returns the job's position unless the queue is full.
    ///
    /// # Safety
    ///
    /// The indices are unused, and nothing else will use them. The job is neither on the queue nor stolen.
    #[inline(always)]
    pub(super) unsafe fn push(&self, start: usize) -> Option<Position> {
        self.0.start.set(start);
        // SAFETY: a `Rest` starts with its `StackJob`. It is borrowed until `drop`, which pops it and waits for a thief.
        unsafe { self.0.job.push(self.0) }
    }

    /// The caller's context, and the loop's site and limits.
    pub(super) fn call(&self) -> (ThreadContext<'a>, Origin, Limits) {
        (self.0.job.owner, self.0.origin, self.0.limits)
    }

    /// As `StackJob::pop`.
    pub(super) fn pop(&self) -> Option<Popped> {
        self.0.job.pop().inspect(|&popped| self.0.is_stolen.set(popped == Popped::Stolen))
    }

    /// Gives up the indices that are left.
    ///
    /// # Safety
    ///
    /// The job is neither on the queue nor stolen.
    #[inline(always)]
    pub(super) unsafe fn into_indices(self) -> Range<usize> {
        let Rest { start, end, .. } = core::mem::ManuallyDrop::new(self).0;
        start.get()..*end
    }

    /// Ends the offers, after a last part that gave `flow`. If a thief has the rest, this helps it, and merges its result
    /// into `folder`.
    ///
    /// # Safety
    ///
    /// `folder` is for the loop's body, and has run all the indices before the rest.
    #[inline(never)]
    pub(super) unsafe fn finish(self, folder: &mut dyn DynFolder, flow: Flow) -> Finished {
        let (rest, popped) = (self.0, self.pop());
        // SAFETY: the job has been popped, and a thief is waited for at once.
        let left = unsafe { self.into_indices() };
        if !rest.is_stolen.get() {
            return Finished { left, popped, stolen: None, is_stopped: flow != Flow::Continue };
        }
        if flow != Flow::Continue {
            rest.is_stopped.set(1);
        }
        let mut work = 0;
        let mut wait = |folder: &mut dyn DynFolder| {
            // SAFETY: only the lifetime changes, and the pointer is not used after the wait.
            rest.folder.set(Some(unsafe {
                core::mem::transmute::<&mut dyn DynFolder, NonNull<dyn DynFolder>>(folder)
            }));
            // SAFETY: the job has been stolen.
            let done = unsafe { rest.job.wait(true) };
            work = done.work;
            done.outcome.unwrap_or_else(|panic| rest.job.owner.pool.platform.resume_panic(panic));
        };
        // SAFETY: the place is for the folder's body, and the thief is done with it once `wait` has returned.
        unsafe { folder.merge_later(rest.later, &mut wait) };
        let stolen = Some((left.start, work));
        Finished { left: left.end..left.end, popped, stolen, is_stopped: rest.is_stopped.get() != 0 }
    }
}

/// How a caller's offers ended.
pub(super) struct Finished {
    /// The indices that are still unused.
    pub(super) left: Range<usize>,
    /// What `finish` found, if the job was on the queue and another thread had noticed it.
    pub(super) popped: Option<Popped>,
    /// The index from which a thief has finished the loop, and its work.
    pub(super) stolen: Option<(usize, Nanos)>,
    pub(super) is_stopped: bool,
}

impl Drop for RestGuard<'_> {
    #[cold]
    fn drop(&mut self) {
        let rest = self.0;
        self.pop();
        if !rest.is_stolen.get() {
            return drop(DiscardOnDrop(rest.body, rest.start.get()..rest.end));
        }
        rest.is_stopped.set(1);
        // SAFETY: the job has been stolen, and `finish` has not waited for it. A thread that unwinds runs no other items.
        if let Err(panic) = unsafe { rest.job.wait(false) }.outcome {
            crate::queue::discard_panic(rest.job.owner.pool.platform, panic);
        }
    }
}
