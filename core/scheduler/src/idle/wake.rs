//! Chooses which parked threads to wake. `queue::parker` shows why a thread that is chosen cannot miss its wake-up.
//!
//! Whoever publishes work wakes at most a few threads, and each of those wakes more, so that waking spreads as a tree.
//! A waker counts on *free* workers: those that are parked, and those that are looking for work and so will find it
//! without being woken. Two wakers may count on the same worker, which can take only one's work. So a worker that takes
//! work first marks itself as not free, and then wakes *replacements* for queued jobs and for every loop that has
//! vacancies and is worth waking threads for. One that was woken includes its own, which is how the tree grows. Go's
//! scheduler hands the duty to wake from one spinning thread to the next in the same way.
//!
//! A worker whose index a caller has taken is *displaced*, and wakers do not count on it. One that finds itself displaced
//! wakes replacements too.
//!
//! A caller with an index runs whatever nobody else takes. But tasks, items and the halves of a `join` may wait for each
//! other, and work in the inbox has no such caller, so the pool's free workers must come. Only a request that is
//! cancelled can keep one away.

#![forbid(unsafe_code)]

use core::ptr;

use crate::platform::{Stamp, Timing};
use crate::policy;
use crate::queue::{Parker, Unparked, fence_before_waking};
use crate::state::{RawPool, SlotHeader, TaskNode};
use crate::sync::Ordering;
use crate::unwind::Restore;

/// Whether a waker counts on workers that have been woken but are not running yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Waking {
    /// It does, as the same work has probably woken them.
    Count,
    /// It does not, as each was woken for another job, and all the jobs of a recursion would wait for the same few.
    Skip,
}

/// Wakes the thread that is parked on `parker`, after the condition that it waits for has been made true.
pub(crate) fn wake(pool: &RawPool<'_>, parker: &Parker) {
    fence_before_waking();
    unpark(pool, parker);
}

/// Wakes a few of the `wanted` threads, after work has been published. It prefers the lowest-numbered workers, so that
/// the same ones keep their caches warm, and then the callers that wait for `within` or its ancestors. Returns whether
/// it woke any thread.
#[inline(never)]
pub(crate) fn wake_helpers(
    pool: &RawPool<'_>,
    wanted: &dyn Fn() -> usize,
    within: Option<&TaskNode<'_>>,
    waking: Waking,
) -> bool {
    fence_before_waking();
    let within = within.filter(|_| pool.parked_callers() > 0);
    if pool.parked_workers() == 0 && within.is_none() {
        return false;
    }
    let (wanted, mut counted, mut woken) = (wanted(), 0, 0);
    let most = wanted.min(policy::FAN_OUT);
    // Worker 0 comes last, as a caller may soon want its index.
    for index in (1..pool.workers.len()).chain(cfg!(feature = "alloc").then_some(0)) {
        if counted == wanted || woken == most {
            break;
        }
        let parker = &pool.workers[index].parker;
        if is_available(pool, index) && (waking == Waking::Count || !parker.is_waking()) {
            counted += 1;
            woken += usize::from(unpark(pool, parker));
        }
    }
    if counted < wanted && woken < most {
        want_displaced(pool);
    }
    // Callers are woken even if enough workers are looking for work. Other wakers may be counting on those too, and the
    // replacements that they would then find are workers only.
    for node in TaskNode::ancestors(within) {
        if woken < most {
            woken += usize::from(unpark(pool, node.parker));
        }
    }
    woken > 0
}

/// Whether worker `index` is free, and no caller has its index.
pub(super) fn is_available(pool: &RawPool<'_>, index: usize) -> bool {
    let is_free = pool.workers[index].is_free.load(Ordering::Relaxed);
    #[cfg(feature = "alloc")]
    let is_free = is_free && !pool.index_lock(index).is_taken();
    is_free
}

/// For a waker that has found too few workers: sees to it that each displaced one comes when it can.
pub(super) fn want_displaced(_pool: &RawPool<'_>) {
    #[cfg(feature = "alloc")]
    for index in 0.._pool.exclusive().map_or(0, |_| _pool.workers.len()) {
        if _pool.workers[index].is_free.load(Ordering::Relaxed) && !_pool.index_lock(index).want() {
            unpark(_pool, &_pool.workers[index].parker);
        }
    }
}

/// Wakes worker `index` after a job has been published for it alone, or has that done once it is no longer displaced.
#[cfg(feature = "alloc")]
pub(crate) fn wake_worker(pool: &RawPool<'_>, index: usize) {
    fence_before_waking();
    // A worker that has yet to begin looks for work when it does.
    if pool.workers[index].is_assigned.load(Ordering::Relaxed) && !pool.index_lock(index).want() {
        unpark(pool, &pool.workers[index].parker);
    }
}

/// Wakes threads for all the work that wakers may have left to worker `index`, which is or has just been displaced.
#[cfg(feature = "alloc")]
pub(super) fn wake_for_pending(pool: &RawPool<'_>, index: usize) {
    wake_replacements(pool, None, None);
    super::steal::wake_thieves(pool);
    super::watch::ensure_watcher(pool);
    if pool.exclusive().is_some_and(|inbox| inbox.mailboxes[index].broadcasts.has_jobs()) {
        wake_worker(pool, index);
    }
}

/// Like `wake_helpers`, for the vacancies of the loop behind `header`.
pub(crate) fn wake_for_loop(pool: &RawPool<'_>, header: &SlotHeader, within: Option<&TaskNode<'_>>) -> bool {
    wake_helpers(pool, &|| header.gate.vacancies(), within, Waking::Count)
}

/// For a thread that has just taken work: wakes threads for every loop that has vacancies and is worth that. Callers
/// that wait for `within` or its ancestors may be among them.
///
/// A thread that entered a loop without being woken leaves that loop out, as `served`: it fills the vacancy that it was
/// counted on for, and stopped being free before it did. If each helper checked the others, a wide loop would cost cache
/// misses in the square of its width.
pub(super) fn wake_replacements(
    pool: &RawPool<'_>,
    served: Option<&SlotHeader>,
    within: Option<&TaskNode<'_>>,
) {
    let wanted = |header: &SlotHeader| match header.gate.vacancies() {
        0 => 0,
        _ if served.is_some_and(|served| ptr::eq(served, header)) => 0,
        vacancies => vacancies * usize::from(header.wakes.load(Ordering::Relaxed)),
    };
    let wanted = || pool.loop_slots.iter().map(|slot| wanted(&slot.header)).sum();
    wake_helpers(pool, &wanted, within, Waking::Count);
}

/// Returns whether there was a thread to wake. `fence_before_waking` must come first.
pub(super) fn unpark(pool: &RawPool<'_>, parker: &Parker) -> bool {
    !parker.is_raised() && unpark_and_time(pool, parker)
}

#[cold]
fn unpark_and_time(pool: &RawPool<'_>, parker: &Parker) -> bool {
    // The small policy learns nothing from a wake. Any time but 0 marks the thread as waking.
    let (start, calibration) =
        (if policy::IS_FULL { pool.now() } else { Stamp(1) }, &pool.shared.calibration);
    match parker.unpark(pool.platform, start) {
        Unparked::Thread => {}
        Unparked::Absent => request_thread(pool, parker),
        Unparked::Nobody => return false,
    }
    if let Some(timing) = timing_of_wakes(pool) {
        let cost = timing.between(start, pool.now());
        calibration.update(|calibration| policy::learn_wake_cost(calibration, timing, cost));
    }
    true
}

/// For a thread that has just been woken or requested.
pub(super) fn learn_latency(pool: &RawPool<'_>, parker: &Parker) {
    let unparked_at = parker.take_unpark_time();
    if let Some(timing) = timing_of_wakes(pool) {
        let latency = timing.since_word(unparked_at, pool.now());
        pool.shared
            .calibration
            .update(|calibration| policy::learn_wake_latency(calibration, timing, latency));
    }
}

#[inline]
fn timing_of_wakes(pool: &RawPool<'_>) -> Option<Timing> {
    if policy::IS_FULL { Some(pool.platform.timing()).filter(|timing| timing.has_clock()) } else { None }
}

/// Asks for a thread for the worker that parks on `parker`: from its executor if it is a task, or else from the pool's source.
fn request_thread(pool: &RawPool<'_>, parker: &Parker) {
    if let Some(wake_task) = pool.shared.wake_task.get() {
        return wake_task(pool, parker);
    }
    // Only a heap pool can have a source, and testing the feature spares the others the code.
    if let Some(source) = pool.thread_source.filter(|_| cfg!(feature = "alloc"))
        && let Some(index) = pool.index_of(parker)
    {
        if pool.shared.is_stopping.load(Ordering::Relaxed) {
            return parker.set_absent();
        }
        // A host that answers the request on this very thread must not make a worker of it.
        let _region = pool.local().map(|local| Restore::set(&local.is_in_outer_region, true));
        source.request(index);
    }
}
