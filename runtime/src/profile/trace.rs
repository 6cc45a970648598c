//! Timelines, in the JSON object form of the Trace Event Format.

use std::sync::Arc;
use std::{fmt, io};

use granule_text::json::Style::Compact;
use granule_text::json::{Quoted, Writer};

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
    write!(out, "{}", fmt::from_fn(|f| format(f, events, dropped)))?;
    out.flush()
}

fn format(f: &mut fmt::Formatter<'_>, events: &[Event], dropped: usize) -> fmt::Result {
    // The format knows a track by a number, which is its place in this list, counted from 1.
    let mut tracks = Vec::new();
    for event in events {
        if let Err(place) = tracks.binary_search(&&event.track) {
            tracks.insert(place, &event.track);
        }
    }
    let lines = Compact.array(|lines| {
        lines.new_line("").item(&Compact.object(|object| write_name(object, None, "granule")));
        for (id, track) in (1..).zip(&tracks) {
            let name = match track {
                Track::Thread { index: 0, .. } => "caller",
                Track::Thread { index, .. } => &format!("worker {index}"),
                Track::Named(name) => name,
            };
            lines.new_line("").item(&Compact.object(|object| write_name(object, Some(id), name)));
        }
        for event in events {
            let id = tracks.partition_point(|&track| *track <= event.track);
            lines.new_line("").item(&Compact.object(|object| write_event(object, id, event)));
        }
        lines.new_line("");
    });
    let trace = Compact.object(|trace| {
        trace.field("displayTimeUnit", &Quoted("ns"));
        trace.field("otherData", &Compact.object(|data| data.field("dropped_events", &dropped)));
        trace.field("traceEvents", &lines);
    });
    writeln!(f, "{trace}")
}

/// Writes the metadata event that names a track, or else the process.
fn write_name(object: &mut Writer<'_>, track: Option<usize>, name: &str) {
    object.field("ph", &Quoted("M"));
    object.field("pid", &1);
    if let Some(track) = track {
        object.field("tid", &track);
    }
    object.field("name", &Quoted(if track.is_some() { "thread_name" } else { "process_name" }));
    object.field("args", &Compact.object(|args| args.field("name", &Quoted(name))));
}

/// Writes what the format calls a complete event, which has a start and a duration.
fn write_event(object: &mut Writer<'_>, track: usize, event: &Event) {
    object.field("ph", &Quoted("X"));
    object.field("pid", &1);
    object.field("tid", &track);
    object.field("name", &Quoted(&event.name));
    object.field("ts", &Micros(event.start));
    object.field("dur", &Micros(event.end.saturating_sub(event.start)));
    object.field("args", &Compact.object(|args| args.field("iterations", &event.items)));
}
