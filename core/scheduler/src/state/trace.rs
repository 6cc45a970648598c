//! Tells a profiler what each thread did.
//!
//! While a pool is traced, no loop takes the fast path. So that path needs no check of its own, and a profile that is
//! switched off costs it nothing.

#![forbid(unsafe_code)]

use super::context::ThreadContext;
use super::pool::RawPool;
use crate::cost::{CostEntry, Origin};
use crate::platform::Nanos;
use crate::sync::{Ordering, fence};

/// Receives what a pool's threads do, on those threads. Times are nanoseconds on its own clock. No method may panic or
/// run a loop.
pub trait Tracer: Send + Sync {
    /// The time.
    fn now(&self) -> u64;

    /// The thread with this index begins a span; or, if it `will_park`, has run out of work.
    fn check_in(&self, thread: usize, will_park: bool);

    /// A span has ended.
    fn record(&self, span: &Span);

    /// Something other than a loop, such as a device's task, ran on the timeline called `track`.
    fn record_span(&self, track: &str, name: &str, start: u64, end: u64);
}

/// One thread's part in one loop, `join` or scope.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// Where the work was started.
    pub origin: Origin,
    /// The thread's index.
    pub thread: usize,
    /// What the thread did.
    pub counts: Counts,
    /// When it began.
    pub start: u64,
    /// When it ended.
    pub end: u64,
    /// The time between, less that spent waiting for other threads.
    pub busy: u64,
    /// That, less the spans within this one.
    pub own: u64,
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

/// What a thread did in one span.
#[derive(Clone, Copy, Debug)]
pub struct Counts {
    /// How it came to the work.
    pub role: Role,
    /// The items or jobs that it ran.
    pub items: usize,
    /// How often it took work from another thread.
    pub steals: usize,
}

impl Counts {
    /// The counts of a caller that ran so many `items`, and stole nothing.
    #[inline]
    pub fn of_caller(items: usize, had_help: bool) -> Self {
        Self { role: if had_help { Role::Leader } else { Role::Alone }, items, steals: 0 }
    }
}

impl<'a> RawPool<'a> {
    /// The tracer, while it is switched on.
    #[inline]
    pub fn tracer(&self) -> Option<&'a dyn Tracer> {
        // Only a heap pool can have one, and testing the feature spares the others the code.
        self.tracer.filter(|_| cfg!(feature = "alloc") && self.shared.is_tracing.get() != 0)
    }

    /// Switches the pool's tracer on or off.
    pub fn set_tracing(&self, is_on: bool) {
        self.shared.is_tracing.set(is_on.into());
        if is_on {
            // Pairs with the fence of `confirm_fast_path`: either we end what that confirms, or it sees the switch.
            fence(Ordering::SeqCst);
            self.costs().0.iter().for_each(|entry| entry.end_fast_path());
        }
    }

    /// After `entry` has been given a budget for the fast path: takes that away again if the pool is traced.
    pub(crate) fn confirm_fast_path(&self, entry: &CostEntry) {
        // Pairs with the fence of `set_tracing`.
        fence(Ordering::SeqCst);
        if self.tracer().is_some() {
            entry.end_fast_path();
        }
    }
}

impl ThreadContext<'_> {
    /// Calls `op` as a span of the work that was started at `origin`, and reports the counts that it returns.
    #[inline(always)]
    pub fn traced<R>(self, origin: Origin, op: impl FnOnce() -> (R, Counts)) -> R {
        let interval = self.pool.tracer().map(|tracer| Interval::begin(self, tracer));
        let (result, counts) = op();
        interval.inspect(|interval| interval.end_span(origin, counts));
        result
    }

    /// Calls `wait`, whose time is not counted as the busy time of the enclosing spans.
    #[inline]
    pub(crate) fn traced_wait(self, wait: impl FnOnce()) {
        let interval = self.pool.tracer().map(|tracer| Interval::begin(self, tracer));
        wait();
        let waits = &self.local.traced_waits;
        interval.inspect(|interval| waits.set(waits.get() + interval.end().1));
    }
}

/// A span or a wait that is in progress on a traced pool.
struct Interval<'a> {
    context: ThreadContext<'a>,
    tracer: &'a dyn Tracer,
    start: Nanos,
    /// The thread's running totals at the start.
    waits_before: Nanos,
    time_before: Nanos,
}

impl<'a> Interval<'a> {
    #[cold]
    fn begin(context: ThreadContext<'a>, tracer: &'a dyn Tracer) -> Self {
        tracer.check_in(context.index(), false);
        let (waits_before, time_before) = (context.local.traced_waits.get(), context.local.traced_time.get());
        Self { context, tracer, start: tracer.now(), waits_before, time_before }
    }

    /// Returns the end, and the time up to it that belongs to no inner interval.
    #[cold]
    fn end(&self) -> (Nanos, Nanos) {
        let end = self.tracer.now().max(self.start);
        let inner =
            self.context.local.traced_time.replace(self.time_before + (end - self.start)) - self.time_before;
        (end, (end - self.start).saturating_sub(inner))
    }

    #[cold]
    fn end_span(&self, origin: Origin, counts: Counts) {
        let (start, (end, own)) = (self.start, self.end());
        let busy = (end - start).saturating_sub(self.context.local.traced_waits.get() - self.waits_before);
        let thread = self.context.index();
        self.tracer.record(&Span { origin, thread, counts, start, end, busy, own });
    }
}
