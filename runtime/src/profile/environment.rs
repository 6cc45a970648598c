//! The profile that `GRANULE_PROFILE` asks for. It covers all the process's pools together, and is written at exit.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{io, mem, process};

use granule_platform_std::OsHooks;
use granule_platform_std::fork::{self, ForkMutex, Rank};

use super::records::{Records, Summary};
use super::trace::{self, Event, MOST_EVENTS};
use crate::environment::{Variable, warn};
use crate::exit::{self, ExitHook};
use crate::native::Native;

/// What `GRANULE_PROFILE` asks for.
enum Output {
    None,
    /// A report on standard error.
    Report,
    Trace(PathBuf),
}

impl Output {
    fn parse(value: &OsStr) -> Option<Self> {
        match value.to_str().map(str::trim) {
            Some("0") => Some(Self::None),
            Some("1") => Some(Self::Report),
            // The path is made absolute now, as the program may change its directory.
            _ if Path::new(value).extension()?.eq_ignore_ascii_case("json") => {
                Some(Self::Trace(path::absolute(value).ok()?))
            }
            _ => None,
        }
    }
}

/// Collects each pool's records, when the pool is dropped or the process exits.
pub(super) struct ProcessProfile {
    output: Output,
    /// The process that it belongs to. The child of a `fork` must not write its parent's profile again.
    process: u32,
    totals: ForkMutex<Totals>,
}

#[derive(Default)]
struct Totals {
    summary: Summary,
    events: Vec<Event>,
    dropped_events: usize,
}

impl ProcessProfile {
    /// This process's profile, if `GRANULE_PROFILE` asks for one.
    pub(super) fn get() -> Option<&'static Self> {
        static VARIABLE: Variable = Variable::new("GRANULE_PROFILE");
        static PROFILE: OnceLock<Option<Arc<ProcessProfile>>> = OnceLock::new();
        let profile = fork::get_or_init(&PROFILE, || {
            let output = VARIABLE.read("0, 1, or a path that ends in .json", Output::parse)?;
            if let Output::None = output {
                return None;
            }
            let totals = ForkMutex::new(Rank::Inner, Totals::default());
            let profile = Arc::new(Self { output, process: process::id(), totals });
            // This hook is registered before any pool's, so it runs after them.
            exit::register(Arc::<Self>::downgrade(&profile));
            Some(profile)
        });
        profile.as_deref().filter(|profile| profile.is_of_this_process())
    }

    pub(super) fn wants_events(&self) -> bool {
        matches!(self.output, Output::Trace(_))
    }

    pub(super) fn is_of_this_process(&self) -> bool {
        self.process == process::id()
    }

    /// Adds the records of one pool's thread index `worker`.
    pub(super) fn add(&self, worker: usize, mut records: Records) {
        let totals = &mut *self.totals.lock();
        totals.summary.add(worker, &records);
        let room = MOST_EVENTS - totals.events.len();
        totals.dropped_events += records.dropped_events + records.events.len().saturating_sub(room);
        records.events.truncate(room);
        totals.events.append(&mut records.events);
    }
}

impl ExitHook for ProcessProfile {
    fn at_exit(&self) {
        if !self.is_of_this_process() {
            return;
        }
        let totals = mem::take(&mut *self.totals.lock());
        let Output::Trace(path) = &self.output else {
            return Native::write_stderr(&totals.summary.into_report().to_string());
        };
        let written = File::create(path)
            .and_then(|file| trace::write(io::BufWriter::new(file), &totals.events, totals.dropped_events));
        if let Err(error) = written {
            warn(format_args!("cannot write the trace {path:?} that GRANULE_PROFILE names: {error}"));
        }
    }
}
