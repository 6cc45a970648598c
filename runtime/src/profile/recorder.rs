//! Takes down what a pool tells of its threads.

use std::cell::Cell;
use std::io;
use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, MutexGuard};

use granule_platform_std::fork::{ForkMutex, Rank};
use granule_scheduler::platform::{ThreadUsage, Usage};
use granule_scheduler::raw::{Span, Tracer};

use super::Report;
use super::environment::{self, Destination};
use super::records::Records;
use super::trace::{self, Event, MOST_EVENTS, Track};
use crate::exit::ExitHook;
use crate::native::Native;

/// A thread's CPU time costs a system call, so a busy thread reads it this many nanoseconds apart.
const USAGE_INTERVAL: u64 = 1_000_000;

/// Every atomic here is `Relaxed`: none publishes anything, and the by_thread have locks.
pub(crate) struct Recorder {
    /// By thread index.
    by_thread: Box<[ForkMutex<Records>]>,
    /// Unique in the process, and new whenever recording starts, so that CPU time never spans a pause.
    period: AtomicUsize,
    keeps_events: AtomicBool,
    /// How many events there have been, kept or not.
    events: AtomicUsize,
    /// Where `GRANULE_PROFILE` wants the profile, if anywhere.
    destination: Option<Arc<Destination>>,
}

/// The last reading of this thread's CPU time.
#[derive(Clone, Copy)]
struct Reading {
    period: usize,
    thread: usize,
    at: u64,
    usage: Usage,
}

thread_local! {
    static READING: Cell<Option<Reading>> = const { Cell::new(None) };
    /// Tells apart the timelines of callers, who share an index.
    static SERIAL: usize = unique();
}

fn unique() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Recorder {
    /// For a pool of `threads`. If `GRANULE_PROFILE` asks for a profile, this one is to be part of it.
    pub(crate) fn for_pool(threads: usize) -> Arc<Self> {
        let destination = environment::destination();
        Arc::new(Self {
            by_thread: (0..threads).map(|_| ForkMutex::new(Rank::Inner, Records::default())).collect(),
            period: AtomicUsize::new(unique()),
            keeps_events: AtomicBool::new(destination.as_ref().is_some_and(|to| to.wants_events())),
            events: AtomicUsize::new(0),
            destination,
        })
    }

    pub(crate) fn serves_environment(&self) -> bool {
        self.destination.is_some()
    }

    /// When the pool is dropped, or else at exit.
    pub(crate) fn hand_to_environment(&self) {
        if let Some(destination) = self.destination.as_ref().filter(|to| to.is_ours()) {
            self.settle_usage();
            let by_thread: Vec<_> =
                self.lock_all().iter_mut().map(|records| mem::take(&mut **records)).collect();
            let kept: usize = by_thread.iter().map(|records| records.events.len()).sum();
            destination.take(by_thread, self.events.swap(0, Relaxed).saturating_sub(kept));
        }
    }

    pub(super) fn keep_events(&self) {
        self.keeps_events.store(true, Relaxed);
    }

    pub(super) fn begin_period(&self) {
        self.period.store(unique(), Relaxed);
    }

    pub(super) fn clear(&self) {
        let mut by_thread = self.lock_all();
        by_thread.iter_mut().for_each(|records| **records = Records::default());
        self.events.store(0, Relaxed);
        self.begin_period();
    }

    pub(super) fn report(&self) -> Report {
        Report::of(self.lock_all().iter().map(|records| &**records))
    }

    pub(super) fn write_trace(&self, writer: &mut dyn io::Write) -> io::Result<()> {
        // Copied, since the writer is the user's code and may run loops.
        let events: Vec<Event> =
            self.lock_all().iter().flat_map(|records| &records.events).cloned().collect();
        trace::write(writer, &events, self.events.load(Relaxed).saturating_sub(events.len()))
    }

    /// Brings the calling thread's CPU time up to date, if it has worked for this pool.
    pub(super) fn settle_usage(&self) {
        if let Some(last) = READING.get().filter(|last| last.period == self.period.load(Relaxed)) {
            self.read_usage(last.thread, self.now(), true);
        }
    }

    fn read_usage(&self, thread: usize, now: u64, is_due: bool) {
        let period = self.period.load(Relaxed);
        let last = READING.get().filter(|last| last.period == period && last.thread == thread);
        if !is_due && last.is_some_and(|last| now.saturating_sub(last.at) < USAGE_INTERVAL) {
            return;
        }
        let Some(usage) = Native::default().thread_usage() else { return };
        READING.set(Some(Reading { period, thread, at: now, usage }));
        let before = last.map_or(usage, |last| last.usage);
        let used =
            Usage::new(usage.user.saturating_sub(before.user), usage.system.saturating_sub(before.system));
        self.records(thread).add_usage(used);
    }

    fn has_room_for_event(&self) -> bool {
        self.keeps_events.load(Relaxed) && self.events.fetch_add(1, Relaxed) < MOST_EVENTS
    }

    fn records(&self, thread: usize) -> MutexGuard<'_, Records> {
        self.by_thread[thread].lock()
    }

    fn lock_all(&self) -> Vec<MutexGuard<'_, Records>> {
        (0..self.by_thread.len()).map(|thread| self.records(thread)).collect()
    }
}

impl ExitHook for Recorder {
    fn at_exit(&self) {
        self.hand_to_environment();
    }
}

impl Tracer for Recorder {
    fn now(&self) -> u64 {
        // One for all pools, whose events may share a trace.
        granule_platform_std::steady_time().as_nanos() as u64
    }

    fn check_in(&self, thread: usize, will_sleep: bool) {
        if will_sleep || READING.get().is_none_or(|last| last.period != self.period.load(Relaxed)) {
            self.read_usage(thread, self.now(), true);
        }
    }

    fn record(&self, span: &Span<'_>) {
        self.read_usage(span.thread, span.end, false);
        let mut records = self.records(span.thread);
        let label = records.add(span);
        if self.has_room_for_event() {
            let track =
                Track::Thread { index: span.thread as u32, serial: SERIAL.with(|&serial| serial as u32) };
            let event =
                Event { name: Arc::clone(label), track, start: span.start, end: span.end, items: span.items };
            records.events.push(event);
        }
    }

    fn record_span(&self, track: &str, name: &str, start: u64, end: u64) {
        if self.has_room_for_event() {
            let event = Event { name: name.into(), track: Track::Named(track.into()), start, end, items: 1 };
            self.records(0).events.push(event);
        }
    }
}
