//! The names, stacks and handlers of a pool's own threads.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::{fmt, io};

use granule_platform_std::{Join, Main, System, ThreadFactory, ignore_panic};
use granule_scheduler::platform::ThreadRequest;
use granule_scheduler::raw::MAX_THREADS;

use crate::config::{Config, Handler, PanicHandler};
use crate::pool::{Size, Storage};

/// The settings that a pool needs to start a thread. It keeps them, as it may start threads later: after a `fork`, for
/// example.
pub(crate) struct ThreadSettings {
    system: Arc<dyn System>,
    /// By thread index, if the user has named the workers.
    names: Vec<String>,
    /// How many CPUs the pool was made for.
    cpus: NonZeroUsize,
    stack_size: Option<usize>,
    start_handler: Option<Handler>,
    exit_handler: Option<Handler>,
    panic_handler: Option<PanicHandler>,
}

impl ThreadSettings {
    pub(crate) fn new(config: Config, size: Size) -> Self {
        let system = config.system();
        let Config {
            thread_name,
            stack_size,
            default_stack_size,
            start_handler,
            exit_handler,
            panic_handler,
            ..
        } = config;
        let mut names = Vec::new();
        if let Some(mut thread_name) = thread_name {
            for index in 0..size.capacity.get().min(MAX_THREADS) {
                let mut name = thread_name(index);
                // `std` panics if a thread's name holds a NUL.
                name.truncate(name.bytes().position(|byte| byte == 0).unwrap_or(name.len()));
                names.push(name);
            }
        }
        let stack_size = stack_size.or(default_stack_size);
        Self { system, names, cpus: size.cpus, stack_size, start_handler, exit_handler, panic_handler }
    }

    /// Has `spawn` start a thread for each worker of a new pool.
    #[inline]
    pub(crate) fn spawn_all(self, storage: &Arc<Storage>, spawn: Spawn<'_>) -> io::Result<()> {
        let (settings, pool) = (Arc::new(self), storage.pool());
        (usize::from(!pool.has_first_worker())..pool.threads()).try_for_each(|index| {
            spawn(ThreadBuilder { settings: Arc::clone(&settings), storage: Arc::clone(storage), index })
        })
    }

    fn between_handlers(&self, index: usize, work: &mut dyn FnMut()) {
        self.call(&self.start_handler, index);
        work();
        self.call(&self.exit_handler, index);
    }

    /// A handler's panic has been printed, and there is no caller to pass it to.
    fn call(&self, handler: &Option<Handler>, index: usize) {
        let Some(handler) = handler else { return };
        let outcome = catch_unwind(AssertUnwindSafe(|| handler(index)));
        ignore_panic(|| {
            if let (Err(panic), Some(panic_handler)) = (outcome, &self.panic_handler) {
                panic_handler(panic);
            }
        });
    }
}

impl ThreadFactory for ThreadSettings {
    fn spawn(&self, index: usize, main: Main) -> io::Result<Join> {
        let name = if self.names.is_empty() { &format!("granule-{index}") } else { &self.names[index] };
        let mut request = ThreadRequest::new(index, self.cpus);
        (request.name, request.stack_size) = (name, self.stack_size);
        Arc::clone(&self.system).spawn(&request, main)
    }

    fn run(&self, index: usize, work: &mut dyn FnMut()) {
        self.between_handlers(index, work);
    }
}

/// A user's function that starts a worker's thread.
pub(crate) type Spawn<'a> = &'a mut dyn FnMut(ThreadBuilder) -> io::Result<()>;

/// A worker that needs a thread. Start one as it describes, and call [`run`](Self::run) there.
pub struct ThreadBuilder {
    settings: Arc<ThreadSettings>,
    storage: Arc<Storage>,
    index: usize,
}

impl ThreadBuilder {
    /// The worker's thread index.
    #[inline]
    pub fn index(&self) -> usize {
        self.index
    }

    /// What the builder's `thread_name` gave for that index, if it has one.
    #[inline]
    pub fn name(&self) -> Option<&str> {
        self.settings.names.get(self.index).map(String::as_str)
    }

    /// The builder's `stack_size`, if it has one.
    #[inline]
    pub fn stack_size(&self) -> Option<usize> {
        self.settings.stack_size
    }

    /// Works for the pool, until that has been dropped and its tasks have ended.
    #[inline]
    pub fn run(self) {
        let (pool, index) = (self.storage.pool(), self.index);
        pool.as_worker(index, &mut || self.settings.between_handlers(index, &mut || pool.work(index)));
    }
}

impl fmt::Debug for ThreadBuilder {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut builder = f.debug_struct("ThreadBuilder");
        builder
            .field("index", &self.index)
            .field("name", &self.name())
            .field("stack_size", &self.stack_size())
            .finish()
    }
}
