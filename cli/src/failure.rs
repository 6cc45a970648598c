//! How the program ends: 0 on success or a closed pipe, 2 for bad usage, and 1 for any other error.

use std::io::{self, Write};
use std::process::ExitCode;
use std::{error, fmt};

use granule::raw::text::Printable;

/// Bad usage that the argument parser cannot see. Return it with `bail!(Usage(..))`.
#[derive(Debug)]
pub(crate) struct Usage(pub(crate) String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl error::Error for Usage {}

/// Prints an error with its causes, and gives the exit code.
pub(crate) fn report(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    // Errors from standard output have no context, so one that has a context is about some other pipe.
    let closed_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    if error.chain().len() == 1 && error.downcast_ref().is_some_and(closed_pipe) {
        return ExitCode::SUCCESS;
    }
    let mut prefix = "granule: ";
    for line in format!("{error:#}").lines() {
        let _ = writeln!(io::stderr(), "{}{}", std::mem::take(&mut prefix), Printable(line));
    }
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
