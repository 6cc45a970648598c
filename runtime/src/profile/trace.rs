//! Timelines, in the JSON object form of the Trace Event Format.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{fmt, io};

use granule_text::Quoted;

use super::records::Label;

/// Some 30 MB in memory and 60 MB as JSON, which Perfetto opens in seconds.
pub(super) const MOST_EVENTS: usize = 500_000;

/// One slice of a timeline. Times are in nanoseconds.
#[derive(Clone)]
pub(super) struct Event {
    pub(super) name: Label,
    pub(super) track: Track,
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) items: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Track {
    Thread { index: u32, serial: u32 },
    Named(Arc<str>),
}

/// The format counts in microseconds.
struct Micros(u64);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1_000, self.0 % 1_000)
    }
}

pub(super) fn write(out: &mut dyn io::Write, events: &[Event], dropped: usize) -> io::Result<()> {
    let mut tracks: BTreeMap<&Track, usize> = events.iter().map(|event| (&event.track, 0)).collect();
    writeln!(out, r#"{{"displayTimeUnit":"ns","otherData":{{"dropped_events":{dropped}}},"traceEvents":["#)?;
    write!(out, r#"{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"granule"}}}}"#)?;
    for (id, (track, slot)) in (1..).zip(&mut tracks) {
        *slot = id;
        let name = match track {
            Track::Thread { index: 0, .. } => "caller".into(),
            Track::Thread { index, .. } => format!("worker {index}").into(),
            Track::Named(name) => Arc::clone(name),
        };
        writeln!(out, ",")?;
        write!(
            out,
            r#"{{"ph":"M","pid":1,"tid":{id},"name":"thread_name","args":{{"name":{}}}}}"#,
            Quoted(&name)
        )?;
    }
    for Event { name, track, start, end, items } in events {
        let (id, name, length) = (tracks[track], Quoted(name), Micros(end.saturating_sub(*start)));
        writeln!(out, ",")?;
        write!(
            out,
            r#"{{"ph":"X","pid":1,"tid":{id},"name":{name},"ts":{},"dur":{length},"#,
            Micros(*start)
        )?;
        write!(out, r#""args":{{"iterations":{items}}}}}"#)?;
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}
