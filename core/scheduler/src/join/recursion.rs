//! One thread's state in a recursion of joins, which starts at the outermost join or at a stolen job.

use core::cell::{Cell, OnceCell, RefCell};
use core::ptr;

use crate::chunk::Limits;
use crate::cost::Origin;
use crate::idle::{take_queue, wake_thieves};
use crate::meter::{FastPath, Meter};
use crate::platform::SignalMask;
use crate::policy::{self, Cost, Kind, PushBudget, Reading, SIGNAL_MASK_WORK};
use crate::state::{CallSite, CountdownGuard, Counts, PoolLocator, QueueGuard, Role, ThreadContext};

pub(super) struct Recursion<'a> {
    pub(super) context: ThreadContext<'a>,
    /// It is never borrowed across user code.
    pub(super) state: RefCell<Inherited>,
    /// How many of its jobs other threads have run.
    stolen_jobs: Cell<usize>,
    /// How many more joins in the shallow levels make a private offer without a decision.
    undecided: Cell<u32>,
    /// Whether its next join is the outermost one, so that no time has passed since it read the clock.
    is_at_start: Cell<bool>,
    /// Made once joins run as plain calls, and dropped before `owner`.
    countdown_guard: OnceCell<Option<CountdownGuard<'a>>>,
    /// `None` if no job could be taken, because no other thread or `yield_now` can, or no queue is free.
    owner: Option<QueueGuard<'a>>,
}

/// What the thief of a job inherits from the recursion that pushed it.
#[derive(Clone, Copy)]
pub(super) struct Inherited {
    pub(super) origin: Origin,
    pub(super) budget: PushBudget,
    /// The mask for the thieves of public jobs.
    pub(super) signal_mask: SignalMask,
    /// How many more levels offer every join, or a negative number deep in the recursion. `None` in a pool without a
    /// watcher, where only public offers are made. A pool of one makes private offers, as its thread may yield to them.
    pub(super) shallow_levels: Option<i32>,
    /// While more shallow levels than this are left, `wants_more_parts` is true.
    pub(super) parts_until: i32,
}

impl Inherited {
    #[inline]
    fn new(context: ThreadContext<'_>, origin: Origin, budget: PushBudget, cost: &Cost) -> Self {
        let threads = context.pool.threads();
        let makes_offers = context.pool.is_watched() || threads == 1 && context.pool.is_exclusive();
        let shallow_levels = makes_offers.then(|| policy::shallow_levels(threads.max(2), cost));
        Self { origin, budget, signal_mask: SignalMask::NONE, shallow_levels, parts_until: i32::MAX }
    }

    /// Asks for more parts in the first so many `levels`. They are made shallow, since plain calls count no levels.
    #[inline]
    fn want_parts(&mut self, levels: i32) {
        if let Some(shallow) = &mut self.shallow_levels {
            *shallow = (*shallow).max(levels + 1);
            self.parts_until = *shallow - levels - 1;
        }
    }
}

/// For a half of a `join` that has just begun, and can choose how finely it divides its items: whether the recursion is
/// long enough for many more parts than threads. Those keep all threads busy if a few items have most of the work.
#[inline]
pub fn wants_more_parts(context: ThreadContext<'_>) -> bool {
    let mut wants = false;
    Recursion::with_current(context, |recursion| {
        wants = recursion.filter(|recursion| recursion.owner.is_some()).is_some_and(|recursion| {
            let state = recursion.state.borrow();
            state.shallow_levels > Some(state.parts_until)
        });
    });
    wants
}

/// Calls `op`, whose joins divide work on `len` items, and tells it how many threads are likely to take part.
#[inline]
pub fn divide<P: PoolLocator, R: Send, F: FnOnce(usize) -> R + Send>(
    call: CallSite<P>,
    len: usize,
    op: F,
) -> R {
    let (mut op, mut result) = (Some(op), None);
    let mut op = |threads| result = op.take().map(|op| op(threads));
    call.pool.with_context(|context| match context {
        Some(context) => run_outermost(context, call.origin::<F>(), Some(len), &mut op),
        None => op(1),
    });
    result.expect("the closure has run")
}

/// Runs `op` as a new recursion, tells it how many threads are likely to take part, and learns what it costs. A sort has a
/// `len`. A `join` has none, so its site has one cost whatever its input: that of two items.
#[inline(never)]
pub(super) fn run_outermost(
    context: ThreadContext<'_>,
    origin: Origin,
    len: Option<usize>,
    op: &mut (dyn FnMut(usize) + Send),
) {
    #[cfg(feature = "alloc")]
    let Some(_index) = crate::idle::take_index(context) else {
        return crate::hand_over::hand_over(context, &mut |context| run_outermost(context, origin, len, op));
    };
    let (kind, len) = len.map_or((Kind::Join, 2), |len| (Kind::Sort, len));
    if let Some(fast_path) = FastPath::begin(context, origin, len) {
        let cost = fast_path.cost();
        let budget = PushBudget::new(fast_path.start.unwrap_or_else(|| context.now()), None, cost.is_fine);
        let recursion = Recursion::new(context, Inherited::new(context, origin, budget, &cost));
        recursion.is_at_start.set(kind == Kind::Join);
        recursion.run(|| op(1));
        drop(recursion);
        return fast_path.finish();
    }
    context.traced(origin, || {
        let mut meter = Meter::begin(context, origin, kind, len, 0);
        meter.plan(Limits::NONE, 1, meter.predicted_work());
        let (plan, is_eager) = (meter.plan.as_ref(), meter.is_eager());
        let budget = PushBudget::new(meter.call.start, plan, meter.call.is_fine);
        let mut state =
            Inherited::new(context, origin, if is_eager { budget.eager() } else { budget }, &meter.cost());
        state.signal_mask = meter.signal_mask(plan);
        if policy::WATCHES && (plan.is_some() || is_eager) {
            state.want_parts(policy::levels_with_more_parts(
                plan,
                if is_eager { meter.cost().wary_levels } else { 0 },
            ));
        }
        let threads = plan.map_or(1, |plan| plan.width.threads.min(plan.available.cpus));
        let recursion = Recursion::new(context, state);
        recursion.is_at_start.set(kind == Kind::Join);
        recursion.run(|| op(threads));
        meter.lap();
        let (stolen_jobs, mut budget) = (recursion.stolen_jobs.get(), recursion.state.borrow().budget);
        budget.judge(meter.call.timing, meter.call.now, true);
        meter.call.is_fine = budget.is_fine();
        meter.call.threads = (1 + stolen_jobs).min(context.pool.threads());
        meter.count(len.saturating_sub(stolen_jobs.min(1)), 0);
        ((), meter.finish(false))
    });
}

impl<'a> Recursion<'a> {
    /// Calls `op` with this thread's recursion, if it is in one.
    #[inline(always)]
    pub(super) fn with_current(context: ThreadContext<'_>, op: impl FnOnce(Option<&Recursion<'_>>)) {
        // SAFETY: the recursion is borrowed by a call of `run` further up this stack. `op` cannot keep it, and as it
        // must accept any lifetime, cannot put a shorter-lived reference into it.
        op(unsafe { context.local.recursion.get().cast::<Recursion<'_>>().as_ref() });
    }

    /// Runs `op` as the recursion of a stolen job.
    #[inline]
    pub(super) fn stolen(context: ThreadContext<'a>, inherited: Inherited, op: &mut dyn FnMut()) {
        let budget = inherited.budget.for_thief(read(context));
        context.traced(inherited.origin, || {
            Self::new(context, Inherited { budget, ..inherited }).run(op);
            ((), Counts { role: Role::Helper, items: 1, steals: 1 })
        });
    }

    /// The queue is taken at once. One that was taken later might belong to an inner loop, and be given up before the
    /// recursion ends.
    #[inline]
    fn new(context: ThreadContext<'a>, state: Inherited) -> Self {
        let owner = (context.pool.threads() > 1 || state.shallow_levels.is_some())
            .then(|| take_queue(context))
            .flatten();
        let (state, countdown_guard) = (RefCell::new(state), OnceCell::new());
        Self {
            context,
            state,
            stolen_jobs: Cell::new(0),
            undecided: Cell::new(0),
            is_at_start: Cell::new(false),
            countdown_guard,
            owner,
        }
    }

    /// Calls `op` with this as the thread's recursion.
    fn run(&self, op: impl FnOnce()) {
        let _current = self.context.switch_recursion(ptr::from_ref(self).cast());
        op();
    }

    /// For a join that offers its second half: goes one level deeper until the result is dropped. Plain calls end with the
    /// deep levels.
    #[inline]
    pub(super) fn descend(&self) -> impl Sized {
        struct Ascend<'r, 'a>(&'r Recursion<'a>);
        impl Drop for Ascend<'_, '_> {
            #[inline]
            fn drop(&mut self) {
                if let Some(levels) = &mut self.0.state.borrow_mut().shallow_levels {
                    *levels += 1;
                    if *levels >= 0 {
                        self.0.context.local.join_countdown.set(0);
                    }
                }
            }
        }
        self.state.borrow_mut().shallow_levels.iter_mut().for_each(|levels| *levels -= 1);
        Ascend(self)
    }

    /// At a `join` whose countdown has ended: sets the next one, and says on which queue to offer the second half, if on
    /// any, and whether in public.
    #[inline]
    pub(super) fn decide(&self) -> Option<(&QueueGuard<'a>, bool)> {
        let levels = self.state.borrow().shallow_levels;
        if levels.is_some_and(|levels| levels > 0)
            && let Some(undecided) = self.undecided.get().checked_sub(1)
        {
            self.undecided.set(undecided);
            return Some((self.owner.as_ref()?, false));
        }
        self.decide_anew(levels)
    }

    #[inline(never)]
    fn decide_anew(&self, levels: Option<i32>) -> Option<(&QueueGuard<'a>, bool)> {
        let (is_public, mut countdown) = self.update_budget(|budget| {
            let is_alone = self.owner.is_none() || self.context.pool.threads() == 1;
            let stays_private = self.is_at_start.take() && budget.is_sequential() || is_alone;
            let owner = self.owner.as_ref().filter(|_| !stays_private);
            let is_public = owner.is_some_and(|owner| {
                budget.spend(|| owner.queue.deque.peek().is_some(), || read(self.context))
            });
            (
                is_public,
                budget.next_countdown(!is_public && (levels.is_none() || is_alone || budget.is_fine())),
            )
        });
        let owner = self.owner.as_ref();
        if let Some((levels, owner)) = levels.zip(owner) {
            if levels > 0 {
                self.undecided.set(core::mem::take(&mut countdown));
            } else if countdown > 0 {
                self.countdown_guard.get_or_init(|| CountdownGuard::new(owner));
            }
        }
        self.context.local.join_countdown.set(countdown);
        // The first deep level makes an offer in any case, as the countdown must end with it.
        owner.filter(|_| countdown == 0 || levels == Some(0)).map(|owner| (owner, is_public))
    }

    /// The first half of a join has ended, and other threads have seen the second or taken it. That may be as large, so
    /// the next join decides at once.
    #[inline]
    pub(super) fn after_first_half(&self, was_stolen: bool) {
        self.stolen_jobs.update(|jobs| jobs + usize::from(was_stolen));
        self.undecided.set(0);
        self.update_budget(|budget| budget.refill(|| read(self.context)));
        self.context.local.join_countdown.set(0);
    }

    /// Lets `change` edit the budget, and acts on it if the recursion has turned out longer than predicted.
    fn update_budget<R>(&self, change: impl FnOnce(&mut PushBudget) -> R) -> R {
        let mut state = self.state.borrow_mut();
        let woke_before = state.budget.wakes();
        let result = change(&mut state.budget);
        if state.budget.wakes() && state.signal_mask == SignalMask::NONE {
            let platform = self.context.pool.platform;
            let is_long = || state.budget.elapsed(platform.timing()) >= SIGNAL_MASK_WORK;
            state.signal_mask = SignalMask::for_call(platform, is_long);
        }
        let starts_waking = state.budget.wakes() && !woke_before;
        drop(state);
        // Many jobs may be queued already, and further pushes would then wake nobody.
        if starts_waking {
            wake_thieves(self.context.pool);
        }
        result
    }
}

#[inline]
fn read(context: ThreadContext<'_>) -> Reading {
    let timing = context.pool.platform.timing();
    (timing, context.pool.thresholds(timing), context.now())
}
