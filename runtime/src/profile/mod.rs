//! The profiler. `granule::profile` has the users' introduction.
//!
//! The scheduler tells each pool's `Recorder` of every span: one thread's part in one loop, `join` or scope. The
//! recorder adds the span to that thread's `Records`. A [`Report`] or a trace is made from those on request, or at exit
//! if `GRANULE_PROFILE` asks for one.

mod environment;
mod label;
mod recorder;
mod records;
mod report;
mod trace;

use std::sync::Arc;
use std::{fmt, io};

use granule_platform_std::System;
use granule_scheduler::raw::{HeapPool, RawPool};

pub use self::label::of_join_in_rayon as label_of_join_in_rayon;
use self::recorder::Recorder;
pub use self::report::{Report, SiteReport, SiteWorkerReport, WorkerReport};
use crate::exit;

/// A pool's ownership of its recorder. Dropping it adds the records to the profile that `GRANULE_PROFILE` asks for.
pub(crate) struct Recording(Arc<Recorder>);

impl Recording {
    /// Gives `storage` a recorder for `threads` threads, and switches it on if `GRANULE_PROFILE` says so.
    pub(crate) fn attach(storage: &mut HeapPool, system: Arc<dyn System>, threads: usize) -> Self {
        let recorder = Arc::new(Recorder::new(system, threads));
        storage.set_tracer(recorder.clone());
        if recorder.is_in_process_profile() {
            storage.pool().set_tracing(true);
            exit::register(Arc::<Recorder>::downgrade(&recorder));
        }
        Self(recorder)
    }

    #[inline]
    pub(crate) fn profiler<'a>(&'a self, pool: RawPool<'a>) -> Profiler<'a> {
        Profiler { pool, recorder: &self.0 }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.0.flush();
    }
}

/// Switches a pool's profile on and off, and reads it. Made by `ThreadPool::profiler`.
///
/// While it is off it costs nothing. While it is on, each loop takes some 200 ns longer. A loop counts if the
/// profile was on when it began, and once it has returned.
#[derive(Clone, Copy)]
pub struct Profiler<'a> {
    pool: RawPool<'a>,
    recorder: &'a Recorder,
}

impl Profiler<'_> {
    /// Switches the profile on, from nothing.
    #[inline]
    pub fn start(&self) {
        self.reset();
        self.resume();
    }

    /// Like [`start`](Self::start), and keeps each thread's timeline too, for [`write_trace`](Self::write_trace).
    #[inline]
    pub fn start_tracing(&self) {
        self.recorder.keep_events();
        self.start();
    }

    /// Switches the profile off, and keeps what it holds.
    #[inline]
    pub fn pause(&self) {
        self.update_usage();
        self.pool.set_tracing(false);
    }

    /// Switches the profile on, adding to what it holds.
    #[inline]
    pub fn resume(&self) {
        if !self.is_running() {
            self.recorder.begin_period();
            self.pool.set_tracing(true);
        }
    }

    /// Forgets what the profile holds. It stays on or off.
    #[inline]
    pub fn reset(&self) {
        self.recorder.clear();
    }

    /// Whether the profile is on.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.pool.tracer().is_some()
    }

    /// What the profile holds.
    #[inline]
    pub fn report(&self) -> Report {
        self.update_usage();
        self.recorder.report()
    }

    /// Writes the timelines in the Trace Event Format, which Perfetto and `chrome://tracing` open. A trace
    /// holds the first 500,000 slices, in about 30 MB of memory, and says how many more there were.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn write_trace(&self, writer: impl io::Write) -> io::Result<()> {
        self.recorder.write_trace(io::BufWriter::new(writer))
    }

    #[inline]
    fn update_usage(&self) {
        if self.is_running() {
            self.recorder.update_own_usage();
        }
    }
}

impl fmt::Debug for Profiler<'_> {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("is_running", &self.is_running()).finish_non_exhaustive()
    }
}
