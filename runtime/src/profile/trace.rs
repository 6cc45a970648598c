//! Timelines, in the JSON object form of the Trace Event Format.
//!
//! Every program compiles this code, and each event has a fixed shape. So they are written from format strings, which
//! compile to far less than `granule_text`'s nested closures.

use std::sync::Arc;
use std::{fmt, io};

use granule_text::json::Quoted;

use super::label::Label;

/// The most events that a trace keeps. They take some 30 MB in memory and 60 MB as JSON, which Perfetto opens in
/// seconds.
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

/// Shows nanoseconds as microseconds, which the format counts in.
struct Micros(u64);

impl fmt::Display for Micros {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1_000, self.0 % 1_000)
    }
}

/// Writes `events` as a trace, with an event on each line. `dropped` counts those for which there was no room.
pub(super) fn write(mut out: impl io::Write, events: &[Event], dropped: usize) -> io::Result<()> {
    // The format knows a track by a number, which is its place in this list, counted from 1.
    let mut tracks = Vec::new();
    for event in events {
        if let Err(place) = tracks.binary_search(&&event.track) {
            tracks.insert(place, &event.track);
        }
    }
    writeln!(out, r#"{{"displayTimeUnit":"ns","otherData":{{"dropped_events":{dropped}}},"traceEvents":["#)?;
    // The type `M` is metadata, and `X` is a complete event, which has a start and a duration.
    write!(out, r#"{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"granule"}}}}"#)?;
    for id in 1..tracks.len() + 1 {
        let name = Quoted(match tracks[id - 1] {
            Track::Thread { index: 0, .. } => "caller",
            Track::Thread { index, .. } => &format!("worker {index}"),
            Track::Named(name) => name,
        });
        writeln!(out, ",")?;
        write!(out, r#"{{"ph":"M","pid":1,"tid":{id},"name":"thread_name","args":{{"name":{name}}}}}"#)?;
    }
    for Event { name, track, start, end, items } in events {
        let (Ok(place) | Err(place)) = tracks.binary_search(&track);
        let (id, name) = (place + 1, Quoted(&**name));
        let (start, duration) = (Micros(*start), Micros(end.saturating_sub(*start)));
        writeln!(out, ",")?;
        write!(out, r#"{{"ph":"X","pid":1,"tid":{id},"name":{name},"ts":{start},"dur":{duration},"#)?;
        write!(out, r#""args":{{"iterations":{items}}}}}"#)?;
    }
    writeln!(out, "\n]}}")?;
    out.flush()
}
