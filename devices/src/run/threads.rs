//! Runs CPU tasks on the pool, and each of a device's streams on a thread that mostly sleeps.
//!
//! The pool's threads come as *runners*: jobs of one pool scope that take tasks until there is none, and then
//! return their thread to the pool. The submitter runs tasks whenever it would wait.
//!
//! Two threads that share tiny tasks only fight over the lock. So the submitter runs those itself, and a runner
//! that is in a series of them stands back while tasks are being submitted.
//!
//! No wake-up is lost, because whoever changes the engine calls `unlock`, which reads the `Roster` under the same
//! lock under which a thread looks for work and enters itself there.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use granule_core::platform::FloatMode;
use granule_core::raw::{self, CallSite, PoolLocator, RawPool};
use granule_platform_std::with_signals_blocked;

use super::job::traced;
use super::{Driver, Lanes, Locked};
use crate::engine::{Engine, HOST, Job, Until};
use crate::transfer::Lane;
use crate::{Error, ErrorKind};

/// How long a runner leaves a tiny task to the submitter: the time of a few submissions.
const COURTESY: Duration = Duration::from_micros(3);

/// Who is there to do work.
pub(crate) struct Roster {
    /// The runners that have been spawned and have not left.
    runners: usize,
    /// Those of them that have not begun.
    starting: usize,
    /// What the submitter waits for, while it has nothing to run and has not been woken.
    submitter: Option<Until>,
    /// For each node's lanes, likewise.
    is_asleep: Vec<[bool; 3]>,
    is_closing: bool,
    /// Whether the submitter has come by since a runner last looked.
    is_submitting: bool,
}

impl Roster {
    pub(crate) fn new(nodes: usize) -> Self {
        Self {
            runners: 0,
            starting: 0,
            submitter: None,
            is_asleep: vec![[false; 3]; nodes],
            is_closing: false,
            is_submitting: false,
        }
    }
}

struct Shared<'a> {
    pool: &'a RawPool<'a>,
    engine: &'a Mutex<Engine>,
    /// By node and lane.
    alarms: Vec<[Condvar; 3]>,
    /// The start of the engine's clock.
    epoch: Instant,
    submitter: ThreadId,
    /// The submitter's, as the scope began. Every task runs in it.
    float_mode: FloatMode,
    /// `Relaxed`: the submitter takes the lock next, and the pool's wake-up has its own fences.
    is_submitter_wanted: AtomicBool,
}

#[derive(Clone, Copy)]
struct Crew<'a, 'pool> {
    shared: &'pool Shared<'pool>,
    scope: &'a granule_core::pool::Scope<'pool>,
}

/// Calls `op`, which must leave no task unfinished. No thread uses the engine once this returns or unwinds.
pub(crate) fn with_threads<R>(
    pool: &RawPool<'_>,
    engine: &Mutex<Engine>,
    lanes: &mut [Lanes],
    op: impl FnOnce(&dyn Driver) -> Result<R, Error>,
) -> Result<R, Error> {
    let shared = &Shared {
        pool,
        engine,
        alarms: (0..=lanes.len()).map(|_| Default::default()).collect(),
        epoch: Instant::now(),
        submitter: thread::current().id(),
        float_mode: FloatMode::current(),
        is_submitter_wanted: AtomicBool::new(false),
    };
    shared.lock().roster = Roster::new(lanes.len() + 1);
    raw::scope(CallSite::here(pool), |scope| {
        let crew = Crew { shared, scope };
        thread::scope(|threads| {
            let _closing = Closing(shared);
            for (node, lanes) in (1..).zip(lanes) {
                for (number, lane) in lanes.iter_mut().enumerate() {
                    let builder = thread::Builder::new().name(format!("granule-dev{node}.{number}"));
                    let serve = move || crew.serve_lane(node, number, lane);
                    with_signals_blocked(|| builder.spawn_scoped(threads, serve)).map_err(|error| {
                        Error::new(
                            ErrorKind::Driver,
                            format_args!("a device's thread could not start: {error}"),
                        )
                    })?;
                }
            }
            op(&crew)
        })
    })
}

struct Closing<'a>(&'a Shared<'a>);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.lock().roster.is_closing = true;
        self.0.alarms[1..].iter().flatten().for_each(Condvar::notify_one);
    }
}

impl Shared<'_> {
    /// Calls `task` with the pool and the floating-point mode that the submitter had when the scope began.
    #[inline]
    fn as_submitter<R>(&self, task: impl FnOnce() -> R) -> R {
        self.float_mode.run(|| self.pool.install(task))
    }

    #[inline]
    fn lock(&self) -> Locked<'_> {
        let mut engine = self.engine.lock().unwrap_or_else(PoisonError::into_inner);
        self.set_clock(&mut engine);
        engine
    }

    #[inline]
    fn set_clock(&self, engine: &mut Engine) {
        if self.alarms.len() > 1 {
            engine.now = self.epoch.elapsed().as_secs_f64() * 1e6;
        }
    }
}

impl<'pool> Crew<'_, 'pool> {
    /// Calls for the threads that the engine's work needs. `is_back_soon` says that this one will look for a
    /// CPU task again within microseconds.
    fn unlock(self, mut engine: Locked<'_>, is_back_soon: bool) {
        let mut untaken = engine.nodes[HOST].runnable.len();
        if is_back_soon && engine.is_next_tiny() {
            untaken = 0;
        }
        let wakes_submitter = engine.roster.submitter.is_some_and(|until| {
            let has_reached = engine.has_reached(until);
            let has_work = !has_reached && untaken > 0;
            untaken -= usize::from(has_work);
            has_reached || has_work
        });
        let Engine { roster, nodes, .. } = &mut *engine;
        if wakes_submitter {
            roster.submitter = None;
            self.shared.is_submitter_wanted.store(true, Ordering::Relaxed);
        }
        let vacancies = (nodes[HOST].width - 1).saturating_sub(roster.runners);
        let runners = untaken.saturating_sub(roster.starting).min(vacancies);
        if runners > 0 {
            roster.runners += runners;
            roster.starting += runners;
        }
        let mut alarms = smallvec::SmallVec::<[&Condvar; 4]>::new();
        for (node, state) in nodes.iter().enumerate().skip(1) {
            let work = [state.runnable.len(), state.moves[0].len(), state.moves[1].len()];
            let wanted =
                (0..3).filter(|&lane| work[lane] > 0 && std::mem::take(&mut roster.is_asleep[node][lane]));
            alarms.extend(wanted.map(|lane| &self.shared.alarms[node][lane]));
        }
        drop(engine);

        alarms.into_iter().for_each(Condvar::notify_one);
        if wakes_submitter {
            raw::wake_scope(self.scope);
        }
        let shared = self.shared;
        (0..runners).for_each(|_| self.scope.spawn(move |scope| Crew { shared, scope }.serve_host()));
    }

    fn run_on_host(self, engine: Locked<'_>, job: Job) -> Locked<'pool> {
        self.unlock(engine, job.is_tiny);
        let pool = self.shared.pool;
        let name = pool.tracer().map(|_| job.kernel.name.to_string());
        let thread = || pool.with_context(|context| context.map_or(0, raw::ThreadContext::index));
        let names = || [format!("cpu tasks {}", thread()), name.unwrap_or_default()];
        let report = traced(pool, names, || self.shared.as_submitter(|| job.run(None)));
        let mut engine = self.shared.lock();
        engine.end_job(report);
        engine
    }

    fn serve_host(self) {
        // The submitter meets runners while it sleeps, and must be free to stop after any task.
        let stays = thread::current().id() != self.shared.submitter;
        let mut engine = self.shared.lock();
        engine.roster.starting -= 1;
        while stays && let Some(job) = engine.start_job(HOST) {
            let was_tiny = job.is_tiny;
            engine = self.run_on_host(engine, job);
            if std::mem::take(&mut engine.roster.is_submitting) && was_tiny && engine.is_next_tiny() {
                self.unlock(engine, true);
                let start = Instant::now();
                while start.elapsed() < COURTESY {
                    std::hint::spin_loop();
                }
                engine = self.shared.lock();
            }
        }
        engine.roster.runners -= 1;
        if stays {
            self.unlock(engine, false);
        }
    }

    fn serve_lane(self, node: usize, number: usize, lane: &mut Lane) {
        let (pool, mut engine) = (self.shared.pool, self.shared.lock());
        let names: Vec<_> = engine.nodes.iter().map(|node| node.device.info().to_string()).collect();
        let track = format!("{} {}", names[node], ["tasks", "in", "out"][number]);
        while !engine.roster.is_closing {
            if number == 0
                && let Some(job) = engine.start_job(node)
            {
                drop(engine);
                let name = job.kernel.name.clone();
                let run = || self.shared.as_submitter(|| job.run(Some(&mut *lane.stream)));
                let report = traced(pool, || [track.clone(), name.to_string()], run);
                engine = self.shared.lock();
                engine.end_job(report);
            } else if number > 0
                && let Some(next) = engine.nodes[node].moves[number - 1].pop_front()
            {
                drop(engine);
                let leg = next.leg;
                let name = || format!("{} to {}", names[leg.from], names[leg.to]);
                let outcome = traced(pool, || [track.clone(), name()], || next.run(pool, lane));
                engine = self.shared.lock();
                engine.end_move(leg, outcome);
            } else {
                engine.roster.is_asleep[node][number] = true;
                engine =
                    self.shared.alarms[node][number].wait(engine).unwrap_or_else(PoisonError::into_inner);
                self.shared.set_clock(&mut engine);
                continue;
            }
            self.unlock(engine, false);
            engine = self.shared.lock();
        }
    }
}

impl Driver for Crew<'_, '_> {
    fn lock(&self) -> Locked<'_> {
        self.shared.lock()
    }

    fn proceed<'a>(&'a self, mut engine: Locked<'a>) {
        engine.roster.is_submitting = true;
        while engine.is_next_tiny()
            && let Some(job) = engine.start_job(HOST)
        {
            engine = self.run_on_host(engine, job);
        }
        self.unlock(engine, false);
    }

    fn wait<'a>(&'a self, mut engine: Locked<'a>, until: Until) -> Locked<'a> {
        let is_wanted = &self.shared.is_submitter_wanted;
        while !engine.has_reached(until) {
            if let Some(job) = engine.start_job(HOST) {
                engine = self.run_on_host(engine, job);
            } else {
                engine.roster.submitter = Some(until);
                is_wanted.store(false, Ordering::Relaxed);
                self.unlock(engine, false);
                raw::help_until(self.scope, &|| is_wanted.load(Ordering::Relaxed));
                engine = self.shared.lock();
            }
        }
        engine
    }
}
