//! Runs the tasks and transfers that the engine hands out: on `threads`, or in tests by a `fake_clock`.

mod execute;
#[cfg(feature = "test-util")]
mod fake_clock;
mod state;
mod threads;

#[cfg(feature = "test-util")]
pub use self::fake_clock::{FakeClock, FakeTask};
pub(crate) use self::state::{Locked, State};
pub(crate) use self::threads::with_threads;
use crate::engine::{DataId, ErasedKernel, Mode, Until};
use crate::transfer::StagedStream;

/// A device's streams: for its tasks, for transfers to it, and for transfers from it to the host.
pub(crate) type Streams = [StagedStream; 3];

/// A kernel's task that the engine has not seen yet.
#[derive(Clone, Copy)]
pub(crate) struct NewTask<'a> {
    pub(crate) kernel: &'a ErasedKernel,
    pub(crate) class: usize,
    pub(crate) operands: &'a [(DataId, Mode)],
    pub(crate) value: &'a [u8],
}

/// The submitting thread's way to the engine.
pub(crate) trait Driver {
    fn lock(&self) -> Locked<'_>;

    /// Releases the lock, and makes sure that some thread does whatever has become runnable.
    fn proceed<'a>(&'a self, engine: Locked<'a>);

    /// Runs a task at once and releases the lock, if the task may be direct. Otherwise it gives the lock back.
    fn run_direct<'a>(&'a self, engine: Locked<'a>, _task: &NewTask<'_>) -> Option<Locked<'a>> {
        Some(engine)
    }

    /// Like `proceed`, but runs tasks or parks until the condition holds, and then returns the lock.
    fn wait<'a>(&'a self, engine: Locked<'a>, until: Until) -> Locked<'a>;
}
