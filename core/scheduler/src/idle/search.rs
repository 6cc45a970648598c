//! The loop of a thread that has no work of its own. Idle workers run it, and so do callers that wait for their
//! helpers.
//!
//! | State | What the thread does | Next |
//! |---|---|---|
//! | spinning | Polls the loop slots, and now and then the job queues. | helping, if it finds work; parking, once its time is up |
//! | parking | Announces that it will park, and looks everywhere one last time. | helping, if it finds work; otherwise parked |
//! | parked | Sleeps, and perhaps watches. A borrowed thread leaves the pool instead. | spinning, when it is woken |
//! | helping | Wakes replacements, runs the work, and leaves the loop's gate. | spinning |
//!
//! `queue::parker` shows why the last look cannot miss work whose waker missed this thread, and `wake` explains
//! replacements. A worker holds the lock of its index from just before it takes work until it has run that, and parks if a
//! caller has it. A waiting caller takes only work that was started within what it waits for, but see `outside`.

use core::ptr::NonNull;
use core::{mem, ptr};

#[cfg(feature = "alloc")]
use super::outside::{has_index_elsewhere, may_step_in};
use super::steal::{steal_older, wake_thieves};
use super::wake::{learn_latency, wake, wake_for_loop, wake_replacements};
use super::watch;
use crate::platform::{Signal, Stamp};
use crate::policy::{self, WatchCycle};
use crate::queue::Parker;
use crate::state::{Job, SlotHeader, StealCursor, TaskNode, ThreadContext};
use crate::sync::{Ordering, prefetch};

/// How long a thread stays in a pool, unless that shuts down first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stay {
    ForGood,
    /// Until it would park. The worker is then absent.
    UntilIdle,
    /// The same, or until it has run one job or helped with one loop. The worker is then requested.
    ForOneJob,
}

pub(super) fn worker_loop(context: ThreadContext<'_>, stay: Stay) {
    let is_stopping = || context.pool.shared.is_stopping.load(Ordering::Relaxed);
    let parker = &context.pool.workers[context.index()].parker;
    // A new thread does not spin, as the pool's creator waits for it to park.
    let polls = if policy::IS_FULL && stay == Stay::ForGood { policy::MAX_POLLS } else { 0 };
    Searcher { polls, ..Searcher::new(context, None) }.run_until(parker, &is_stopping, stay);
}

/// Waits until `done`, helping with work that was started within `node`. Whoever makes `done` true must then `wake` the
/// node's parker.
pub(crate) fn wait_until(context: ThreadContext<'_>, node: &TaskNode<'_>, done: impl Fn() -> bool) {
    if !done() {
        context
            .traced_wait(|| Searcher::new(context, Some(node)).run_until(node.parker, &done, Stay::ForGood));
    }
}

/// A job that this thread holds and must run. If it is a loop, the thread is inside the gate of this slot.
struct Found<'a>(Job, Option<&'a SlotHeader>);

struct Searcher<'a> {
    context: ThreadContext<'a>,
    /// What a waiting caller waits for. A worker has none, and may take any work.
    within: Option<&'a TaskNode<'a>>,
    cursor: StealCursor,
    /// How often it has polled since it last worked or parked, and when it first read the clock since then.
    polls: u32,
    spin_start: Option<Stamp>,
    /// For how many more polls it leaves vacancies to other threads.
    entry_delay: usize,
    /// Whether it may have been woken since it last worked.
    is_woken: bool,
    /// For a worker: whether it got the lock of its index, if it has tried since it last worked or found nothing.
    #[cfg(feature = "alloc")]
    has_index: Option<bool>,
    #[cfg(feature = "alloc")]
    stall: super::outside::Stall,
    /// `Inbox::taken` when it last began to spin, and whether that had changed since the time before.
    #[cfg(feature = "alloc")]
    inbox_use: (usize, bool),
}

impl<'a> Searcher<'a> {
    fn new(context: ThreadContext<'a>, within: Option<&'a TaskNode<'a>>) -> Self {
        let cursor = StealCursor { next: context.index(), seen: None };
        Self {
            context,
            within,
            cursor,
            polls: 0,
            spin_start: None,
            entry_delay: 0,
            is_woken: true,
            #[cfg(feature = "alloc")]
            has_index: None,
            #[cfg(feature = "alloc")]
            stall: Default::default(),
            #[cfg(feature = "alloc")]
            inbox_use: (0, false),
        }
    }

    #[inline(never)]
    fn run_until(&mut self, parker: &Parker, done: &dyn Fn() -> bool, stay: Stay) {
        let (context, pool) = (self.context, self.context.pool);
        let parked =
            if self.within.is_some() { &pool.shared.parked.callers } else { &pool.shared.parked.workers };
        let (index, is_worker, mut cycle) = (self.context.index(), self.within.is_none(), WatchCycle::FIRST);
        let mut sleep = |signal: &Signal| {
            if !is_worker {
                return watch::sleep_as_caller(pool, &mut cycle, signal, has_index_elsewhere(context))
                    || may_step_in(context);
            }
            watch::sleep_as_worker(pool, index, signal);
            false
        };
        while !done() {
            let mut found = self.find(true);
            if found.is_none() {
                if self.unlock_index() && (self.step_in() || self.spin_once()) {
                    continue;
                }
                (self.entry_delay, self.is_woken) = (0, true);
                pool.tracer().inspect(|tracer| tracer.check_in(self.context.index(), true));
                if stay != Stay::ForGood {
                    if parker.retire(parked, || self.sees_work()) {
                        return;
                    }
                    found = self.find(false);
                } else {
                    let last_look = || {
                        done() || {
                            // This clears a mark on the lock, even if there is no work to take.
                            self.lock_index();
                            found = self.find(false);
                            if found.is_none() && !self.unlock_index() {
                                self.pass_work_on();
                            }
                            found.is_some()
                        }
                    };
                    if parker.park(parked, last_look, &mut sleep) {
                        learn_latency(pool, parker);
                    }
                    if is_worker {
                        watch::resign(pool, index);
                    }
                }
            }
            if let Some(found) = found {
                self.help(found);
                if stay == Stay::ForOneJob {
                    break;
                }
            }
            (self.polls, self.spin_start, self.entry_delay) = (0, None, 0);
        }
        if stay == Stay::ForOneJob {
            parked.fetch_add(1, Ordering::Relaxed);
            #[cfg(feature = "alloc")]
            return;
        }
        // A worker that leaves at shutdown becomes absent, so that a pool which is reopened can request it again.
        #[cfg(feature = "alloc")]
        if is_worker {
            // A spawner that finds this worker still present leaves its task to it.
            let has_jobs =
                || pool.inbox.is_some_and(|it| it.queued() > 0) && !pool.index_lock(index).is_taken();
            self.empty_inbox();
            while !parker.retire(parked, has_jobs) {
                pool.platform.yield_now();
                self.empty_inbox();
            }
        } else {
            self.stall.learn(context);
        }
    }

    /// Spins one step, or returns false if it is time to park.
    fn spin_once(&mut self) -> bool {
        let pool = self.context.pool;
        if cfg!(loom) || self.polls == policy::MAX_POLLS {
            return false;
        }
        // With more threads awake than CPUs, spinning would keep one that has work from running.
        if policy::IS_FULL && (pool.is_crowded() || self.serves_other_threads()) {
            self.polls = (self.polls + 1).next_multiple_of(policy::POLLS_PER_ROUND).min(policy::MAX_POLLS);
            pool.platform.relax_when_crowded();
        } else {
            self.polls += 1;
            pool.platform.relax();
        }
        if !self.polls.is_multiple_of(policy::POLLS_PER_ROUND) {
            return true;
        }
        let (timing, threads) = (pool.platform.timing(), pool.threads().min(pool.cpus()));
        let timeout =
            policy::spin_time(&pool.shared.calibration.get(), timing, threads, self.within.is_some());
        let Some((timeout, now)) = timeout.map(|timeout| (timeout, pool.now())) else { return true };
        if self.within.is_none() {
            watch::tick_if_due(pool, now);
        }
        timing.between(*self.spin_start.get_or_insert(now), now) < timeout
    }

    /// Looks for work. While it `is_spinning`, it polls the job queues less often than the loop slots, as each look at
    /// a queue costs its owner a cache miss.
    fn find(&mut self, is_spinning: bool) -> Option<Found<'a>> {
        self.enter_loop().or_else(|| {
            let is_due = !is_spinning || self.polls.is_multiple_of(policy::POLLS_PER_ROUND);
            let (stealing, within) = (is_due.then(|| self.context.pool.shared.stealing.get())??, self.within);
            if !self.lock_index() {
                return Some(Found(self.take_delegated()?, None));
            }
            Some(Found((stealing.steal)(self.context, &mut self.cursor, within, is_spinning)?, None))
        })
    }

    /// Whether any work seems to want a worker. Unlike `find`, this takes none.
    fn sees_work(&self) -> bool {
        let pool = self.context.pool;
        pool.loop_slots.iter().any(|slot| slot.header.gate.vacancies() > 0)
            || pool.shared.stealing.get().is_some_and(|stealing| (stealing.thieves_wanted)(pool) > 0)
    }

    /// Enters the gate of a loop that this thread may help, or takes an older job of that loop's caller.
    ///
    /// For `entry_delay` polls in a row, it passes over loops that are too narrow to have a range with this thread's
    /// index. The threads with lower indices then keep their warm caches, many threads do not contend for a few
    /// vacancies, and workers that are not needed get to park.
    fn enter_loop(&mut self) -> Option<Found<'a>> {
        let (pool, index) = (self.context.pool, self.context.index());
        let delay = mem::replace(&mut self.entry_delay, policy::entry_delay(index));
        // An outermost loop tends to be in the first slot. After that, threads start at different slots, so that they
        // spread over many inner loops and do not all contend for the first.
        let turn = index % pool.loop_slots.len();
        for step in 0..pool.loop_slots.len() {
            let number = if step == 0 || step > turn { step } else { turn + 1 - step };
            let header = &*pool.loop_slots[number].header;
            if header.gate.vacancies() == 0 {
                continue;
            }
            if delay > 0 && index >= header.width.get() {
                self.entry_delay = delay - 1;
                continue;
            }
            let mask = || header.ancestor_mask.load(Ordering::Relaxed);
            if self.within.is_some_and(|node| !node.may_contain(mask())) {
                continue;
            }
            if !self.lock_index() {
                return None;
            }
            if policy::WATCHES
                && let Some(job) = steal_older(pool, header, self.within)
            {
                return Some(Found(job, None));
            }
            // A helper needs all of these at once, and they are in the caller's cache.
            if policy::IS_FULL {
                prefetch(header.job.load(Ordering::Relaxed).addr(), Job::PREFETCHED_LINES);
                prefetch(header.body_address.get(), 2);
                prefetch(ptr::from_ref(&pool.ranges(number)[index]).addr(), 1);
            }
            // A worker that was not woken wakes no replacement for the loop that it enters, so no waker may see both
            // that it took a vacancy and that it is free. During its last look a worker stays free, as a waker that
            // passed over it then would leave it parked.
            if !self.is_woken {
                self.set_free(false);
            }
            if !header.gate.enter() {
                self.set_free(true);
                continue;
            }
            let job = NonNull::new(header.job.load(Ordering::Relaxed)).map(Job);
            // SAFETY: we hold the job, as we are inside its gate.
            if let Some(job) = job.filter(|job| unsafe { job.is_within(self.within) }) {
                return Some(Found(job, Some(header)));
            }
            if header.gate.back_out() {
                wake(pool, &header.parker);
            } else if header.wakes.load(Ordering::Relaxed) {
                // While this thread was inside, a waker may have seen no vacancy and woken nobody.
                wake_for_loop(pool, header, None);
            }
        }
        None
    }

    fn help(&mut self, Found(job, entered): Found<'a>) {
        let pool = self.context.pool;
        // The flag is cleared before the fence of waking. So either another waker sees that this worker is busy, or
        // this worker sees that waker's work below.
        self.set_free(false);
        wake_thieves(pool);
        // SAFETY: we hold the job of a loop whose gate we have entered.
        let within = entered.and_then(|_| unsafe { job.node() }?.parent);
        let served = if mem::take(&mut self.is_woken) { None } else { entered };
        wake_replacements(pool, served, within.filter(|_| served.is_none()));
        watch::ensure_watcher(pool);
        // SAFETY: `find` took the job or entered its gate, in this pool.
        unsafe { job.run(self.context) };
        // This comes before leaving, so that the caller's next loop does not wake another worker in place of this one.
        self.unlock_index();
        self.set_free(true);
        // The loop may be gone as soon as we have left, but the header belongs to the pool.
        if let Some(header) = entered.filter(|header| header.gate.leave()) {
            wake(pool, &header.parker);
        }
    }

    fn set_free(&self, is_free: bool) {
        if self.within.is_none() {
            self.context.pool.workers[self.context.index()].is_free.store(is_free, Ordering::Relaxed);
        }
    }
}

#[cfg(feature = "alloc")]
impl Searcher<'_> {
    /// Returns false if this is a worker, and it is displaced.
    fn lock_index(&mut self) -> bool {
        if self.has_index.is_none() && self.within.is_none() && self.context.pool.is_exclusive() {
            self.has_index = Some(self.context.pool.index_lock(self.context.index()).try_work());
        }
        self.has_index != Some(false)
    }

    /// Undoes any `lock_index`, and returns false if that failed.
    fn unlock_index(&mut self) -> bool {
        let (pool, index) = (self.context.pool, self.context.index());
        if self.has_index == Some(true)
            && pool.index_lock(index).end_work()
            && let Some(inbox) = pool.inbox
        {
            wake(pool, &inbox.mailboxes[index].delegator);
        }
        self.has_index.take() != Some(false)
    }

    /// For a displaced worker: takes the job that the caller who has its index has delegated, if there is one.
    fn take_delegated(&mut self) -> Option<Job> {
        let (pool, index) = (self.context.pool, self.context.index());
        let list = &pool.exclusive()?.mailboxes[index].delegated;
        if !list.has_jobs() || !pool.index_lock(index).try_work_delegated() {
            return None;
        }
        self.has_index = Some(true);
        list.take(pool.platform, crate::state::End::Oldest, None)
    }

    /// For a displaced worker, on which wakers may have counted.
    fn pass_work_on(&self) {
        super::wake::wake_for_pending(self.context.pool, self.context.index());
    }

    /// Whether this is a worker, and the pool has just run a job from its inbox. That job's caller or spawner has no index,
    /// so it may want a CPU beside all the workers.
    fn serves_other_threads(&mut self) -> bool {
        if let (0, None, Some(inbox)) = (self.polls, self.within, self.context.pool.inbox) {
            self.inbox_use = (inbox.taken.get(), inbox.taken.get() != self.inbox_use.0);
        }
        self.inbox_use.1
    }

    /// As `Stall::step_in`, once in each round of a waiting caller's polls.
    fn step_in(&mut self) -> bool {
        self.within.is_some()
            && self.polls.is_multiple_of(policy::POLLS_PER_ROUND)
            && self.stall.step_in(self.context)
    }

    /// For a worker that is leaving: runs the jobs that no other thread might.
    fn empty_inbox(&mut self) {
        let (pool, index) = (self.context.pool, self.context.index());
        // Pairs with the fence of `enqueue`'s waking: either this finds the job, or its spawner finds the pool stopping.
        crate::queue::fence_before_waking();
        while let Some(inbox) = pool.inbox
            && self.lock_index()
            && let Some(job) = inbox.take_own(pool, index).or_else(|| inbox.take_any(pool))
        {
            self.help(Found(job, None));
        }
        self.unlock_index();
    }
}

/// A pool that is not on the heap has no inbox, and its callers take no worker's index.
#[cfg(not(feature = "alloc"))]
impl Searcher<'_> {
    fn lock_index(&self) -> bool {
        true
    }

    fn unlock_index(&self) -> bool {
        true
    }

    fn take_delegated(&self) -> Option<Job> {
        None
    }

    fn pass_work_on(&self) {}

    fn serves_other_threads(&self) -> bool {
        false
    }

    fn step_in(&self) -> bool {
        false
    }
}

#[cfg(not(feature = "alloc"))]
fn may_step_in(_: ThreadContext<'_>) -> bool {
    false
}

#[cfg(not(feature = "alloc"))]
fn has_index_elsewhere(_: ThreadContext<'_>) -> bool {
    false
}
