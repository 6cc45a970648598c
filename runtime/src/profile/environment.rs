//! The profile that `GRANULE_PROFILE` asks for: that of all the process's pools together, given out at exit.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{io, mem, process};

use granule_platform_std::OsHooks;
use granule_platform_std::fork::{self, ForkMutex, Rank};

use super::Report;
use super::records::Records;
use super::trace::{self, Event, MOST_EVENTS};
use crate::environment::{Variable, warn};
use crate::exit::{self, ExitHook};
use crate::native::Native;

pub(super) struct Destination {
    /// Where the trace goes. With `None`, a report goes to standard error.
    path: Option<PathBuf>,
    /// The child of a `fork` must not give its parent's profile out again.
    process: u32,
    totals: ForkMutex<Totals>,
}

#[derive(Default)]
struct Totals {
    by_thread: Vec<Records>,
    events: Vec<Event>,
    dropped_events: usize,
}

pub(super) fn destination() -> Option<Arc<Destination>> {
    static VARIABLE: Variable = Variable::new("GRANULE_PROFILE");
    static DESTINATION: OnceLock<Option<Arc<Destination>>> = OnceLock::new();
    let open = || {
        let path = VARIABLE.read("0, 1, or a path that ends in .json", parse)??;
        let totals = ForkMutex::new(Rank::Inner, Totals::default());
        let destination = Arc::new(Destination { path, process: process::id(), totals });
        // Before any pool's, so that it runs after them.
        exit::register(Arc::<Destination>::downgrade(&destination));
        Some(destination)
    };
    fork::get_or_init(&DESTINATION, open).clone().filter(|destination| destination.is_ours())
}

/// From the outside in: whether the value is valid, whether it asks for a profile, and the trace's path.
fn parse(value: &OsStr) -> Option<Option<Option<PathBuf>>> {
    match value.to_string_lossy().trim() {
        "0" => Some(None),
        "1" => Some(Some(None)),
        // Made absolute now, as the program may change its directory.
        _ if Path::new(value).extension()?.eq_ignore_ascii_case("json") => {
            Some(Some(Some(path::absolute(value).ok()?)))
        }
        _ => None,
    }
}

impl Destination {
    pub(super) fn wants_events(&self) -> bool {
        self.path.is_some()
    }

    pub(super) fn is_ours(&self) -> bool {
        self.process == process::id()
    }

    /// Moves a pool's records here.
    pub(super) fn take(&self, by_thread: Vec<Records>, dropped_events: usize) {
        let totals = &mut *self.totals.lock();
        totals.dropped_events += dropped_events;
        totals.by_thread.resize_with(totals.by_thread.len().max(by_thread.len()), Records::default);
        for (total, records) in totals.by_thread.iter_mut().zip(by_thread) {
            total.absorb(&records);
            let room = MOST_EVENTS - totals.events.len();
            totals.dropped_events += records.events.len().saturating_sub(room);
            totals.events.extend(records.events.into_iter().take(room));
        }
    }
}

impl ExitHook for Destination {
    fn at_exit(&self) {
        if !self.is_ours() {
            return;
        }
        let totals = mem::take(&mut *self.totals.lock());
        let Some(path) = &self.path else {
            return Native::write_stderr(&Report::of(totals.by_thread.iter()).to_string());
        };
        let written = File::create(path).and_then(|file| {
            trace::write(&mut io::BufWriter::new(file), &totals.events, totals.dropped_events)
        });
        if let Err(error) = written {
            warn(format_args!("cannot write the trace {path:?} that GRANULE_PROFILE names: {error}"));
        }
    }
}
