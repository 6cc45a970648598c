//! What a runtime has worked around, which its user should know though nothing has failed.

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use crate::{DeviceInfo, Error, ErrorKind};

/// A note quotes so many lines of an error. A compiler's log may have hundreds.
const QUOTED_LINES: usize = 5;

#[derive(Default)]
pub(crate) struct Notes {
    pub(crate) all: Vec<String>,
    /// How many of them have been taken for printing.
    taken: usize,
    /// The device, the kind and the compiler's log of each error that has a note.
    causes: HashSet<(String, ErrorKind, String)>,
}

impl Notes {
    pub(crate) fn add(&mut self, note: String) {
        self.all.push(note);
    }

    /// Notes that a task runs elsewhere, once for each source that does not compile and each other kind of error.
    pub(crate) fn add_move(&mut self, device: &DeviceInfo, kernel: &str, error: &Error) {
        let text = error.to_string();
        let log = if error.kind() == ErrorKind::Compile { text.clone() } else { String::new() };
        if self.causes.insert((device.to_string(), error.kind(), log)) {
            let cause = text.lines().take(QUOTED_LINES).collect::<Vec<_>>().join("\n    ");
            self.add(format!("{device} could not run `{kernel}`, so it runs elsewhere: {cause}"));
        }
    }

    /// The notes to print once the engine's lock is released.
    pub(crate) fn take_new(&mut self) -> Vec<String> {
        self.all[std::mem::replace(&mut self.taken, self.all.len())..].to_vec()
    }
}

/// Prints those of the `notes` that no runtime of this process has printed.
pub(crate) fn print(notes: Vec<String>) {
    static PRINTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    for note in notes {
        let line = format!("granule: {note}\n");
        if PRINTED.lock().unwrap_or_else(PoisonError::into_inner).insert(note) {
            _ = io::stderr().write_all(line.as_bytes());
        }
    }
}
