//! Seeing what a pool did.
//!
//! ```
//! use granule::prelude::*;
//!
//! let pool = granule::ThreadPoolBuilder::new().build()?;
//! pool.profiler().start();
//! pool.install(|| (0..1_000).into_par_iter().sum::<u32>());
//! let report = pool.profiler().report();
//! assert_eq!(report.sites[0].iterations, 1_000);
//! println!("{report}");
//! # Ok::<(), granule::ThreadPoolBuildError>(())
//! ```
//!
//! Without changing the program, `GRANULE_PROFILE=1` prints a report on all its pools at exit, and
//! `GRANULE_PROFILE=run.json` writes a trace for [Perfetto](https://ui.perfetto.dev).

mod environment;
mod ledger;
mod recorder;
mod report;
mod text;
mod trace;

use std::{fmt, io};

use granule_core::raw::RawPool;

pub(crate) use self::recorder::Recorder;
pub use self::report::{Report, SiteReport, SiteWorkerReport, WorkerReport};

/// Switches a pool's profile on and off, and reads it. Made by [`ThreadPool::profiler`](crate::ThreadPool::profiler).
///
/// While it is off it costs nothing. While it is on, each loop takes some 200 ns longer. A loop counts if the
/// profile was on when it began, and once it has returned.
#[derive(Clone, Copy)]
pub struct Profiler<'a> {
    pool: RawPool<'a>,
    recorder: &'a Recorder,
}

impl<'a> Profiler<'a> {
    pub(crate) fn new(pool: RawPool<'a>, recorder: &'a Recorder) -> Self {
        Self { pool, recorder }
    }

    /// Switches the profile on, from nothing.
    pub fn start(&self) {
        self.reset();
        self.resume();
    }

    /// Like [`start`](Self::start), and keeps each thread's timeline too, for [`write_trace`](Self::write_trace).
    pub fn start_tracing(&self) {
        self.recorder.keep_events();
        self.start();
    }

    /// Switches the profile off, and keeps what it holds.
    pub fn pause(&self) {
        self.settle();
        self.pool.set_tracing(false);
    }

    /// Switches the profile on, adding to what it holds.
    pub fn resume(&self) {
        if !self.is_running() {
            self.recorder.begin_period();
            self.pool.set_tracing(true);
        }
    }

    /// Forgets what the profile holds. It stays on or off.
    pub fn reset(&self) {
        self.recorder.clear();
    }

    /// Whether the profile is on.
    pub fn is_running(&self) -> bool {
        self.pool.tracer().is_some()
    }

    /// What the profile holds.
    pub fn report(&self) -> Report {
        self.settle();
        self.recorder.report()
    }

    /// Writes the timelines in the Trace Event Format, which Perfetto and `chrome://tracing` open. A trace
    /// holds the first 500,000 slices, in about 30 MB of memory, and says how many more there were.
    ///
    /// # Errors
    ///
    /// Those of `writer`.
    pub fn write_trace(&self, writer: impl io::Write) -> io::Result<()> {
        self.recorder.write_trace(&mut io::BufWriter::new(writer))
    }

    fn settle(&self) {
        if self.is_running() {
            self.recorder.settle_usage();
        }
    }
}

impl fmt::Debug for Profiler<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Profiler").field("is_running", &self.is_running()).finish_non_exhaustive()
    }
}
