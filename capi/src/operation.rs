//! The two-level form, for compilers.

use core::cell::Cell;
use core::ffi::{c_int, c_void};
use core::num::NonZeroUsize;
use core::{fmt, ptr};

use crate::backend;
use crate::context::Site;
use crate::driver::{self, Operation, Schedule, Version};
use crate::status::{Data, Failure, GRANULE_INVALID_ARGUMENT, Outcome, enter, given};

/// A static schedule for subtasks that cost little: up to 64 for each thread, so that skewed work balances.
///
/// Under any static schedule, a loop of n items calls its body exactly once for each of the k subtasks, even on
/// an empty range. The ranges follow the subtasks' order; the first n % k hold n / k + 1 items, the rest n / k.
pub const GRANULE_STATIC: c_int = 0;
/// A static schedule for subtasks that each fill and merge an array: up to 4 for each thread.
pub const GRANULE_STATIC_COARSE: c_int = 1;
/// A static schedule with at most one subtask for each thread, as a histogram needs.
pub const GRANULE_STATIC_PER_THREAD: c_int = 2;
/// Each item is covered once, in any ranges. Many calls get the same subtask number, even at the same time, so keep
/// partial results by worker. In a reproducible context it is a static schedule of up to 256 subtasks.
pub const GRANULE_DYNAMIC: c_int = 3;
/// A static schedule with one subtask.
pub const GRANULE_STATIC_SINGLE: c_int = 4;

/// How a prepared operation runs its loops.
pub struct Plan<'a, 'p, 'c> {
    site: &'static Site,
    /// Empty while a loop runs, so that a body that uses it, on any thread, only reads `None`.
    idle: Cell<Option<&'a mut driver::Prepared<'p, 'c, backend::Locator>>>,
    /// The arguments of the version's last loop. Only the holder of `idle` writes them.
    last_loop: Cell<Option<(i64, SubtaskFn)>>,
}

/// One version of an operation. It sizes its scratch memory for `subtasks`, which is at least 1 and no more than
/// a non-zero `length`, and passes `plan` to `granule_execute` for each of its loops.
pub type VersionFn = Option<
    unsafe extern "C" fn(
        data: *mut c_void,
        plan: *mut Plan,
        length: i64,
        subtasks: c_int,
        worker: c_int,
    ) -> c_int,
>;

/// Runs the items from `start` up to `end`. A `worker` id belongs to one thread at a time, across all of a hosted
/// context's callers, and nested calls keep it. While one of those waits, another caller's work may run under the id.
/// Freestanding, every caller is worker 0.
pub type SubtaskFn = Option<
    unsafe extern "C" fn(data: *mut c_void, start: i64, end: i64, subtask: c_int, worker: c_int) -> c_int,
>;

#[inline]
fn items(length: i64) -> Outcome<usize> {
    usize::try_from(length)
        .map_err(|_| Failure::refused(cause!("the length is negative or over SIZE_MAX"), length))
}

#[inline]
fn check_loop<Body>(length: i64, body: Option<Body>) -> Outcome<(usize, Body)> {
    let body = given(body, cause!("the body is null"))?;
    Ok((items(length)?, body))
}

/// Plans an operation of `length` items, and calls one of its versions once: on this thread, or on a worker if all the
/// context's worker ids are in use or this is a callback of another context.
///
/// `outer` runs each item on one thread. `nested` may be null; its items hold operations of their own, and it is
/// chosen only when there are fewer items than threads and they are not known to be small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_prepare(
    site: Option<&'static Site>,
    length: i64,
    schedule: c_int,
    outer: VersionFn,
    nested: VersionFn,
    data: *mut c_void,
) -> c_int {
    // SAFETY: the two functions have the same contract.
    unsafe { granule_prepare_limited(site, length, schedule, c_int::MAX, outer, nested, data) }
}

/// Like `granule_prepare`, for code that can take no more than `max_subtasks`, which is at least 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_prepare_limited(
    site: Option<&'static Site>,
    length: i64,
    schedule: c_int,
    max_subtasks: c_int,
    outer: VersionFn,
    nested: VersionFn,
    data: *mut c_void,
) -> c_int {
    enter(|| {
        let (site, outer) =
            (given(site, cause!("the site is null"))?, given(outer, cause!("the outer version is null"))?);
        let schedule = match schedule {
            GRANULE_STATIC => Schedule::Static,
            GRANULE_STATIC_COARSE => Schedule::Coarse,
            GRANULE_STATIC_PER_THREAD => Schedule::PerThread,
            GRANULE_DYNAMIC => Schedule::Dynamic,
            GRANULE_STATIC_SINGLE => Schedule::Single,
            _ => return Err(Failure::refused(cause!("the schedule is unknown"), schedule)),
        };
        let max_subtasks = (usize::try_from(max_subtasks).ok().and_then(NonZeroUsize::new))
            .ok_or_else(|| Failure::refused(cause!("the limit on subtasks is below 1"), max_subtasks))?;
        let (len, context) = (items(length)?, backend::context_of(site)?);
        let state = &context.state;
        let (has_nested, reproducible) = (nested.is_some(), state.is_reproducible());
        let operation =
            Operation { site: &site.inner, len, schedule, max_subtasks, has_nested, reproducible };
        let (data, last_loop) = (Data(data), &mut None);
        let code = driver::prepare(backend::locator(context), operation, |version, plan| {
            let (subtasks, worker) = (plan.subtasks as c_int, plan.worker as c_int);
            let choice =
                fmt::from_fn(move |f| write!(f, "{version:?} version, {schedule:?}, {subtasks} subtasks"));
            state.trace(site, len, choice);
            let run = nested.filter(|_| version == Version::Nested).unwrap_or(outer);
            let plan = Plan { site, idle: Cell::new(Some(plan)), last_loop: Cell::new(None) };
            // SAFETY: the header's contract. The pointer comes back to us only as a shared reference.
            let code = unsafe { run(data.get(), ptr::from_ref(&plan).cast_mut(), length, subtasks, worker) };
            *last_loop = plan.last_loop.get();
            code
        });
        // The text of a refusal that the version passes on names the bad argument, and so says more than ours.
        // It is recorded again, as the version may have run on another thread.
        if let (GRANULE_INVALID_ARGUMENT, Some((length, body))) = (code, *last_loop) {
            check_loop(length, body)?;
        }
        site.outcome(code)
    })
}

/// Runs one loop of a prepared operation, usually of the same `length`, and waits for it. Only the version that
/// was given `plan` may call this, and only directly: on its own thread, outside any body.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_execute(
    plan: Option<&Plan>,
    length: i64,
    body: SubtaskFn,
    data: *mut c_void,
) -> c_int {
    let data = Data(data);
    run_loop(plan, length, body, |_, prepared, len, body| {
        prepared.execute(len, move |range, subtask, worker| {
            // SAFETY: the header's contract.
            unsafe {
                body(data.get(), range.start as i64, range.end as i64, subtask as c_int, worker as c_int)
            }
        })
    })
}

/// The `subtask` of a call that no other call of its loop overlaps.
#[cfg(not(freestanding))]
pub const GRANULE_ALONE: c_int = -1;

/// Like `granule_execute`, for a loop whose items update the same cells with atomics or locks. Each item is covered
/// once, in any ranges, under every schedule. `subtask` is 0, or else `GRANULE_ALONE`, and that call may then update the
/// cells plainly, if nothing but this loop uses them. The loop runs alone where that is measured to be faster, and in a
/// reproducible context. A site should have only one such loop. Not freestanding.
#[cfg(not(freestanding))]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_execute_atomic(
    plan: Option<&Plan>,
    length: i64,
    body: SubtaskFn,
    data: *mut c_void,
) -> c_int {
    let data = Data(data);
    run_loop(plan, length, body, |site, prepared, len, body| {
        let reproducible = backend::context_of(site).is_ok_and(|context| context.state.is_reproducible());
        prepared.execute_atomic(&site.inner, len, reproducible, move |range, is_alone, worker| {
            let subtask = if is_alone { GRANULE_ALONE } else { 0 };
            // SAFETY: the header's contract.
            unsafe { body(data.get(), range.start as i64, range.end as i64, subtask, worker as c_int) }
        })
    })
}

type Body = unsafe extern "C" fn(*mut c_void, i64, i64, c_int, c_int) -> c_int;

/// Checks a loop's arguments, and has `run` carry it out while no other loop can use the plan.
#[inline]
fn run_loop(
    plan: Option<&Plan>,
    length: i64,
    body: SubtaskFn,
    run: impl FnOnce(&'static Site, &mut driver::Prepared<'_, '_, backend::Locator>, usize, Body) -> c_int,
) -> c_int {
    enter(|| {
        let plan = given(plan, cause!("the plan is null"))?;
        // SAFETY: the cell is written only by its version's thread, while none of its loops runs.
        let is_idle = unsafe { &*plan.idle.as_ptr() }.is_some();
        let idle =
            given(is_idle.then(|| plan.idle.take()).flatten(), cause!("the plan is already running a loop"))?;
        let code = check_loop(length, body).map(|(len, body)| run(plan.site, idle, len, body));
        plan.last_loop.set(Some((length, body)));
        plan.idle.set(Some(idle));
        plan.site.outcome(code?)
    })
}
