//! Output, exit and panics for the Cortex-M boards, by semihosting. None of it takes a lock, so any core or task may use it.

#![no_std]
#![forbid(unsafe_code)]

use core::fmt::{self, Write};

use cortex_m_semihosting::debug;
use cortex_m_semihosting::hio::{self, HostStream};

/// The debugger's standard output.
pub fn stdout() -> HostStream {
    hio::hstdout().expect("a debugger is attached")
}

/// The debugger's standard error.
pub fn stderr() -> HostStream {
    hio::hstderr().expect("a debugger is attached")
}

/// Ends the program, with a status that tells whether its output was written.
pub fn exit(written: fmt::Result) -> ! {
    loop {
        debug::exit(if written.is_ok() { debug::EXIT_SUCCESS } else { debug::EXIT_FAILURE });
    }
}

#[panic_handler]
fn panic(panic: &core::panic::PanicInfo<'_>) -> ! {
    exit(writeln!(stderr(), "{panic}").and(Err(fmt::Error)))
}
