//! The names, stacks and handlers of a pool's own threads.

use std::num::NonZeroUsize;
use std::thread;

use granule_platform_std::{OsHooks, ThreadFactory, ignore_panic};

use crate::config::{Config, Handler};
use crate::native::Native;

/// The settings that a pool needs to start a thread. It keeps them, as it may start threads later: after a `fork`, for
/// example.
pub(crate) struct ThreadSettings {
    /// The workers' names, from worker 1 on.
    names: Vec<String>,
    /// How many CPUs the pool was made for.
    cpus: NonZeroUsize,
    stack_size: Option<usize>,
    start_handler: Option<Handler>,
    exit_handler: Option<Handler>,
}

impl ThreadSettings {
    pub(crate) fn new(config: Config, threads: usize, cpus: NonZeroUsize) -> Self {
        let Config { mut thread_name, stack_size, start_handler, exit_handler, .. } = config;
        let mut names = Vec::new();
        for index in 1..threads {
            let mut name =
                thread_name.as_mut().map_or_else(|| format!("granule-{index}"), |name| name(index));
            // `std` panics if a thread's name holds a NUL.
            name.truncate(name.bytes().position(|byte| byte == 0).unwrap_or(name.len()));
            names.push(name);
        }
        Self { names, cpus, stack_size, start_handler, exit_handler }
    }
}

impl ThreadFactory for ThreadSettings {
    fn builder(&self, index: usize) -> thread::Builder {
        Native::before_starting_worker();
        let builder = thread::Builder::new().name(self.names[index - 1].clone());
        match self.stack_size {
            Some(bytes) => builder.stack_size(bytes),
            None => builder,
        }
    }

    fn run(&self, index: usize, work: &mut dyn FnMut()) {
        Native::set_up_worker(index, self.cpus);
        // A handler's panic has been printed, and there is no caller to pass it to.
        let call = |handler: &Option<Handler>| {
            if let Some(handler) = handler {
                ignore_panic(|| handler(index));
            }
        };
        call(&self.start_handler);
        work();
        call(&self.exit_handler);
    }
}
