//! The start of every loop, and the whole of a tiny one. This is inlined into the user's code.

use core::panic::Location;

use super::job::Member;
use super::shortcut::Shortcut;
use super::site::{Origin, Site};
use super::{COMPACT, LoopBody, RawPool, Remaining, ThreadContext, compact, measured};
use crate::chunk::{Limits, Schedule};
use crate::unwind::after_dropping;

/// Says which pool a loop runs on.
///
/// # Safety
///
/// `with_context` and `in_turn` run or drop each closure before they return or unwind, as it may own a part of a
/// slice.
pub unsafe trait PoolLocator: Copy + Send + Sync {
    /// Calls `op` with the pool made current on this thread, or with `None` to run inline.
    fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R;

    /// The pool's clock. A handle that knows the platform can save the indirect call.
    #[inline]
    fn now(self, context: ThreadContext<'_>) -> u64 {
        context.now().0
    }

    /// Counts a `join`, and says whether it may run as two plain calls. A handle that knows where the thread's
    /// state is can save finding the pool.
    #[inline]
    fn skips_join(self) -> bool {
        self.with_context(|context| context.is_none_or(|context| super::skips_join(context.local)))
    }

    /// Pauses a thread that has failed so many times to get what another thread of the pool holds.
    #[inline]
    fn back_off(self, failures: u32) {
        self.with_context(|context| match context {
            Some(context) => crate::sync::back_off(context.pool.platform, failures),
            None => core::hint::spin_loop(),
        });
    }

    /// Calls `a` and then `b`. A handle that can catch a panic of `a` calls `b` even then.
    #[inline]
    fn join_sequentially<RA, RB>(self, a: impl FnOnce() -> RA, b: impl FnOnce() -> RB) -> (RA, RB) {
        (a(), b())
    }
}

// SAFETY: `with_context` leaks no closure, and `in_turn` is the default.
unsafe impl PoolLocator for &RawPool<'_> {
    fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
        let Some(local) = self.local() else { return op(None) };
        super::with_context(local, |current| match current {
            Some(current) if current.pool.is(self) => op(Some(current)),
            _ => local.enter(self, 0, |context| op(Some(context))),
        })
    }
}

/// What the user has asked of a loop.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How it may be cut.
    pub limits: Limits,
    /// Its name.
    pub site: Option<&'static Site>,
}

impl Options {
    /// Nothing asked.
    pub const NONE: Self = Self { limits: Limits::NONE, site: None };

    /// Both sets; where they conflict, `later` wins.
    #[inline]
    pub fn and(self, later: Self) -> Self {
        Self { limits: self.limits.and(later.limits), site: later.site.or(self.site) }
    }
}

/// A loop's pool, its place in the source and its options.
#[derive(Clone, Copy)]
pub struct CallSite<H> {
    /// Finds the pool.
    pub pool: H,
    pub(super) location: &'static Location<'static>,
    /// What the user has asked of the loop.
    pub options: Options,
}

impl<H: PoolLocator> CallSite<H> {
    /// A loop at the caller's location.
    #[inline]
    #[track_caller]
    pub fn here(handle: H) -> Self {
        Self { pool: handle, location: Location::caller(), options: Options::NONE }
    }

    /// Adds the options of an `earlier` stage of the chain.
    #[inline]
    pub fn with(self, earlier: Options) -> Self {
        Self { options: earlier.and(self.options), ..self }
    }

    /// The same place and pool, for a loop that this one starts.
    #[inline]
    pub fn without_options(self) -> Self {
        Self { options: Options::NONE, ..self }
    }

    /// For a loop over something other than the items to which the user's bounds apply.
    #[inline]
    pub fn keeping_name_and_schedule(self) -> Self {
        let limits = Limits::scheduled(self.options.limits.schedule());
        Self { options: Options { limits, ..self.options }, ..self }
    }

    #[inline]
    pub(super) fn origin<Body>(self) -> Origin {
        Origin::of::<Body>(self.location, self.options.site)
    }
}

/// Runs `job`.
///
/// # Safety
///
/// The job's positions are `0..len`, and none has been used.
#[inline]
pub unsafe fn run<H: PoolLocator, J: LoopBody>(call: CallSite<H>, job: &J, len: usize) -> J::Output {
    // SAFETY: the caller's duty.
    let mut unrun = unsafe { Remaining::new(job, 0..len) };
    let (origin, limits) = (call.origin::<J>(), call.options.limits);
    if COMPACT {
        let mut caller = Member::new(job, J::Local::default(), None);
        // SAFETY: no position has been used.
        unsafe { compact::run(call.pool, origin, &mut unrun.task(&mut caller, limits)) };
        drop(unrun);
        let output = caller.conclude();
        return after_dropping(caller, output);
    }
    call.pool.with_context(move |context| {
        let (mut local, mut part) = (J::Local::default(), None);
        if !limits.cuts(len)
            && limits.schedule() == Schedule::Auto
            && let Some(mut shortcut) = Shortcut::open(call.pool, context, origin, len)
        {
            let first = unrun.take(shortcut.first_piece(limits, len));
            let more = |flow| shortcut.goes_on(call.pool, flow).then(|| unrun.take(len));
            // SAFETY: the pieces are taken from the front of `unrun`.
            let whole = unsafe { job.run(&mut local, first, more) };
            if !shortcut.has_failed() {
                drop(unrun);
                let output = job.conclude(&mut local, whole);
                return after_dropping(local, output);
            }
            part = Some(whole);
        }
        // Moved, so that the path above can keep them in registers.
        let (mut caller, mut unrun) = (Member::new(job, local, part), { unrun });
        // SAFETY: `caller` has run exactly the positions before `unrun`.
        unsafe { measured::run(context, origin, unrun.task(&mut caller, limits)) };
        drop(unrun);
        let output = caller.conclude();
        after_dropping(caller, output)
    })
}
