//! Runs CPU tasks on the pool, and each of a device's streams on a thread of its own.
//!
//! # The threads and their states
//!
//! - The *submitter* is running the user's code, running a CPU task, or waiting. It runs CPU tasks whenever it
//!   would otherwise wait. With none to run, it records its condition in `Waiters::submitter` and helps the pool.
//! - A *runner* is a job of one pool scope. It is starting, then runs CPU tasks until there is none, and then
//!   ends, which gives its thread back to the pool.
//! - A *stream's thread* is running a task or a transfer, or is parked on its condition variable. The one for
//!   transfers to a device also allocates and frees there.
//!
//! Two threads that share tiny tasks only contend for the lock. So the submitter runs those itself, and a runner
//! that is in a series of them pauses while tasks are being submitted.
//!
//! # Why no wake-up is lost
//!
//! This is a monitor with Mesa semantics (Lampson and Redell, 1980): one lock guards both the work and the
//! `Waiters`, and a thread that is woken checks its condition again. A thread finds that there is no work and
//! records that it waits, or ends, without releasing the lock in between. Whoever changes the engine calls
//! `unlock`, which reads the `Waiters` under that lock. So either the first thread sees the change, or the second
//! sees that it must wake a thread or spawn a runner.
//!
//! The submitter does not wait on a condition variable, since it helps the pool meanwhile. `unlock` sets
//! `is_submitter_wanted` and then wakes the scope, and `raw::help_until` checks that flag before it parks.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use granule_core::platform::FloatMode;
use granule_core::raw::{self, CallSite, PoolLocator, RawPool, ThreadContext};
use granule_platform_std::with_signals_blocked;

use super::execute::traced;
use super::state::Waiters;
use super::{Driver, Locked, NewTask, State, Streams};
use crate::engine::{Engine, Execution, HOST, Until};
use crate::transfer::StagedStream;
use crate::{Error, ErrorKind, notes};

/// How long a runner leaves a tiny task to the submitter: the time of a few submissions.
const SUBMITTER_HEAD_START: Duration = Duration::from_micros(3);

struct Shared<'a> {
    pool: &'a RawPool<'a>,
    engine: &'a Mutex<State>,
    /// What each stream's thread parks on, by node.
    condvars: Vec<[Condvar; 3]>,
    /// The start of the engine's clock.
    epoch: Instant,
    /// The submitter's floating-point mode when the scope began. Every task runs in it.
    float_mode: FloatMode,
    /// Set under the lock to end the submitter's wait. `Relaxed` is enough: the submitter takes the lock next,
    /// and the pool's wake-up has its own fences.
    is_submitter_wanted: AtomicBool,
}

/// What each of a scope's threads holds in order to run work and wake the others.
#[derive(Clone, Copy)]
struct Executor<'a, 'pool> {
    shared: &'pool Shared<'pool>,
    scope: &'a granule_core::pool::Scope<'pool>,
}

/// Calls `op`, which must leave no task unfinished. No thread uses the engine once this returns or unwinds.
pub(crate) fn with_threads<R>(
    pool: &RawPool<'_>,
    engine: &Mutex<State>,
    streams: &mut [Streams],
    op: impl FnOnce(&dyn Driver) -> Result<R, Error>,
) -> Result<R, Error> {
    let shared = &Shared {
        pool,
        engine,
        condvars: (0..=streams.len()).map(|_| Default::default()).collect(),
        epoch: Instant::now(),
        float_mode: FloatMode::current(),
        is_submitter_wanted: AtomicBool::new(false),
    };
    shared.lock().waiters = Waiters::new(streams.len() + 1);
    raw::in_place_scope(CallSite::here(pool), |scope| {
        let executor = Executor { shared, scope };
        thread::scope(|threads| {
            let _closing = Closing(shared);
            for (node, streams) in (1..).zip(streams) {
                for (kind, stream) in streams.iter_mut().enumerate() {
                    let builder = thread::Builder::new().name(format!("granule-dev{node}.{kind}"));
                    let serve = move || executor.serve_stream(node, kind, stream);
                    with_signals_blocked(|| builder.spawn_scoped(threads, serve)).map_err(|error| {
                        Error::new(
                            ErrorKind::Driver,
                            format_args!("a device's thread could not start: {error}"),
                        )
                    })?;
                }
            }
            pool.install(|| op(&executor))
        })
    })
}

/// Tells the streams' threads to return when it is dropped.
struct Closing<'a>(&'a Shared<'a>);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.lock().waiters.is_closing = true;
        self.0.condvars[1..].iter().flatten().for_each(Condvar::notify_one);
    }
}

impl Shared<'_> {
    /// Runs a CPU task as one of the pool's threads, in the floating-point mode that the submitter had at first.
    #[inline]
    fn run_in_pool<R: Send>(&self, run: impl FnOnce(Option<ThreadContext<'_>>) -> R + Send) -> R {
        self.float_mode.run(|| raw::in_pool_with_context(self.pool, run))
    }

    #[inline]
    fn lock(&self) -> Locked<'_> {
        let mut engine = self.lock_without_clock();
        self.set_clock(&mut engine);
        engine
    }

    /// For a change that places no task.
    #[inline]
    fn lock_without_clock(&self) -> Locked<'_> {
        self.engine.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn set_clock(&self, engine: &mut Engine) {
        if self.condvars.len() > 1 {
            engine.now = self.epoch.elapsed().as_secs_f64() * 1e6;
        }
    }
}

impl<'pool> Executor<'_, 'pool> {
    /// Releases the lock, and wakes or spawns the threads that the engine's work needs. `is_back_soon` says that
    /// this thread will look for a CPU task again within microseconds.
    fn unlock(self, mut engine: Locked<'_>, is_back_soon: bool) {
        let mut untaken = engine.startable_on_host();
        if is_back_soon && engine.is_next_tiny() {
            untaken = 0;
        }
        let wakes_submitter = engine.waiters.submitter.is_some_and(|until| {
            let has_reached = engine.has_reached(until);
            let has_work = !has_reached && untaken > 0;
            untaken -= usize::from(has_work);
            has_reached || has_work
        });
        let State { waiters, engine: Engine { nodes, .. } } = &mut *engine;
        if wakes_submitter {
            waiters.submitter = None;
            self.shared.is_submitter_wanted.store(true, Ordering::Relaxed);
        }
        let vacancies = (nodes[HOST].width - 1).saturating_sub(waiters.runners);
        let runners = untaken.saturating_sub(waiters.starting).min(vacancies);
        if runners > 0 {
            waiters.runners += runners;
            waiters.starting += runners;
        }
        let mut condvars = smallvec::SmallVec::<[&Condvar; 4]>::new();
        for (node, state) in nodes.iter().enumerate().skip(1) {
            let work = [
                state.runnable.len(),
                state.transfers[0].len() + state.cache.requests.len(),
                state.transfers[1].len(),
            ];
            let wanted =
                (0..3).filter(|&kind| work[kind] > 0 && std::mem::take(&mut waiters.is_parked[node][kind]));
            condvars.extend(wanted.map(|kind| &self.shared.condvars[node][kind]));
        }
        drop(engine);

        condvars.into_iter().for_each(Condvar::notify_one);
        if wakes_submitter {
            raw::wake_scope(self.scope);
        }
        let shared = self.shared;
        (0..runners).for_each(|_| self.scope.spawn(move |scope| Executor { shared, scope }.serve_host()));
    }

    fn run_on_host(self, engine: Locked<'_>, execution: Execution) -> Locked<'pool> {
        self.unlock(engine, execution.is_tiny);
        let pool = self.shared.pool;
        let name = pool.tracer().map(|_| execution.kernel.name.to_string());
        let thread = || pool.with_context(|context| context.map_or(0, raw::ThreadContext::index));
        let names = || [format!("cpu tasks {}", thread()), name.unwrap_or_default()];
        let report = traced(pool, names, || self.shared.run_in_pool(|context| execution.run_on_cpu(context)));
        // The last reference to its memory must not be this one, or `into_tensor` could not take that back.
        drop(execution);
        let mut engine = self.shared.lock();
        engine.end_task(report);
        engine
    }

    /// The body of a runner.
    fn serve_host(self) {
        // The submitter may pick up a runner while it helps the pool. It must be free to stop after any task, so
        // that runner ends at once, and `wait` runs the tasks instead.
        let mut engine = self.shared.lock();
        let stays = thread::current().id() != engine.waiters.submitter_id;
        engine.waiters.starting -= 1;
        while stays && let Some(execution) = engine.start_task(HOST) {
            let was_tiny = execution.is_tiny;
            engine = self.run_on_host(engine, execution);
            if std::mem::take(&mut engine.waiters.is_submitting) && was_tiny && engine.is_next_tiny() {
                self.unlock(engine, true);
                let start = Instant::now();
                while start.elapsed() < SUBMITTER_HEAD_START {
                    std::hint::spin_loop();
                }
                engine = self.shared.lock();
            }
        }
        engine.waiters.runners -= 1;
        if stays {
            self.unlock(engine, false);
        }
    }

    /// The body of a stream's thread. `kind` is its index in `Streams`.
    fn serve_stream(self, node: usize, kind: usize, stream: &mut StagedStream) {
        let (pool, mut engine) = (self.shared.pool, self.shared.lock());
        let names: Vec<_> = engine.nodes.iter().map(|node| node.device.info().to_string()).collect();
        let track = format!("{} {}", names[node], ["tasks", "in", "out"][kind]);
        while !engine.waiters.is_closing {
            if kind == 0
                && let Some(execution) = engine.start_task(node)
            {
                drop(engine);
                let name = execution.kernel.name.clone();
                let run = || self.shared.float_mode.run(|| pool.install(|| execution.run_on_device(stream)));
                let report = traced(pool, || [track.clone(), name.to_string()], run);
                engine = self.shared.lock();
                engine.end_task(report);
            } else if kind > 0
                && let Some(next) = engine.nodes[node].transfers[kind - 1].pop_front()
            {
                drop(engine);
                let info = next.info;
                let name = || format!("{} to {}", names[info.from], names[info.to]);
                // Packing must not wait until a CPU task has ended and left an index free.
                let run = || pool.install_without_index(|| next.run(pool, stream));
                let outcome = traced(pool, || [track.clone(), name()], run);
                engine = self.shared.lock();
                engine.end_transfer(info, outcome);
            } else if kind == 1
                && let Some(request) = engine.nodes[node].cache.requests.pop_front()
            {
                drop(engine);
                let allocated = request.run(stream);
                engine = self.shared.lock();
                if let Some((allocation, outcome)) = allocated {
                    engine.end_allocation(node, allocation, outcome);
                }
            } else {
                engine.waiters.is_parked[node][kind] = true;
                engine =
                    self.shared.condvars[node][kind].wait(engine).unwrap_or_else(PoisonError::into_inner);
                self.shared.set_clock(&mut engine);
                continue;
            }
            let new_notes = engine.notes.take_new();
            self.unlock(engine, false);
            notes::print(new_notes);
            engine = self.shared.lock();
        }
    }
}

impl Driver for Executor<'_, '_> {
    fn lock(&self) -> Locked<'_> {
        self.shared.lock()
    }

    fn proceed<'a>(&'a self, mut engine: Locked<'a>) {
        engine.waiters.is_submitting = true;
        while engine.is_next_tiny()
            && let Some(execution) = engine.start_task(HOST)
        {
            engine = self.run_on_host(engine, execution);
        }
        self.unlock(engine, false);
    }

    fn run_direct<'a>(&'a self, engine: Locked<'a>, task: &NewTask<'_>) -> Option<Locked<'a>> {
        let (NewTask { kernel, class, operands, value }, mut regions) = (*task, smallvec::SmallVec::new());
        let is_traced = self.shared.pool.tracer().is_some();
        let Some(number) = (!is_traced).then(|| engine.start_direct(class, operands, &mut regions)).flatten()
        else {
            return Some(engine);
        };
        // The wait for room among the pending tasks may have left work for other threads.
        self.unlock(engine, false);
        let run = |context: Option<ThreadContext<'_>>| {
            kernel.implementations[number].run_on_cpu((&regions, value, 1), context)
        };
        let outcome = self.shared.run_in_pool(run);
        self.shared.lock_without_clock().end_direct(class, operands, outcome);
        None
    }

    fn wait<'a>(&'a self, mut engine: Locked<'a>, until: Until) -> Locked<'a> {
        let is_wanted = &self.shared.is_submitter_wanted;
        while !engine.has_reached(until) {
            if let Some(execution) = engine.start_task(HOST) {
                engine = self.run_on_host(engine, execution);
            } else {
                (engine.waiters.submitter, engine.waiters.submitter_id) =
                    (Some(until), thread::current().id());
                is_wanted.store(false, Ordering::Relaxed);
                self.unlock(engine, false);
                raw::help_until(self.scope, &|| is_wanted.load(Ordering::Relaxed));
                engine = self.shared.lock();
            }
        }
        engine
    }
}
