//! The caller's side of a shared loop: publish, work, join.

use core::alloc::Layout;
use core::mem::MaybeUninit;
use core::ops::Range;

use super::board::Lease;
use super::frame::Frame;
use super::job::{Body, Task};
use super::observe::Tally;
use super::policy::{self, Crew, Kappa, Supply};
use super::runs::Runs;
use super::seat::Seat;
use super::site::Origin;
use super::{COMPACT, Flow, ThreadContext, compact, helper, sleep};
use crate::chunk::{Blocks, Limits, Pace, Rate, Schedule};
use crate::platform::{FloatMode, Nanos, Panic, SignalMask, Stamp, Timing};
use crate::queue::Round;
use crate::sync::{AtomicUsize, Lock, Ordering, Padded};

/// How a loop is to be shared.
#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) origin: Origin,
    pub(super) crew: Crew,
    pub(super) supply: Supply,
    /// The estimate of the work to share.
    pub(super) work: Nanos,
    pub(super) timing: Timing,
    pub(super) kappa: Kappa,
    pub(super) start: Stamp,
    /// The crew is not to grow while the loop looks like ending this long after `start`.
    pub(super) narrow_for: Nanos,
    pub(super) signal_mask: SignalMask,
}

/// What came of sharing a loop.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub(super) flow: Flow,
    /// The sum of all participants' work.
    pub(super) work: Nanos,
    /// How many took part.
    pub(super) threads: usize,
    /// Whether the caller woke a thread at the start.
    pub(super) woke: bool,
    pub(super) widened: bool,
    /// The caller's part, with what it ran before sharing.
    pub(super) own: Tally,
}

/// A published loop, on its caller's stack. Visitors reach it through the board.
pub(super) struct SharedLoop<'a> {
    pub(super) body: &'a dyn Body,
    pub(super) runs: Option<&'a Runs<'a>>,
    pub(super) frame: Frame,
    pub(super) plan: Plan,
    pub(super) blocks: Blocks,
    pub(super) round: Round,
    pub(super) limits: Limits,
    /// Whether accumulators end with each piece.
    pub(super) cuts: bool,
    pub(super) first_pace: Pace,
    pub(super) float_mode: FloatMode,
    /// The caller's thread index.
    pub(super) caller: usize,
    /// How many lanes are in use; participants may raise it. They read it here, as threads queue for the notice's
    /// cache line. `Relaxed`: the door's orderings cover it.
    pub(super) seats: AtomicUsize,
    /// Positions from here on are discarded. `Relaxed`: seeing it late only runs a few more items.
    pub(super) stop_at: AtomicUsize,
    /// The first panic.
    pub(super) panic: Lock<Option<Panic>>,
}

impl SharedLoop<'_> {
    #[inline]
    pub(super) fn seats(&self) -> usize {
        self.seats.load(Ordering::Relaxed)
    }
}

const _: () = {
    const fn visitors_may_share<T: Sync>() {}
    visitors_may_share::<SharedLoop<'_>>();
};

/// Runs the rest of `task` with other threads' help. Returns `None`, having done nothing, if no board is free
/// or there is no room for two participants' results.
///
/// # Safety
///
/// `task.unrun` is unused, and `task.caller` has run all positions before it.
pub(super) unsafe fn share(
    context: ThreadContext<'_>,
    task: &mut Task<'_>,
    mut plan: Plan,
) -> Option<Outcome> {
    let platform = context.pool.platform;
    let lease = Lease::take(context)?;
    let mut ended = None;
    let body = task.body;
    body.while_shared(context.pool.threads(), &mut || {
        if let Some(layout) = body.run_layout() {
            lease.spare().lend(Runs::bytes_for(layout, plan.supply.seats), &mut |memory| {
                // SAFETY: the caller's duty, and the layout is the job's.
                ended = unsafe { share_with_table(context, &lease, task, &mut plan, layout, memory) };
            });
        } else {
            // SAFETY: the caller's duty, and the job needs no table.
            ended = Some(unsafe { publish_and_join(context, &lease, task, &plan, None) });
        }
    });
    drop(lease);
    let outcome = ended?.unwrap_or_else(|panic| platform.resume_panic(panic));
    // Parts that are not merged stay with their threads, and a helper may have stopped the loop before the
    // caller ran anything. It needs a part to conclude with.
    if outcome.flow != Flow::Continue && task.body.run_layout().is_none() {
        // SAFETY: an empty piece holds no position.
        unsafe { task.caller.run(0..0, &mut |_| None) };
    }
    Some(outcome)
}

/// # Safety
///
/// As for `share`; and `layout` is the job's `run_layout`.
#[cfg_attr(feature = "std", inline)]
#[cfg_attr(not(feature = "std"), inline(never))]
unsafe fn share_with_table(
    context: ThreadContext<'_>,
    lease: &Lease<'_>,
    task: &mut Task<'_>,
    plan: &mut Plan,
    layout: Layout,
    memory: &mut [MaybeUninit<u8>],
) -> Option<Result<Outcome, Panic>> {
    let runs = Padded(Runs::new(context.pool.platform, layout, memory));
    plan.supply.seats = plan.supply.seats.min(runs.seats());
    // SAFETY: the caller's duty, and the table is made for this job.
    (plan.supply.seats > 1).then(|| unsafe {
        let ended = publish_and_join(context, lease, task, plan, Some(&runs));
        task.caller.gather(&runs);
        ended
    })
}

/// # Safety
///
/// As for `share`; and `runs` is made for the job's `run_layout`, with room for `plan.supply.seats`.
unsafe fn publish_and_join(
    context: ThreadContext<'_>,
    lease: &Lease<'_>,
    task: &mut Task<'_>,
    plan: &Plan,
    runs: Option<&Runs<'_>>,
) -> Result<Outcome, Panic> {
    let (platform, notice) = (context.pool.platform, &*lease.board.notice);
    let positions: Range<usize> = task.unrun.clone();
    let rate = (!COMPACT && plan.work != policy::UNKNOWN_WORK).then(|| Rate::new(positions.len(), plan.work));
    let cheap = rate.is_some_and(|rate| policy::items_are_cheap(plan.timing, rate));
    let blocks = match task.limits.schedule() {
        Schedule::Static => Blocks::even(positions.clone(), plan.supply.seats),
        _ => Blocks::new(positions.clone(), task.limits, Round::MAX_BLOCKS, cheap),
    };
    let shares = plan.crew.shares.min(plan.supply.seats).min(blocks.count());
    let shared = SharedLoop {
        body: task.body,
        runs,
        // SAFETY: the frame ends with this function, and the bell is the pool's.
        frame: unsafe { Frame::new(context, lease.number, &notice.bell) },
        // Field by field, which spares firmware `memcpy`.
        plan: Plan { work: plan.work, ..*plan },
        blocks,
        round: Round::new(lease.next_epoch(context), blocks.count(), shares),
        limits: task.limits,
        cuts: task.limits.cuts(positions.end),
        first_pace: match rate {
            Some(rate) => policy::pace(plan.timing, plan.kappa, rate, 0),
            None if COMPACT => compact::pace(plan, positions.len()),
            None => Pace::CAUTIOUS,
        },
        float_mode: FloatMode::current(),
        caller: context.index(),
        seats: AtomicUsize::new(shares),
        stop_at: AtomicUsize::new(usize::MAX),
        panic: Lock::new(None),
    };
    // From here the seats answer for every position, and this frame must stay until they have all gone.
    task.unrun.start = positions.end;
    let guard = AbortOnUnwind;
    let seat = Seat::for_caller(context, &shared, lease.number, positions.start);

    notice.shared.store(core::ptr::from_ref(&shared).cast_mut().cast(), Ordering::Relaxed);
    notice.job.set(core::ptr::from_ref(task.body).addr());
    notice.lineage.store(shared.frame.lineage(), Ordering::Relaxed);
    notice.work.set(0);
    notice.seats.set(shares);
    if !COMPACT {
        notice.wakes.change(plan.crew.wake.into());
    }
    notice.door.open(shares - 1);
    let woke = plan.crew.wake && sleep::recruit_for(context.pool, notice, &shared);

    let (own_work, own) = seat.attend(Some(task.caller));
    notice.door.close();
    helper::wait(context, &shared.frame, &notice.bell, || notice.door.is_deserted());
    core::mem::forget(guard);

    let stopped = shared.stop_at.load(Ordering::Relaxed) != usize::MAX;
    if stopped && let Some(panic) = shared.panic.lock(platform).take() {
        return Err(panic);
    }
    let seats = shared.seats();
    Ok(Outcome {
        flow: if stopped { Flow::Stop } else { Flow::Continue },
        work: own_work.saturating_add(notice.work.get() as Nanos),
        threads: seats - notice.door.unused(),
        woke,
        widened: seats > shares,
        own: if COMPACT {
            own
        } else {
            Tally { items: task.body.items_in(0..positions.start) + own.items, ..own }
        },
    })
}

/// Turns unwinding into an abort, by a second panic, where others still use this stack or wait for us.
pub(super) struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        panic!("a panic escaped from shared work; the platform must catch panics where they unwind");
    }
}
