//! The two-level form, for compilers: an operation is planned once, and then runs its loops.
//!
//! The number of subtasks sizes the operation's scratch memory, so it is fixed before any item runs, from the
//! site's cost. The whole operation is then one measured call: the pool compares one subtask with many by
//! their real times, with a scan's second pass or a histogram's atomics counted in.

#![forbid(unsafe_code)]

use core::num::NonZeroUsize;
use core::ops::Range;

use super::ranges::for_ranges;
use super::subtasks::Schedule;
use super::timed::Timed;
use super::tiny::Tiny;
use super::{Code, Site};
use crate::chunk::share;
use crate::pool::measured::Measured;
use crate::pool::observe::{Observation, Role, Tally};
use crate::pool::{PoolLocator, ThreadContext};

/// An operation, as its compiler describes it.
#[derive(Clone, Copy)]
pub struct Operation {
    /// Where its cost is learned.
    pub site: &'static Site,
    /// Its number of items.
    pub len: usize,
    /// How its loops may be cut.
    pub schedule: Schedule,
    /// The most subtasks that its code can take, whatever the schedule would give.
    pub max_subtasks: NonZeroUsize,
    /// Whether it has a second version, whose items hold operations of their own.
    pub has_nested: bool,
    /// Whether its version and subtasks must depend on `len` alone.
    pub reproducible: bool,
}

/// Which of an operation's versions is to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    /// The one that runs each item on one thread.
    Outer,
    /// The one whose items hold operations.
    Nested,
}

impl Operation {
    #[inline]
    fn may_nest(&self, context: ThreadContext<'_>) -> bool {
        self.has_nested && !self.reproducible && (1..context.pool.threads()).contains(&self.len)
    }

    #[inline]
    fn note_small(&self) {
        if self.has_nested {
            self.site.history.note_small(self.len);
        }
    }
}

/// How a prepared operation runs its loops.
pub struct Plan<'p, 'c, H> {
    handle: H,
    subtasks: usize,
    worker: usize,
    mode: Mode<'p, 'c>,
}

enum Mode<'p, 'c> {
    /// One subtask after another, on this thread.
    Inline,
    /// Each loop is a call of its own.
    Dynamic(&'static Site),
    Timed(&'p mut Timed<'c>),
}

/// Plans `operation`, and calls `run` once to carry it out.
#[inline]
pub fn prepare<H: PoolLocator>(
    handle: H,
    operation: Operation,
    run: impl FnOnce(Version, &mut Plan<'_, '_, H>) -> Code,
) -> Code {
    let Operation { site, len, schedule, max_subtasks, reproducible, .. } = operation;
    handle.with_context(move |context| {
        let subtasks =
            if reproducible { schedule.reproducible_subtasks(len).min(max_subtasks.get()) } else { 1 };
        let mut plan =
            Plan { handle, subtasks, worker: context.map_or(0, ThreadContext::index), mode: Mode::Inline };
        let Some(context) = context else { return run(Version::Outer, &mut plan) };
        let may_nest = operation.may_nest(context);
        if !may_nest && !reproducible && schedule == Schedule::Dynamic {
            plan.mode = Mode::Dynamic(site);
            return run(Version::Outer, &mut plan);
        }
        if !may_nest && len < 2 && context.pool.tracer().is_none() {
            return run(Version::Outer, &mut plan);
        }
        // Records begin at two items.
        let Some(tiny) = Tiny::open(handle, context, site, len.max(2)) else {
            return run_observed(context, operation, plan, run);
        };
        let code = run(Version::Outer, &mut plan);
        tiny.close(handle, context, site);
        operation.note_small();
        code
    })
}

#[inline(never)]
fn run_observed<H: PoolLocator>(
    context: ThreadContext<'_>,
    operation: Operation,
    plan: Plan<'_, '_, H>,
    run: impl FnOnce(Version, &mut Plan<'_, '_, H>) -> Code,
) -> Code {
    let observation = Observation::begin(context);
    let (code, help) = run_measured(context, operation, plan, run);
    if let Some(observation) = observation {
        let role = if help.is_some() { Role::Leader } else { Role::Alone };
        let own = help.unwrap_or(Tally { items: operation.len, steals: 0 });
        observation.end(operation.site.origin(), role, own);
    }
    code
}

/// Also returns the caller's part, if it had help.
#[inline]
fn run_measured<H: PoolLocator>(
    context: ThreadContext<'_>,
    operation: Operation,
    plan: Plan<'_, '_, H>,
    run: impl FnOnce(Version, &mut Plan<'_, '_, H>) -> Code,
) -> (Code, Option<Tally>) {
    let Operation { site, len, schedule, has_nested, .. } = operation;
    let may_nest = operation.may_nest(context);
    let start = || Measured::start(context, site.origin(), len.max(2), 0, true);
    let Some((call, predicted)) = (len >= 2 || may_nest).then(start).flatten() else {
        operation.note_small();
        return (run(Version::Outer, &mut { plan }), None);
    };
    let mut timed = Timed::new(call, len.max(2), predicted);
    let (timing, work) = (timed.call.timing, timed.expected);
    let subtasks = if operation.reproducible {
        timed.choose_crew(plan.subtasks);
        plan.subtasks
    } else {
        let most = if schedule == Schedule::Single { 1 } else { operation.max_subtasks.get() };
        let wanted = match timed.choose_crew(len.min(most)) {
            1 if site.caution.is_wary() => schedule.wary_subtasks(len),
            1 => 1,
            threads => schedule.subtasks(timing, len, work, threads),
        };
        wanted.min(most)
    };
    let nested = may_nest
        && !context.is_sheltered()
        && site.history.favours_nested(timing, timed.call.kappa, len, work);

    let mode = if subtasks > 1 { Mode::Timed(&mut timed) } else { Mode::Inline };
    let mut plan = Plan { handle: plan.handle, subtasks, worker: plan.worker, mode };
    let code = run(if nested { Version::Nested } else { Version::Outer }, &mut plan);

    let done = timed.finish(code);
    site.caution.observe(timing, work, done);
    if has_nested {
        site.history.note(timing, len, done);
    }
    (code, timed.had_help.then_some(timed.own))
}

impl<H: PoolLocator> Plan<'_, '_, H> {
    /// How many subtasks each loop has: at least 1, and no more than a non-zero length.
    #[inline]
    pub fn subtasks(&self) -> usize {
        self.subtasks
    }

    /// The index of the thread that prepared the operation.
    #[inline]
    pub fn worker(&self) -> usize {
        self.worker
    }

    /// Runs a loop over `0..len`. `body` is given a range, its subtask, and the index of the thread.
    #[inline]
    pub fn execute(&mut self, len: usize, body: impl Fn(Range<usize>, usize, usize) -> Code + Sync) -> Code {
        let Self { handle, subtasks, worker, .. } = *self;
        let this_worker = move || handle.with_context(|context| context.map_or(0, ThreadContext::index));
        let in_turn = |ids: Range<usize>, worker| {
            ids.map(|id| body(share(len, subtasks, id), id, worker)).find(|&code| code != 0).unwrap_or(0)
        };
        match &mut self.mode {
            Mode::Inline if subtasks == 1 => body(0..len, 0, worker),
            Mode::Inline => in_turn(0..subtasks, worker),
            Mode::Dynamic(site) => for_ranges(handle, site, len, |range| body(range, 0, this_worker())),
            Mode::Timed(timed) => timed.run(len, subtasks, &|ids| in_turn(ids, this_worker())),
        }
    }
}
