//! Finds private jobs whose owners have been busy for too long, and makes them public.
//!
//! One parked worker, the *watcher*, sleeps for a limited time, as the monitor thread of Go's runtime does. At one
//! *tick* it marks every private job. At the next, shortly after, it exposes those that are still there and wakes a
//! thief. So a prediction decides only whether threads are told of an offer, and not whether they can have it.
//!
//! # Who watches
//!
//! Unless the watch is stopped, some free worker must be the watcher or be about to park.
//!
//! - A worker that parks becomes the watcher, unless one with a higher index is. Wakers prefer low indices, so the
//!   watcher is seldom woken.
//! - A watcher that is woken resigns. A worker that takes work, and finds no watcher, wakes a free worker. It has stopped
//!   being free and issued the waker's fence by then, so the argument of `queue::parker` holds.
//! - With no worker free, only callers that wait could take a job. Each of those watches for itself. It does so too while
//!   the watcher is displaced, as that one can take no job, and wakes only workers.
//!
//! # Starting and stopping
//!
//! A thread owns a job queue for the length of each outermost call. Ticks *expire* the free queues, and the next thread
//! to take one of those *checks in*, which starts the watch if it is stopped. So a call pays for nothing but taking its
//! queue, and the watcher learns from the queues whether the pool is in use.
//!
//! To stop, the watcher stores the stopped state and then expires every queue once more. If any has been taken, it starts
//! again. Both it and a caller change a queue's one word, so either it finds the caller, or the caller checks in and
//! finds the watch stopped.

#![forbid(unsafe_code)]

use core::time::Duration;

use super::steal::{enable_stealing, thieves_wanted, wake_thieves};
use super::wake::{is_available, unpark, want_displaced};
use crate::platform::{Nanos, Signal, SignalMask, Stamp, TimedPark};
use crate::policy::{self, WatchCycle};
use crate::queue::{Fenced, fence_before_waking};
use crate::state::WatchState::{KeptBy, Stopped, Vacant};
use crate::state::{JobQueue, QueueGuard, RawPool, ThreadContext};
use crate::sync::Ordering;

/// The job queue that this thread owns, or else a free one, if there is one. The watch runs while any is taken.
#[inline(always)]
pub(crate) fn take_queue(context: ThreadContext<'_>) -> Option<QueueGuard<'_>> {
    QueueGuard::take(context, check_in)
}

fn check_in(context: ThreadContext<'_>, queue: &JobQueue) {
    let (pool, timed) = (context.pool, context.pool.timed_park().filter(|_| context.pool.workers.len() > 1));
    queue.deque.set_skips_fence(pool.platform, timed.is_none_or(|timed| timed.has_barrier()));
    // Asking the system at every call would cost more than a tiny loop, and a thief cannot ask for this thread.
    queue.signal_mask.replace(SignalMask::for_call(pool.platform, || true));
    if pool.is_watched() && pool.shared.watch.replace_if(Vacant, |state| state == Stopped) {
        pool.shared.watch.last_tick.set(pool.now().0 as usize);
        fence_before_waking();
        ensure_watcher(pool);
    }
}

/// Wakes a free worker, if the watch needs a watcher. `fence_before_waking` must come first.
pub(super) fn ensure_watcher(pool: &RawPool<'_>) {
    if policy::WATCHES && pool.parked_workers() > 0 && pool.shared.watch.get() == Vacant {
        match (0..pool.workers.len()).rfind(|&index| is_available(pool, index)) {
            Some(index) => _ = unpark(pool, &pool.workers[index].parker),
            None => want_displaced(pool),
        }
    }
}

/// One step of the sleep of worker `index`, which has parked on `signal`.
pub(super) fn sleep_as_worker(pool: &RawPool<'_>, index: usize, signal: &Signal) {
    let volunteers = |state| state == Vacant || matches!(state, KeptBy(watcher) if watcher <= index);
    let Some(timed) = pool.timed_park().filter(|_| pool.shared.watch.replace_if(KeptBy(index), volunteers))
    else {
        return pool.platform.park(signal);
    };
    let time = time_to_tick(pool, pool.now());
    if time > 0 {
        timed.park_for(signal, Duration::from_nanos(time));
    }
    if !signal.is_raised() {
        tick_as_worker(pool, timed);
        if pool.shared.watch.unused_ticks.get() >= policy::UNUSED_TICKS && pool.stop_watch() {
            pool.shared.watch.replace_if(Vacant, |state| state == Stopped);
        }
    }
}

/// For worker `index`, which has been woken.
pub(super) fn resign(pool: &RawPool<'_>, index: usize) {
    if policy::WATCHES {
        pool.shared.watch.replace_if(Vacant, |state| state == KeptBy(index));
    }
}

/// For a worker that spins. Short calls of one caller could otherwise keep it from ever watching another.
pub(super) fn tick_if_due(pool: &RawPool<'_>, now: Stamp) {
    if policy::WATCHES
        && time_to_tick(pool, now) == 0
        && pool.shared.watch.get() != Stopped
        && let Some(timed) = pool.timed_park()
    {
        tick_as_worker(pool, timed);
    }
}

/// One step of the sleep of a caller that waits on `signal`. Returns whether there may be a job for it to take. If it
/// `has_index_elsewhere`, the step must end, even where this pool cannot time a sleep.
pub(super) fn sleep_as_caller(
    pool: &RawPool<'_>,
    cycle: &mut WatchCycle,
    signal: &Signal,
    has_index_elsewhere: bool,
) -> bool {
    let Some(timed) =
        pool.timed_park().or_else(|| has_index_elsewhere.then(|| pool.platform.timed_park())?)
    else {
        if has_index_elsewhere {
            pool.platform.yield_now()
        } else {
            pool.platform.park(signal)
        }
        return false;
    };
    timed.park_for(
        signal,
        Duration::from_nanos(cycle.period(pool.platform.timing(), pool.is_full_of_callers())),
    );
    let is_watched_by_thief = matches!(pool.shared.watch.get(), KeptBy(index) if is_available(pool, index));
    let has_to_look = pool.timed_park().is_some() && !signal.is_raised() && !is_watched_by_thief;
    *cycle = cycle.after(has_to_look && look(pool, timed, cycle.has_marked));
    has_to_look && thieves_wanted(pool) > 0
}

fn time_to_tick(pool: &RawPool<'_>, now: Stamp) -> Nanos {
    let (watch, timing) = (&pool.shared.watch, pool.platform.timing());
    let period = WatchCycle::from_word(watch.cycle.get()).period(timing, pool.is_full_of_callers());
    period.saturating_sub(timing.since_word(watch.last_tick.get(), now))
}

fn tick_as_worker(pool: &RawPool<'_>, timed: &dyn TimedPark) {
    let watch = &pool.shared.watch;
    let cycle = WatchCycle::from_word(watch.cycle.get());
    watch.last_tick.set(pool.now().0 as usize);
    watch.cycle.set(cycle.after(look(pool, timed, cycle.has_marked)).to_word());
    if !cycle.has_marked {
        watch.unused_ticks.set(if pool.expire_job_queues() {
            0
        } else {
            watch.unused_ticks.get().saturating_add(1)
        });
    }
}

/// Exposes the marked jobs if the thread `has_marked`, and otherwise marks all private jobs. Returns whether there were
/// any. It also wakes a thief for any job that is public.
fn look(pool: &RawPool<'_>, timed: &dyn TimedPark, has_marked: bool) -> bool {
    let is_looking = &pool.shared.watch.is_looking;
    // Acquire: pairs with the store below, so that another thread's marks come before this thread's fence.
    if is_looking.swap(1, Ordering::Acquire) != 0 {
        return false;
    }
    let queues = || pool.job_queues.iter().filter(|queue| queue.is_taken());
    let mut found = false;
    if !has_marked {
        for queue in queues() {
            queue.end_countdown(pool);
            found |= queue.deque.mark(pool.platform);
        }
    } else if queues().any(|queue| queue.deque.has_marked()) {
        let fenced = Fenced::now(|| timed.has_barrier() && timed.barrier());
        enable_stealing(pool);
        queues().for_each(|queue| found |= queue.expose(pool, fenced));
    }
    // Release: pairs with the swap above.
    is_looking.store(0, Ordering::Release);
    // An owner may also have published jobs without waking a thread.
    wake_thieves(pool);
    found
}
