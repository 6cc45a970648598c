//! What a pool needs in order to start its own workers, and to account for them.

use core::num::NonZeroUsize;
use core::time::Duration;

/// A system that can start threads.
pub trait Threads {
    /// What is kept of a thread in order to join it.
    type Thread;
    /// Why the system refused a thread.
    type Error;

    /// Starts a thread that calls `main`, and returns without waiting for that.
    ///
    /// # Errors
    ///
    /// If the system refuses. The pool then goes on with the threads that it has.
    fn spawn(
        &self,
        request: &ThreadRequest<'_>,
        main: impl FnOnce() + Send + 'static,
    ) -> Result<Self::Thread, Self::Error>;

    /// Waits until `thread` has ended. Only a `ThreadPool` calls this, as it is dropped. The default does not wait.
    fn join(&self, thread: Self::Thread) {
        drop(thread);
    }
}

/// The thread that a pool wants for one of its workers.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ThreadRequest<'a> {
    /// The worker's thread index.
    pub index: usize,
    /// How many CPUs the pool was made for.
    pub cpus: NonZeroUsize,
    /// The thread's name, which holds no NUL.
    pub name: &'a str,
    /// The bytes of stack that the program has asked for, if it has.
    pub stack_size: Option<usize>,
}

impl ThreadRequest<'_> {
    /// A request for worker `index` of a pool for so many `cpus`, with the name `granule` and any size of stack.
    #[inline]
    pub const fn new(index: usize, cpus: NonZeroUsize) -> Self {
        Self { index, cpus, name: "granule", stack_size: None }
    }
}

/// A system that can count its CPUs.
pub trait CpuCount {
    /// How many threads of this process can run at once.
    fn cpu_count(&self) -> NonZeroUsize;
}

/// A system that accounts for each thread's CPU time.
pub trait ThreadUsage {
    /// The calling thread's CPU time so far, if the system tells it.
    fn thread_usage(&self) -> Option<Usage>;
}

/// The CPU time that a thread has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Time in the program's own code.
    pub user: Duration,
    /// Time in the kernel on its behalf.
    pub system: Duration,
}

impl Usage {
    /// Pairs a user time with a system time.
    pub const fn new(user: Duration, system: Duration) -> Self {
        Self { user, system }
    }
}
