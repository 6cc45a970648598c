//! When a waiting thread runs work that it does not wait for, and how a thread waits for a pool in which it may not work.
//!
//! A thread that waits keeps its index, and helps only with its own work. But that work may itself be waiting for a job in
//! the inbox, which no other thread is free to run. So at each of its ticks a waiting thread looks for:
//!
//! | Job | When it steps in |
//! |---|---|
//! | A broadcast to its index, and before that the detached tasks that were spawned under that index | At once |
//! | A call from another pool's thread | At once, if it is itself waiting for another pool |
//! | Any other, or a task of a scope whose caller is outside the pool | Once the pool is *stalled*: none was taken for a time |
//! | In a pool that follows rayon, the jobs of scopes and job queues too | The same |
//!
//! A worker runs the job. A caller from outside *delegates* it to the worker whose index it has, so that its own thread
//! never runs unrelated work.

use core::cell::Cell;
use core::time::Duration;

use super::steal::{steal_any, steal_own, thieves_wanted};
use super::wake::wake;
use crate::platform::{IndexState, Nanos, Signal, Stamp};
use crate::policy;
use crate::queue::Parker;
use crate::state::{End, Inbox, Job, PoolLocator, RawPool, ThreadContext};
use crate::sync::AtomicUsize;
use crate::unwind::Restore;

/// What one wait has seen of its pool's inbox.
#[derive(Default)]
pub(super) struct Stall {
    /// Since when jobs have been queued, and `Inbox::taken` then.
    queued_since: Option<(Stamp, usize)>,
    /// When it found the pool stalled, which then holds for the rest of the wait.
    found_at: Option<Stamp>,
}

/// Calls `op` in the pool where this thread has an exclusive index, and tells it whether that is another than the
/// context's. It returns false if there is none.
fn in_pool_of_index(
    context: ThreadContext<'_>,
    op: &mut dyn FnMut(ThreadContext<'_>, &Inbox, bool) -> bool,
) -> bool {
    let Some(held) = context.local.held_index() else { return false };
    // SAFETY: the index has just been read, and its pool is used only in this call.
    let own = unsafe { held.pool() };
    let has_index_elsewhere = !own.is(context.pool);
    own.with_context(|own| {
        own.is_some_and(|it| it.pool.exclusive().is_some_and(|inbox| op(it, inbox, has_index_elsewhere)))
    })
}

/// Whether the thread has an index in another pool, whose jobs nobody would wake it for.
pub(super) fn has_index_elsewhere(context: ThreadContext<'_>) -> bool {
    in_pool_of_index(context, &mut |_, _, has_index_elsewhere| has_index_elsewhere)
}

/// Whether a thread that waits should stop sleeping and call `Stall::step_in`.
pub(super) fn may_step_in(context: ThreadContext<'_>) -> bool {
    in_pool_of_index(context, &mut |own, inbox, _| {
        inbox.mailboxes[own.index()].broadcasts.has_jobs()
            || has_queued(own, inbox)
            || own.pool.lacks_threads()
    })
}

fn has_queued(context: ThreadContext<'_>, inbox: &Inbox) -> bool {
    let pool = context.pool;
    if inbox.follows_rayon {
        return thieves_wanted(pool) > 0 || context.job_queue().is_some_and(|queue| !queue.deque.is_empty());
    }
    inbox.queued() > 0 || pool.shared.overflows.has_jobs_from_outside(pool.platform)
}

impl Stall {
    fn is_stalled(&mut self, context: ThreadContext<'_>, inbox: &Inbox) -> bool {
        let pool = context.pool;
        if !has_queued(context, inbox) {
            self.queued_since = None;
            return false;
        }
        let (timing, now, taken) = (pool.platform.timing(), pool.now(), inbox.taken.get());
        let since = match self.queued_since {
            Some((since, before)) if before == taken => since,
            _ => now,
        };
        self.queued_since = Some((since, taken));
        if self.found_at.is_none() && timing.between(since, now) >= policy::patience(inbox.patience.get()) {
            self.found_at = Some(now);
        }
        self.found_at.is_some()
    }

    /// For a thread that waits: does what the module's table says. Returns whether it did anything.
    pub(super) fn step_in(&mut self, context: ThreadContext<'_>) -> bool {
        in_pool_of_index(context, &mut |own, inbox, has_index_elsewhere| {
            self.run_due_job(own, inbox, has_index_elsewhere)
        })
    }

    fn run_due_job(&mut self, context: ThreadContext<'_>, inbox: &Inbox, waits_for_other_pool: bool) -> bool {
        let pool = context.pool;
        if inbox.mailboxes[context.index()].broadcasts.has_jobs() {
            run_on_worker(context, inbox.take_own(pool, context.index()))
        } else if waits_for_other_pool && inbox.from_pools.has_jobs() {
            run_on_worker(context, inbox.take(pool, &inbox.from_pools, End::Oldest))
        } else if pool.run_broadcast_for_absent_worker() {
            true
        } else if self.is_stalled(context, inbox) {
            // A job in another thread's queue cannot be delegated, so a caller leaves those.
            let queued = || steal_own(context).or_else(|| context.is_worker().then(|| steal_any(context))?);
            run_on_worker(context, inbox.take_from_outside(pool))
                || inbox.follows_rayon
                    && (run_on_worker(context, pool.shared.overflows.take(pool.platform, None))
                        || run_unrelated(context, queued()))
        } else {
            false
        }
    }

    /// At the end of the wait.
    pub(super) fn learn(&self, context: ThreadContext<'_>) {
        let Some(found_at) = self.found_at else { return };
        in_pool_of_index(context, &mut |own, inbox, _| {
            let afterwards = own.pool.platform.timing().between(found_at, own.now());
            inbox.patience.set(policy::next_patience(inbox.patience.get(), afterwards));
            true
        });
    }
}

/// Runs a job, if one has been taken, as no part of the work that this thread is inside. Returns whether there was one.
pub(crate) fn run_unrelated(context: ThreadContext<'_>, job: Option<Job>) -> bool {
    let Some(job) = job else { return false };
    // SAFETY: this crate passes only jobs that the thread has just taken in the context's pool.
    ThreadContext::enter(context.pool, context.local, None, |context| unsafe { job.run(context) });
    true
}

/// Like `run_unrelated`, for a `LinkedJob`. A caller delegates it, and waits until it has run.
pub(crate) fn run_on_worker(context: ThreadContext<'_>, job: Option<Job>) -> bool {
    let (pool, index, state) = (context.pool, context.index(), &context.local.index_state);
    let (Some(job), Some(inbox), false) = (job, pool.exclusive(), state.get() == IndexState::Own) else {
        return run_unrelated(context, job);
    };
    let (lock, list, worker) =
        (pool.index_lock(index), &inbox.mailboxes[index].delegated, &pool.workers[index].parker);
    pool.assign_first_worker();
    // SAFETY: this crate passes only a `LinkedJob` that no list holds, and that lives until it has run.
    unsafe { list.push(pool.platform, job.0.cast()) };
    lock.delegate();
    wake(pool, worker);
    let has_ended = Cell::new(false);
    let done = || {
        has_ended.set(has_ended.get() || !list.has_jobs() && lock.try_end_delegation());
        has_ended.get()
    };
    wait(pool, &inbox.mailboxes[index].delegator, &done, true, &mut || {
        if pool.lacks_threads() && worker.is_absent() {
            let _may_work = Restore::set(state, IndexState::Taken);
            return run_unrelated(context, list.take(pool.platform, End::Oldest, None));
        }
        // The worker may have been leaving, or the pool shut down, when it was first woken.
        if list.has_jobs() {
            wake(pool, worker);
        }
        false
    });
    // A broadcast may have set up the workers' threads, which this one is not.
    if !lock.is_open() {
        state.set(IndexState::Reserved);
    }
    true
}

/// Waits until `done`, for a thread that may not work in the context's pool. Whoever makes that true must then wake `parker`.
pub(crate) fn wait_outside(context: ThreadContext<'_>, parker: &Parker, done: &dyn Fn() -> bool) {
    let (pool, mut stall) = (context.pool, Stall::default());
    let has_index = context.local.held_index().is_some();
    wait(pool, parker, done, has_index, &mut || pool.run_for_absent_worker() || stall.step_in(context));
    stall.learn(context);
}

/// Spins and then parks until `done`. It calls `work` before each sleep. If it `is_watchful`, its sleeps are short, so that
/// nobody need wake it.
fn wait(
    pool: &RawPool<'_>,
    parker: &Parker,
    done: &dyn Fn() -> bool,
    is_watchful: bool,
    work: &mut dyn FnMut() -> bool,
) {
    let (platform, timing, start) = (pool.platform, pool.platform.timing(), pool.now());
    let spin_time = policy::outside_spin_time(timing, pool.has_spare_cpu());
    for _ in 0..policy::MAX_OUTSIDE_POLLS {
        if cfg!(loom) || done() || timing.between(start, pool.now()) >= spin_time {
            break;
        }
        platform.relax_when_crowded();
    }
    let mut period: Nanos = 0;
    while !done() {
        if work() {
            period = 0;
            continue;
        }
        period = policy::next_outside_period(timing, period, is_watchful);
        let sleep = |signal: &Signal| {
            match platform.timed_park() {
                Some(timed) => timed.park_for(signal, Duration::from_nanos(period)),
                None => platform.yield_now(),
            }
            true
        };
        parker.park(&AtomicUsize::new(0), done, sleep);
    }
}

impl RawPool<'_> {
    /// Whether a caller could spin beside the workers that are awake, and at least one of them.
    fn has_spare_cpu(&self) -> bool {
        self.threads().saturating_sub(self.parked_workers()).max(1) < self.cpus()
    }
}
