//! What a loop, `join` or scope knows of its call: the pool, the place in the source, and the user's options.

use core::panic::Location;

use super::context::{ThreadContext, skips_join, with_context};
use super::current::as_installed;
use super::pool::RawPool;
use crate::chunk::Limits;
use crate::cost::{Origin, Site};
use crate::platform::back_off;

/// Says which pool a loop runs on.
///
/// # Safety
///
/// `with_context` and `join_sequentially` run or drop each closure before they return or unwind, as it may own a part
/// of a slice.
pub unsafe trait PoolLocator: Copy + Send + Sync {
    /// Calls `op` with the pool made current on this thread, or with `None` to run inline.
    fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R;

    /// Counts a `join`, and says whether it may run as two plain calls. A locator that knows where the thread's
    /// state is can save finding the pool.
    #[inline]
    fn skips_join(self) -> bool {
        self.with_context(|context| context.is_none_or(|context| skips_join(context.local)))
    }

    /// Pauses a thread that has failed so many times to get what another thread of the pool holds.
    #[inline]
    fn back_off(self, failures: u32) {
        self.with_context(|context| match context {
            Some(context) => back_off(context.pool.platform, failures),
            None => core::hint::spin_loop(),
        });
    }

    /// Calls `op` with the pool, which it need not make current, or with `None` to run inline.
    #[inline]
    fn with_pool<R>(self, op: impl FnOnce(Option<&RawPool<'_>>) -> R) -> R {
        self.with_context(|context| op(context.map(ThreadContext::pool)))
    }

    /// Calls `a` and then `b`. A locator that can catch a panic of `a` calls `b` even then.
    #[inline]
    fn join_sequentially<RA, RB>(self, a: impl FnOnce() -> RA, b: impl FnOnce() -> RB) -> (RA, RB) {
        (a(), b())
    }
}

// SAFETY: `with_context` leaks no closure, and `join_sequentially` is the default.
unsafe impl PoolLocator for &RawPool<'_> {
    fn with_context<R>(self, op: impl FnOnce(Option<ThreadContext<'_>>) -> R) -> R {
        let Some(local) = self.local() else { return op(None) };
        // A pool that was installed later would get the loops that `op` starts, unless this one is entered again.
        let is_hidden = cfg!(feature = "std") && !local.installed.get().is_null();
        with_context(local, |current| match current {
            Some(current) if current.pool.is(self) && !is_hidden => op(Some(current)),
            _ => ThreadContext::enter(self, local, None, |context| op(Some(context))),
        })
    }

    fn with_pool<R>(self, op: impl FnOnce(Option<&RawPool<'_>>) -> R) -> R {
        op(Some(self))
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
    location: &'static Location<'static>,
    /// What the user has asked of the loop.
    pub options: Options,
}

impl<H: PoolLocator> CallSite<H> {
    /// A loop at the caller's location.
    #[inline]
    #[track_caller]
    pub fn here(pool: H) -> Self {
        Self { pool, location: Location::caller(), options: Options::NONE }
    }

    /// The same call on another `pool`.
    #[inline]
    pub fn on<P>(self, pool: P) -> CallSite<P> {
        CallSite { pool, location: self.location, options: self.options }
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

    /// The site of this call, where `Body` is the type of what it runs.
    #[inline]
    pub fn origin<Body>(self) -> Origin {
        Origin::of::<Body>(self.location, self.options.site)
    }
}

impl RawPool<'_> {
    /// As [`Pool::install`](crate::Pool::install).
    pub fn install<R>(&self, op: impl FnOnce() -> R) -> R {
        self.with_context(|context| as_installed(context, op))
    }
}
