//! Keeps this crate's calls within the thread level that MPI granted.

use std::marker::PhantomData;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use mpi::environment::{is_finalized, is_initialized, threading_support};
use mpi::{Threading, ffi};

use crate::Error;
use crate::error::ensure;

/// The right of the thread that made it to call MPI.
pub(crate) struct Permit {
    level: Threading,
    _stays_on_its_thread: PhantomData<*const ()>,
}

/// The thread of each permit, at the serialized level. All entries are the same thread.
fn holders() -> MutexGuard<'static, Vec<ThreadId>> {
    static HOLDERS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());
    HOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Permit {
    pub(crate) fn new() -> Result<Self, Error> {
        ensure!(is_initialized(), Environment, "MPI has not been initialised");
        expect_running()?;
        let level = threading_support();
        match level {
            Threading::Single | Threading::Funneled => {
                let mut is_main = 0;
                // SAFETY: any thread may ask this while MPI runs.
                unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
                ensure!(
                    is_main != 0,
                    Environment,
                    "at thread level {level:?}, only the thread that initialised MPI may call it"
                );
            }
            Threading::Serialized => {
                let (mut holders, thread) = (holders(), thread::current().id());
                ensure!(
                    holders.last().is_none_or(|&holder| holder == thread),
                    Environment,
                    "at thread level Serialized, only one thread at a time may have `Ranks`, and another does"
                );
                holders.push(thread);
            }
            Threading::Multiple => {}
        }
        Ok(Self { level, _stays_on_its_thread: PhantomData })
    }

    /// Whether the process may have threads besides this one.
    pub(crate) fn allows_workers(&self) -> bool {
        self.level != Threading::Single
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if self.level == Threading::Serialized {
            holders().pop();
        }
    }
}

/// The application may end MPI whenever it has control, so each entry to this crate asks again.
pub(crate) fn expect_running() -> Result<(), Error> {
    ensure!(!is_finalized(), Environment, "MPI has been finalised");
    Ok(())
}
