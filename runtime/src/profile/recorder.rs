//! Records the spans that a pool's scheduler reports, and the CPU time of its threads.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::{io, mem};

use granule_platform_std::System;
use granule_platform_std::fork::{ForkMutex, Rank};
use granule_scheduler::platform::Usage;
use granule_scheduler::raw::{Span, Tracer};

use super::environment::ProcessProfile;
use super::records::{Records, Summary};
use super::report::Report;
use super::trace::{self, Event, MOST_EVENTS, Track};
use crate::exit::ExitHook;

/// Reading a thread's CPU time costs a system call, so a busy thread leaves this many nanoseconds between readings.
const USAGE_INTERVAL: u64 = 1_000_000;

/// One pool's profile. Every atomic here is `Relaxed`, as none publishes anything: the records have locks.
pub(super) struct Recorder {
    system: Arc<dyn System>,
    by_thread: Vec<ForkMutex<Records>>,
    /// Identifies a period of recording. It is unique in the process, and new whenever recording starts, so that CPU
    /// time is never counted across a pause.
    period: AtomicUsize,
    keeps_events: AtomicBool,
    /// How many events there have been, kept or not.
    events: AtomicUsize,
    /// The profile that `GRANULE_PROFILE` asks for, which these records are to be part of.
    process_profile: Option<&'static ProcessProfile>,
}

/// A reading of one thread's CPU time.
#[derive(Clone, Copy)]
struct Reading {
    period: usize,
    thread: usize,
    at: u64,
    usage: Usage,
}

thread_local! {
    static LAST_READING: Cell<Option<Reading>> = const { Cell::new(None) };
    /// Tells apart the timelines of callers, who may have the same index. It is 0 until this thread first needs it.
    static SERIAL: Cell<usize> = const { Cell::new(0) };
}

/// A number above 0 that no other call returns.
fn unique() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Relaxed)
}

impl Recorder {
    pub(super) fn new(system: Arc<dyn System>, threads: usize) -> Self {
        let process_profile = ProcessProfile::get();
        let mut by_thread = Vec::with_capacity(threads);
        for _ in 0..threads {
            by_thread.push(ForkMutex::new(Rank::Inner, Records::default()));
        }
        Self {
            system,
            by_thread,
            period: AtomicUsize::new(unique()),
            keeps_events: AtomicBool::new(process_profile.is_some_and(ProcessProfile::wants_events)),
            events: AtomicUsize::new(0),
            process_profile,
        }
    }

    pub(super) fn is_in_process_profile(&self) -> bool {
        self.process_profile.is_some()
    }

    /// Moves the records to the profile that `GRANULE_PROFILE` asks for, if there is one.
    pub(super) fn flush(&self) {
        if let Some(profile) = self.process_profile.filter(|profile| profile.is_of_this_process()) {
            self.update_own_usage();
            for thread in 0..self.by_thread.len() {
                let records = mem::take(&mut *self.by_thread[thread].lock());
                profile.add(thread, records);
            }
        }
    }

    #[inline]
    pub(super) fn keep_events(&self) {
        self.keeps_events.store(true, Relaxed);
    }

    #[inline]
    pub(super) fn begin_period(&self) {
        self.period.store(unique(), Relaxed);
    }

    #[inline]
    pub(super) fn clear(&self) {
        for records in &self.by_thread {
            *records.lock() = Records::default();
        }
        self.events.store(0, Relaxed);
        self.begin_period();
    }

    #[inline]
    pub(super) fn report(&self) -> Report {
        let mut summary = Summary::default();
        for (thread, records) in self.by_thread.iter().enumerate() {
            summary.add(thread, &records.lock());
        }
        summary.into_report()
    }

    pub(super) fn write_trace(&self, writer: impl io::Write) -> io::Result<()> {
        // The events are copied out first, since the writer is the user's code and may run loops.
        let (mut events, mut dropped) = (Vec::new(), 0);
        for records in &self.by_thread {
            let records = records.lock();
            events.extend_from_slice(&records.events);
            dropped += records.dropped_events;
        }
        trace::write(writer, &events, dropped)
    }

    /// Brings the calling thread's CPU time up to date, if it has worked for this pool.
    pub(super) fn update_own_usage(&self) {
        if let Some(last) = self.last_reading() {
            self.read_usage(last.thread, self.now());
        }
    }

    /// The calling thread's last reading, if that was taken in this recorder's current period.
    fn last_reading(&self) -> Option<Reading> {
        LAST_READING.get().filter(|last| last.period == self.period.load(Relaxed))
    }

    /// Adds the CPU time that the calling thread has used since its last reading to the records of index `thread`.
    fn read_usage(&self, thread: usize, now: u64) {
        let Some(usage) = self.system.thread_usage() else { return };
        let before = match self.last_reading() {
            Some(last) if last.thread == thread => last.usage,
            _ => usage,
        };
        LAST_READING.set(Some(Reading { period: self.period.load(Relaxed), thread, at: now, usage }));
        let used =
            Usage::new(usage.user.saturating_sub(before.user), usage.system.saturating_sub(before.system));
        self.by_thread[thread].lock().add_usage(used);
    }

    /// Keeps `event` in `records`, or counts it as dropped if the trace is full.
    fn keep(&self, records: &mut Records, event: Event) {
        if self.events.fetch_add(1, Relaxed) < MOST_EVENTS {
            records.events.push(event);
        } else {
            records.dropped_events += 1;
        }
    }
}

impl ExitHook for Recorder {
    fn at_exit(&self) {
        self.flush();
    }
}

impl Tracer for Recorder {
    fn now(&self) -> u64 {
        // All pools use one clock, as their events may share a trace.
        granule_platform_std::steady_time().as_nanos() as u64
    }

    fn check_in(&self, thread: usize, will_sleep: bool) {
        if will_sleep || self.last_reading().is_none() {
            self.read_usage(thread, self.now());
        }
    }

    fn record(&self, span: &Span) {
        match self.last_reading() {
            Some(last) if last.thread == span.thread && span.end.saturating_sub(last.at) < USAGE_INTERVAL => {
            }
            _ => self.read_usage(span.thread, span.end),
        }
        let mut records = self.by_thread[span.thread].lock();
        let label = records.add(span);
        if self.keeps_events.load(Relaxed) {
            if SERIAL.get() == 0 {
                SERIAL.set(unique());
            }
            let track = Track::Thread { index: span.thread as u32, serial: SERIAL.get() as u32 };
            let event = Event {
                name: Arc::clone(label),
                track,
                start: span.start,
                end: span.end,
                items: span.counts.items,
            };
            self.keep(&mut records, event);
        }
    }

    fn record_span(&self, track: &str, name: &str, start: u64, end: u64) {
        if self.keeps_events.load(Relaxed) {
            let event = Event { name: name.into(), track: Track::Named(track.into()), start, end, items: 1 };
            self.keep(&mut self.by_thread[0].lock(), event);
        }
    }
}
