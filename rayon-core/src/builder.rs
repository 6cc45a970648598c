//! Configures and starts a pool.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::{fmt, io, thread};

use granule_cost_store::Session;
use granule_runtime::{Config, Pool, Size, ThreadBuilder, abort_after_panic, global};

use crate::current::{current_thread_index, max_num_threads};
use crate::error::{Cause, ThreadPoolBuildError};
use crate::pool::ThreadPool;

/// Configures a [`ThreadPool`], or the global pool.
///
/// A thread that calls a pool normally works on the call too. In a pool with a stack size, names, or a start, exit or spawn
/// handler, it hands the call over to a worker and waits, so that those settings hold for all the work.
///
/// ```
/// let pool = rayon_core::ThreadPoolBuilder::new().num_threads(4).build()?;
/// assert_eq!(pool.install(rayon_core::current_num_threads), 4);
/// # Ok::<(), rayon_core::ThreadPoolBuildError>(())
/// ```
pub struct ThreadPoolBuilder<S = OwnThreads> {
    config: Config,
    spawner: S,
}

/// Says who starts a pool's threads. Programs cannot name it.
pub trait Spawner {
    /// The user's function, unless the pool starts its own threads.
    fn handler(&mut self) -> Option<&mut dyn FnMut(ThreadBuilder) -> io::Result<()>>;
}

/// The [`Spawner`] of a builder without a spawn handler.
#[derive(Debug)]
pub struct OwnThreads;

impl Spawner for OwnThreads {
    #[inline]
    fn handler(&mut self) -> Option<&mut dyn FnMut(ThreadBuilder) -> io::Result<()>> {
        None
    }
}

impl<F: FnMut(ThreadBuilder) -> io::Result<()>> Spawner for F {
    fn handler(&mut self) -> Option<&mut dyn FnMut(ThreadBuilder) -> io::Result<()>> {
        Some(self)
    }
}

impl Default for ThreadPoolBuilder {
    #[inline]
    fn default() -> Self {
        let panic_handler: Arc<dyn Fn(_) + Send + Sync> = Arc::new(|_| abort_after_panic());
        let config = Config { panic_handler: Some(panic_handler), follows_rayon: true, ..Config::default() };
        Self { config, spawner: OwnThreads }
    }
}

impl ThreadPoolBuilder {
    /// The default configuration.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `with_pool` with a pool whose threads may borrow from this one, and joins those afterwards. Each thread calls
    /// `wrapper`, which must call [`ThreadBuilder::run`].
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build).
    pub fn build_scoped<W, F, R>(self, wrapper: W, with_pool: F) -> Result<R, ThreadPoolBuildError>
    where
        W: Fn(ThreadBuilder) + Sync,
        F: FnOnce(&ThreadPool) -> R,
    {
        thread::scope(|threads| {
            let spawn = |worker: ThreadBuilder| {
                let mut builder = thread::Builder::new();
                if let Some(name) = worker.name() {
                    builder = builder.name(name.into());
                }
                if let Some(bytes) = worker.stack_size() {
                    builder = builder.stack_size(bytes);
                }
                builder.spawn_scoped(threads, || wrapper(worker)).map(drop)
            };
            self.spawn_handler(spawn).build().map(|pool| with_pool(&pool))
        })
    }
}

impl<S: Spawner> ThreadPoolBuilder<S> {
    /// Starts the pool.
    ///
    /// # Errors
    ///
    /// If a thread cannot be started, or as [`use_current_thread`](Self::use_current_thread) says.
    pub fn build(self) -> Result<ThreadPool, ThreadPoolBuildError> {
        let session = Session::from_environment();
        let mut pool = self.start(Size::of, &session).map_err(ThreadPoolBuildError)?;
        pool.attachment = session.folder().is_some().then(|| session.attach(&pool.inner));
        Ok(pool)
    }

    /// Starts the pool as the global one.
    ///
    /// # Errors
    ///
    /// As [`build`](Self::build); and if the global pool has been used or built before.
    pub fn build_global(self) -> Result<(), ThreadPoolBuildError> {
        if global::get().is_none() {
            let session = Session::from_environment();
            let pool = self.start(Size::global, &session).map_err(ThreadPoolBuildError)?;
            if crate::global::set(&pool.inner, session) {
                std::mem::forget(pool);
                return Ok(());
            }
        }
        Err(ThreadPoolBuildError(Cause::GlobalPoolAlreadyInitialized))
    }

    fn start(mut self, size: fn(&Config) -> Size, session: &Session) -> Result<ThreadPool, Cause> {
        let (config, prepare) = (self.config, &mut |storage: &mut _| session.load_costs(storage));
        let has_adopted = config.adopts_creator;
        if has_adopted && current_thread_index().is_some() {
            return Err(Cause::ThreadIsInPool);
        }
        let started = match self.spawner.handler() {
            Some(spawn) => Pool::start_with_spawn(config, prepare, spawn),
            None => match Pool::start_with_size(size(&config), config, prepare) {
                (pool, None) => Ok(pool),
                (_, Some(refusal)) => Err(refusal),
            },
        };
        let pool = ThreadPool { inner: started.map_err(Cause::ThreadRefused)?, attachment: None };
        if has_adopted {
            // The thread points to its pool for good, so both the storage and that view of it are leaked.
            let storage = Box::leak(Box::new(pool.inner.storage()));
            if !Box::leak(Box::new(storage.pool())).adopt_thread() {
                return Err(Cause::ThreadIsInPool);
            }
        }
        Ok(pool)
    }
}

impl<S> ThreadPoolBuilder<S> {
    /// How many threads work at once. With 0, the default, it is `GRANULE_NUM_THREADS`, or else `RAYON_NUM_THREADS`, or
    /// else the number of CPUs.
    pub fn num_threads(mut self, num_threads: usize) -> Self {
        self.config.num_threads = num_threads.min(max_num_threads());
        self
    }

    /// The size of each worker's stack, in bytes.
    pub fn stack_size(mut self, stack_size: usize) -> Self {
        self.config.stack_size = Some(stack_size);
        self
    }

    /// Names each worker from its index.
    pub fn thread_name<F>(mut self, closure: F) -> Self
    where
        F: FnMut(usize) -> String + 'static,
    {
        self.config.thread_name = Some(Box::new(closure));
        self
    }

    /// Calls `start_handler` on each worker, with its index, before it does any work.
    pub fn start_handler<H>(mut self, start_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.config.start_handler = Some(Box::new(start_handler));
        self
    }

    /// Calls `exit_handler` on each worker, with its index, as it ends.
    pub fn exit_handler<H>(mut self, exit_handler: H) -> Self
    where
        H: Fn(usize) + Send + Sync + 'static,
    {
        self.config.exit_handler = Some(Box::new(exit_handler));
        self
    }

    /// Gives `panic_handler` the panic of a detached task, or of a start or exit handler. The process aborts if there is no
    /// such handler, or if that panics too.
    pub fn panic_handler<H>(mut self, panic_handler: H) -> Self
    where
        H: Fn(Box<dyn Any + Send>) + Send + Sync + 'static,
    {
        self.config.panic_handler = Some(Arc::new(move |panic| {
            catch_unwind(AssertUnwindSafe(|| panic_handler(panic))).unwrap_or_else(|_| abort_after_panic());
        }));
        self
    }

    /// Has `spawn` start each worker's thread, which must call [`ThreadBuilder::run`].
    pub fn spawn_handler<F>(self, spawn: F) -> ThreadPoolBuilder<F>
    where
        F: FnMut(ThreadBuilder) -> io::Result<()>,
    {
        ThreadPoolBuilder { config: self.config, spawner: spawn }
    }

    /// Makes the thread that builds the pool its worker 0, for good, so its memory is never freed. That thread takes others'
    /// jobs only while it waits or yields. Building fails if it already works in a pool.
    pub fn use_current_thread(mut self) -> Self {
        self.config.adopts_creator = true;
        self
    }

    /// A hint that has no effect.
    #[deprecated(note = "`scope_fifo` and `spawn_fifo` start tasks in order")]
    pub fn breadth_first(self) -> Self {
        self
    }
}

impl<S> fmt::Debug for ThreadPoolBuilder<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPoolBuilder")
            .field("num_threads", &self.config.num_threads)
            .field("stack_size", &self.config.stack_size)
            .finish_non_exhaustive()
    }
}
