//! Tells a profiler what each thread did.
//!
//! While a pool is observed, no loop takes the shortcut; so that path has no check of its own, and a profile
//! that is switched off costs it nothing.

#![forbid(unsafe_code)]

use core::panic::Location;

use super::site::Origin;
use super::{RawPool, ThreadContext};
use crate::platform::Nanos;
use crate::sync::{Ordering, fence};

/// Receives a pool's doings, on the threads that did them. Times are nanoseconds on its own clock. No method
/// may panic or run a loop.
pub trait Tracer: Send + Sync {
    /// The time.
    fn now(&self) -> u64;

    /// The thread with this index begins a stint; or, if `will_sleep`, has run out of work.
    fn check_in(&self, thread: usize, will_sleep: bool);

    /// A stint has ended.
    fn record(&self, stint: &Span<'_>);

    /// Something other than a loop, such as a device's task, ran on the timeline called `track`.
    fn record_span(&self, track: &str, name: &str, start: u64, end: u64);
}

/// One thread's part in one loop, `join` or scope.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    /// Where the work was started.
    pub location: &'static Location<'static>,
    /// The name of its site.
    pub name: Option<&'a str>,
    /// The thread's index.
    pub thread: usize,
    /// How the thread came to it.
    pub role: Role,
    /// When it began.
    pub start: u64,
    /// When it ended.
    pub end: u64,
    /// The time between, less that spent waiting for other threads.
    pub busy: u64,
    /// That, less the stints within this one.
    pub own: u64,
    /// The items or tasks that the thread ran.
    pub items: usize,
    /// How often it took work from another thread.
    pub steals: usize,
}

/// How a thread came to some work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It started the work and did it alone.
    Alone,
    /// It started the work and had help.
    Leader,
    /// It helped.
    Helper,
}

/// What a thread did in one stint.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) items: usize,
    pub(super) steals: usize,
}

impl<'a> RawPool<'a> {
    /// The observer, while it is switched on.
    #[inline]
    pub fn tracer(&self) -> Option<&'a dyn Tracer> {
        // Only a heap pool can have one, and this spares the others the code.
        self.observer.filter(|_| cfg!(feature = "alloc") && self.shared.observed.get() != 0)
    }

    /// Switches the pool's observer on or off.
    pub fn set_tracing(&self, observed: bool) {
        self.shared.observed.set(observed.into());
        if observed {
            // Pairs with the fence of `allow_inline`: either we clear what that allows, or it sees the switch.
            fence(Ordering::SeqCst);
            self.sites.records().for_each(super::record::Record::forbid_inline);
        }
    }
}

/// A stint, or a wait, in progress on an observed pool.
pub(super) struct Observation<'a> {
    context: ThreadContext<'a>,
    observer: &'a dyn Tracer,
    start: Nanos,
    /// The thread's running totals at the start.
    waited: Nanos,
    accounted: Nanos,
}

impl<'a> Observation<'a> {
    #[inline]
    pub(super) fn begin(context: ThreadContext<'a>) -> Option<Self> {
        context.pool.tracer().map(|observer| Self::begin_for(context, observer))
    }

    #[cold]
    fn begin_for(context: ThreadContext<'a>, observer: &'a dyn Tracer) -> Self {
        observer.check_in(context.index(), false);
        let (waited, accounted) = (context.local.waited.get(), context.local.accounted.get());
        Self { context, observer, start: observer.now(), waited, accounted }
    }

    /// Returns the end, and the time up to it that no inner observation has accounted for.
    fn close(&self) -> (Nanos, Nanos) {
        let end = self.observer.now().max(self.start);
        let inner =
            self.context.local.accounted.replace(self.accounted + (end - self.start)) - self.accounted;
        (end, (end - self.start).saturating_sub(inner))
    }

    #[cold]
    pub(super) fn end(self, origin: Origin, role: Role, Tally { items, steals }: Tally) {
        let (start, (end, own)) = (self.start, self.close());
        let busy = (end - start).saturating_sub(self.context.local.waited.get() - self.waited);
        let (location, name, thread) = (origin.location, origin.name(), self.context.index());
        self.observer.record(&Span { location, name, thread, role, start, end, busy, own, items, steals });
    }

    #[cold]
    pub(super) fn end_wait(self) {
        let waited = &self.context.local.waited;
        waited.set(waited.get() + self.close().1);
    }
}
